// What the image is built from, since the tests' engine reaches no registry and no mirror.
const fs = require('node:fs')
const path = require('node:path')
const { KEYRING, findMirror, openSuites } = require('../../../scripts/lib/apt')
const { cached } = require('../../../scripts/lib/cache')
const { ROOT } = require('../../../scripts/lib/paths')
const { capture, log } = require('../../../scripts/lib/run')

const DOCKERFILE = path.join(ROOT, 'image/Dockerfile')
const recipe = fs.readFileSync(DOCKERFILE, 'utf8').replaceAll('\\\n', '')
const SUITE = /BASE=debian:([a-z]+)/.exec(recipe)[1]
const PACKAGES = /--no-install-recommends([^&]+)/.exec(recipe)[1].trim().split(/\s+/)
/** Where the base looks for packages, in the engine's own network. */
const MIRROR = '127.0.0.1:8081'

/** A folder with `base.tar`, a minimal Debian, and `status`, the list of what that has. */
function baseSystem() {
  return cached('tools/debian-base', [SUITE, MIRROR], (folder) => {
    log(`Bootstrapping Debian ${SUITE}`)
    const root = path.join(folder, 'root')
    const debootstrap = ['debootstrap', '--variant=minbase', `--keyring=${KEYRING}`, SUITE, root, findMirror(SUITE)]
    capture(['unshare', '--mount', ...debootstrap])
    fs.writeFileSync(path.join(root, 'etc/apt/sources.list'), `deb [trusted=yes] http://${MIRROR}/ ./\n`)
    fs.writeFileSync(path.join(root, 'etc/dpkg/dpkg.cfg.d/unsafe-io'), 'force-unsafe-io\n')
    fs.copyFileSync(path.join(root, 'var/lib/dpkg/status'), path.join(folder, 'status'))
    const downloads = ['--exclude=./var/cache/apt/archives/*.deb', '--exclude=./var/lib/apt/lists/*_*']
    capture(['tar', '-cf', path.join(folder, 'base.tar'), ...downloads, '-C', root, '.'])
    fs.rmSync(root, { recursive: true })
  })
}

/** A flat repository of all that the Dockerfile adds to the base. */
function packageFolder() {
  const base = baseSystem()
  const folder = cached('tools/image-packages', [base, PACKAGES], (state) => {
    log(`Downloading the image's packages from Debian ${SUITE}`)
    const cwd = path.join(state, 'archives')
    const apt = openSuites(state, 'deb', [SUITE], [`Dir::State::status=${base}/status`, `Dir::Cache::archives=${cwd}`])
    capture(['apt-get', ...apt, 'install', '--yes', '--download-only', '--no-install-recommends', ...PACKAGES])
    fs.writeFileSync(path.join(cwd, 'Packages'), capture(['dpkg-scanpackages', '.'], { cwd }))
  })
  return path.join(folder, 'archives')
}

module.exports = { DOCKERFILE, MIRROR, baseSystem, packageFolder }

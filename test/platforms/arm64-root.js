const fs = require('node:fs')
const path = require('node:path')
const { openSuites } = require('../../scripts/lib/apt')
const { cached } = require('../../scripts/lib/cache')
const { capture, log } = require('../../scripts/lib/run')

/** The first suite whose Node is new enough. */
const SUITE = 'trixie'
const PACKAGES = ['nodejs', 'musl']

/** A folder with Debian's Node and musl for arm64 and all that they need, unpacked but not installed. */
function arm64Root() {
  return cached('tools/arm64-root', [SUITE, PACKAGES], (root) => {
    log(`Unpacking ${PACKAGES.join(' and ')} for arm64 from Debian ${SUITE}`)
    const state = path.join(root, 'apt')
    const settings = ['APT::Architecture=arm64', 'APT::Architectures=arm64', 'Dir::State::status=/dev/null']
    const apt = openSuites(state, 'deb', [SUITE], [...settings, `Dir::Cache::archives=${state}/archives`])
    capture(['apt-get', ...apt, 'install', '--yes', '--download-only', '--no-install-recommends', ...PACKAGES])
    for (const name of fs.readdirSync(`${state}/archives`).filter((file) => file.endsWith('.deb'))) {
      capture(['dpkg', '--extract', `${state}/archives/${name}`, root])
    }
    fs.rmSync(state, { recursive: true })
    fs.symlinkSync('usr/lib', path.join(root, 'lib'))
    // qemu looks here first for every path, and these would hide the host's own.
    fs.rmSync(path.join(root, 'etc'), { recursive: true, force: true })
  })
}

module.exports = { arm64Root }

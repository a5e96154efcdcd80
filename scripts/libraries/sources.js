// Downloads source packages through a private apt state, which leaves the system's own alone.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { cached } = require('../lib/cache')
const { ScriptError, attempt, capture, log } = require('../lib/run')
const { PINS } = require('./pins')
const { REPAIRS, repair } = require('./repairs')

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg'

/** The Debian mirror that this machine's apt uses. */
function findMirror() {
  if (process.env.DEBIAN_MIRROR) return process.env.DEBIAN_MIRROR
  const listed = capture(['apt-get', 'indextargets', '--no-release-info', '--format', '$(RELEASE) $(REPO_URI)'])
  // Other vendors' repositories borrow Debian's release names, but have no updates suite.
  const mirror = /^[a-z]+-updates (\S+)$/m.exec(listed)?.[1]
  if (!mirror) throw new ScriptError('apt names no Debian mirror: set DEBIAN_MIRROR to the address of one')
  return mirror
}

/**
 * Fetches the source index of one suite into `folder`, and returns the apt options that use it.
 * @param {string} folder
 * @param {string} suite
 */
function openSuite(folder, suite) {
  for (const part of ['lists/partial', 'archives/partial', 'empty']) {
    fs.mkdirSync(path.join(folder, part), { recursive: true })
  }
  fs.writeFileSync(path.join(folder, 'sources.list'), `deb-src [signed-by=${KEYRING}] ${findMirror()} ${suite} main\n`)
  const options = [
    `Dir::Etc::SourceList=${folder}/sources.list`,
    `Dir::Etc::SourceParts=${folder}/empty`,
    `Dir::State::Lists=${folder}/lists`,
    `Dir::Cache=${folder}`,
    `APT::Sandbox::User=${os.userInfo().username}`,
    'Acquire::Retries=3',
  ].flatMap((option) => ['-o', option])
  capture(['apt-get', ...options, 'update', '--error-on=any'])
  return options
}

/**
 * The versions of a package in the open suite, newest first.
 * @param {string[]} apt
 * @param {string} name
 */
function listVersions(apt, name) {
  const rows = capture(['apt-cache', ...apt, 'madison', name]).split('\n').filter((row) => row.endsWith('Sources'))
  const isNewer = (/** @type {string} */ a, /** @type {string} */ b) =>
    attempt(['dpkg', '--compare-versions', a, 'gt', b]).status === 0
  return rows.map((row) => row.split('|')[1].trim()).sort((a, b) => (isNewer(a, b) ? -1 : 1))
}

/**
 * Downloads the pinned revision, or else the newest one that can be had, and returns its version.
 * @param {import('./pins').SourceName} name
 * @param {string} folder
 */
function download(name, folder) {
  const { suite, version: pinned } = PINS[name]
  const apt = openSuite(folder, suite)
  const version = [pinned, ...listVersions(apt, name)].find((candidate) =>
    attempt(['apt-get', ...apt, 'source', '--download-only', `${name}=${candidate}`], { cwd: folder }).status === 0)
  if (!version) throw new ScriptError(`no revision of ${name} downloads from Debian ${suite}`)
  if (version !== pinned) log(`warning: ${name} ${pinned} is gone, so ${version} is used. Update pins.js.`)
  return version
}

/**
 * The patched source tree of a package, downloaded on first use.
 * @param {import('./pins').SourceName} name
 */
function source(name) {
  const entry = cached(`sources/${name}`, { ...PINS[name], repairs: REPAIRS[name] }, (folder) => {
    log(`Downloading ${name} ${PINS[name].version}`)
    const downloads = path.join(folder, 'downloads')
    const version = download(name, downloads)
    const description = `${name}_${version.replace(/^\d+:/, '')}.dsc`
    capture(['dpkg-source', '--no-copy', '--extract', description, path.join(folder, 'tree')], { cwd: downloads })
    repair(name, path.join(folder, 'tree'))
    fs.writeFileSync(path.join(folder, 'version'), version)
    fs.rmSync(downloads, { recursive: true })
  })
  return { tree: path.join(entry, 'tree'), version: fs.readFileSync(path.join(entry, 'version'), 'utf8') }
}

module.exports = { source }

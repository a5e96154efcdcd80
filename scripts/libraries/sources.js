// Downloads Debian's source packages.
const fs = require('node:fs')
const path = require('node:path')
const { openSuite } = require('../lib/apt')
const { cached } = require('../lib/cache')
const { ScriptError, attempt, capture, log } = require('../lib/run')
const { PINS } = require('./pins')
const { REPAIRS, repair } = require('./repairs')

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
  const apt = openSuite(folder, 'deb-src', suite)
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

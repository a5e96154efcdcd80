// Downloads Debian's source packages.
//
// Debian removes a revision once it is superseded. A build then takes the newest that downloads, and says so each
// time. A release does not. apt checks the signature either way.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { openSuites } = require('../lib/apt')
const { cached, isCached } = require('../lib/cache')
const { ScriptError, attempt, capture, log } = require('../lib/run')
const { applyPatches, patchesFor } = require('./patches')
const { PINS } = require('./pins')

/**
 * @typedef {import('./pins').SourceName} SourceName
 * @typedef {{ tree: string, version: string }} Source
 * @typedef {{ apt: string[], folder: string, versions: string[] }} Index `versions` has the newest first
 */

/** @type {Map<SourceName, Source>} */
const sources = new Map()

/**
 * @param {string} a
 * @param {string} b
 */
function isNewer(a, b) {
  return attempt(['dpkg', '--compare-versions', a, 'gt', b]).status === 0
}

/**
 * Calls `action` with what a package's suites list now.
 * @template T
 * @param {SourceName} name
 * @param {(index: Index) => T} action
 */
function withIndex(name, action) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'apt-'))
  try {
    const apt = openSuites(folder, 'deb-src', PINS[name].suites)
    const rows = capture(['apt-cache', ...apt, 'madison', name]).split('\n').filter((row) => row.endsWith('Sources'))
    const versions = rows.map((row) => row.split('|')[1].trim()).sort((a, b) => (isNewer(a, b) ? -1 : 1))
    return action({ apt, folder, versions })
  } finally {
    fs.rmSync(folder, { recursive: true })
  }
}

/**
 * Puts a revision into the cache, as Debian patches it, and returns whether it could be had.
 * @param {SourceName} name
 * @param {string} version
 * @param {Index} index
 */
function download(name, version, { apt, folder: cwd }) {
  if (isCached(`downloads/${name}`, version)) return true
  log(`Downloading ${name} ${version}`)
  const { status } = attempt(['apt-get', ...apt, 'source', '--download-only', `${name}=${version}`], { cwd })
  if (status !== 0) return false
  cached(`downloads/${name}`, version, (folder) => {
    const description = `${name}_${version.replace(/^\d+:/, '')}.dsc`
    capture(['dpkg-source', '--no-copy', '--extract', description, path.join(folder, 'tree')], { cwd })
  })
  return true
}

/**
 * Downloads the pinned revision, or else the newest that can be had, and returns its version.
 * @param {SourceName} name
 */
function chooseVersion(name) {
  const { suites, version: pinned } = PINS[name]
  if (isCached(`downloads/${name}`, pinned)) return pinned
  // The choice is kept, so that later builds need no network.
  const choice = cached(`downloads/${name}-choice`, PINS[name], (folder) => {
    const version = withIndex(name, (index) => [pinned, ...index.versions].find((one) => download(name, one, index)))
    if (!version) throw new ScriptError(`no revision of ${name} downloads from Debian ${suites.join(' or ')}`)
    fs.writeFileSync(path.join(folder, 'version'), version)
  })
  return fs.readFileSync(path.join(choice, 'version'), 'utf8')
}

/**
 * The tree of a downloaded revision, with our patches for it.
 * @param {SourceName} name
 * @param {string} version
 */
function patchedTree(name, version) {
  const original = path.join(cached(`downloads/${name}`, version, () => {
    throw new ScriptError(`${name} ${version} was removed from the cache: delete the rest of it`)
  }), 'tree')
  const patches = patchesFor(name, version)
  if (patches.length === 0) return original
  return cached(`patched/${name}`, [version, patches], (tree) => {
    fs.cpSync(original, tree, { recursive: true })
    applyPatches(patches, tree)
  })
}

/**
 * The source of a package, downloaded on first use. The tree's path depends on its version and our patches.
 * @param {SourceName} name
 * @returns {Source}
 */
function source(name) {
  const known = sources.get(name)
  if (known) return known
  const pinned = PINS[name].version
  const version = chooseVersion(name)
  if (version !== pinned) {
    const loss = patchesFor(name, pinned).length > 0 ? ', WITHOUT our patches, of which some are security fixes' : ''
    log(`warning: ${name} ${pinned} could not be downloaded, so ${version} is used${loss}. Update pins.js.`)
  }
  const found = { tree: patchedTree(name, version), version }
  sources.set(name, found)
  return found
}

/** Throws unless every pin can be had and is the newest revision in its suites. Call it before `source`. */
function checkPins() {
  const problems = /** @type {SourceName[]} */ (Object.keys(PINS)).flatMap((name) => withIndex(name, (index) => {
    const pinned = PINS[name].version
    const [newest] = index.versions
    if (newest && isNewer(newest, pinned)) return [`${name} ${pinned} is superseded by ${newest}`]
    return download(name, pinned, index) ? [] : [`${name} ${pinned} does not download`]
  }))
  if (problems.length > 0) throw new ScriptError(['a release needs current pins in pins.js:', ...problems].join('\n  '))
}

module.exports = { checkPins, source }

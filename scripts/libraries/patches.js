// Our patches to the libraries. Each is written for one revision, and no other gets it: there the same fault may
// have been mended in another way, and two mendings of one leak are a double free.
const fs = require('node:fs')
const path = require('node:path')
const { ScriptError, attempt } = require('../lib/run')

/** @typedef {{ name: string, text: string }} Patch */

/**
 * The patches for a revision of a package, in the order in which they apply.
 * @param {string} name
 * @param {string} version
 * @returns {Patch[]}
 */
function patchesFor(name, version) {
  const folder = path.join(__dirname, 'patches', `${name}_${version}`)
  const files = fs.existsSync(folder) ? fs.readdirSync(folder).sort() : []
  return files.map((file) => ({ name: file, text: fs.readFileSync(path.join(folder, file), 'utf8') }))
}

/**
 * Throws unless every hunk fits at the very line that it names. The tree is then of no use.
 * @param {Patch[]} patches
 * @param {string} tree
 */
function applyPatches(patches, tree) {
  for (const { name, text } of patches) {
    const command = ['patch', '--strip=1', '--fuzz=0', '--force', '--no-backup-if-mismatch']
    const { status, stdout, stderr } = attempt(command, { cwd: tree, input: text, env: { LC_ALL: 'C' } })
    // patch mentions a hunk only if it failed or was moved.
    if (status !== 0 || /^Hunk /m.test(stdout)) throw new ScriptError(`${name} does not fit:\n${stdout}${stderr}`)
  }
}

module.exports = { applyPatches, patchesFor }

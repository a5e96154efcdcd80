// File names, as the model is shown them and as a chat's files are saved.
const { posix } = require('node:path')
const { headOf } = require('./bounds')

/** Controls, invisible marks, unusual spaces, and the private-use stand-ins for bytes that are not UTF-8. */
const UNREADABLE = /(?! )[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Z}]/gu
const QUOTED_PART = /(?<=^|\/)"(?:[^"\\]|\\["\\bfnrt]|\\u[\da-f]{4})*"(?=\/|$)/g
const UNSAFE_IN_NAME = /[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Zl}\p{Zp}<>:"|?*]/gu
const WINDOWS_DEVICE = /^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))/i
/** At three bytes each, a name and its extension stay under the 255 bytes that file systems allow. */
const MAX_STEM_CHARS = 64
const MAX_EXTENSION_CHARS = 12

/** @param {string} character */
const escapeUnits = (character) =>
  character.split('').map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`).join('')

/**
 * A path that could be misread is shown as a JSON string.
 * @param {string} path
 */
function showPath(path) {
  const isPlain = path.search(UNREADABLE) < 0 && !/^[" ]| $/.test(path)
  return isPlain ? path : JSON.stringify(path).replace(UNREADABLE, escapeUnits)
}

/**
 * Undoes `showPath`, for a model that copies the quotes too. Any other path is left alone.
 * @param {string} shown
 */
function parsePath(shown) {
  return shown.replace(QUOTED_PART, (quoted) => {
    if (quoted.search(UNREADABLE) >= 0) return quoted
    const path = JSON.parse(quoted)
    return showPath(path) === quoted ? path : quoted
  })
}

/**
 * @param {string} name
 * @returns {[string, string]}
 */
function splitExtension(name) {
  const extension = posix.extname(name)
  if (!extension || extension.length > MAX_EXTENSION_CHARS) return [name, '']
  return [name.slice(0, -extension.length), extension]
}

/**
 * A plain file name that every OS takes: no folder, nothing hidden, no option, no home folder. It may be empty.
 * @param {string} name
 */
function cleanName(name) {
  const last = name.slice(Math.max(name.lastIndexOf('/'), name.lastIndexOf('\\')) + 1)
  const [stem, extension] = splitExtension(last.replace(UNSAFE_IN_NAME, '_').replace(/^[\s.~-]+/, ''))
  return (headOf(stem, MAX_STEM_CHARS) + extension).replace(/(?<![\s.])[\s.]+$/, '').replace(WINDOWS_DEVICE, '_')
}

/**
 * `a.txt` for the first copy, `a (2).txt` for the second.
 * @param {string} name
 * @param {number} copy
 */
function numberedName(name, copy) {
  const [stem, extension] = splitExtension(name)
  return copy === 1 ? name : `${stem} (${copy})${extension}`
}

/**
 * Only adds the name: `path.join` would also drop a `..`, which after a link leads elsewhere.
 * @param {string} folder On a target, so with forward slashes.
 * @param {string} name
 */
const childPath = (folder, name) => `${folder.replace(/\/$/, '')}/${name}`

module.exports = { childPath, cleanName, numberedName, parsePath, showPath }

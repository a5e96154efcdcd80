// What several kinds need, to understand a value as an operator typed it.
const os = require('node:os')
const path = require('node:path')
const { cleanWord, lacks, typedPath } = require('../../typed')
const { because } = require('../../validate')

/** @param {string} typed */
const startsAtHome = (typed) => /^~(?:$|[/\\])/.test(typed)

/**
 * A path on the bot's host, which may start at its home folder or at Koishi's.
 * @param {string} typed
 * @param {import('./types').Host} host
 */
function hostPath(typed, { baseDir }) {
  return path.resolve(baseDir, startsAtHome(typed) ? os.homedir() + typed.slice(1) : typed)
}

const posixPath = typedPath.refine(
  lacks(/^(?:[a-z]:[/\\]|[~.]?\\)/i),
  because('is a Windows path, and that system is not Windows', 'field.windows-path'),
)

/** The field for a path on the bot's host. */
const pathOnHost = process.platform === 'win32' ? typedPath : posixPath

/**
 * Cleans those of the fields that hold text, each of which is meant to be ASCII.
 * @param {Record<string, unknown>} input
 * @param {string[]} fields
 */
function cleanWords(input, fields) {
  return Object.fromEntries(Object.entries(input).map(([field, value]) => {
    return [field, fields.includes(field) && typeof value === 'string' ? cleanWord(value) : value]
  }))
}

module.exports = { cleanWords, hostPath, pathOnHost, posixPath, startsAtHome }

// What several kinds need, to understand a value as an operator typed it.
const os = require('node:os')
const path = require('node:path')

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

/**
 * Chinese input methods give a full-width colon.
 * @param {string} typed
 */
const narrowColons = (typed) => typed.replaceAll('：', ':')

module.exports = { hostPath, narrowColons, startsAtHome }

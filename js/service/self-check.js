// What keeps machines from working on this host at all. The bot still starts, and the log and the page say why.
const { isEnvironmentError } = require('../errors')
const { addon } = require('../native')
const { kinds } = require('./kinds')

/** @import { Warning } from '../..' */

/**
 * @param {() => unknown} [check]
 * @returns {Promise<Warning | undefined>}
 */
async function problemWith(check) {
  try {
    await check?.()
  } catch (error) {
    if (!isEnvironmentError(error) || !error.reason) throw error
    return { reason: error.reason, message: error.message }
  }
}

/**
 * Finds and logs the problems.
 * @param {import('koishi').Logger} logger
 */
async function selfCheck(logger) {
  const ofAll = await problemWith(addon)
  if (ofAll) logger.error('No machine can be used. 无法使用任何机器。%s', ofAll.message)
  /** @type {Record<string, Warning | undefined>} */
  const ofKind = {}
  for (const [name, kind] of Object.entries(kinds)) {
    const problem = ofKind[name] = ofAll ?? await problemWith(kind.selfCheck)
    if (problem && !ofAll) logger.error('No %s machine can be used. 无法使用 %s 类型的机器。%s', name, name, problem.message)
  }
  return { ofAll, ofKind }
}

module.exports = { selfCheck }

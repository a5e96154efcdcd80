// What keeps machines from working on this host at all. The bot still starts, and the log and the page say why.
const { messageOf } = require('../errors')
const { addon } = require('../native')
const { findHostRunner } = require('./runner-binaries')

/** @import { Warning } from '../..' */

/**
 * @param {string} reason
 * @param {() => unknown} check
 * @returns {Promise<Warning | undefined>}
 */
async function problemWith(reason, check) {
  try {
    await check()
  } catch (error) {
    return { reason, message: messageOf(error) }
  }
}

/**
 * Finds and logs them.
 * @param {import('koishi').Logger} logger
 * @returns {Promise<{ ofAll?: Warning, ofLocal?: Warning }>}
 */
async function selfCheck(logger) {
  const ofAll = await problemWith('addon.unavailable', addon)
  const ofLocal = ofAll ?? await problemWith('runner.missing', findHostRunner)
  if (ofAll) logger.error('No machine can be used. 无法使用任何机器。%s', ofAll.message)
  else if (ofLocal) logger.error('No local machine can be used. 无法使用本机。%s', ofLocal.message)
  return { ofAll, ofLocal }
}

module.exports = { selfCheck }

const { h } = require('koishi')
const { environmentError, messageOf } = require('../../errors')
const { clipLine } = require('../../text/bounds')
const { binaryType } = require('../../text/file-type')
const { cleanName, showPath } = require('../../text/names')
const { readWhole, showSize } = require('../files/common')
const parameters = require('../parameters')
const { maxTransferBytes } = require('./limit')

/** @import { Session } from 'koishi' */

const MAX_CAUSE_CHARS = 300
const ANY_MIME = 'application/octet-stream'
const ADDRESS = /\b(?:https?:\/\/|base64:\/\/|data:)[^\s"']+/g

/**
 * Adapters repeat their request in an error, with the file's content and addresses that hold their token.
 * @param {unknown} error
 * @returns {string}
 */
function showCause(error) {
  const causes = error instanceof Error && 'errors' in error && Array.isArray(error.errors) ? error.errors : [error]
  return clipLine(causes.map(messageOf).join('; ').replace(ADDRESS, '…'), MAX_CAUSE_CHARS)
}

/**
 * `session.send` would swallow a failure.
 * @param {Session} session
 * @param {h} element
 * @returns {Promise<string[]>} The ids of the messages.
 */
async function post(session, element) {
  try {
    return await session.bot.sendMessage(String(session.channelId), [element], session.event.referrer, { session })
  } catch (error) {
    throw environmentError('IO', `The chat platform did not take the file: ${showCause(error)}`)
  }
}

module.exports = parameters.defineTool({
  name: 'machine_send_file',
  description: 'Send a file or image from the machine to this chat.',
  parameters: { path: parameters.path() },
  run: ({ path }, { permit, session, config }) => permit.read(path, async (machine, options) => {
    const { bytes } = await readWhole(machine, path, maxTransferBytes(config), options)
    if (!bytes.length) throw environmentError('INVALID', `${showPath(path)} is empty, so it was not sent.`)
    const title = cleanName(path) || 'file'
    const imageMime = binaryType(bytes)?.imageMime
    const element = imageMime ? h.image(bytes, imageMime, { title }) : h.file(bytes, ANY_MIME, { title })
    const ids = await post(session, element)
    const what = `${title} (${showSize(bytes.length)}) as ${imageMime ? 'an image' : 'a file'}`
    return ids.length ? `Sent ${what}.` : `Sent ${what}, but the chat platform did not confirm that it arrived.`
  }),
})

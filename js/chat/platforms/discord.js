// Discord. Its limit on a message counts the backslashes that the adapter adds.
/** @import { HTTP } from 'koishi' */
/** @import { Bot, Platform, PostedFile } from './types' */
const fs = require('node:fs')
const { posix } = require('node:path')
const { environmentError } = require('../../errors')
const { cleanName } = require('../../text/names')
const { emitBeforeSend } = require('./elements')
const generic = require('./generic')

/**
 * @typedef {object} RawMessage
 * @property {string} id
 * @property {{ filename: string, title?: string, size: number, url: string }[]} [attachments]
 * @property {{ message: RawMessage }[]} [message_snapshots] What it forwards.
 */

/** By the server's boost level. */
const MAX_UPLOAD_BYTES = [10, 10, 50, 100].map((size) => size * 1024 * 1024)
const ESCAPED_BY_ADAPTER = /[\\*_`~|()[\]]/g
/** The places inside a mention, emoji or timestamp, and before a heading or quotation, where a character breaks it. */
const MARKUP = /(?<=<)(?=[@#:/]|\w{1,16}:)|(?<=@)(?=everyone|here)|^(?=[#>]|-#)/gm

/**
 * The adapter's client, which has the API's address and the bot's token.
 * @param {Bot} bot
 * @returns {HTTP}
 */
const clientOf = (bot) => Reflect.get(bot, 'http')

/** @param {string} text */
const escape = (text) => text.replace(MARKUP, '\u200b')

/** @param {string} text */
const escapeFully = (text) => escape(text).replace(ESCAPED_BY_ADAPTER, '\\$&')

/**
 * The elements will not do. They lack the true name, and the adapter makes them of any markup that a person types.
 * @param {RawMessage | undefined} message
 * @returns {PostedFile[]}
 */
function attachmentsOf(message) {
  const parts = [message, ...message?.message_snapshots?.map((snapshot) => snapshot.message) ?? []]
  return parts.flatMap((part) => part?.attachments ?? []).map(({ filename, title, size, url }) => {
    // Discord strips a file name to ASCII, and keeps the original, less its extension, as the title.
    const extension = posix.extname(filename)
    const name = title ? posix.basename(title, extension) + extension : filename
    return { name: cleanName(name) || 'file', address: url, size }
  })
}

/** @type {Platform} */
module.exports = {
  ...generic,
  maxMessageLength: 2000,
  measure: (text) => escapeFully(text).length,
  escape,

  async uploadLimit({ bot, guildId }, size) {
    const [least] = MAX_UPLOAD_BYTES
    if (!guildId || size <= least) return least
    return MAX_UPLOAD_BYTES[(await bot.internal.getGuild(guildId)).premium_tier] ?? least
  },

  // The adapter's encoder posts nothing for a file.
  async upload(session, file) {
    await emitBeforeSend(session, file)
    const [{ bot, channelId }, { name, path, imageMime }] = [session, file]
    const form = new FormData()
    form.set('payload_json', JSON.stringify({ content: escapeFully(name), allowed_mentions: { parse: [] } }))
    form.set('files[0]', await fs.openAsBlob(path, { type: imageMime }), name)
    await clientOf(bot).post(`/channels/${channelId}/messages`, form).catch((error) => {
      const said = error.response?.data?.message
      throw said ? environmentError('IO', `Discord answered "${said}"`) : error
    })
    return { asImage: Boolean(imageMime), isConfirmed: true }
  },

  filesIn({ id }, { event }) {
    const raw = event._data?.d
    return attachmentsOf([raw, raw?.referenced_message].find((message) => message?.id === id))
  },

  lookUps({ address, messageId, index }, { bot, channelId }) {
    // The adapter's proxy, without the token that its own client would send.
    const http = bot.ctx.http.extend(Object({ proxyAgent: bot.config.proxyAgent }))
    return [
      async () => ({ address, http }),
      async () => {
        const message = await bot.internal.getChannelMessage(channelId, messageId)
        return { address: attachmentsOf(message)[index].address, http }
      },
    ]
  },
}

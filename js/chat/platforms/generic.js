// Any adapter that has no file of its own here, and the defaults for those that have.
/** @import { Platform } from './types' */
const fs = require('node:fs/promises')
const { h } = require('koishi')
const { fileElements, post, toPostedFile } = require('./elements')

/** The file travels in one string, and V8's longest holds little more than this as base64. */
const MAX_UPLOAD_BYTES = 256 * 1024 * 1024

/** @type {Platform} */
module.exports = {
  maxMessageLength: 2000,
  measure: (text) => text.length,
  escape: (text) => text,

  commandPrefix(session) {
    const [prefix] = [session.resolve(session.app.koishi.config.prefix) ?? ''].flat()
    return prefix ?? (session.isDirect ? '' : `@${session.bot.user?.name ?? session.selfId} `)
  },

  quotedId: ({ quote, elements }) => quote?.id ?? elements?.find(({ type }) => type === 'quote')?.attrs.id,

  // Where a group has channels, as on Discord, its members need not see each of them.
  async isMember({ bot, guildId, channelId }, userId) {
    return guildId === channelId && Boolean(await bot.getGuildMember(String(guildId), userId))
  },

  uploadLimit: async () => MAX_UPLOAD_BYTES,

  async upload(session, { name: title, path, imageMime }) {
    const bytes = await fs.readFile(path)
    const element = (imageMime ? h.image : h.file)(bytes, imageMime ?? 'application/octet-stream', { title })
    const ids = await post(session, [element])
    return { asImage: Boolean(imageMime), isConfirmed: ids.length > 0 }
  },

  filesIn: (message) => fileElements(message).map(toPostedFile),

  lookUps: ({ address, messageId, index }, { bot, channelId }) => [
    async () => ({ address }),
    // A message that is fetched again has freshly signed addresses.
    async () => {
      if (!messageId || !/^https?:/i.test(address)) return undefined
      return toPostedFile(fileElements(await bot.getMessage(String(channelId), messageId))[index])
    },
  ],
}

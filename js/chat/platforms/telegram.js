// Telegram. Its limit on a message counts the text as it is shown, so escaping costs nothing.
/** @import { HTTP, Session } from 'koishi' */
/** @import { Bot, OutgoingFile, Platform } from './types' */
const fs = require('node:fs')
const { environmentError, messageOf } = require('../../errors')
const { emitBeforeSend, fileElements, toPostedFile } = require('./elements')
const generic = require('./generic')

/**
 * @typedef {object} Adapter
 * @property {HTTP} file The client for downloads.
 * @property {boolean} [local] The Bot API server is the operator's own, and gives paths on this disk.
 * @property {string} [server] The public address at which the adapter serves posted files.
 * @property {(path: string) => Promise<unknown>} $getFile
 * @property {(id: string) => Promise<object | undefined>} $getFileFromId Gives the attributes of the file's element.
 */

const MIB = 1024 * 1024
const MAX_UPLOAD_BYTES = 50 * MIB
/** With a Bot API server of one's own. */
const MAX_LOCAL_UPLOAD_BYTES = 2000 * MIB
const MAX_PHOTO_BYTES = 10 * MIB
const PHOTO_TYPES = ['image/png', 'image/jpeg', 'image/webp']

/** @param {Bot} bot */
const asTelegram = (bot) => /** @type {Bot & Adapter} */ (bot)

/**
 * The adapter's encoder would name the file `0file.bin`.
 * @param {Session} session
 * @param {'photo' | 'document'} kind
 * @param {OutgoingFile} file
 */
async function send({ bot, guildId, channelId }, kind, { name, path }) {
  const form = new FormData()
  form.set('chat_id', String(guildId || channelId))
  if (guildId && channelId !== guildId) form.set('message_thread_id', String(channelId))
  // A photo has no name of its own.
  if (kind === 'photo') form.set('caption', name)
  form.set(kind, await fs.openAsBlob(path), name)
  await bot.internal[kind === 'photo' ? 'sendPhoto' : 'sendDocument'](form)
  return { asImage: kind === 'photo', isConfirmed: true }
}

/**
 * The adapter downloads each file before it reports the message, and drops the message if that fails. It always
 * fails with @satorijs/core 4.6, which refuses the relative address, and for a file over Telegram's limit.
 * @param {Adapter} bot
 */
function patchDownloads(bot) {
  const { $getFile, $getFileFromId } = Object.getPrototypeOf(bot)
  // With `server`, this method serves a public route that checks nobody. That route is not ours to open.
  bot.$getFile = (path) => (
    bot.local || bot.server ? $getFile.call(bot, path) : bot.file.file(`${bot.file.config.endpoint}/${path}`)
  )
  bot.$getFileFromId = async (fileId) => ({ src: '', ...await $getFileFromId.call(bot, fileId), fileId })
}

/** @param {unknown} error From `getFile`. */
function explainSize(error) {
  const isTooBig = messageOf(error).includes('file is too big')
  throw isTooBig ? environmentError('LIMIT', 'Telegram gives a bot no file of more than 20 MB') : error
}

/** @type {Platform} */
module.exports = {
  ...generic,
  maxMessageLength: 4096,

  /** In a group, a bot in privacy mode hears no other form. The adapter takes it whatever Koishi's prefix is. */
  commandPrefix: () => '/',

  // The adapter's own method takes someone who has left for a member.
  async isMember({ bot, guildId }, userId) {
    const { status, is_member: isMember } = await bot.internal.getChatMember({ chat_id: guildId, user_id: +userId })
    return isMember ?? !['left', 'kicked'].includes(status)
  },

  uploadLimit: async ({ bot }) => (asTelegram(bot).local ? MAX_LOCAL_UPLOAD_BYTES : MAX_UPLOAD_BYTES),

  async upload(session, file) {
    await emitBeforeSend(session, file)
    const isPhoto = PHOTO_TYPES.includes(file.imageMime ?? '') && file.size <= MAX_PHOTO_BYTES
    if (!isPhoto) return send(session, 'document', file)
    // Telegram also refuses a photo for its width and height.
    return send(session, 'photo', file).catch(() => send(session, 'document', file))
  },

  filesIn: (message) => fileElements(message).map((element) => {
    const { fileId, id, uniqueId, filename } = element.attrs
    const { name, address } = toPostedFile(element)
    const file = fileId ?? id
    // Of the pictures, only an animation has a name. An id never expires, so the adapter's copy need not be kept.
    const isSticker = Boolean(uniqueId || (element.type === 'img' && filename))
    return file ? { name, address: '', ids: { file }, isSticker } : { name, address, isSticker }
  }),

  lookUps(attachment, session) {
    const { ids } = attachment
    if (!ids) return generic.lookUps(attachment, session)
    const { internal, local, file: http } = asTelegram(session.bot)
    return [async () => {
      const { file_path: path = '' } = await internal.getFile({ file_id: ids.file }).catch(explainSize)
      return local ? { chunks: fs.createReadStream(path) } : { address: `${http.config.endpoint}/${path}`, http }
    }]
  },

  patchAdapter(ctx) {
    /** @param {Bot} bot */
    const isTelegram = (bot) => bot.adapterName === 'telegram'
    ctx.bots.filter(isTelegram).map(asTelegram).forEach(patchDownloads)
    ctx.on('bot-added', (bot) => {
      if (isTelegram(bot)) patchDownloads(asTelegram(bot))
    })
    ctx.on('dispose', () => {
      for (const bot of ctx.root.bots.filter(isTelegram)) {
        for (const method of ['$getFile', '$getFileFromId']) Reflect.deleteProperty(bot, method)
      }
    })
  },
}

// QQ through a OneBot 11 server, such as NapCat or Lagrange.
/** @import { Session } from 'koishi' */
/** @import { Attachment, Platform } from './types' */
const fs = require('node:fs/promises')
const { environmentError } = require('../../errors')
const { emitBeforeSend, fileElements, toPostedFile } = require('./elements')
const generic = require('./generic')

/** As base64, this just fits NapCat's frame of 50 MiB. A larger frame would drop the bot's connection. */
const MAX_INLINE_BYTES = 37 * 1024 * 1024
const MAX_IMAGE_BYTES = 20 * 1024 * 1024
const WEB_ADDRESS = /^https?:\/\//i
const REPLY_CODE = /\[CQ:reply,id=(-?\d+)/

/**
 * NapCat's last resort, for when it cannot get addresses from QQ.
 * @param {Session} session
 * @param {Attachment} attachment
 */
async function fetchInline({ bot }, { ids, size = Infinity }) {
  if (size > MAX_INLINE_BYTES) return undefined
  const { base64 } = await bot.internal._get('get_file', { file_id: ids?.file })
  if (base64) return { address: `base64://${base64}` }
  throw environmentError('IO', 'NapCat has no address for it. An operator has to repair NapCat\'s packet backend, '
    + 'or turn on its enableLocalFile2Url')
}

/** @type {Platform} */
module.exports = {
  ...generic,

  // When the server cannot find the quoted message, the adapter passes the reply on as if it were none.
  quotedId(session) {
    const raw = session.event._data?.message
    const id = Array.isArray(raw) ? raw.find(({ type }) => type === 'reply')?.data.id : REPLY_CODE.exec(raw ?? '')?.[1]
    return id === undefined ? generic.quotedId(session) : String(id)
  },

  /** A path has no limit, and only trying it tells whether the server shares the bot's disk. */
  uploadLimit: async () => Infinity,

  // The adapter's own way starts with `download_file`, which Lagrange lacks.
  async upload(session, file) {
    const { bot: { internal }, isDirect, userId, guildId } = session
    const { name, path, size, imageMime } = file
    if (imageMime && size <= MAX_IMAGE_BYTES) return generic.upload(session, file)
    await emitBeforeSend(session, file)
    const { app_name: server = '' } = await internal.getVersionInfo()
    const isInline = size <= MAX_INLINE_BYTES && !/lagrange|go-cqhttp/i.test(server)
    const source = isInline ? `base64://${await fs.readFile(path, 'base64')}` : path
    try {
      if (isDirect) await internal.uploadPrivateFile(userId, source, name)
      else await internal.uploadGroupFile(guildId, source, name)
    } catch (error) {
      // The adapter's error repeats the whole request, and has a code unless the server never answered.
      const { code } = Object(error)
      if (!code) throw environmentError('OUTCOME_UNKNOWN', `${server} did not answer, so it may still arrive`)
      const hint = isInline ? '' : '. It takes this file only from its own disk, which may not be the bot\'s'
      throw environmentError('IO', `${server} answered with the code ${code}${hint}`)
    }
    return { asImage: false, isConfirmed: true }
  },

  filesIn: (message) => fileElements(message).map((element) => {
    const { fileId, fileHash, busid, fileSize, subType, emojiId } = element.attrs
    const { name, address } = toPostedFile(element)
    return {
      name,
      // Without an address, the adapter puts the file's name in its place.
      address: WEB_ADDRESS.test(address) ? address : '',
      size: Number(fileSize) || undefined,
      ids: element.type === 'file' && fileId ? { file: fileId, hash: fileHash, bus: busid } : undefined,
      isSticker: Number(subType) > 0 || Boolean(emojiId),
    }
  }),

  lookUps(attachment, session) {
    const { address, ids } = attachment
    if (!ids) return generic.lookUps(attachment, session)
    const { bot: { internal }, isDirect, userId, guildId } = session
    return [
      async () => (address ? { address } : undefined),
      async () => ({
        address: await (isDirect
          ? internal.getPrivateFileUrl(userId, ids.file, ids.hash)
          : internal.getGroupFileUrl(guildId, ids.file, ids.bus)),
      }),
      () => fetchInline(session, attachment),
    ]
  },
}

// Remembers the files that people posted in each chat, also in messages that were not for the bot.
const querystring = require('node:querystring')
const { h } = require('koishi')
const { cleanName, numberedName } = require('../../text/names')

/** @import { Session } from 'koishi' */

/**
 * @typedef {object} Attachment
 * @property {string} name
 * @property {string} source The address that the adapter gave. It may hold a token, so it is never shown.
 * @property {{ id: string, busId?: number }} [oneBotFile] OneBot gives an id, and the address on request.
 */

const MAX_PER_CHAT = 20
const MAX_CHATS = 1000
/** Some adapters give the content itself, as a data URL. */
const MAX_SOURCE_CHARS = 96 * 1024 * 1024
/** @type {Record<string, string>} */
const FALLBACK_NAMES = { file: 'file', img: 'image', image: 'image', audio: 'audio', video: 'video' }
const FILE_ELEMENTS = Object.keys(FALLBACK_NAMES).join(',')

/** @param {string} source */
function nameInAddress(source) {
  const extension = /^data:\w+\/(\w{2,4})[;,]/.exec(source)?.[1]
  if (extension) return { extension: `.${extension}` }
  const last = /^https?:\/\/[^?#]*\/([^/?#]+\.\w{2,5})(?:$|[?#])/.exec(source)?.[1]
  return { name: last && querystring.unescape(last) }
}

/**
 * @param {h} element
 * @returns {Attachment}
 */
function toAttachment({ type, attrs }) {
  const source = String(attrs.src ?? attrs.url ?? '')
  const { name: addressName, extension = '' } = nameInAddress(source)
  const names = [attrs.title, attrs.filename, attrs.fileName, attrs.name, attrs.file, addressName]
  const name = names.map((given) => cleanName(String(given ?? ''))).find(Boolean) ?? FALLBACK_NAMES[type] + extension
  const id = attrs.fileId ?? attrs.fileid
  return { name, source, oneBotFile: id ? { id, busId: attrs.busId ?? attrs.busid } : undefined }
}

/** @param {Session} session */
function postedIn({ elements = [], quote }) {
  const quoted = quote?.elements ?? h.parse(quote?.content ?? '')
  return h.select([...elements, ...quoted], FILE_ELEMENTS).slice(0, MAX_PER_CHAT).map(toAttachment)
}

/**
 * @param {Attachment} one
 * @param {Attachment} other
 */
const isSame = (one, other) => one.source === other.source && one.oneBotFile?.id === other.oneBotFile?.id

/** @param {Attachment[]} attachments */
const sourceChars = (attachments) => attachments.reduce((sum, { source }) => sum + source.length, 0)

/**
 * Two bots on one platform give their direct chats with a person the same channel id.
 * @param {Session} session
 */
const chatOf = (session) => `${session.selfId} ${session.cid}`

class RecentAttachments {
  /** @type {Map<string, Attachment[]>} The chat that was quiet longest comes first; in a chat, the newest file. */
  #chats = new Map()
  #sourceChars = 0

  /** @param {Session} session */
  record(session) {
    const posted = postedIn(session)
    if (!posted.length) return
    const chat = chatOf(session)
    const earlier = this.#take(chat).filter((old) => !posted.some((fresh) => isSame(old, fresh)))
    const kept = [...posted, ...earlier].slice(0, MAX_PER_CHAT)
    while (sourceChars(kept) > MAX_SOURCE_CHARS) kept.pop()
    this.#chats.set(chat, kept)
    this.#sourceChars += sourceChars(kept)
    for (const oldest of this.#chats.keys()) {
      if (this.#chats.size <= MAX_CHATS && this.#sourceChars <= MAX_SOURCE_CHARS) break
      this.#take(oldest)
    }
  }

  /**
   * The files of the session's chat, newest first. Of several with one name, the newest keeps it.
   * @param {Session} session
   * @returns {Attachment[]}
   */
  list(session) {
    const known = this.#chats.get(chatOf(session)) ?? []
    // ChatLuna adds the files of some platforms to the message only when it handles it.
    const late = postedIn(session).filter((posted) => !known.some((old) => isSame(old, posted)))
    const taken = new Set()
    return [...late, ...known].map((attachment) => {
      let copy = 1
      while (taken.has(numberedName(attachment.name, copy))) copy++
      const name = numberedName(attachment.name, copy)
      taken.add(name)
      return { ...attachment, name }
    })
  }

  /** @param {string} chat */
  #take(chat) {
    const attachments = this.#chats.get(chat) ?? []
    this.#chats.delete(chat)
    this.#sourceChars -= sourceChars(attachments)
    return attachments
  }
}

module.exports = { RecentAttachments }

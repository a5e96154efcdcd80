// Remembers the files that people posted in each chat, also in messages that were not for the bot.
const { chatIdOf } = require('../../chat/identity')
const { platformOf } = require('../../chat/platforms')
const { numberedName } = require('../../text/names')

/** @import { Session } from 'koishi' */
/** @import { Attachment } from '../../chat/platforms/types' */

const MAX_PER_CHAT = 20
const MAX_CHATS = 1000
/** Some adapters give the content itself, as a data URL. */
const MAX_ADDRESS_CHARS = 96 * 1024 * 1024

/**
 * The files of the session's message, and those of the message that it quotes. A sticker counts only if it is quoted.
 * @param {Session} session
 * @returns {[own: Attachment[], quoted: Attachment[]]}
 */
function filesOf(session) {
  const { message, user, member, timestamp } = session.event
  /**
   * @param {typeof message} source
   * @param {Pick<NonNullable<typeof message>, 'user' | 'member' | 'timestamp'>} origin
   */
  const read = (source, { user, member, timestamp: postedAt }) => {
    const poster = user && { id: user.id, name: member?.nick || user.nick || user.name }
    const files = source ? platformOf(session.bot).filesIn(source, session).slice(0, MAX_PER_CHAT) : []
    return files.map((file, index) => ({ ...file, messageId: source?.id, index, poster, postedAt }))
  }
  const own = read(message, { user, member, timestamp }).filter(({ isSticker }) => !isSticker)
  return [own, read(message?.quote, message?.quote ?? {})]
}

/**
 * @param {Attachment} one
 * @param {Attachment} other
 */
function isSame(one, other) {
  if (one.messageId !== other.messageId || one.index !== other.index) return false
  return Boolean(one.messageId) || one.address === other.address
}

/**
 * @param {Attachment[]} fresh
 * @param {Attachment[]} known
 */
const merge = (fresh, known) => [...fresh.filter((file) => !known.some((old) => isSame(old, file))), ...known]

/** @param {Attachment[]} attachments */
const addressChars = (attachments) => attachments.reduce((sum, { address }) => sum + address.length, 0)

/**
 * Drops the oldest file of whoever has the most, so that one person's flood leaves the others' files.
 * @param {Attachment[]} attachments
 */
function dropOne(attachments) {
  const counts = attachments.map(({ poster }) => attachments.filter((other) => other.poster?.id === poster?.id).length)
  attachments.splice(counts.lastIndexOf(Math.max(...counts)), 1)
}

/**
 * Two bots on one platform give their direct chats with a person the same channel id.
 * @param {Session} session
 */
const chatOf = (session) => `${session.selfId} ${chatIdOf(session)}`

class RecentAttachments {
  /** @type {Map<string, Attachment[]>} The chat that was quiet longest comes first; in a chat, the latest file. */
  #chats = new Map()
  #addressChars = 0

  /** @param {Session} session */
  record(session) {
    if (session.userId === session.selfId) return
    const posted = filesOf(session).flat().filter(({ isSticker }) => !isSticker)
    if (!posted.length) return
    const chat = chatOf(session)
    const kept = merge(posted, this.#take(chat))
    while (kept.length > MAX_PER_CHAT || addressChars(kept) > MAX_ADDRESS_CHARS) dropOne(kept)
    this.#chats.set(chat, kept)
    this.#addressChars += addressChars(kept)
    for (const oldest of this.#chats.keys()) {
      if (this.#chats.size <= MAX_CHATS && this.#addressChars <= MAX_ADDRESS_CHARS) break
      this.#take(oldest)
    }
  }

  /**
   * The files of the session's chat, the likeliest meant first: those of its message, those that it quotes, the
   * speaker's own, and then the rest, each from the newest. Of several with one name, the first keeps it.
   * @param {Session} session
   * @returns {Attachment[]}
   */
  list(session) {
    // ChatLuna adds the files of some platforms to the message only when it handles it.
    const meant = filesOf(session).flat()
    /** @param {Attachment} file */
    const rank = (file) => {
      const index = meant.findIndex((other) => isSame(other, file))
      return index >= 0 ? index : meant.length + Number(file.poster?.id !== session.userId)
    }
    const taken = new Set()
    return merge(meant, this.#chats.get(chatOf(session)) ?? [])
      .sort((one, other) => rank(one) - rank(other) || (other.postedAt ?? 0) - (one.postedAt ?? 0))
      .map((attachment) => {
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
    this.#addressChars -= addressChars(attachments)
    return attachments
  }
}

module.exports = { RecentAttachments }

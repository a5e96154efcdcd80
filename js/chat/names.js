// Learns from messages what people and groups are called, and whose each conversation is.
/** @import { Context, Session } from 'koishi' */
/** @import { Participant } from '../policy/types' */
const { chatOf, showChat, uidOf } = require('../policy/people')
const { openNameStore } = require('../store/names')
const { participantOf } = require('./identity')

/** @typedef {Awaited<ReturnType<typeof openNames>>} Names */

const MAX_NAME_CHARS = 64
/** Of those who have only been heard, which memory alone holds. */
const MAX_HEARD = 5000

/** @param {string} name */
const shortened = (name) => [...name.slice(0, 2 * MAX_NAME_CHARS)].slice(0, MAX_NAME_CHARS).join('').trim()

/**
 * An account's own name is the same in every group, so it comes before a nickname.
 * @param {Session} session
 */
const ownNameOf = ({ event: { user, member } }) => user?.name || user?.nick || member?.nick || member?.name

/** @param {Context} ctx */
async function openNames(ctx) {
  const store = await openNameStore(ctx)
  /** @type {Map<string, string>} By uid. A large group's bystanders are not worth a row each. */
  const heard = new Map()

  ctx.on('message', (session) => {
    const name = ownNameOf(session)
    if (typeof name !== 'string' || heard.get(session.uid) === name) return
    heard.set(session.uid, shortened(name))
    if (heard.size > MAX_HEARD) heard.delete(heard.keys().next().value ?? '')
  })

  /** @type {(kind: 'user' | 'chat', id: string, name: string | undefined) => void} No name leaves the last one. */
  function rename(kind, id, name) {
    if (name && typeof name === 'string') store.set(kind, id, { name: shortened(name) })
  }

  /**
   * @param {Session} session
   * @param {Participant['speaker']} speaker
   * @param {string} chat
   */
  function noteChat({ event: { channel, guild } }, speaker, chat) {
    if (speaker.direct) return store.set('chat', chat, { user: uidOf(speaker) })
    const group = `${speaker.platform}:${guild?.id ?? channel?.id}`
    if (group !== chat) rename('chat', chat, channel?.name)
    rename('chat', group, guild?.name ?? (group === chat ? channel?.name : undefined))
  }

  return {
    get: store.get,
    ids: store.ids,
    rename,

    /** @param {string} uid */
    ofUser: (uid) => heard.get(uid) ?? store.get('user', uid)?.name,
    /** @returns {string[]} The uids of all who have a name. */
    users: () => [...new Set([...store.ids('user'), ...heard.keys()])],

    /**
     * Keeps the names in a message that uses this plugin. It writes only what is new, and waits for nothing.
     * @param {Session} session
     * @param {{ conversationId?: string, participants?: Participant[] }} [turn] The session's own user is first.
     */
    note(session, { conversationId, participants = [participantOf(session)] } = {}) {
      const [{ speaker }] = participants
      const [chat, user] = [showChat(chatOf(speaker)), uidOf(speaker)]
      const uids = new Set(participants.map((each) => uidOf(each.speaker)))
      for (const uid of uids) rename('user', uid, heard.get(uid))
      noteChat(session, speaker, chat)
      if (!conversationId) return
      const before = store.get('conversation', conversationId)
      const isOwn = uids.size === 1 && (!before || before.user === user)
      store.set('conversation', conversationId, isOwn ? { chat, user } : { chat })
    },
  }
}

module.exports = { openNames }

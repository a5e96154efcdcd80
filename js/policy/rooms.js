// ChatLuna's conversations: which one a chat is in, and when one has certainly been deleted.
/** @import { Context, Session } from 'koishi' */
/** @import {} from 'koishi-plugin-chatluna/services/chat' */
const { FORMAT } = require('../store/meta')

const TABLE = 'chatluna_environment_room'
const SWEEP_INTERVAL_MS = 10 * 60_000
/** Long enough to outlast a migration or a restore of ChatLuna's tables. */
const CERTAIN_AFTER_MS = 60 * 60_000
/** Versions of ChatLuna 1.4 differ in the name. */
const DELETION_EVENTS = ['chatluna/after-conversation-delete', 'chatluna/conversation-after-delete']

/**
 * ChatLuna 1.4 moves conversations out of the room table, so there that table proves nothing.
 * @param {Context} ctx
 */
function usesRooms({ model: { tables } }) {
  return 'chathub_room' in tables && !('chatluna_conversation' in tables)
}

/**
 * The room that ChatLuna 1.3 would answer this session in: the user's current one, else the group's own.
 * @param {Context} ctx
 * @param {Session} session
 */
async function roomOf({ database }, { userId, guildId, isDirect }) {
  const groupId = isDirect ? '0' : guildId
  if (!userId || !groupId) return undefined
  const [member] = await database.get('chathub_user', { userId, groupId })
  const [groupRoom] = member || isDirect
    ? []
    : await database.get('chathub_room_group_member', { groupId, roomVisibility: 'template_clone' })
  const roomId = member?.defaultRoomId ?? groupRoom?.roomId
  if (roomId === undefined) return undefined
  const [room] = await database.get('chathub_room', { roomId })
  return room
}

/**
 * Calls `onDeleted` for each conversation that is certainly gone. ChatLuna 1.3 has no event for that:
 * an id must have been seen in its room table, and then have stayed away.
 * @param {Context} ctx It has `chatluna`.
 * @param {(conversationId: string) => Promise<void>} onDeleted If it fails, a later sweep calls it again.
 */
function watchDeletions(ctx, onDeleted) {
  ctx.model.extend(TABLE, { conversationId: 'string', format: 'unsigned' }, { primary: 'conversationId' })
  /** @type {(error: unknown) => void} */
  const warn = (error) => ctx.logger('chatluna-environment').warn('cannot follow deleted conversations:', error)
  /** @type {Set<string>} */
  const witnessed = new Set()
  /** @type {Map<string, number>} */
  const missingSince = new Map()

  /** @param {string} conversationId */
  async function witness(conversationId) {
    if (witnessed.has(conversationId) || !usesRooms(ctx)) return
    const rooms = await ctx.database.get('chathub_room', { conversationId }, ['roomId'])
    if (!rooms.length) return
    await ctx.database.upsert(TABLE, [{ conversationId, format: FORMAT }])
    witnessed.add(conversationId)
  }

  /** @param {string} conversationId */
  async function bury(conversationId) {
    await onDeleted(conversationId)
    await ctx.database.remove(TABLE, { conversationId })
    witnessed.delete(conversationId)
    missingSince.delete(conversationId)
  }

  async function sweep(now = Date.now()) {
    if (!usesRooms(ctx)) return
    const known = await ctx.database.get(TABLE, {})
    const rooms = await ctx.database.get('chathub_room', {}, ['conversationId'])
    const present = new Set(rooms.map(({ conversationId }) => conversationId))
    for (const { conversationId } of known) {
      const since = missingSince.get(conversationId)
      if (present.has(conversationId)) missingSince.delete(conversationId)
      else if (since === undefined) missingSince.set(conversationId, now)
      else if (now - since >= CERTAIN_AFTER_MS) await bury(conversationId).catch(warn)
    }
  }

  ctx.setInterval(() => sweep().catch(warn), SWEEP_INTERVAL_MS)
  for (const event of DELETION_EVENTS) {
    ctx.on(/** @type {any} */ (event), (/** @type {{ conversation?: { id?: unknown } }} */ { conversation }) => {
      if (typeof conversation?.id === 'string' && conversation.id) bury(conversation.id).catch(warn)
    })
  }
  return { witness: (/** @type {string} */ conversationId) => witness(conversationId).catch(warn), sweep }
}

module.exports = { roomOf, usesRooms, watchDeletions }

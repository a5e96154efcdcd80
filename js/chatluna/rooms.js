// ChatLuna 1.3 keeps a conversation in a room.
/** @import { Context, Session } from 'koishi' */
/** @import {} from 'koishi-plugin-chatluna/services/chat' */
/** @import { Records } from '../store/records' */
/** @import { WakeTarget } from './types' */
const { h } = require('koishi')
const { loggerOf } = require('../logger')

const SWEEP_INTERVAL_MS = 10 * 60_000
/** Long enough to outlast a migration or a restore of ChatLuna's tables. */
const CERTAIN_AFTER_MS = 60 * 60_000

/**
 * ChatLuna 1.4 moves conversations out of the room table, so there that table proves nothing.
 * @param {Context} ctx
 */
function usesRooms({ model: { tables } }) {
  return 'chathub_room' in tables && !('chatluna_conversation' in tables)
}

/**
 * The conversation of the room that would answer this session: the user's current one, else the group's own.
 * @param {Context} ctx
 * @param {Session} session
 * @returns {Promise<{ conversationId?: string, isOwn: boolean }>}
 */
async function currentRoom({ database }, { userId, guildId, isDirect }) {
  const groupId = isDirect ? '0' : guildId
  if (!userId || !groupId) return { isOwn: true }
  const [member] = await database.get('chathub_user', { userId, groupId })
  const [groupRoom] = member || isDirect
    ? []
    : await database.get('chathub_room_group_member', { groupId, roomVisibility: 'template_clone' })
  const roomId = member?.defaultRoomId ?? groupRoom?.roomId
  const [room] = roomId === undefined ? [] : await database.get('chathub_room', { roomId })
  const isOwn = !room || (room.visibility === 'private' && room.roomMasterId === userId)
  return { conversationId: room?.conversationId ?? undefined, isOwn }
}

/**
 * With `allowChatWithRoomName`, ChatLuna drops every message that a command passes on.
 * @param {Context} ctx It has `chatluna`.
 * @param {string} conversationId
 * @returns {Promise<WakeTarget | undefined>}
 */
async function roomToWake(ctx, conversationId) {
  const [room] = await ctx.database.get('chathub_room', { conversationId })
  if (room?.chatMode !== 'plugin' || ctx.chatluna.currentConfig.allowChatWithRoomName) return undefined
  const { roomId, model, preset } = room
  return {
    model,
    preset,
    // To someone who has left the room, ChatLuna would answer in another one.
    async admits(session) {
      const joined = await require('koishi-plugin-chatluna/chains').getAllJoinedConversationRoom(ctx, session)
      const [member] = await ctx.database.get('chathub_room_member', { roomId, userId: session.userId })
      return joined.some((other) => other.roomId === roomId) && !member?.mute
    },
    // As a number, the id cannot match another room's name.
    send: (session, text) => ctx.chatluna.chatChain.receiveCommand(session, '', {
      message: [h.text(text)], room_resolve: Object({ name: roomId }),
    }),
  }
}

/**
 * What ChatLuna calls the rooms of these conversations.
 * @param {Context} ctx
 * @param {string[]} conversationIds
 */
async function roomNames(ctx, conversationIds) {
  const query = { conversationId: conversationIds }
  const isWorthAsking = conversationIds.length > 0 && usesRooms(ctx)
  const rooms = isWorthAsking ? await ctx.database.get('chathub_room', query, ['conversationId', 'roomName']) : []
  return new Map(rooms.map(({ conversationId, roomName }) => [conversationId, roomName]))
}

/**
 * Whether a conversation that had a room has none now. That is proof enough to run nothing more for it.
 * @param {Context} ctx
 * @param {Records<true>} seen
 * @param {string} conversationId
 */
async function hasLostRoom(ctx, seen, conversationId) {
  if (!usesRooms(ctx) || !seen.all.has(conversationId)) return false
  return (await ctx.database.get('chathub_room', { conversationId }, ['roomId'])).length === 0
}

/**
 * Calls `onDeleted` for each conversation that is certainly gone. There is no event for that: an id must have been
 * seen in the room table, and then have stayed away.
 * @param {Context} ctx It has `chatluna`.
 * @param {Records<true>} seen
 * @param {(conversationId: string) => Promise<void>} onDeleted If it fails, a later sweep calls it again.
 */
function watchRooms(ctx, seen, onDeleted) {
  /** @type {(error: unknown) => void} */
  const warn = (error) => loggerOf(ctx).warn('cannot follow deleted conversations:', error)
  /** @type {Map<string, number>} */
  const missingSince = new Map()

  /** @param {string} conversationId */
  async function note(conversationId) {
    if (seen.all.has(conversationId) || !usesRooms(ctx)) return
    const rooms = await ctx.database.get('chathub_room', { conversationId }, ['roomId'])
    if (rooms.length) await seen.set(conversationId, true)
  }

  /** @param {string} conversationId */
  async function forget(conversationId) {
    await onDeleted(conversationId)
    await seen.delete(conversationId)
    missingSince.delete(conversationId)
  }

  async function sweep(now = Date.now()) {
    if (!usesRooms(ctx)) return
    const known = [...seen.all.keys()]
    const rooms = await ctx.database.get('chathub_room', {}, ['conversationId'])
    const present = new Set(rooms.map(({ conversationId }) => conversationId))
    for (const conversationId of known) {
      const since = missingSince.get(conversationId)
      if (present.has(conversationId)) missingSince.delete(conversationId)
      else if (since === undefined) missingSince.set(conversationId, now)
      else if (now - since >= CERTAIN_AFTER_MS) await forget(conversationId).catch(warn)
    }
  }

  ctx.setInterval(() => sweep().catch(warn), SWEEP_INTERVAL_MS)
  return { note: (/** @type {string} */ conversationId) => note(conversationId).catch(warn), sweep }
}

module.exports = { currentRoom, hasLostRoom, roomNames, roomToWake, usesRooms, watchRooms }

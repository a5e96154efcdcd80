// One turn that no message started. It goes through ChatLuna 1.3's own chain, so its limits and censor apply.
/** @import { Context, Session } from 'koishi' */
/** @import { ConversationRoom } from 'koishi-plugin-chatluna' */
/** @import { Bot } from '../chat/platforms/types' */
/** @import { Participant } from '../policy/types' */
/** @import { WakeAddress } from './types' */
const { Channel, Universal, User, h } = require('koishi')
const { usesRooms } = require('./rooms')

/**
 * The room, if ChatLuna can be made to answer in it with tools. A character has none. With `allowChatWithRoomName`
 * ChatLuna drops every message that a command passes on.
 * @param {Context} ctx It has `chatluna`.
 * @param {string} conversationId
 * @returns {Promise<ConversationRoom | undefined>}
 */
async function wakeableRoom(ctx, conversationId) {
  if (!usesRooms(ctx) || ctx.chatluna.currentConfig.allowChatWithRoomName) return undefined
  const [room] = await ctx.database.get('chathub_room', { conversationId })
  return room?.chatMode === 'plugin' ? room : undefined
}

/**
 * After a start, adapters come later than we do. ChatLuna would give a room whose model is missing another one.
 * @param {Context} ctx It has `chatluna`.
 * @param {ConversationRoom} room
 */
const isLoaded = ({ chatluna }, { model, preset }) =>
  Boolean(chatluna.platform.findModel(model).value && chatluna.preset.getPreset(preset, false).value)

/**
 * @param {Bot} bot
 * @param {WakeAddress} address
 * @param {Participant} participant
 * @returns {Session} As of an empty message from them, in the chat where they spoke.
 */
function sessionOf(bot, { chat }, { speaker: { platform, userId, channelId = '', guildId, direct }, name }) {
  return bot.session({
    type: 'message',
    platform,
    user: { id: userId, name },
    channel: { id: channelId, type: direct ? Universal.Channel.Type.DIRECT : Universal.Channel.Type.TEXT },
    guild: guildId ? { id: guildId } : undefined,
    referrer: chat.event.referrer,
    message: { content: '', elements: [] },
  })
}

/**
 * Whether Koishi or ChatLuna would now leave a message of this session unanswered. Neither checks that for a wake.
 * @param {Context} ctx It has `chatluna`, and this plugin's filter.
 * @param {Session} session
 * @param {ConversationRoom} room
 */
async function isShutOut(ctx, session, { roomId }) {
  const { platform, userId, channelId = '' } = session
  if (!userId || !await ctx.database.getUser(platform, userId, ['id'])) return true
  const user = await session.observeUser(['id', 'flag', 'authority', 'permissions', 'locales'])
  if (user.authority < 1 || user.flag & User.Flag.ignore) return true
  if (!session.isDirect && await ctx.database.getChannel(platform, channelId, ['id'])) {
    const channel = await session.observeChannel(['flag', 'assignee', 'guildId', 'permissions', 'locales'])
    if (channel.flag & Channel.Flag.ignore) return true
  }
  const ofChatLuna = ctx.$commander.get('chatluna')?.ctx
  if (!ctx.filter(session) || ofChatLuna?.filter(session) === false) return true
  if (Number(await session.resolve(ctx.chatluna.currentConfig.blackList)) === 1) return true
  // To someone who has left the room, ChatLuna would answer in another one.
  const joined = await require('koishi-plugin-chatluna/chains').getAllJoinedConversationRoom(ctx, session)
  const [member] = await ctx.database.get('chathub_room_member', { roomId, userId })
  return !joined.some((room) => room.roomId === roomId) || Boolean(member?.mute)
}

/**
 * Resolves when the turn is over, or when ChatLuna has dropped the message or merged it into a running turn.
 * @param {Context} ctx It has `chatluna`.
 * @param {Session} session
 * @param {{ room: ConversationRoom, text: string, isHeard(): boolean }} turn
 */
async function dispatch(ctx, session, { room, text, isHeard }) {
  // A refusal such as "wait 3 seconds" would answer a message that nobody sent.
  const sendQueued = session.sendQueued.bind(session)
  session.sendQueued = async (...args) => (isHeard() ? sendQueued(...args) : [])
  // As a number, the id cannot match another room's name.
  const options = { message: [h.text(text)], room_resolve: { name: Object(room).roomId } }
  await ctx.chatluna.chatChain.receiveCommand(session, '', options)
}

module.exports = { dispatch, isLoaded, isShutOut, sessionOf, wakeableRoom }

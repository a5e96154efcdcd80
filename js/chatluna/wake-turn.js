// One turn that no message started. It goes through ChatLuna's own chain, so its limits and censor apply.
/** @import { Context, Session } from 'koishi' */
/** @import { Bot } from '../chat/platforms/types' */
/** @import { Participant } from '../policy/types' */
/** @import { WakeAddress, WakeTarget } from './types' */
const { Channel, Universal, User } = require('koishi')
const { conversationToWake } = require('./bindings')
const { roomToWake, usesRooms } = require('./rooms')

/**
 * A character's conversation is none of ChatLuna's, so it has no target.
 * @param {Context} ctx It has `chatluna`.
 * @param {string} conversationId
 */
const targetOf = (ctx, conversationId) => (usesRooms(ctx) ? roomToWake : conversationToWake)(ctx, conversationId)

/**
 * After a start, adapters come later than we do. ChatLuna would give a room whose model is missing another one.
 * @param {Context} ctx It has `chatluna`.
 * @param {WakeTarget} target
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
 * @param {WakeTarget} target
 */
async function isShutOut(ctx, session, target) {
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
  return !await target.admits(session)
}

/**
 * A refusal of ChatLuna's, such as "wait 3 seconds", would answer a message that nobody sent.
 * @param {Context} ctx
 * @param {Session} session
 * @param {() => boolean} isHeard
 * @returns {() => void} Call it when ChatLuna has finished with the session.
 */
const muteUntil = (ctx, { event }, isHeard) =>
  ctx.before('send', (_outgoing, options) => (options?.session?.event === event && !isHeard()) || undefined)

module.exports = { isLoaded, isShutOut, muteUntil, sessionOf, targetOf }

// A chat as a plain value, so that the bot can speak there after the session that it came from is gone.
const { Universal } = require('koishi')

/** @import { Context, Session, User, Channel } from 'koishi' */

/**
 * @typedef {object} ChatAddress
 * @property {string} platform
 * @property {string} selfId
 * @property {string[]} locales
 * @property {Pick<Universal.Event, 'channel' | 'guild' | 'user' | 'referrer'>} event `referrer` is the adapter's own
 *   routing data, such as a thread.
 */

/**
 * @param {Session} session
 * @returns {ChatAddress}
 */
function addressOf(session) {
  const { app, platform, selfId, event } = session
  const { user, channel, guild } = /** @type {Session<keyof User, keyof Channel>} */ (session)
  const ofChat = [...channel?.locales ?? [], ...guild?.locales ?? []]
  const ofUser = user?.locales ?? []
  const preferred = app.koishi.config.i18n?.output === 'prefer-user' ? [...ofUser, ...ofChat] : [...ofChat, ...ofUser]
  return {
    platform,
    selfId,
    locales: [...session.locales ?? [], ...preferred],
    event: {
      channel: event.channel && { id: event.channel.id, type: event.channel.type },
      guild: event.guild && { id: event.guild.id },
      user: event.user && { id: event.user.id },
      referrer: event.referrer,
    },
  }
}

/**
 * @param {Context} ctx
 * @param {ChatAddress} chat
 */
const onlineBot = (ctx, { platform, selfId }) => ctx.bots.find((bot) =>
  bot.platform === platform && bot.selfId === selfId && bot.status === Universal.Status.ONLINE)

module.exports = { addressOf, onlineBot }

// Who can approve, whether one of them is in a chat, and how to reach them in private.
/** @import { Context, Session } from 'koishi' */
/** @import { Config } from '../..' */
const { setTimeout: sleep } = require('node:timers/promises')
const { Universal, User } = require('koishi')
const { platformOf } = require('./platforms')
const { chatKeyOf } = require('./posted')

/** @typedef {{ id: number, locales: string[], accounts: { platform: string, pid: string }[] }} Approver */

const MAX_APPROVERS = 20
/** Someone who has spoken in a chat is taken to be in it for this long. */
const SEEN_MS = 60 * 60_000
/** What a platform has said of a member is kept for this long. */
const ASKED_MS = 60_000
const ASK_TIMEOUT_MS = 3000
const MAX_REMEMBERED = 1000

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 */
function createApprovers(ctx, { approverAuthority }) {
  /** @type {Map<string, { isIn: Promise<boolean>, until: number }>} By chat and user, oldest first. */
  const presence = new Map()

  /**
   * @param {string} key
   * @param {Promise<boolean>} isIn
   * @param {number} ms
   */
  function remember(key, isIn, ms) {
    presence.delete(key)
    presence.set(key, { isIn, until: Date.now() + ms })
    if (presence.size > MAX_REMEMBERED) presence.delete(String(presence.keys().next().value))
    return isIn
  }

  ctx.on('attach', (session) => {
    if (session.isDirect || Object(session.user).authority < approverAuthority) return
    remember(chatKeyOf(session) + session.userId, Promise.resolve(true), SEEN_MS)
  })

  /**
   * A platform that fails or is slow has said no: a needless notice costs less than a question that nobody sees.
   * @param {Session} session
   * @param {string} userId
   */
  function isInGroup(session, userId) {
    const key = chatKeyOf(session) + userId
    const known = presence.get(key)
    if (known && known.until > Date.now()) return known.isIn
    // An error is also how platforms say that someone is no member.
    const asked = platformOf(session.bot).isMember(session, userId).catch(() => false)
    return remember(key, Promise.race([asked, sleep(ASK_TIMEOUT_MS, false, { ref: false })]), ASKED_MS)
  }

  return {
    /**
     * Highest authority first. One whose messages Koishi ignores could not answer.
     * @returns {Promise<Approver[]>}
     */
    async list() {
      const users = await ctx.database.get('user', { authority: { $gte: approverAuthority } }, {
        fields: ['id', 'flag', 'locales'], sort: { authority: 'desc', id: 'asc' }, limit: MAX_APPROVERS,
      })
      const bindings = await ctx.database.get('binding', { aid: users.map(({ id }) => id) }, ['aid', 'platform', 'pid'])
      return users.filter(({ flag }) => !(flag & User.Flag.ignore))
        .map(({ id, locales }) => ({ id, locales, accounts: bindings.filter(({ aid }) => aid === id) }))
    },

    /**
     * @param {Session} session
     * @param {Approver[]} approvers
     */
    async isAnyIn(session, approvers) {
      const ids = approvers.flatMap(({ accounts }) => accounts)
        .filter(({ platform }) => platform === session.platform).map(({ pid }) => pid)
      if (ids.includes(String(session.userId))) return true
      return !session.isDirect && (await Promise.all(ids.map((id) => isInGroup(session, id)))).includes(true)
    },

    /**
     * The ways to an approver's direct chat, those nearest to the question first.
     * @param {Session} origin
     * @param {Approver} approver
     * @returns {(() => Promise<Session>)[]}
     */
    routes(origin, { accounts, locales }) {
      /** @param {Session['bot']} bot */
      const distance = (bot) => Number(bot.platform !== origin.platform) + Number(bot.selfId !== origin.selfId)
      // A hidden bot, as that of Koishi's sandbox, confirms a message that nobody may be looking at.
      const bots = ctx.bots.filter((bot) => bot.status === Universal.Status.ONLINE && (!bot.hidden || !distance(bot)))
      return bots.sort((one, other) => distance(one) - distance(other)).flatMap((bot) => {
        /** @type {(userId: string, channelId: string) => Session} */
        const sessionOf = (userId, id) => Object.assign(
          bot.session({ type: 'message', user: { id: userId }, channel: { id, type: Universal.Channel.Type.DIRECT } }),
          { locales },
        )
        return accounts.filter(({ platform }) => platform === bot.platform).map(({ pid }) => async () => {
          const session = sessionOf(pid, (await bot.createDirectChannel(pid)).id)
          if (ctx.filter(session)) return session
          throw new Error('the plugin\'s filter leaves that chat out, so an answer there would not be heard')
        })
      })
    },
  }
}

module.exports = { createApprovers }

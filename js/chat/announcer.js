// Takes a question to the chat that raised it and, when no approver is there, to the approvers in private.
/** @import { Context, Session } from 'koishi' */
/** @import { Approval, Config } from '../..' */
/** @import { Ending } from '../policy/questions' */
/** @import { Approver } from './approvers' */
/** @import { PostedQuestions } from './posted' */
const { setTimeout: sleep } = require('node:timers/promises')
const { messageOf } = require('../errors')
const { loggerOf } = require('../logger')
const { createApprovers } = require('./approvers')
const { chatKeyOf, isSameQuestion } = require('./posted')
const { briefQuestion, isOwnChat, repeatedQuestion } = require('./question')
const { toMessages, translator } = require('./text')

/** @typedef {ReturnType<typeof createAnnouncer>} Announcer */
/** @typedef {{ requester: string, approvers: Set<number>, time: number }} Notice One question, sent in private. */
/** @typedef {{ question: Approval, chat: string, mayRepeat: boolean }} Own An approver's request, while it waits. */

const WINDOW_MS = 10 * 60_000
const MAX_PER_REQUESTER = 3
const MAX_PER_APPROVER = 10
const MAX_RECIPIENTS = 5
const DELIVERY_TIMEOUT_MS = 15_000
const MAX_CAUSE = 100

/**
 * OneBot's adapter repeats the whole message in its error, and an encoder puts its own errors in a list.
 * @param {unknown} error
 */
function causeOf(error) {
  const cause = Object(error).errors?.[0] ?? error
  return cause?.code ? `code ${cause.code}` : messageOf(cause).slice(0, MAX_CAUSE)
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {PostedQuestions} posted
 */
function createAnnouncer(ctx, config, posted) {
  const approvers = createApprovers(ctx, config)
  const logger = loggerOf(ctx)
  /** @type {Set<Notice>} Those that count against the rates. */
  const notices = new Set()
  /** @type {Set<Own>} */
  const owns = new Set()

  /** @param {(notice: Notice) => boolean} matches */
  const count = (matches) => [...notices].filter(matches).length
  /** @param {Approver} approver */
  const roomOf = ({ id }) => MAX_PER_APPROVER - count((notice) => notice.approvers.has(id))

  /**
   * Tries each of an approver's accounts and bots until one confirms the message.
   * @param {Session} origin
   * @param {Approver} approver
   * @param {Approval} question
   */
  async function reach(origin, approver, question) {
    const isLast = roomOf(approver) === 0
    for (const route of approvers.routes(origin, approver)) {
      try {
        const session = await route()
        const more = isLast ? [translator(session, 'question')('no-more-notices')] : []
        const message = briefQuestion(session, question, { ...config, isPrivate: true, more })
        if (await posted.send(session, question, [message])) return true
      } catch (error) {
        logger.warn('question %s did not reach user %d in private: %s', question.code, approver.id, causeOf(error))
      }
    }
    return false
  }

  /**
   * @param {Session} origin
   * @param {Approval} question
   * @param {{ ended: Promise<Ending>, isWaiting(): boolean, isShown: Promise<boolean> }} state
   * @returns {Promise<'reached' | 'unreached' | 'limited' | undefined>} Nothing if there was no need.
   */
  async function notify(origin, question, { ended, isWaiting, isShown }) {
    // Where two direct chats share a conversation, the turn may be in the other person's.
    if (question.requesterIsApprover && question.requester === origin.uid && await isShown) return undefined
    const all = await approvers.list()
    // An approver in a group where the bot is muted sees nothing.
    if ((await approvers.isAnyIn(origin, all) && await isShown) || !isWaiting()) return undefined
    const reachable = all.filter((approver) => approvers.routes(origin, approver).length)
    if (!reachable.length) return 'unreached'

    const { requester } = question
    for (const old of notices) if (old.time + WINDOW_MS <= Date.now()) notices.delete(old)
    const recipients = reachable.filter((approver) => roomOf(approver) > 0).slice(0, MAX_RECIPIENTS)
    if (!recipients.length || count((other) => other.requester === requester) >= MAX_PER_REQUESTER) return 'limited'
    const notice = { requester, approvers: new Set(recipients.map(({ id }) => id)), time: Date.now() }
    notices.add(notice)
    // What an approver has agreed to was no nuisance, and a task may need many approvals.
    ended.then(({ verdict }) => (verdict === 'approved' || verdict === 'granted') && notices.delete(notice))

    const delivered = Promise.any(recipients.map(async (one) => await reach(origin, one, question) || Promise.reject()))
    const tooLate = sleep(DELIVERY_TIMEOUT_MS, false, { ref: false })
    // Each failure has been logged.
    return await Promise.race([delivered.catch(() => false), tooLate]) ? 'reached' : 'unreached'
  }

  return {
    /**
     * A failure is logged, and the question can still be answered elsewhere.
     * @param {Session} session Of the turn that raised it.
     * @param {Approval} question
     * @param {Promise<Ending>} ended
     */
    announce(session, question, ended) {
      const { code } = question
      /** @param {string} key */
      const tell = (key) => session.send(toMessages(session.bot, translator(session, 'question')(key, { code })))
      /** @param {unknown} error */
      const warn = (error) => logger.warn('question %s could not be announced: %s', code, causeOf(error))
      const own = { question, chat: chatKeyOf(session), mayRepeat: false }
      if (question.requesterIsApprover) owns.add(own)
      let isWaiting = true
      ended.then(async ({ verdict, inBackground }) => {
        isWaiting = false
        owns.delete(own)
        // Every other ending is for the model to tell.
        if (verdict === 'expired' && inBackground) await tell('expired')
      }).catch(warn)

      const message = briefQuestion(session, question, { ...config, isPrivate: isOwnChat(session, question) })
      const isShown = posted.send(session, question, [message]).then(() => true, (error) => {
        warn(error)
        return false
      })
      isShown.then((mayRepeat) => Object.assign(own, { mayRepeat }))
      if (!config.notifyApprovers) return
      notify(session, question, { ended, isShown, isWaiting: () => isWaiting }).catch((error) => {
        warn(error)
        return 'unreached'
      }).then(async (outcome) => outcome && await isShown && isWaiting && tell(`notice.${outcome}`)).catch(warn)
    },

    /**
     * The model's reply has buried a question that went to the background. So that one word still answers an
     * approver's own request, it is made the last message again, once. With several waiting, no word could choose.
     * @param {Session} session Of a turn that has sent its last message.
     */
    repeatAfter(session) {
      const here = [...owns].filter(({ question, chat }) => (
        question.requester === session.uid && chat === chatKeyOf(session)
      ))
      if (here.length !== 1) return
      const [{ question, mayRepeat }] = here
      if (!mayRepeat || posted.latest(session).some((last) => isSameQuestion(last, question))) return
      here[0].mayRepeat = false
      const message = repeatedQuestion(session, question, { ...config, isPrivate: isOwnChat(session, question) })
      posted.send(session, question, [message])
        .catch((error) => logger.warn('question %s could not be repeated: %s', question.code, causeOf(error)))
    },
  }
}

module.exports = { createAnnouncer }

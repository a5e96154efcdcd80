// Which of the bot's messages show which question, and whether one is still its last message in a chat.
/** @import { Context, Session, h } from 'koishi' */
/** @import { Approval } from '../..' */
const { setTimeout: sleep } = require('node:timers/promises')
const { isTopic } = require('../policy/people')
const { post } = require('./platforms/elements')

/**
 * A code is given out again once its question has ended, so it takes the time too to name one.
 * @typedef {Pick<Approval, 'code' | 'expiresAt' | 'requester'>} QuestionKey
 */
/**
 * One showing of a question in one chat.
 * @typedef {object} Posting
 * @property {QuestionKey} question
 * @property {string} chat
 * @property {string[]} ids Of its messages.
 * @property {Promise<unknown>} [sending] While it is on its way. Never rejects.
 * @property {boolean} isReminder It names the question, and does not show it.
 */
/**
 * The questions that a bot has sent to a chat since it last sent anything else, and the id of the last message that
 * is known to have arrived there.
 * @typedef {{ postings: Posting[], lastId?: string }} Run
 */

const MAX_POSTINGS = 2000
const MAX_RUN = 100
const RECEIPT_TIMEOUT_MS = 5000

/**
 * Message ids are unique only within one bot's view of one chat.
 * @param {Session} session
 */
function chatKeyOf({ platform, selfId, channelId, guildId }) {
  return JSON.stringify([platform, selfId, channelId, isTopic({ platform, channelId, guildId }) ? guildId : ''])
}

/** @type {(one: QuestionKey, other: QuestionKey) => boolean} */
const isSameQuestion = (one, other) => one.code === other.code && one.expiresAt === other.expiresAt

class PostedQuestions {
  /** @type {Posting[]} Oldest first. They outlast their questions, so that a late reply is told the truth. */
  #postings = []
  /** @type {Map<string, Run>} */
  #runs = new Map()
  /** @type {WeakMap<object, Posting>} By the options of a send. */
  #sending = new WeakMap()

  /** @param {Context} ctx */
  constructor(ctx) {
    const unfiltered = { global: true }
    ctx.on('before-send', (outgoing, options) => {
      this.#noteOutgoing(chatKeyOf(/** @type {Session} */ (outgoing)), this.#sending.get(options))
    }, unfiltered)
    // A message that left before a question can arrive after it, and one that goes round the encoder is only echoed.
    /** @param {Session} session */
    const noteArrival = (session) => {
      const run = this.#runs.get(chatKeyOf(session))
      if (run) run.lastId = session.messageId
    }
    ctx.on('send', noteArrival, unfiltered)
    ctx.on('message', (session) => {
      if (session.userId === session.selfId) noteArrival(session)
    }, unfiltered)
  }

  /**
   * @param {string} chat
   * @param {Posting | undefined} posting
   */
  #noteOutgoing(chat, posting) {
    const earlier = this.#runs.get(chat)?.postings.filter((other) => other !== posting).slice(-MAX_RUN) ?? []
    if (posting && !posting.isReminder) this.#runs.set(chat, { postings: [...earlier, posting] })
    else this.#runs.delete(chat)
  }

  /**
   * Sends a question's messages. Throws if one fails.
   * @param {Session} session
   * @param {QuestionKey} question
   * @param {h[][]} messages
   * @returns {Promise<boolean>} Whether the platform has confirmed them.
   */
  async send(session, { code, expiresAt, requester }, messages, { isReminder = false } = {}) {
    const chat = chatKeyOf(session)
    /** @type {Posting} */
    const posting = { question: { code, expiresAt, requester }, chat, ids: [], isReminder }
    const sending = (async () => {
      for (const elements of messages) {
        const options = {}
        this.#sending.set(options, posting)
        posting.ids.push(...await post(session, elements, session.bot, options))
      }
    })()
    // Nobody has seen a question that failed, so no word can be meant for it.
    posting.sending = sending.catch(() => this.#runs.delete(chat)).then(() => delete posting.sending)
    if (this.#postings.push(posting) > MAX_POSTINGS) this.#forgetOldest()
    await sending
    return posting.ids.length > 0
  }

  #forgetOldest() {
    const [oldest] = this.#postings.splice(0, 1)
    if (this.#runs.get(oldest.chat)?.postings.at(-1) === oldest) this.#runs.delete(oldest.chat)
  }

  /**
   * The latest question that had this code.
   * @param {string} code
   */
  withCode(code) {
    return this.#postings.findLast(({ question }) => question.code === code)?.question
  }

  /** @param {Session} session */
  inChat(session) {
    const chat = chatKeyOf(session)
    return this.#postings.filter((posting) => posting.chat === chat)
  }

  /**
   * The question that a message of this chat is about. A reply can overtake the platform's receipt with the id.
   * @param {Session} session
   * @param {string} id
   */
  async withMessage(session, id) {
    const postings = this.inChat(session)
    const find = () => postings.find(({ ids }) => ids.includes(id))?.question
    const pending = postings.flatMap(({ sending }) => sending ?? [])
    if (find() || !pending.length) return find()
    await Promise.race([Promise.all(pending), sleep(RECEIPT_TIMEOUT_MS, undefined, { ref: false })])
    return find()
  }

  /**
   * The questions that the bot's last messages in a chat show, oldest first. There are none while one is on its way,
   * since nobody can have read that one.
   * @param {Session} session
   */
  latest(session) {
    const { postings = [], lastId } = this.#runs.get(chatKeyOf(session)) ?? {}
    const isLast = !lastId || postings.some(({ ids }) => ids.includes(lastId))
    return isLast && !postings.some(({ sending }) => sending) ? postings.map(({ question }) => question) : []
  }
}

module.exports = { PostedQuestions, chatKeyOf, isSameQuestion }

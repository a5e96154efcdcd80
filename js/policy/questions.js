// The questions that wait for a person.
/** @import { Context } from 'koishi' */
/** @import { Approval, AuditEntry, Choice, Config } from '../..' */
/** @import { Grants, Scope } from './grants' */
/** @import { Task } from './task' */
/** @import { Caller, Parts, Person, Waiter } from './types' */
const { environmentError } = require('../errors')
const { randomCode } = require('../random-code')
const { headOf } = require('../text/bounds')
const { refusal } = require('./refusals')

/** @typedef {'approved' | 'granted' | 'denied' | 'expired' | 'cancelled'} Verdict */
/** @typedef {{ verdict: Verdict } & Pick<AuditEntry, 'approver' | 'answer' | 'grant' | 'reason' | 'rule'>} Answer */
/**
 * `inBackground`: the turn had stopped waiting. `dropped`: an unload cancelled it.
 * @typedef {Answer & { inBackground: boolean, dropped?: boolean }} Ending
 */

/**
 * @typedef {object} Inquiry
 * @property {Omit<Approval, 'code' | 'expiresAt'>} content
 * @property {Scope[]} scopes One for each who needs approval. `turn` grants them all, and `hour` the first.
 * @property {Person[]} people
 * @property {Task} [task]
 * @property {Waiter} [waiter]
 * @property {string} conversationId
 * @property {boolean} fromApprovers Whether everyone who spoke in the turn could approve it.
 * @property {() => Answer | undefined} granted The answer that the grants give now, if any.
 * @property {() => boolean} isCurrent Whether the machine's settings still mean what they did.
 * @property {AbortSignal} signal
 * @property {(scope: 'conversation' | 'always', approver: string) => Promise<string | undefined>} [allowHosts] Stores
 *   the answer to a question about hosts, and gives the id of its grant.
 */

/**
 * @typedef {Inquiry & {
 *   question: Approval, bytes: number, inBackground: boolean, isBeingAnswered?: boolean, settle(answer: Answer): void
 * }} Entry
 */

const CODE_LENGTH = 4
const MIB = 1024 * 1024
/** The bytes are those of the calls' arguments and of what is shown. One question may exceed them by itself. */
const PER_USER = { questions: 10, bytes: 16 * MIB }
const FOR_NON_APPROVERS = { questions: 200, bytes: 128 * MIB }
const MAX_REASON_CHARS = 500
const ANSWERS = /** @type {const} */ (['once', 'turn', 'hour', 'conversation', 'always', 'deny'])

class Questions {
  /** @type {Map<string, Entry>} */
  #waiting = new Map()
  #ctx
  #config
  #grants

  /**
   * @param {Context} ctx
   * @param {Required<Config>} config
   * @param {Grants} grants
   */
  constructor(ctx, config, grants) {
    this.#ctx = ctx
    this.#config = config
    this.#grants = grants
    ctx.on('chatluna-environment/change', (part) => {
      if (part === 'machines') this.#withdrawOutdatedOffers()
      if (part === 'machines' || part === 'approvals') this.#settleGranted(({ allowHosts }) => Boolean(allowHosts))
    })
  }

  /** @param {(entry: Entry) => boolean} [matches] */
  #settleGranted(matches = () => true) {
    for (const entry of this.#waiting.values()) {
      const granted = matches(entry) && !entry.isBeingAnswered && entry.granted()
      if (granted) entry.settle(granted)
    }
  }

  /** A question from before an edit must not leave a grant that outlives the edit. */
  #withdrawOutdatedOffers() {
    const outdated = [...this.#waiting.values()].filter(({ question, isCurrent }) => question.grantable && !isCurrent())
    for (const { question } of outdated) Object.assign(question, { grantable: false, offersTurn: false })
    if (outdated.length) this.#ctx.emit('chatluna-environment/change', 'approvals')
  }

  /** When Koishi stops, ChatLuna may end its turns before this plugin is unloaded. */
  get #isStopping() { return !this.#ctx.scope.isActive || !this.#ctx.lifecycle.isActive }

  #newCode() {
    for (;;) {
      const code = randomCode(CODE_LENGTH)
      if (!this.#waiting.has(code)) return code
    }
  }

  /**
   * Bounds what waits for each user, and for all who cannot approve together. Nobody can use up an approver's room.
   * @param {Inquiry} inquiry
   * @param {number} bytes
   */
  #checkRoom({ content: { requester, requesterIsApprover } }, bytes) {
    /** @type {(limit: typeof PER_USER, counts: (question: Approval) => boolean) => boolean} */
    const isFull = (limit, counts) => {
      const counted = [...this.#waiting.values()].filter(({ question }) => counts(question))
      const total = counted.reduce((sum, other) => sum + other.bytes, bytes)
      return counted.length >= limit.questions || (counted.length > 0 && total > limit.bytes)
    }
    if (isFull(PER_USER, (other) => other.requester === requester)) throw refusal('too-many-questions')
    if (!requesterIsApprover && isFull(FOR_NON_APPROVERS, (other) => !other.requesterIsApprover)) {
      throw refusal('too-many-questions-in-all')
    }
  }

  /**
   * A turn that waits holds one of the model adapter's slots, of which the whole bot has three by default. So one
   * conversation of approvers may wait, and one of other people. No task waits while it has a question in the
   * background, since nobody is answering.
   * @param {Inquiry} inquiry
   */
  #mayHoldSlot({ conversationId, fromApprovers, task, waiter }) {
    return !waiter?.isDetached && ![...this.#waiting.values()].some((other) => (
      other.inBackground
        ? task && other.task === task
        : other.waiter && other.fromApprovers === fromApprovers && other.conversationId !== conversationId
    ))
  }

  /**
   * @param {Inquiry} inquiry
   * @param {Caller['announce']} announce
   * @returns {Promise<Ending>}
   */
  async ask(inquiry, announce) {
    const { content, signal, waiter } = inquiry
    const { approvalTimeoutMs, foregroundMs } = this.#config
    if (signal.aborted) return { verdict: 'cancelled', inBackground: false }
    const bytes = Buffer.byteLength(JSON.stringify(content)) + (waiter?.heldBytes ?? 0)
    this.#checkRoom(inquiry, bytes)
    const question = { ...content, code: this.#newCode(), expiresAt: Date.now() + approvalTimeoutMs }
    /** @type {Promise<Ending>} */
    const ended = new Promise((resolve) => {
      /** @param {Answer} answer */
      const settle = (answer) => {
        timers.forEach(clearTimeout)
        signal.removeEventListener('abort', cancel)
        this.#waiting.delete(question.code)
        const dropped = answer.verdict === 'cancelled' && (this.#isStopping || waiter?.isDropped)
        resolve({ ...answer, inBackground: entry.inBackground, ...dropped && { dropped } })
        this.#ctx.emit('chatluna-environment/change', 'approvals')
      }
      const cancel = () => settle({ verdict: 'cancelled' })
      const suspend = () => {
        entry.inBackground = true
        waiter?.suspend(question)
      }
      const entry = { ...inquiry, question, bytes, inBackground: false, settle }
      const timers = [setTimeout(() => settle({ verdict: 'expired' }), approvalTimeoutMs)]
      if (waiter && this.#mayHoldSlot(inquiry)) timers.push(setTimeout(suspend, foregroundMs))
      else if (waiter) suspend()
      signal.addEventListener('abort', cancel)
      this.#waiting.set(question.code, entry)
    })
    waiter?.onAsked()
    announce(question, ended)
    this.#ctx.emit('chatluna-environment/change', 'approvals')
    const ending = await ended
    if (ending.inBackground) await waiter?.resume(ending)
    return ending
  }

  list() {
    return structuredClone([...this.#waiting.values()].map(({ question }) => question))
  }

  /**
   * @param {string} code
   * @param {Choice} answer
   * @param {string} approver
   * @param {string} [reason]
   */
  answer(code, answer, approver, reason = '') {
    if (!ANSWERS.includes(answer)) {
      throw environmentError('INVALID', `the answer must be one of ${ANSWERS.join(', ')}`, { field: 'answer' })
    }
    if (typeof approver !== 'string' || !approver) {
      throw environmentError('INVALID', 'the approver must be named', { field: 'approver' })
    }
    if (typeof reason !== 'string') throw environmentError('INVALID', 'the reason must be text', { field: 'reason' })
    const entry = this.#waiting.get(code)
    if (!entry || entry.isBeingAnswered) {
      throw environmentError('NOT_FOUND', `no question with the code "${code}" is waiting`)
    }
    const { question: { grantable, offersTurn, folders }, scopes, task, settle } = entry
    if (answer === 'deny') {
      return settle({ verdict: 'denied', approver, reason: headOf(reason.trim(), MAX_REASON_CHARS) || undefined })
    }
    if (entry.allowHosts) return this.#allowHosts(entry, answer, approver)
    const leavesGrant = answer === 'turn' ? offersTurn && !task?.signal.aborted : answer === 'hour' && grantable
    if (!leavesGrant) return settle({ verdict: 'approved', approver, answer: 'once' })
    const [grant] = answer === 'turn'
      ? scopes.map((scope) => this.#grants.add(scope, folders, approver, task))
      : [this.#grants.add(scopes[0], folders, approver)]
    settle({ verdict: 'approved', approver, answer, grant })
    return this.#settleGranted()
  }

  /**
   * The hosts are stored first. If that fails, the approver hears why and the question goes on waiting.
   * @param {Entry} entry
   * @param {Choice} choice
   * @param {string} approver
   */
  async #allowHosts(entry, choice, approver) {
    // Any other reading would give more than the approver said.
    if (choice === 'turn' || choice === 'hour') {
      const details = { field: 'answer', reason: 'network.bad-answer' }
      throw environmentError('INVALID', 'hosts are allowed for the conversation or always', details)
    }
    const answer = choice === 'always' ? choice : 'conversation'
    entry.isBeingAnswered = true
    try {
      entry.settle({ verdict: 'approved', approver, answer, grant: await entry.allowHosts?.(answer, approver) })
    } finally {
      entry.isBeingAnswered = false
    }
  }

  /**
   * Cancels the questions of those who have lost the machine's permission, since no answer could let them run.
   * @param {Parts['lookUp']} lookUp
   */
  async review(lookUp) {
    for (const entry of [...this.#waiting.values()]) {
      const { question: { code, machine }, people, settle } = entry
      const hasLost = (await Promise.all(people.map(lookUp))).some(({ permitted }) => !permitted.includes(machine))
      if (hasLost && this.#waiting.get(code) === entry) settle({ verdict: 'cancelled', rule: 'permission-removed' })
    }
  }

  /** @param {string} machine */
  forgetMachine(machine) {
    for (const { question, settle } of this.#waiting.values()) {
      if (question.machine === machine) settle({ verdict: 'cancelled' })
    }
  }
}

module.exports = { ANSWERS, Questions }

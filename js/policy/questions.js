// The questions that wait for a person.
/** @import { Context } from 'koishi' */
/** @import { Approval, AuditEntry, Choice, Config } from '../..' */
/** @import { Grants, Scope } from './grants' */
/** @import { Task } from './task' */
const { environmentError } = require('../errors')
const { randomCode } = require('../random-code')
const { headOf } = require('../text/bounds')
const { refusal } = require('./refusals')

/** @typedef {'approved' | 'granted' | 'denied' | 'expired' | 'cancelled'} Verdict */
/** @typedef {{ verdict: Verdict } & Pick<AuditEntry, 'approver' | 'answer' | 'grant' | 'reason'>} Answer */
/**
 * `inBackground`: the turn had stopped waiting. `dropped`: an unload cancelled it.
 * @typedef {Answer & { inBackground: boolean, dropped?: boolean }} Ending
 */

/**
 * @typedef {object} Inquiry
 * @property {Omit<Approval, 'code' | 'expiresAt'>} content
 * @property {Scope[]} scopes One for each who needs approval. `turn` grants them all, and `hour` the first.
 * @property {Task} [task]
 * @property {string} conversationId
 * @property {boolean} fromApprovers Whether everyone who spoke in the turn could approve it.
 * @property {() => Answer | undefined} granted The answer that the grants give now, if any.
 * @property {() => boolean} isCurrent Whether the machine's settings still mean what they did.
 * @property {AbortSignal} signal
 */

const CODE_LENGTH = 4
const MAX_PER_CONVERSATION = 10
const MAX_REASON_CHARS = 500
const ANSWERS = ['once', 'turn', 'hour', 'deny']

class Questions {
  /** @type {Map<string, Inquiry & { question: Approval, settle(answer: Answer): void }>} */
  #waiting = new Map()
  #ctx
  #timeoutMs
  #grants

  /**
   * @param {Context} ctx
   * @param {Required<Config>} config
   * @param {Grants} grants
   */
  constructor(ctx, config, grants) {
    this.#ctx = ctx
    this.#timeoutMs = config.approvalTimeoutMs
    this.#grants = grants
    ctx.on('chatluna-environment/change', (part) => {
      if (part === 'machines') this.#withdrawOutdatedOffers()
    })
  }

  /** A question from before an edit must not leave a grant that outlives the edit. */
  #withdrawOutdatedOffers() {
    const outdated = [...this.#waiting.values()].filter(({ question, isCurrent }) => question.grantable && !isCurrent())
    for (const { question } of outdated) Object.assign(question, { grantable: false, offersTurn: false })
    if (outdated.length) this.#ctx.emit('chatluna-environment/change', 'approvals')
  }

  #newCode() {
    for (;;) {
      const code = randomCode(CODE_LENGTH)
      if (!this.#waiting.has(code)) return code
    }
  }

  /**
   * A waiting conversation holds one of the model adapter's few slots, bot-wide.
   * @param {Inquiry} inquiry
   */
  #checkRoom({ conversationId, fromApprovers }) {
    const waiting = [...this.#waiting.values()]
    const own = waiting.filter((other) => other.conversationId === conversationId)
    if (own.length >= MAX_PER_CONVERSATION) throw refusal('too-many-questions')
    if (fromApprovers) return
    const isTaken = waiting.some((other) => !other.fromApprovers && other.conversationId !== conversationId)
    if (isTaken) throw refusal('other-conversation-waits')
  }

  /**
   * @param {Inquiry} inquiry
   * @param {import('./types').Caller['announce']} announce
   * @returns {Promise<Answer>}
   */
  async ask(inquiry, announce) {
    const { signal } = inquiry
    if (signal.aborted) return { verdict: 'cancelled' }
    this.#checkRoom(inquiry)
    const question = { ...inquiry.content, code: this.#newCode(), expiresAt: Date.now() + this.#timeoutMs }
    /** @type {Promise<Answer>} */
    const answered = new Promise((resolve) => {
      /** @param {Answer} answer */
      const settle = (answer) => {
        clearTimeout(timer)
        signal.removeEventListener('abort', cancel)
        this.#waiting.delete(question.code)
        resolve(answer)
        this.#ctx.emit('chatluna-environment/change', 'approvals')
      }
      const cancel = () => settle({ verdict: 'cancelled' })
      const timer = setTimeout(() => settle({ verdict: 'expired' }), this.#timeoutMs)
      signal.addEventListener('abort', cancel)
      this.#waiting.set(question.code, { ...inquiry, question, settle })
    })
    announce(question, answered.then((answer) => ({ ...answer, inBackground: false })))
    this.#ctx.emit('chatluna-environment/change', 'approvals')
    return answered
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
    if (!entry) throw environmentError('NOT_FOUND', `no question with the code "${code}" is waiting`)
    const { question: { grantable, offersTurn, folders }, scopes, task, settle } = entry
    if (answer === 'deny') {
      return settle({ verdict: 'denied', approver, reason: headOf(reason.trim(), MAX_REASON_CHARS) || undefined })
    }
    const leavesGrant = answer === 'turn' ? offersTurn && !task?.signal.aborted : answer === 'hour' && grantable
    if (!leavesGrant) return settle({ verdict: 'approved', approver, answer: 'once' })
    const [grant] = answer === 'turn'
      ? scopes.map((scope) => this.#grants.add(scope, folders, approver, task))
      : [this.#grants.add(scopes[0], folders, approver)]
    settle({ verdict: 'approved', approver, answer, grant })
    for (const other of this.#waiting.values()) {
      const granted = other.granted()
      if (granted) other.settle(granted)
    }
  }

  /** @param {string} machine */
  forgetMachine(machine) {
    for (const { question, settle } of this.#waiting.values()) {
      if (question.machine === machine) settle({ verdict: 'cancelled' })
    }
  }
}

module.exports = { Questions }

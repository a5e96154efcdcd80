// The state of one tool call, which may leave its turn to wait for an answer or for a long copy.
const { setMaxListeners } = require('node:events')
const { WORK_IS_OVER, childController } = require('../signals')
const { Locks } = require('./locks')

/** @import { Approval } from '../..' */
/** @import { Ending } from '../policy/questions' */
/** @import { Waiter } from '../policy/types' */
/** @import { Outcome, Turn } from './types' */

/** @typedef {{ tool: string, input: Record<string, unknown>, detail: string }} Request */

/**
 * A copy, which the model looks after as it does a job.
 * @typedef {object} LongWork
 * @property {string} id
 * @property {string} subject
 * @property {string[]} machines Its source and its destination.
 * @property {string} progress Completes a sentence about it.
 * @property {boolean} [hasSucceeded]
 */

/** @param {Ending['verdict'] | undefined} verdict */
const isYes = (verdict) => verdict === 'approved' || verdict === 'granted'

/** @implements {Waiter} */
class PendingCall {
  locks = new Locks()
  /** @type {string | undefined} Of the question that sent it to the background. */
  code
  /** @type {Ending | undefined} Of its latest question, if that has ended. */
  answer
  /** @type {LongWork | undefined} Once it has lasted too long for the turn. */
  work
  /** @type {Promise<Outcome> | undefined} */
  finished
  /** @type {Outcome | undefined} What that gave. */
  outcome
  /** Whether the model has fetched the outcome itself. */
  isSeen = false
  /** @type {Set<string>} A reset of these cancels it too. */
  otherMachines = new Set()
  isDropped = false
  /** Whether its conversation was found deleted when the question ended. */
  isOrphaned = false
  onAsked = () => {}
  onOutlasted = () => {}
  /** Awaited between a late approval and the work. */
  onApproved = async () => {}
  #controller
  #isDeleted
  #onDetach = () => {}
  /** @type {Promise<undefined>} Resolves when it goes to the background. */
  detached = new Promise((resolve) => (this.#onDetach = () => resolve(undefined)))

  /**
   * @param {Request} request
   * @param {Turn} turn
   */
  constructor(request, { signal: turnSignal, isDeleted }) {
    this.request = request
    this.#isDeleted = isDeleted
    // A model may make any number of calls at once, and past ten listeners Node warns of a leak.
    if (turnSignal) setMaxListeners(Infinity, turnSignal)
    this.#controller = childController(turnSignal)
  }

  get signal() { return this.#controller.signal }

  get isDetached() { return this.code !== undefined || this.work !== undefined }

  get heldBytes() {
    return Object.values(this.request.input).flat().reduce((/** @type {number} */ sum, value) => (
      sum + (typeof value === 'string' ? Buffer.byteLength(value) : 0)
    ), 0)
  }

  /** Cancels it, or lets go of the turn's signal once it is over. */
  abort() {
    this.#controller.abort(WORK_IS_OVER)
  }

  drop() {
    this.isDropped = true
    this.abort()
  }

  /** @param {Approval} question */
  suspend({ code }) {
    this.code ??= code
    this.answer = undefined
    this.locks.release()
    this.#onDetach()
  }

  /**
   * Runs a step that asks nobody, and goes to the background if that takes long.
   * @template T
   * @param {LongWork} work
   * @param {{ foregroundMs: number }} config
   * @param {() => Promise<T>} step
   */
  async mayOutlast(work, { foregroundMs }, step) {
    const timer = setTimeout(() => {
      this.work = work
      this.locks.release()
      this.onOutlasted()
      this.#onDetach()
    }, foregroundMs)
    try {
      return await step()
    } finally {
      clearTimeout(timer)
    }
  }

  /** @param {Ending} answer */
  async resume(answer) {
    this.answer = answer
    if (isYes(answer.verdict)) await this.locks.retake()
    this.isOrphaned = !this.signal.aborted && Boolean(await this.#isDeleted?.())
    if (this.isOrphaned) this.abort()
    else if (isYes(answer.verdict)) await this.onApproved()
  }
}

module.exports = { PendingCall, isYes }

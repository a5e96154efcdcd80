// Sees to it that a chat hears once of the end of each job that the model left running.
const { addressOf } = require('../../chat/address')
const { messageOf } = require('../../errors')
const { loggerOf } = require('../../logger')
const { createWatchStore, watchIdOf } = require('../../store/watches')
const { Follower } = require('./follower')

/** @import { Context, Session } from 'koishi' */
/** @import { JobInfo } from '../../..' */
/** @import { Permit } from '../../policy/types' */
/** @import { ChatBudget } from '../budget' */
/** @import { Parts } from '../types' */
/** @import { TerminalState, Watch, WatchKey } from './types' */

/** For one conversation on one machine. Only 16 of its jobs can run, but a sandbox may claim any number. */
const MAX_WATCHES = 64

/**
 * @param {Permit} permit
 * @param {string} jobId
 * @returns {WatchKey}
 */
const keyFor = ({ summary, conversationId }, jobId) => ({ machine: summary.config.name, conversationId, jobId })

class JobWatcher {
  /** @type {Map<string, Follower>} */
  #followers = new Map()
  #isDisposed = false
  #surroundings
  #budget
  #logger
  #loaded

  /**
   * Takes up the stored watches. Disposing of `ctx` stops all of them, and leaves them stored.
   * @param {Context} ctx
   * @param {Parts} parts
   * @param {ChatBudget} budget
   */
  constructor(ctx, { machines, undo }, budget) {
    this.#budget = budget
    const store = createWatchStore(ctx)
    this.#surroundings = { ctx, machines, store, undo }
    this.#logger = loggerOf(ctx)
    ctx.on('chatluna-environment/change', (part) => {
      if (part === 'machines') this.#followers.forEach((follower) => follower.notify('machines'))
    })
    ctx.on('login-updated', () => this.#followers.forEach((follower) => follower.notify('bots')))
    ctx.on('dispose', () => {
      this.#isDisposed = true
      this.#followers.forEach((follower) => follower.stop())
    })
    this.#loaded = store.all().then((watches) => watches.forEach((watch) => this.#follow(watch)), this.#logger.warn)
  }

  /**
   * The job is running whatever happens here, so a failure to store the watch is only logged.
   * @param {{ permit: Permit, session: Session }} call
   * @param {string} jobId
   * @param {TerminalState} [terminal]
   * @returns {Promise<string | undefined>} Why the chat will not be told, for the model.
   */
  async add({ permit, session }, jobId, terminal) {
    const refusal = this.#budget.trySpend({ permit, session }, { notices: 1 })
    const isSilent = refusal ? true : undefined
    const watch = { ...keyFor(permit, jobId), chat: addressOf(session), suspended: false, isSilent, terminal }
    await this.#surroundings.store.add(watch).catch(this.#logger.warn)
    this.#follow(watch, session)
    const own = [...this.#followers.values()].filter(({ watch: { machine, conversationId } }) => (
      machine === watch.machine && conversationId === watch.conversationId
    ))
    if (own.length > MAX_WATCHES) await this.#finish(own[0])
    return refusal
  }

  /**
   * The state of a terminal, which is kept with its watch for as long as it runs.
   * @param {Permit} permit
   * @param {string} jobId
   */
  async terminalOf(permit, jobId) {
    await this.#loaded
    return this.#followers.get(watchIdOf(keyFor(permit, jobId)))?.watch.terminal
  }

  /**
   * @param {Permit} permit
   * @param {string} jobId
   * @param {Partial<TerminalState>} changes
   */
  async updateTerminal(permit, jobId, changes) {
    const watch = this.#followers.get(watchIdOf(keyFor(permit, jobId)))?.watch
    if (!watch?.terminal) return
    watch.terminal = { ...watch.terminal, ...changes }
    await this.#surroundings.store.update(watch)
  }

  /**
   * Keeps the notice back while `work` runs, since it may show the end to the model.
   * @template T
   * @param {Permit} permit
   * @param {string} jobId
   * @param {() => Promise<T>} work
   */
  holdNotice(permit, jobId, work) {
    const holds = this.#followers.get(watchIdOf(keyFor(permit, jobId)))?.holds
    const result = work()
    holds?.add(result)
    return result.finally(() => holds?.delete(result))
  }

  /**
   * The model is being shown this state. If it is an end, no notice follows.
   * @param {Permit} permit
   * @param {JobInfo} job
   */
  async noteSeen(permit, job) {
    const follower = this.#followers.get(watchIdOf(keyFor(permit, job.id)))
    if (follower && job.state !== 'running') await this.#finish(follower)
  }

  /**
   * @param {Watch} watch
   * @param {Session} [origin]
   */
  async #follow(watch, origin) {
    if (this.#isDisposed || this.#followers.has(watchIdOf(watch))) return
    const follower = new Follower(this.#surroundings, watch, origin)
    this.#followers.set(watchIdOf(watch), follower)
    const isSettled = await follower.run().catch((error) => {
      this.#logger.warn('no notice for job %s on %s: %s', watch.jobId, watch.machine, messageOf(error))
      return !follower.isStopped
    })
    if (isSettled) await this.#finish(follower)
  }

  /** @param {Follower} follower */
  async #finish(follower) {
    follower.stop()
    this.#followers.delete(watchIdOf(follower.watch))
    await this.#surroundings.store.remove(follower.watch).catch(this.#logger.warn)
  }
}

module.exports = { JobWatcher }

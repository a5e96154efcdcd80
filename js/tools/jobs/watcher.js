// Sees to it that the chat and the model hear once of the end of each job that the model left running.
const { addressOf } = require('../../chat/address')
const { messageOf } = require('../../errors')
const { loggerOf } = require('../../logger')
const { createWatchStore, watchIdOf } = require('../../store/watches')
const { Follower } = require('./follower')
const { newsKeyOf, showPlan } = require('./news')

/** @import { Context, Session } from 'koishi' */
/** @import { JobInfo } from '../../..' */
/** @import { Permit } from '../../policy/types' */
/** @import { ChatBudget } from '../budget' */
/** @import { Parts } from '../types' */
/** @import { JobCall, TerminalState, Watch, WatchKey } from './types' */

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
  constructor(ctx, { machines, policy, undo, waker }, budget) {
    this.#budget = budget
    const store = createWatchStore(ctx)
    this.#surroundings = { ctx, machines, policy, store, undo, waker }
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
   * @param {JobCall} call
   * @param {string} jobId
   * @param {TerminalState} [terminal]
   * @returns {Promise<string>} What will happen when it ends, for the model.
   */
  async add(call, jobId, terminal) {
    const { permit, session } = call
    const whySilent = this.#budget.trySpend(call, { notices: 1 })
    const isSilent = whySilent ? true : undefined
    const { followUp, plan } = await this.#plan(call, whySilent)
    const watch = { ...keyFor(permit, jobId), chat: addressOf(session), suspended: false, isSilent, terminal, followUp }
    await this.#surroundings.store.add(watch).catch(this.#logger.warn)
    this.#follow(watch, session)
    const own = [...this.#followers.values()].filter(({ watch: { machine, conversationId } }) => (
      machine === watch.machine && conversationId === watch.conversationId
    ))
    if (own.length > MAX_WATCHES) await this.#finish(own[0])
    return plan
  }

  /**
   * @param {JobCall} call
   * @param {string} [whySilent]
   */
  async #plan(call, whySilent) {
    const { waker } = this.#surroundings
    const obstacle = await waker.obstacleIn(call.permit.conversationId).catch((error) => this.#logger.warn(error))
    // A person may yet speak before the job ends, so the follow-up is kept whatever stands in its way now.
    const followUp = call.followUp ? { text: call.followUp, address: waker.addressOf(call) } : undefined
    return { followUp, plan: showPlan({ hasFollowUp: Boolean(followUp), obstacle: obstacle ?? undefined, whySilent }) }
  }

  /**
   * Gives a running job the call's follow-up, in place of any that it had.
   * @param {JobCall} call
   * @param {string} jobId
   * @returns {Promise<string>} As `add`.
   */
  async setFollowUp(call, jobId) {
    await this.#loaded
    const follower = this.#followers.get(watchIdOf(keyFor(call.permit, jobId)))
    if (!follower) return this.add(call, jobId)
    const { followUp, plan } = await this.#plan(call)
    await follower.update({ followUp })
    return plan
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
   * The model is being shown this state. If it is an end, no wake, note or notice follows.
   * @param {Permit} permit
   * @param {JobInfo} job
   * @param {{ keepsNotice?: boolean }} [options]
   */
  async noteSeen(permit, job, { keepsNotice } = {}) {
    if (job.state === 'running') return
    const key = keyFor(permit, job.id)
    const follower = this.#followers.get(watchIdOf(key))
    if (follower) await (keepsNotice ? follower.update({ isKnown: true, followUp: undefined }) : this.#finish(follower))
    await this.#surroundings.waker.retract(key.conversationId, newsKeyOf(key))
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

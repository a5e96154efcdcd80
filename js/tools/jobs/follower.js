// Follows one job to its end, through lost links and suspends, and tells the model and the chat.
const { isEnvironmentError, messageOf } = require('../../errors')
const { loggerOf } = require('../../logger')
const { fileSizeHint } = require('../../text/disk')
const { finalText } = require('../../text/terminal')
const { confinementHint } = require('./confinement')
const { showRefusals } = require('./network')
const { noteOf, wakeOf } = require('./news')
const { postNotice } = require('./notice')

/** @import { Context, Session } from 'koishi' */
/** @import { Machine } from '../../..' */
/** @import { Waker } from '../../chatluna/waker' */
/** @import { Policy } from '../../policy/types' */
/** @import { Machines } from '../../service/types' */
/** @import { Undo } from '../../undo/types' */
/** @import { Ending } from './notice' */
/** @import { Watch } from './types' */
/** @import { createWatchStore } from '../../store/watches' */
/** @typedef {ReturnType<typeof createWatchStore>} WatchStore */
/**
 * @typedef {{
 *   ctx: Context, machines: Machines, policy: Policy, store: WatchStore, undo: Undo, waker: Waker
 * }} Surroundings
 */

const FIRST_RETRY_MS = 1000
const LAST_RETRY_MS = 600_000
/** About a week of trying. */
const MAX_FAILURES = 1000
/** A link that held this long starts the back-off afresh. */
const STEADY_MS = 60_000
/** A send that reports a failure may still have arrived, so it is not repeated for long. */
const MAX_SENDS = 3

/** @param {number} failures */
const backOffMs = (failures) => Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LAST_RETRY_MS)

/** @param {Pick<Ending, 'job' | 'isOverQuota'>} ending */
const wasKilledOnRequest = ({ job, isOverQuota }) => job?.state === 'killed' && !job.timedOut && !isOverQuota

class Follower {
  /** @type {Set<Promise<unknown>>} Tool calls that may be about to show the end to the model. */
  holds = new Set()
  #controller = new AbortController()
  #failures = 0
  #wasPreempted = false
  /** In a sandbox whose processes do not outlast that. */
  #hasSlept = false
  /** @type {Machine | undefined} Kept over a suspend: opening it again would wake a sandbox that is still pausing. */
  #machine
  /** @type {'machines' | 'bots' | undefined} What ends a sleep early. */
  #awaited
  #resume = () => {}
  /** @type {ReturnType<Waker['cancellation']> | undefined} Of the follow-up. */
  #cancellation
  #surroundings
  #origin

  /**
   * @param {Surroundings} surroundings
   * @param {Watch} watch
   * @param {Session} [origin]
   */
  constructor(surroundings, watch, origin) {
    this.#surroundings = surroundings
    this.watch = watch
    this.#origin = origin
    this.#heedCancellation()
  }

  get isStopped() {
    return this.#controller.signal.aborted
  }

  get #causeOfStop() {
    if (this.#wasPreempted) return { wasPreempted: true }
    return this.#hasSlept ? { hasSlept: true } : undefined
  }

  stop() {
    this.#controller.abort()
    this.#cancellation?.dispose()
    this.#resume()
  }

  /** @param {'machines' | 'bots'} changed */
  notify(changed) {
    if (changed === this.#awaited) this.#resume()
  }

  /** @returns {Promise<boolean>} False if it was stopped with work left. Rejects when it gives up. */
  async run() {
    const ending = await this.#awaitEnding()
    // Each call that holds the notice back reports its own failure.
    await Promise.allSettled(this.holds)
    if (ending?.job) this.#surroundings.undo.noteJobEnd(this.watch, ending.job)
    if (!ending || this.isStopped) return !this.isStopped
    const outcome = this.watch.isKnown ? undefined : await this.#tellModel(ending)
    // The model's own answer takes the place of the notice.
    if (outcome === 'answered') return true
    const isDue = !wasKilledOnRequest(ending) && !this.watch.isSilent
    return isDue ? this.#post({ ...ending, wakeFailed: outcome === 'failed' }) : !this.isStopped
  }

  /** @param {Partial<Watch>} changes */
  async update(changes) {
    Object.assign(this.watch, changes)
    if ('followUp' in changes) this.#heedCancellation()
    const { ctx, store } = this.#surroundings
    await store.update(this.watch).catch(loggerOf(ctx).warn)
  }

  #heedCancellation() {
    const { followUp } = this.watch
    this.#cancellation?.dispose()
    this.#cancellation = followUp && this.#surroundings.waker.cancellation(followUp.address)
    this.#cancellation?.signal.addEventListener('abort', () => this.update({ followUp: undefined }))
  }

  /**
   * Whoever killed a job did not want its work to go on, so that only leaves a note.
   * @param {Ending} ending
   * @returns {Promise<'answered' | 'failed' | undefined>} How the wake went, unless none was wanted.
   */
  async #tellModel(ending) {
    const { policy, waker } = this.#surroundings
    const { watch, watch: { followUp } } = this
    const wakes = followUp && !wasKilledOnRequest(ending)
    if (wakes) ending.hints = [...ending.hints ?? [], ...showRefusals(policy.takeRefusals(watch))]
    // From then on a restart must not wake it again.
    const onStart = () => this.update({ isKnown: true })
    const isAnswered = wakes && await waker.wake(followUp.address, wakeOf(watch, ending, followUp.text), { onStart })
    if (isAnswered) return 'answered'
    if (this.isStopped) return undefined
    const isStillWanted = Boolean(watch.followUp)
    await waker.note(watch, noteOf(watch, ending, Boolean(followUp) && !watch.isKnown))
    await this.update({ isKnown: true, followUp: undefined })
    return wakes && isStillWanted ? 'failed' : undefined
  }

  /**
   * @param {number} ms
   * @param {'machines' | 'bots'} [awaited]
   */
  #sleep(ms, awaited) {
    this.#awaited = awaited
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, this.isStopped ? 0 : ms).unref()
      this.#resume = () => resolve(clearTimeout(timer))
    })
  }

  /** @returns {Promise<Ending | undefined>} Nothing if it was stopped, or an operator closed the job's place. */
  async #awaitEnding() {
    while (!this.isStopped) {
      try {
        const place = await this.#findPlace()
        if (place === 'gone') return undefined
        if (place === 'ended') return { output: '', ...this.#causeOfStop }
        if (place === 'ready') return await this.#watchOnce()
      } catch (error) {
        const reason = isEnvironmentError(error) ? error.reason : undefined
        if (this.isStopped || reason === 'machine.closed') break
        if (++this.#failures >= MAX_FAILURES) throw error
        if (reason === 'sandbox.preempted') this.#wasPreempted = true
        if (reason === 'sandbox.suspended' || reason === 'sandbox.preempted') await this.#setSuspended(true)
        else this.#machine = undefined
        await this.#sleep(backOffMs(this.#failures))
      }
    }
    return undefined
  }

  /** Opening a sandbox would wake it, or make one, so this looks first and waits while it is suspended. */
  async #findPlace() {
    const { machines } = this.#surroundings
    const { machine, conversationId, suspended } = this.watch
    const summary = machines.summary(machine)
    if (!summary) return 'gone'
    if (!summary.isolated) return 'ready'
    // Listening starts before looking, so that no change falls between the two.
    const changed = this.#sleep(LAST_RETRY_MS, 'machines')
    try {
      const sandbox = (await machines.sandboxes(machine)).find((it) => it.conversationId === conversationId)
      if (!sandbox) return 'gone'
      this.#hasSlept ||= Boolean(summary.description.keepsOnly) && (suspended || sandbox.state !== 'running')
      if (this.#hasSlept && sandbox.state !== 'running') return 'ended'
      // In any other paused sandbox the job is only frozen.
      if (this.#wasPreempted && sandbox.state === 'stopped') return 'ended'
      if (!suspended || sandbox.state === 'running') return 'ready'
      await changed
      return 'look again'
    } finally {
      this.#resume()
    }
  }

  /** @returns {Promise<Ending>} */
  async #watchOnce() {
    const { machine: name, conversationId, jobId } = this.watch
    const { signal } = this.#controller
    const machine = this.#machine ??= await this.#surroundings.machines.open(name, conversationId, { signal })
    await this.#setSuspended(false)
    const openedAt = Date.now()
    try {
      const job = await machine.watchJob(jobId, signal)
      // The sandbox may be about to be stopped, and reading the log would start it again.
      if (job.state === 'killed' && !job.timedOut && (machine.disk?.state ?? 'within') !== 'within') {
        return { job, output: '', isOverQuota: true }
      }
      const output = wasKilledOnRequest({ job }) ? '' : (await machine.jobOutput(jobId)).output
      const mayBeRefused = this.watch.followUp && job.confined && job.exitCode
      if (this.#causeOfStop && job.state === 'lost') return { job, output, ...this.#causeOfStop }
      const hints = mayBeRefused ? await confinementHint(machine, finalText(output)) : []
      return { job, output, hints: [...hints, ...fileSizeHint(machine.disk, job, output)] }
    } catch (error) {
      if (isEnvironmentError(error, 'NOT_FOUND')) return { output: '' }
      if (Date.now() - openedAt >= STEADY_MS) this.#failures = 0
      throw error
    }
  }

  /** @param {boolean} suspended */
  async #setSuspended(suspended) {
    if (suspended) this.#failures = 1
    if (this.watch.suspended === suspended) return
    this.watch.suspended = suspended
    await this.#surroundings.store.update(this.watch)
  }

  /** @param {Ending} ending */
  async #post(ending) {
    let sends = 0
    for (let attempt = 1; !this.isStopped; attempt++) {
      try {
        if (await postNotice(this.#surroundings.ctx, this.watch, ending, sends ? undefined : this.#origin)) return true
      } catch (error) {
        if (++sends === MAX_SENDS) throw new Error(`the chat did not take the notice: ${messageOf(error)}`)
      }
      if (attempt === MAX_FAILURES) throw new Error('the bot stayed offline')
      await this.#sleep(backOffMs(attempt), 'bots')
    }
    return false
  }
}

module.exports = { Follower }

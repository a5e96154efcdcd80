// Gives conversations sandboxes of today's settings, with the workspaces that they had. A rebuild goes like this:
//
//   journal: begun -> make the replacement -> hold calls -> end jobs -> copy -> journal: whole -> destroy the old one
//
// Until the journal says whole, a failure or a restart destroys the replacement. After that, it finishes the rebuild.
const { environmentError, isEnvironmentError, warningOf } = require('../../errors')
const { createSequence } = require('../../sequence')
const { withDeadline } = require('../../signals')
const { stampOf, isLockedOut } = require('../addon-settings')
const { newReplacementKey, replacedKeyOf } = require('../conversation-key')
const { kindOf } = require('../kinds')
const { rootOf } = require('../machine-config')
const { CallGate } = require('./gate')
const { copyWorkspace, endJobs, layoutOf } = require('./workspace')

/** @import { SandboxInfo, Warning } from '../../..' */
/** @import { CallOptions } from '../machine/call' */
/** @import { MachineEvent, RunnerClient, SandboxRecord } from '../types' */
/** @import { JournalEntry, RebuildSite } from './types' */
/** @typedef {{ controller: AbortController, done: Promise<void>, bytes?: number }} Run */

const DRAIN_TIMEOUT_MS = 120_000
/** Others wait their turn meanwhile, and a sandbox can send as slowly as it likes. */
const COPY_TIMEOUT_MS = 1_800_000
/** These touch no file of the workspace, so the page and the disk quota need not wait. */
const UPKEEP = new Set([null, 'job.list', 'job.killAll', 'quota.apply'])

const cancelled = () => environmentError('CANCELLED', 'the rebuild was cancelled', { reason: 'rebuild.cancelled' })
const vanished = () => (
  environmentError('NOT_FOUND', 'a sandbox vanished during the rebuild', { reason: 'rebuild.vanished' })
)

/**
 * @param {RunnerClient} client
 * @param {AbortSignal} signal
 * @returns {RunnerClient}
 */
const withSignal = (client, signal) => ({
  ...client,
  call: (method, params, options) => client.call(method, params, {
    ...options,
    signal: options.signal ? AbortSignal.any([options.signal, signal]) : signal,
  }),
})

class Rebuilds {
  /** @type {Map<string, Run>} Those that run or wait their turn, by conversation. */
  #runs = new Map()
  /** @type {Map<string, Warning>} Why each conversation's last one failed. */
  #failures = new Map()
  /** @type {Map<string, SandboxRecord>} By their own keys. */
  #replacements = new Map()
  /** @type {Set<Required<JournalEntry>>} Whole replacements that have yet to take their place. */
  #unfinished = new Set()
  /** @type {Set<string>} The keys of those that were given up. */
  #abandoned = new Set()
  #gate = new CallGate()
  /** One at a time, so the machine is never more than one sandbox over its limits. */
  #inTurn = createSequence()
  #finishInTurn = createSequence()
  #site
  #journal

  /**
   * @param {RebuildSite} site
   * @param {ReturnType<typeof import('./journal').openJournal>} journal
   */
  constructor(site, journal) {
    this.#site = site
    this.#journal = journal
  }

  /** Before the first call. It reads the journal, and the returned function finishes or removes what that names. */
  async load() {
    const entries = await this.#journal.load()
    const isDone = (/** @type {JournalEntry} */ { key, whole }) => (
      whole && this.#site.recordOf(replacedKeyOf(key) ?? '')?.id === whole.id
    )
    for (const { key, whole } of entries.filter((entry) => !isDone(entry))) {
      if (whole) this.#unfinished.add({ key, whole })
    }
    return () => Promise.all(entries.map((entry) => {
      if (isDone(entry)) return this.#journal.remove(entry.key)
      return entry.whole ? this.#finish(replacedKeyOf(entry.key) ?? '') : this.#discard(entry.key)
    }))
  }

  /**
   * Makes a conversation's call, once no rebuild is in its way.
   * @template T
   * @param {string} conversation
   * @param {string | null} method
   * @param {CallOptions} options
   * @param {() => Promise<T>} call
   */
  async admit(conversation, method, { passive, isStream, signal }, call) {
    if (passive && (isStream || UPKEEP.has(method))) return call()
    while (this.#holdsCalls(conversation)) await this.awaitEnd(conversation, signal)
    // A stream may last for days. It belongs to a job, and ends with it.
    return isStream ? call() : this.#gate.track(conversation, call)
  }

  /** @param {string} conversation */
  #holdsCalls(conversation) {
    return this.#gate.isClosed(conversation) || Boolean(this.#nextUnfinished(conversation))
  }

  /**
   * Waits for a rebuild that holds the conversation's calls back.
   * @param {string} conversation
   * @param {AbortSignal} [signal]
   */
  async awaitEnd(conversation, signal) {
    while (this.#holdsCalls(conversation)) {
      await (this.#gate.isClosed(conversation) ? this.#gate.opened(conversation, signal) : this.#finish(conversation))
    }
  }

  /**
   * @param {MachineEvent} event
   * @returns {boolean} Whether it is about a replacement, and so nobody else's business.
   */
  takeEvent(event) {
    if (!('conversation' in event)) return false
    const key = event.conversation
    const isReplacement = replacedKeyOf(key) !== undefined
    if (event.type === 'sandbox' && isReplacement) this.#noteReplacement(key, event.record)
    else if (event.type === 'sandbox' && !event.record) this.#failures.delete(key)
    else if (event.type === 'link' && event.facts) this.#discardStrays(key)
    return isReplacement
  }

  /**
   * @param {string} key
   * @param {SandboxRecord | undefined} record
   */
  #noteReplacement(key, record) {
    const isNews = record && !this.#replacements.has(key)
    if (record) this.#replacements.set(key, record)
    else this.#replacements.delete(key)
    // A listing has found one that could not be destroyed, or that appeared late.
    if (isNews && this.#abandoned.has(key)) void this.#discard(key)
    if (this.#replacements.size === 0) this.#site.onWarning(undefined)
  }

  /**
   * Adds what a replacement inherits to its first record as the conversation's.
   * @param {SandboxRecord} record
   * @returns {SandboxRecord}
   */
  inherit(record) {
    const entry = [...this.#unfinished].find(({ whole }) => whole.id === record.id)
    if (!entry || this.#site.recordOf(record.conversation)?.id === record.id) return record
    const { origin, hasRollbackNotice, layout } = entry.whole
    return { ...record, origin, hasRollbackNotice, layout, hasRebuildNotice: true }
  }

  /**
   * The conversation's own sandbox has answered, so a replacement that nothing accounts for cannot be its only one.
   * @param {string} conversation
   */
  #discardStrays(conversation) {
    if (this.#runs.has(conversation) || this.#nextUnfinished(conversation)) return
    for (const key of this.#replacements.keys()) {
      if (replacedKeyOf(key) === conversation) void this.#discard(key)
    }
  }

  /**
   * @param {string} conversation
   * @returns {Pick<SandboxInfo, 'rebuilding' | 'rebuildFailure'>}
   */
  stateOf(conversation) {
    const [run, failure] = [this.#runs.get(conversation), this.#failures.get(conversation)]
    if (run) return { rebuilding: run.bytes === undefined ? {} : { bytes: run.bytes } }
    return failure ? { rebuildFailure: failure } : {}
  }

  /**
   * Whoever asks while one runs or waits shares that one.
   * @param {string} conversation
   */
  rebuild(conversation) {
    const running = this.#runs.get(conversation)
    if (running) return running.done
    const controller = new AbortController()
    /** @type {Run} */
    const run = { controller, done: this.#awaitTurn(conversation, controller.signal) }
    this.#runs.set(conversation, run)
    this.#failures.delete(conversation)
    this.#site.onChange()
    return run.done
  }

  /**
   * Resolves once they have ended. One whose copy is whole is finished all the same.
   * @param {string} [conversation] All, when left out.
   */
  async cancel(conversation) {
    const runs = [...this.#runs].filter(([key]) => conversation === undefined || key === conversation)
    for (const [, { controller }] of runs) controller.abort()
    // Whoever asked for each hears how it ended.
    await Promise.allSettled(runs.map(([, { done }]) => done))
  }

  /** For a machine that was removed. */
  erase() {
    return this.#journal.removeAll()
  }

  /**
   * @param {string} conversation
   * @param {AbortSignal} signal
   */
  async #awaitTurn(conversation, signal) {
    try {
      await new Promise((resolve, reject) => {
        const leaveQueue = () => reject(cancelled())
        signal.addEventListener('abort', leaveQueue)
        this.#inTurn(() => {
          signal.removeEventListener('abort', leaveQueue)
          return signal.aborted || this.#run(conversation, signal)
        }).then(resolve, reject)
      })
    } catch (error) {
      if (signal.aborted) throw cancelled()
      const reason = (isEnvironmentError(error) && error.reason) || 'rebuild.failed'
      this.#failures.set(conversation, warningOf(reason, 'rebuild the sandbox', error))
      throw error
    } finally {
      this.#runs.delete(conversation)
      this.#site.onChange()
    }
  }

  /**
   * @param {string} conversation
   * @param {AbortSignal} signal
   */
  async #run(conversation, signal) {
    // One that was only left unfinished needs no second copy.
    if (this.#nextUnfinished(conversation)) return this.#finish(conversation)
    if (!this.#site.recordOf(conversation)) throw vanished()
    const key = newReplacementKey(conversation)
    await this.#journal.put({ key })
    try {
      const whole = await this.#fill(conversation, key, signal)
      signal.throwIfAborted()
      await this.#journal.put({ key, whole })
      this.#unfinished.add({ key, whole })
    } catch (error) {
      this.#gate.open(conversation)
      await this.#discard(key)
      // It was woken with rights that it should no longer have. Should this fail, its idle timer tries again.
      if (this.#isLockedOut(conversation)) await this.#site.stop(conversation).catch(() => {})
      throw error
    }
    this.#gate.open(conversation)
    await this.#finish(conversation)
  }

  /** @param {string} conversation */
  #isLockedOut(conversation) {
    const record = this.#site.recordOf(conversation)
    return Boolean(record && isLockedOut(this.#site.config(), record.stamp))
  }

  /**
   * Makes the replacement and copies the workspace into it. It leaves the gate closed.
   * @param {string} conversation
   * @param {string} key
   * @param {AbortSignal} signal
   */
  async #fill(conversation, key, signal) {
    const site = this.#site
    const config = site.config()
    const run = /** @type {Run} */ (this.#runs.get(conversation))
    run.bytes = 0
    site.onChange()
    // First, so that settings which make no sandbox cost the old one nothing.
    await site.client(key).call(null, {}, { signal })
    const made = this.#replacements.get(key)

    const isDrained = await withDeadline(signal, DRAIN_TIMEOUT_MS, async (limit) => {
      await this.#gate.close(conversation, limit)
      return true
    })
    if (!isDrained) throw environmentError('TIMEOUT', 'a call in it is still running', { reason: 'rebuild.busy' })

    const old = site.recordOf(conversation)
    const requireSame = () => {
      const isSame = site.recordOf(conversation)?.id === old?.id && this.#replacements.get(key)?.id === made?.id
      if (old && made && isSame) return { old, made }
      throw vanished()
    }
    const layout = layoutOf(requireSame().old, config)
    // Where a stop ends its frozen jobs, they are not resumed.
    if (old?.state === 'paused' && this.#isLockedOut(conversation)) await site.stop(conversation)

    const isCopied = await withDeadline(signal, COPY_TIMEOUT_MS, async (limit) => {
      const [client, into] = [conversation, key].map((each) => withSignal(site.client(each), limit))
      // It may lack today's shell, and its user may be unable to make today's workspace.
      await site.greetWith(conversation, { root: layout.roots?.[0], shell: undefined })
      await endJobs(client)
      requireSame()
      const source = { client, home: site.homeOf(conversation), layout }
      await copyWorkspace(source, into, config, (bytes) => run.bytes = bytes)
      return true
    }).finally(() => site.greetWith(conversation))
    if (!isCopied) throw environmentError('TIMEOUT', 'the copy took too long', { reason: 'rebuild.too-slow' })

    if (kindOf(config).mayRollBack) {
      // Such a service loses a sandbox whose first pause fails. The next call shows whether it did.
      await site.stop(key)
      await site.client(key).call(null, {}, { signal })
    }
    const now = site.config()
    if (stampOf(now) !== stampOf(config) || rootOf(now) !== rootOf(config)) {
      throw environmentError('CANCELLED', 'the settings changed during the rebuild', { reason: 'rebuild.edited' })
    }
    const { old: { id, origin, owner, lastUsedAt }, made: replacement } = requireSame()
    const { hasRollbackNotice = false } = site.recordOf(conversation) ?? {}
    const inherited = { origin: origin || id, owner, lastUsedAt, hasRollbackNotice }
    return { ...inherited, id: replacement.id, layout: layoutOf(replacement, config) }
  }

  /**
   * A failure is the machine's warning. The next start, the conversation's next link or a close tries again.
   * @param {string} key
   */
  async #discard(key) {
    this.#abandoned.add(key)
    try {
      await this.#site.destroy(key)
      await this.#journal.remove(key)
    } catch (error) {
      this.#site.onWarning(warningOf('rebuild.left-behind', 'destroy the sandbox of an unfinished rebuild', error))
    }
  }

  /** @param {string} conversation */
  #nextUnfinished(conversation) {
    for (const entry of this.#unfinished) {
      if (replacedKeyOf(entry.key) === conversation) return entry
    }
    return undefined
  }

  /**
   * Destroys the old sandbox, and puts the whole replacement in its place.
   * @param {string} conversation
   */
  #finish(conversation) {
    return this.#finishInTurn(async () => {
      for (let entry; (entry = this.#nextUnfinished(conversation));) {
        const { key, whole } = entry
        await this.#site.replace({ ...whole, key }).catch((error) => {
          const { message } = warningOf('rebuild.unfinished', 'destroy the old sandbox after its rebuild', error)
          throw environmentError(error.code ?? 'BACKEND', message, { reason: 'rebuild.unfinished' })
        })
        this.#unfinished.delete(entry)
        this.#failures.delete(conversation)
        // Otherwise the entry stays until a start finds the new record on the disk.
        if (this.#site.recordOf(conversation)?.id !== whole.id) await this.#journal.remove(key)
      }
    }, [conversation])
  }
}

module.exports = { Rebuilds, cancelled }

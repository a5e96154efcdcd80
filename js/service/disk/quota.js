// What a machine's sandboxes store, and the soft limit `diskMb`. The service measures, since a sandbox could lie. Its
// runner is only asked to help, and a sandbox that grows all the same is stopped.
//
//   at any use              no file may be larger than the limit, which also holds while the bot is down
//   over UNDO_SHARE         the undo store gives way
//   still over the limit    commands and jobs end; a new command can grow no file, and leaves no job
//   far over, or growing    the sandbox is stopped too
//   growing again           no command runs until the file tools have made room; so too if it cannot be measured
const { environmentError, isEnvironmentError, warningOf } = require('../../errors')
const { createSequence } = require('../../sequence')
const { childController } = require('../../signals')
const { describeOverQuota } = require('../../text/disk')
const { parseReply, replies } = require('../machine/replies')

/** @import { QuotaUse, MachineInfo, SandboxInfo, Warning } from '../../..' */
/** @import { CallOptions } from '../machine/call' */
/** @import { RunnerClient, SandboxRecord } from '../types' */

const MB = 1024 * 1024
/** The pause between measurements grows from the first to the second while nothing changes. */
const [BUSY_PAUSE_MS, QUIET_PAUSE_MS] = [1000, 5000]
const QUIET_AFTER_MS = 20_000
/** The pause is also this many times as long as the last measurement took. */
const [BUSY_FACTOR, QUIET_FACTOR] = [4, 20]
const PAUSE_WITHOUT_QUOTA_MS = 30_000
const MEASUREMENTS_AT_ONCE = 2
const RUNNER_TIMEOUT_MS = 10_000
/** Of the quota: where the undo store gives way, where a sandbox is far over, and what counts as growth. */
const [UNDO_SHARE, FAR_OVER, GROWTH] = [0.95, 2, 0.1]
const LOW_DISK = { share: 0.1, bytes: 4096 * MB }

/** What the methods do that are refused over the quota. */
const REFUSED = new Map([
  ['write', 'write'], ['job.start', 'start a job'], ['changes.undo', 'undo'], ['tree.write', 'copy'],
])
const CHANGING = new Set([...REFUSED.keys(), 'exec', 'remove', 'move', 'changes.release', 'job.input', 'job.kill'])

/**
 * @typedef {object} Owner The machine.
 * @property {() => number | undefined} quotaBytes
 * @property {Map<string, SandboxRecord>} records
 * @property {(record: SandboxRecord) => void} putRecord
 * @property {(id: string) => Promise<number>} measure
 * @property {number} [pauseFactor]
 * @property {(conversation: string) => Promise<void>} halt
 * @property {(conversation: string, change: 'quota-ended-jobs' | 'quota-stopped-sandbox') => void} onRestrain
 * @property {(conversation: string) => RunnerClient} client
 * @property {(conversation: string) => boolean} isConnected
 * @property {(conversation: string, signal?: AbortSignal) => Promise<void>} awaitRebuild
 * @property {(reason: string, warning: Warning | undefined) => void} setWarning
 */

/** Counted across sandboxes, since a call that was meant for a lost one reaches the one that replaces it. */
let lastSerial = 1

/** One sandbox, from when it is first seen until it is destroyed. */
class Meter {
  /** @type {NodeJS.Timeout | undefined} */
  timer
  dueAt = Infinity
  measuredAt = 0
  tookMs = 0
  changedAt = Date.now()
  /** @type {number | undefined} The quota under which it was last judged, if no call has changed it since. */
  judgedUnder
  /** @type {number | undefined} While it is over: the use beyond which something must still be writing. */
  ceiling
  /** How often it has passed that. */
  breaches = 0
  isUnmeasurable = false
  /** Its service measures only a running sandbox, so `bytes` is from before it went to sleep. */
  isAsleep = false
  /** @type {Set<{ end(): void, onlyRemoves: boolean }>} The calls in flight that may write. */
  writers = new Set()

  /** @param {SandboxRecord} record */
  constructor({ id, conversation, diskBytes }) {
    this.id = id
    this.conversation = conversation
    /** What calls are judged by. */
    this.bytes = diskBytes ?? 0
    /** What the runner is told, also before its undo store has given way. The serial tells it what is new. */
    this.latest = { serial: ++lastSerial, usedBytes: this.bytes }
  }
}

class DiskQuota {
  /** @type {Map<string, Meter>} */
  #meters = new Map()
  #inTurn = createSequence()
  #inSlot = createSequence(MEASUREMENTS_AT_ONCE)
  #isStopped = false
  #owner

  /** @param {Owner} owner */
  constructor(owner) {
    this.#owner = owner
  }

  get #quota() {
    return this.#owner.quotaBytes() ?? Infinity
  }

  /** @param {string} conversation */
  #meterOf(conversation) {
    const record = this.#owner.records.get(conversation)
    const known = this.#meters.get(conversation)
    if (known?.id === record?.id) return known
    clearTimeout(known?.timer)
    const meter = record && new Meter(record)
    if (meter) this.#meters.set(conversation, meter)
    else this.#meters.delete(conversation)
    return meter
  }

  /** @param {Meter} meter */
  #isCurrent(meter) {
    return !this.#isStopped && this.#meterOf(meter.conversation) === meter
  }

  /**
   * @param {Meter | undefined} meter
   * @returns {QuotaUse['state']}
   */
  #stateOf(meter) {
    if (!meter || this.#quota === Infinity) return 'within'
    if (meter.isUnmeasurable) return 'unmeasurable'
    if (meter.bytes <= this.#quota) return 'within'
    return meter.breaches > 1 ? 'locked' : 'over'
  }

  /**
   * @param {string} conversation
   * @returns {QuotaUse | undefined} Nothing without a quota.
   */
  useOf(conversation) {
    const [meter, quotaBytes] = [this.#meterOf(conversation), this.#quota]
    return quotaBytes < Infinity ? { usedBytes: meter?.bytes ?? 0, quotaBytes, state: this.#stateOf(meter) } : undefined
  }

  /**
   * @param {string} conversation
   * @returns {Pick<SandboxInfo, 'diskBytes' | 'isOverQuota'>}
   */
  describe(conversation) {
    const meter = this.#meterOf(conversation)
    const isOverQuota = this.#stateOf(meter) !== 'within'
    return { ...meter?.bytes && { diskBytes: meter.bytes }, ...isOverQuota && { isOverQuota } }
  }

  /** @returns {Pick<MachineInfo, 'diskBytes'>} */
  sum() {
    const diskBytes = [...this.#owner.records.values()].reduce((sum, record) => sum + (record.diskBytes ?? 0), 0)
    return diskBytes ? { diskBytes } : {}
  }

  /**
   * For a sandbox that was made, woken or destroyed, or whose machine was attached or edited.
   * @param {string} conversation
   */
  watch(conversation) {
    const meter = this.#meterOf(conversation)
    if (meter && this.#owner.records.get(conversation)?.state === 'running') this.#schedule(meter)
  }

  stop() {
    this.#isStopped = true
    for (const { timer } of this.#meters.values()) clearTimeout(timer)
  }

  /**
   * A running sandbox is measured whatever its runner says of jobs, since a process can slip from under it.
   * @param {Meter} meter
   */
  #schedule(meter) {
    const now = Date.now()
    const quietness = Math.min((now - meter.changedAt) / QUIET_AFTER_MS, 1)
    const leastMs = Math.max(BUSY_PAUSE_MS, quietness * QUIET_PAUSE_MS) * (this.#owner.pauseFactor ?? 1)
    const pauseMs = Math.max(
      this.#quota < Infinity ? leastMs : PAUSE_WITHOUT_QUOTA_MS,
      meter.tookMs * (quietness < 1 ? BUSY_FACTOR : QUIET_FACTOR),
    )
    const dueAt = (meter.measuredAt || now) + pauseMs
    if (dueAt >= meter.dueAt || this.#isStopped) return
    clearTimeout(meter.timer)
    meter.dueAt = dueAt
    meter.timer = setTimeout(() => this.#check(meter, true), Math.max(dueAt - now, 0)).unref()
  }

  /**
   * It never rejects. After a failure the last measurement stands.
   * @param {Meter} meter
   * @param {boolean} [isDue] Otherwise it is left alone if no call has changed it.
   */
  #check(meter, isDue = false) {
    return this.#inTurn(async () => {
      if (!this.#isCurrent(meter) || (!isDue && meter.judgedUnder === this.#quota)) return
      clearTimeout(meter.timer)
      // Nothing is scheduled meanwhile.
      meter.dueAt = 0
      meter.judgedUnder = this.#quota
      const warning = await this.#judge(meter).then(() => undefined, (error) => {
        meter.judgedUnder = undefined
        if (isEnvironmentError(error, 'CANCELLED')) return undefined
        return warningOf('sandbox.unmeasured', 'check a sandbox\'s disk', error)
      })
      this.#owner.setWarning('sandbox.unmeasured', warning)
      meter.dueAt = Infinity
      if (this.#isCurrent(meter)) this.watch(meter.conversation)
    }, [meter.id])
  }

  /**
   * @param {Meter} meter
   * @returns {Promise<number>} Infinity if its own files prevent that, twice running.
   */
  async #measure(meter, mayRetry = true) {
    meter.isAsleep = false
    try {
      return await this.#inSlot(async () => {
        const startedAt = Date.now()
        try {
          const usedBytes = await this.#owner.measure(meter.id)
          meter.latest = { serial: ++lastSerial, usedBytes }
          return usedBytes
        } finally {
          meter.measuredAt = Date.now()
          meter.tookMs = meter.measuredAt - startedAt
        }
      })
    } catch (error) {
      const reason = isEnvironmentError(error) && error.reason
      if (reason === 'sandbox.gone') return 0
      meter.isAsleep = reason === 'sandbox.suspended'
      if (meter.isAsleep) return meter.isUnmeasurable ? Infinity : meter.bytes
      if (reason !== 'sandbox.unmeasurable') throw error
      return mayRetry ? this.#measure(meter, false) : Infinity
    }
  }

  /**
   * @param {Meter} meter
   * @param {number} bytes
   */
  #publish(meter, bytes) {
    const was = this.#stateOf(meter)
    meter.isUnmeasurable = bytes === Infinity
    if (bytes !== meter.bytes) meter.changedAt = Date.now()
    if (!meter.isUnmeasurable) meter.bytes = bytes
    const record = this.#isCurrent(meter) && this.#owner.records.get(meter.conversation)
    if (!record) return
    const isNews = !record.diskBytes || Math.abs(record.diskBytes - meter.bytes) >= MB || was !== this.#stateOf(meter)
    if (isNews && meter.bytes) this.#owner.putRecord({ ...record, diskBytes: meter.bytes })
  }

  /** @param {Meter} meter */
  async #judge(meter) {
    const [quota, before] = [this.#quota, meter.isUnmeasurable ? Infinity : meter.bytes]
    const slack = quota * GROWTH
    let bytes = await this.#measure(meter)
    const isRunaway = bytes > quota * FAR_OVER && bytes > before + slack
    if (bytes > quota && bytes < Infinity && !isRunaway) {
      if (!await this.#applyQuota(meter)) meter.judgedUnder = undefined
      bytes = await this.#measure(meter)
    }
    this.#publish(meter, bytes)
    if (bytes <= quota) {
      meter.ceiling = undefined
      meter.breaches = 0
      if (this.#owner.isConnected(meter.conversation)) void this.#applyQuota(meter)
      return
    }
    if (meter.isAsleep) return
    if (meter.ceiling !== undefined && bytes <= meter.ceiling) {
      meter.ceiling = Math.min(meter.ceiling, bytes + slack)
      return
    }
    if (meter.ceiling !== undefined) meter.breaches++
    await this.#restrain(meter, isRunaway || meter.breaches > 0)
    this.#publish(meter, await this.#measure(meter))
    meter.ceiling = meter.isUnmeasurable || meter.isAsleep ? Infinity : meter.bytes + slack
    // Its undo store has yet to give way.
    if (isRunaway) meter.judgedUnder = undefined
  }

  /**
   * Jobs are ended first even where the sandbox is then stopped, so that their chats hear why.
   * @param {Meter} meter
   * @param {boolean} halts
   */
  async #restrain(meter, halts) {
    for (const writer of meter.writers) if (halts || !writer.onlyRemoves) writer.end()
    const timeoutMs = halts ? BUSY_PAUSE_MS : RUNNER_TIMEOUT_MS
    const haveEnded = await this.#ask(meter, 'job.killAll', { all: true, released: true }, timeoutMs)
    const isRunning = this.#owner.records.get(meter.conversation)?.state !== 'stopped'
    if (!isRunning || !this.#isCurrent(meter)) return
    const stops = halts || !haveEnded
    if (stops) await this.#owner.halt(meter.conversation)
    this.#owner.onRestrain(meter.conversation, stops ? 'quota-stopped-sandbox' : 'quota-ended-jobs')
  }

  /**
   * @param {Meter} meter
   * @param {string} method
   * @param {object} params
   * @returns {Promise<unknown>} Nothing if the runner is asleep, slow or unwilling.
   */
  async #ask(meter, method, params, timeoutMs = RUNNER_TIMEOUT_MS) {
    if (!this.#isCurrent(meter)) return undefined
    // One that is locked out is asked too, or it would be stopped beneath its rebuild.
    const options = { passive: true, isRebuild: true, signal: AbortSignal.timeout(timeoutMs) }
    try {
      return parseReply(replies.hostDisk, await this.#owner.client(meter.conversation).call(method, params, options))
    } catch {
      // The caller does without its help.
      return undefined
    }
  }

  /** @param {Meter | undefined} meter */
  #paramsOf(meter) {
    const allowedBytes = Math.floor(this.#quota * UNDO_SHARE)
    return allowedBytes < Infinity ? { quota: { serial: 1, ...meter?.latest, allowedBytes } } : {}
  }

  /**
   * Has the undo store give way, and learns how full the service's disk is.
   * @param {Meter} meter
   */
  async #applyQuota(meter) {
    const reply = await this.#ask(meter, 'quota.apply', this.#paramsOf(meter))
    this.noteHostDisk(reply)
    return Boolean(reply)
  }

  /** @param {unknown} reply A greeting too. Only a runner can see this, so it is just a warning. */
  noteHostDisk(reply) {
    const { freeBytes, totalBytes } = replies.hostDisk.safeParse(reply).data?.hostDisk ?? {}
    if (freeBytes === undefined || !totalBytes) return
    const isLow = freeBytes < Math.min(totalBytes * LOW_DISK.share, LOW_DISK.bytes)
    const warning = { reason: 'sandbox.disk-low', message: `${Math.floor(freeBytes / MB)} MB are free` }
    this.#owner.setWarning(warning.reason, isLow ? warning : undefined)
  }

  /**
   * @param {string} conversation
   * @param {string} subject
   */
  #overQuota(conversation, subject) {
    const use = this.useOf(conversation)
    const message = `${subject}: ${use ? describeOverQuota(use) : 'the sandbox was over its disk limit'}`
    return environmentError('LIMIT', message, { reason: 'sandbox.over-quota' })
  }

  /**
   * Holds a client's calls to the quota. While its sandbox is within that, none waits for a measurement.
   * @param {string} conversation
   * @param {RunnerClient} client
   * @returns {RunnerClient}
   */
  guard(conversation, client) {
    return {
      ...client,
      call: (method, params, options) => (method && CHANGING.has(method)
        ? this.#change(conversation, client, [method, params, options])
        : client.call(method, params, options)),
    }
  }

  /**
   * @param {string} conversation
   * @param {RunnerClient} client
   * @param {[string, object, CallOptions]} call
   */
  async #change(conversation, client, [method, params, options]) {
    // It is judged by the sandbox that it will reach.
    await this.#owner.awaitRebuild(conversation, options.signal)
    const meter = this.#meterOf(conversation)
    if (meter && this.#stateOf(meter) !== 'within') await this.#check(meter)
    const state = this.#stateOf(meter)
    const onlyRemoves = state === 'over' && method === 'exec'
    const verb = method === 'exec' ? 'run the command' : REFUSED.get(method)
    if (verb && state !== 'within' && !onlyRemoves) throw this.#overQuota(conversation, verb)

    const controller = meter && verb && this.#quota < Infinity ? childController(options.signal) : undefined
    let wasEnded = false
    const writer = { onlyRemoves, end: () => controller?.abort(wasEnded = true) }
    if (meter && controller) {
      meter.writers.add(writer)
      meter.changedAt = Date.now()
      this.#schedule(meter)
    }
    try {
      const all = { ...params, ...this.#paramsOf(meter), ...onlyRemoves && { onlyRemoves } }
      return await client.call(method, all, controller ? { ...options, signal: controller.signal } : options)
    } catch (error) {
      throw wasEnded ? this.#overQuota(conversation, `${verb}: it was ended part of the way`) : error
    } finally {
      meter?.writers.delete(writer)
      controller?.abort()
      await this.#noteChange(conversation, state !== 'within')
    }
  }

  /**
   * @param {string} conversation
   * @param {boolean} waits So that whoever makes room learns at once whether it was enough.
   */
  #noteChange(conversation, waits) {
    const meter = this.#meterOf(conversation)
    if (!meter) return undefined
    meter.judgedUnder = undefined
    meter.changedAt = Date.now()
    return waits ? this.#check(meter) : this.#schedule(meter)
  }
}

module.exports = { DiskQuota }

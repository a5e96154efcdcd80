// Makes all that a turn's tools change on one machine go into one change set. The tools do not know of it.
/** @import { Session } from 'koishi' */
/** @import { Changes, CopyOptions, JobInfo, Machine, Recording } from '../..' */
/** @import { FileWork, Permit } from '../policy/types' */
/** @import { Entry, Parts } from './types' */
const { announceChanges } = require('../chat/change-notice')
const { environmentError, isEnvironmentError } = require('../errors')
const { loggerOf } = require('../logger')
const { isAbsolute } = require('../policy/paths')
const { undoOf } = require('../service/machine-config')
const { countOf, hasChanges, isHeavy } = require('./counts')

/** @typedef {{ entry: Entry, calls: number, mayHaveChanged: boolean }} OpenSet */
/** @typedef {{ changes?: Changes, jobId?: string }} Outcome */

/** A call that fails with one of these has changed nothing. */
const REFUSALS = ['NEEDS_APPROVAL', 'INVALID', 'NOT_FOUND']

/** @param {unknown} error */
const changedNothing = (error) =>
  isEnvironmentError(error) && (REFUSALS.includes(error.code) || error.reason === 'undo.not-covered')

/** One tool call's part in its turn's change sets. */
class Recorder {
  /** @type {WeakMap<object, Map<string, OpenSet>>} By turn, and then by machine. */
  static #openSets = new WeakMap()
  /** @type {WeakSet<object>} The turns that have told their chat. */
  static #told = new WeakSet()
  #parts
  #permit
  #session

  /**
   * @param {Parts} parts
   * @param {Permit} permit
   * @param {Session} session
   */
  constructor(parts, permit, session) {
    this.#parts = parts
    this.#permit = permit
    this.#session = session
  }

  /** A call in the background and the turn that it wakes count as the turn that made it. No proxy wraps an event. */
  get #turn() { return this.#permit.task ?? this.#session.event }

  get #isOn() { return undoOf(this.#permit.summary.config).enabled }

  /** The permit that the tool gets: the same, but its machines record. */
  get permit() {
    const permit = this.#permit
    const changedBy = () => this.#parts.writers.of(permit)
    /** @type {<T>(work: FileWork<T>) => FileWork<T>} */
    const recorded = (work) => (machine, options) => work(this.#wrap(machine, !options.acceptsLoss), options)
    return /** @satisfies {Permit} */ ({
      ...permit,
      change: (path, work, forecaster) => permit.change(path, recorded(work), forecaster),
      rearrange: (paths, work, forecaster) => permit.rearrange(paths, recorded(work), forecaster),
      exec: (command, work) => permit.exec({ ...command, changedBy }, (machine, request, options) => (
        work(request.readOnly ? machine : this.#wrap(machine, false), request, options)
      )),
      type: (typing, work) => permit.type({ ...typing, changedBy }, async (machine, options) => {
        await this.#switchSet(machine, typing.jobId, options.signal)
        return work(machine, options)
      }),
    })
  }

  /**
   * Copies to this recorder's machine. That may outlast the turn, and it ends if the turn is undone meanwhile.
   * @param {Machine} machine
   * @param {string} from
   * @param {string} to
   * @param {CopyOptions} options
   */
  copy(machine, from, to, options) {
    return this.#record(machine, [to], (record) => machine.copy(from, to, {
      ...options,
      record,
      onProgress: (bytes) => {
        const isClosed = record && this.#parts.ledger.get(record.id)?.isClosed
        if (isClosed) throw environmentError('CANCELLED', 'copy: its turn\'s changes were undone or released meanwhile')
        options.onProgress?.(bytes)
      },
    }), ({ changes }) => ({ changes }))
  }

  /**
   * What a job has changed since it was last looked at. That of a running one is known only for a terminal,
   * or once it is released.
   * @param {Machine} machine
   * @param {JobInfo} job
   */
  async changesOf(machine, job) {
    const { ledger } = this.#parts
    const isRunning = job.state === 'running'
    const key = { machine: machine.name, conversationId: this.#permit.conversationId, jobId: job.id }
    const [entry] = ledger.ofJob(key)
    if (!entry) return job.changes
    if (!isRunning) ledger.noteJobEnd(key, job)
    const changes = isRunning && (job.tty || job.released) ? await machine.jobChanges(job.id) : job.changes
    await this.#count(machine, entry, changes)
    return changes
  }

  /**
   * @param {Machine} machine
   * @param {boolean} required
   * @returns {Machine}
   */
  #wrap(machine, required) {
    /** @type {(paths: string[], call: (record?: Recording) => Promise<Changes | undefined>) => Promise<any>} */
    const onFiles = (paths, call) => (
      this.#record(machine, paths, (record) => call(record && { ...record, required }), (changes) => ({ changes }))
    )
    /** @type {<T>(call: (record?: Recording) => Promise<T>, outcomeOf: (result: T) => Outcome) => Promise<T>} */
    const command = (call, outcomeOf) => this.#record(machine, undefined, call, outcomeOf)
    /** @type {Pick<Machine, 'write' | 'move' | 'remove' | 'exec' | 'startJob'>} */
    const recording = {
      write: (path, data, options) => onFiles([path], (record) => machine.write(path, data, { ...options, record })),
      move: (from, to, options) => onFiles([to], (record) => machine.move(from, to, { ...options, record })),
      remove: (path, options) => onFiles([path], (record) => machine.remove(path, { ...options, record })),
      exec: (request, signal) => command((record) => machine.exec({ ...request, record }, signal), (result) => result),
      startJob: (request) => command((record) => machine.startJob({ ...request, record }), ({ id }) => ({ jobId: id })),
    }
    return Object.assign(Object.create(machine), recording)
  }

  /**
   * From here on, what a terminal changes is this turn's doing.
   * @param {Machine} machine
   * @param {string} jobId
   * @param {AbortSignal} signal
   */
  async #switchSet(machine, jobId, signal) {
    /** @param {Recording} [record] */
    const call = async (record) => record && machine.jobChanges(jobId, { record, signal })
    await this.#record(machine, undefined, call, () => ({ jobId }))
  }

  /**
   * Other turns may have run while a question was in the background. A set that went on past theirs would undo them.
   * @param {Entry} entry
   */
  #isOvertaken({ conversationId, machine, turn, time }) {
    return Boolean(this.#permit.task?.wasInBackground) && this.#parts.ledger.of(conversationId)
      .some((other) => other.machine === machine && other.turn !== turn && other.time > time)
  }

  #openSet() {
    const turn = this.#turn
    const sets = Recorder.#openSets.get(turn) ?? new Map()
    Recorder.#openSets.set(turn, sets)
    const { name } = this.#permit.summary.config
    const { entry } = sets.get(name) ?? {}
    if (!entry || entry.isClosed || this.#isOvertaken(entry)) {
      sets.set(name, { entry: this.#parts.ledger.draft(this.#permit, turn), calls: 0, mayHaveChanged: false })
    }
    return /** @type {OpenSet} */ (sets.get(name))
  }

  /**
   * The entry is saved before the call, so that a set has its owner after a stop, a lost link or a crash.
   * @template T
   * @param {Machine} machine
   * @param {string[] | undefined} paths Those that a file tool names.
   * @param {(record?: Recording) => Promise<T>} call
   * @param {(result: T) => Outcome} outcomeOf
   */
  async #record(machine, paths, call, outcomeOf) {
    const { ledger } = this.#parts
    const open = this.#isOn ? this.#openSet() : undefined
    if (open && !open.calls++ && !open.mayHaveChanged) ledger.use(open.entry, this.#permit.task?.signal)
    /** @type {Outcome | undefined} */
    let outcome = {}
    try {
      const result = await call(open && { id: open.entry.id, by: open.entry.owner })
      outcome = outcomeOf(result)
      return result
    } catch (error) {
      if (changedNothing(error)) outcome = undefined
      throw error
    } finally {
      if (outcome) this.#noteWriters(paths, outcome)
      if (open) await this.#settle(machine, open, outcome)
    }
  }

  /**
   * @param {Machine} machine
   * @param {OpenSet} open
   * @param {Outcome | undefined} outcome
   */
  async #settle(machine, open, outcome) {
    const { ledger } = this.#parts
    const { entry } = open
    const { changes, jobId } = outcome ?? {}
    if (outcome && (!changes || jobId || hasChanges(changes))) open.mayHaveChanged = true
    if (jobId && !entry.jobIds.includes(jobId)) ledger.save(entry, { jobIds: [...entry.jobIds, jobId] })
    if (!--open.calls && !open.mayHaveChanged) ledger.setAside(entry, this.#permit.task?.signal)
    await this.#count(machine, entry, changes)
  }

  /**
   * A sandbox's account of a command is not believed, and a job's comes too late.
   * @param {string[] | undefined} named
   * @param {Outcome} outcome
   */
  #noteWriters(named, { changes, jobId }) {
    const isKnown = changes && !changes.unfinished && !jobId && !this.#permit.summary.isolated
    const paths = named && !isKnown ? named : changes?.paths.filter((path) => !isAbsolute(path)) ?? []
    const isPartial = isKnown ? countOf(changes) > changes.paths.length : !named
    if (paths.length || isPartial) this.#parts.writers.note(this.#permit, { paths, isPartial })
  }

  /**
   * @param {Machine} machine
   * @param {Entry} entry
   * @param {Changes | undefined} changes
   */
  async #count(machine, entry, changes) {
    if (!hasChanges(changes) || entry.toll === 'told') return
    const { removed = 0, changed = 0, heldBytes = 0 } = entry.toll ?? {}
    const toll = {
      removed: removed + changes.removed, changed: changed + changes.changed, heldBytes: heldBytes + changes.heldBytes,
    }
    this.#parts.ledger.save(entry, { hasChanged: true, toll: isHeavy(toll) ? 'told' : toll })
    if (!isHeavy(toll) || Recorder.#told.has(this.#turn)) return
    // The change is made, and its result matters more than the notice.
    await this.#tell(machine, entry).catch(loggerOf(this.#session.app).warn)
  }

  /**
   * The sums count a file each time that it changed, so the set itself decides.
   * @param {Machine} machine
   * @param {Entry} entry
   */
  async #tell(machine, entry) {
    const set = (await machine.changeSets()).sets.find(({ id }) => id === entry.id)
    const turn = this.#turn
    if (set && isHeavy(set) && !Recorder.#told.has(turn)) {
      Recorder.#told.add(turn)
      return announceChanges(this.#session, machine.name, set)
    }
    const { removed = 0, changed = 0, heldBytes = 0 } = set ?? {}
    this.#parts.ledger.save(entry, { toll: { removed, changed, heldBytes } })
  }
}

module.exports = { Recorder }

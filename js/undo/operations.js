// Listing, undoing and releasing a conversation's change sets under a permit, for the tool and the chat alike.
/** @import { Machine, UndoResult } from '../..' */
/** @import { Permit } from '../policy/types' */
/** @import { Held, Miss, Parts, Released, Undone, Wanted } from './types' */
const { isEnvironmentError } = require('../errors')
const { isAbsolute } = require('../policy/paths')
const { uidOf } = require('../policy/people')
const { undoOf } = require('../service/machine-config')
const { isPlainPath } = require('../text/look-alike')
const { choose } = require('./choose')
const { hasChanges } = require('./counts')
const { placesOf, readChanges, respell, searchChanges } = require('./paths')

/** What was lost matters most, and a long list is cut at its end. */
const LISTING_ORDER = ['removed', 'changed', 'moved', 'added']

/**
 * @param {Machine} machine
 * @param {string[]} jobIds
 */
async function stillRunning(machine, jobIds) {
  const jobs = jobIds.length ? await machine.jobs() : []
  return jobIds.filter((id) => jobs.some((job) => job.id === id && job.state === 'running'))
}

class Operations {
  #parts
  #permit
  #turn

  /**
   * @param {Parts} parts
   * @param {Permit} permit
   * @param {object} turn Any object that all calls of the turn share.
   */
  constructor(parts, permit, turn) {
    this.#parts = parts
    this.#permit = permit
    this.#turn = turn
  }

  get #machineName() { return this.#permit.summary.config.name }

  /** No sandbox is made just to find it empty. */
  async #hasTarget() {
    const { summary, conversationId } = this.#permit
    if (!summary.isolated) return true
    return (await this.#parts.machines.sandboxes(this.#machineName)).some((it) => it.conversationId === conversationId)
  }

  /**
   * @param {{ all?: boolean }} [options] `all`: of every conversation on the target. The caller checks who may.
   * @returns {Promise<Held[]>} Newest first.
   */
  async list({ all } = {}) {
    if (!await this.#hasTarget()) return []
    return this.#permit.inspect({ name: 'list' }, (machine, { signal }) => this.#heldOn(machine, { all, signal }))
  }

  /**
   * @param {Machine} machine
   * @param {{ all?: boolean, signal: AbortSignal }} options
   * @returns {Promise<Held[]>}
   */
  async #heldOn(machine, options) {
    const { conversationId, summary: { isolated } } = this.#permit
    const { sets } = await machine.changeSets(options)
    return sets.map((set) => {
      const entry = this.#parts.ledger.get(set.id)
      // A sandbox speaks only for its own conversation.
      const from = isolated ? conversationId : set.conversationId
      return { set, entry: entry?.machine === machine.name && entry.conversationId === from ? entry : undefined }
    }).filter(({ entry }) => !entry?.isPrivate)
  }

  /**
   * @param {string} id
   * @param {string[]} [paths] If the set has nothing there, they are taken for names or patterns.
   * @returns {Promise<Miss | Omit<Awaited<ReturnType<typeof readChanges>>, 'all'>>}
   */
  async show(id, paths) {
    if (this.#parts.ledger.get(id)?.isPrivate || !await this.#hasTarget()) return { miss: 'unknown', id }
    try {
      return await this.#permit.inspect({ name: 'list', id }, async (machine, { signal }) => {
        const { all, ...found } = await readChanges(machine, id, paths, signal)
        const changes = paths && !found.changes.length ? searchChanges(all, paths) : found.changes
        return { ...found, changes: LISTING_ORDER.flatMap((kind) => changes.filter(({ change }) => change === kind)) }
      })
    } catch (error) {
      if (isEnvironmentError(error) && error.reason === 'undo.no-such-set') return { miss: 'unknown', id }
      throw error
    }
  }

  /** @param {Wanted} wanted */
  async #find(wanted) {
    const { ledger } = this.#parts
    const { conversationId, people: [starter], summary } = this.#permit
    // The turns since it was turned off left no set, so the latest one is not what anybody means.
    if (!wanted.id && !undoOf(summary.config).enabled) return /** @type {Miss} */ ({ miss: 'off' })
    const held = await this.#hasTarget()
      ? await this.#permit.peek(wanted.id ?? '', (machine, { signal }) => this.#heldOn(machine, { signal }))
      : []
    const machine = this.#machineName
    const entries = ledger.of(conversationId)
      .filter((entry) => wanted.id || !wanted.isMachineNamed || entry.machine === machine)
    const turn = ledger.nameOf(this.#turn)
    const found = choose(wanted, { entries, held, machine, turn, speaker: uidOf(starter.speaker), now: Date.now() })
    // The call ends here, having only looked, and leaves its one entry in the audit log.
    if ('miss' in found && await this.#hasTarget()) await this.#permit.inspect({ name: 'list' }, async () => {})
    return found
  }

  /**
   * @param {Wanted} wanted
   * @param {Held} held
   */
  #reversalOf({ action, paths }, { set: { id }, entry }) {
    return /** @satisfies {import('../policy/types').Reversal} */ ({
      changeSet: { id, action },
      paths,
      owner: entry?.owner.uid,
      places: async (machine, { signal }) => placesOf(machine, await readChanges(machine, id, paths, signal)),
    })
  }

  /**
   * @param {Omit<Wanted, 'action'>} request
   * @returns {Promise<Miss | Undone>}
   */
  async undo(request) {
    const { ledger } = this.#parts
    const wanted = { ...request, action: /** @type {const} */ ('undo') }
    const found = await this.#find(wanted)
    if ('miss' in found) return found
    const { held, held: { entry }, other } = found
    const siblings = ledger.of(this.#permit.conversationId).filter(({ turn, machine, hasChanged, isClosed }) => (
      turn === entry?.turn && machine !== entry.machine && hasChanged && !isClosed
    ))
    const respelled = await this.#respell(held.set.id, request.paths)
    wanted.paths &&= wanted.paths.map((path) => respelled.get(path) ?? path)
    return this.#permit.reverse(this.#reversalOf(wanted, held), async (machine, options) => {
      const runningJobs = await stillRunning(machine, entry?.jobIds ?? [])
      const result = await this.#restore(held, (record) => (
        machine.undo(held.set.id, { ...options, paths: wanted.paths, record })
      ))
      return { held, result, other, siblings, runningJobs, respelled }
    })
  }

  /**
   * @param {string} id
   * @param {string[]} [paths]
   * @returns {Promise<Undone['respelled']>}
   */
  async #respell(id, paths = []) {
    const doubtful = paths.filter((path) => !isPlainPath(path))
    if (!doubtful.length) return new Map()
    const found = await this.#permit.peek(`undo ${id}`, (machine, { signal }) => (
      readChanges(machine, id, undefined, signal)
    ))
    return new Map(respell(found, doubtful).flatMap((path, index) => (
      path === doubtful[index] ? [] : [[doubtful[index], path]]
    )))
  }

  /**
   * Gives an undo a change set of its own.
   * @param {Held} held
   * @param {(record: import('../..').Recording) => Promise<UndoResult>} call
   */
  async #restore({ set, entry }, call) {
    const { ledger, writers } = this.#parts
    const own = ledger.draft(this.#permit, this.#turn)
    ledger.save(own, { undoes: entry?.undoes ? undefined : set.id })
    const result = await call({ id: own.id, by: own.owner })
    if (entry) ledger.save(entry, { isClosed: true })
    if (hasChanges(result.changes)) ledger.save(own, { hasChanged: true })
    else ledger.remove(own.id)
    const paths = result.restoredPaths.filter((path) => !isAbsolute(path))
    const isPartial = this.#permit.summary.isolated || result.restored > result.restoredPaths.length
    if (paths.length || isPartial) writers.note(this.#permit, { paths, isPartial })
    return result
  }

  /**
   * @param {Omit<Wanted, 'action' | 'paths'>} request
   * @returns {Promise<Miss | Released>}
   */
  async release(request) {
    const wanted = { ...request, action: /** @type {const} */ ('release') }
    const found = await this.#find(wanted)
    if ('miss' in found) return found
    const { held } = found
    const freed = await this.#permit.reverse(this.#reversalOf(wanted, held), (machine) => machine.release(held.set.id))
    if (held.entry) this.#parts.ledger.save(held.entry, { isClosed: true, hasChanged: true })
    return { held, ...freed }
  }
}

module.exports = { Operations }

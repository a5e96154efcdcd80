// Whose each change set is, and in what order they came. The bot keeps this, since a sandbox can forge its own store.
/** @import { Context } from 'koishi' */
/** @import { JobInfo } from '../..' */
/** @import { Permit } from '../policy/types' */
/** @import { Machines } from '../service/types' */
/** @import { WatchKey } from '../tools/jobs/types' */
/** @import { Entry } from './types' */
const { uidOf } = require('../policy/people')
const { randomCode } = require('../random-code')
const { undoOf } = require('../service/machine-config')
const { headOf } = require('../text/bounds')
const { hasChanges } = require('./counts')
const { openExpiringRecords } = require('./expiring-records')

/** @typedef {Awaited<ReturnType<typeof openLedger>>} Ledger */

/** Longer than a question's code, so that neither is taken for the other. */
const ID_LENGTH = 6
const MAX_NAME_CHARS = 40
/** For one person in one conversation, so that nobody pushes out the entries of others. */
const MAX_PER_OWNER = 500
/** A set's age counts from its last change, which a job may make days after the turn. */
const MARGIN_MS = 7 * 86_400_000

/**
 * @param {Context} ctx
 * @param {Machines} machines
 */
async function openLedger(ctx, machines) {
  const entries = await openExpiringRecords(ctx, 'change-set', (/** @type {Entry} */ { machine }) => {
    const config = machines.summary(machine)?.config
    return config ? undoOf(config).maxAgeMs + MARGIN_MS : 0
  })
  /** @type {WeakMap<object, string>} */
  const turns = new WeakMap()
  /** @type {WeakSet<Entry>} Their turns have changed nothing so far, and have no call under way. */
  const idle = new WeakSet()

  /** @param {object} turn Any object that all calls of the turn share. */
  function nameOf(turn) {
    const name = turns.get(turn) ?? randomCode(ID_LENGTH)
    turns.set(turn, name)
    return name
  }

  /** @type {(entry: Entry, changes?: Partial<Entry>) => void} */
  const save = (entry, changes) => entries.set(entry.id, Object.assign(entry, changes))

  /**
   * Newest first. A terminal adds to the set of each turn that typed into it.
   * @param {WatchKey} job
   */
  const ofJob = ({ machine, conversationId, jobId }) => entries.where((entry) => (
    entry.conversationId === conversationId && entry.machine === machine && entry.jobIds.includes(jobId)
  ))

  /**
   * An entry that is not saved yet.
   * @param {Pick<Entry, 'machine' | 'conversationId' | 'owner'>} whose
   * @param {object} turn
   * @returns {Entry}
   */
  function draftFor({ machine, conversationId, owner }, turn) {
    let id
    do id = randomCode(ID_LENGTH)
    while (entries.get(id))
    const own = entries.where((entry) => entry.conversationId === conversationId && entry.owner.uid === owner.uid)
    for (const oldest of own.slice(MAX_PER_OWNER - 1)) entries.remove(oldest.id)
    return { id, machine, conversationId, owner, turn: nameOf(turn), time: Date.now(), jobIds: [] }
  }

  return {
    draftFor,
    nameOf,
    save,
    ofJob,
    get: entries.get,

    /**
     * Those that are neither private nor idle, newest first.
     * @param {string} [conversationId] Without one, of all conversations.
     */
    of: (conversationId) => entries.where((entry) => (
      !entry.isPrivate && !idle.has(entry) && (!conversationId || entry.conversationId === conversationId)
    )),

    /**
     * @param {Permit} permit
     * @param {object} turn
     */
    draft({ summary, conversationId, people: [starter] }, turn) {
      const owner = { uid: uidOf(starter.speaker), name: headOf(starter.name, MAX_NAME_CHARS) }
      return draftFor({ machine: summary.config.name, conversationId, owner }, turn)
    },

    /**
     * Before a call that may make the entry's first change.
     * @param {Entry} entry
     * @param {AbortSignal} [turnOver]
     */
    use(entry, turnOver) {
      idle.delete(entry)
      if (entries.get(entry.id)) return
      save(entry)
      turnOver?.addEventListener('abort', () => idle.has(entry) && entries.remove(entry.id))
    },

    /**
     * After such a call has changed nothing. The row stays while the turn lasts, so that its next call writes none.
     * @param {Entry} entry
     * @param {AbortSignal} [turnOver]
     */
    setAside(entry, turnOver) {
      if (turnOver && !turnOver.aborted) idle.add(entry)
      else entries.remove(entry.id)
    },

    /** @type {(key: WatchKey, job: JobInfo) => void} */
    noteJobEnd(key, { changes }) {
      for (const [age, entry] of ofJob(key).entries()) {
        const hasChanged = entry.hasChanged || (age === 0 && hasChanges(changes))
        save(entry, { jobIds: entry.jobIds.filter((id) => id !== key.jobId), hasChanged })
      }
    },

    remove: entries.remove,
    /** @param {string} machine */
    forgetMachine: (machine) => entries.removeWhere((entry) => entry.machine === machine),
  }
}

module.exports = { openLedger }

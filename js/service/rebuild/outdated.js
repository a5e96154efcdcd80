// A machine's outdated sandboxes: counting them, and rebuilding them one after another.
const { environmentError, messageOf } = require('../../errors')
const { isLockedOut, stampOf } = require('../addon-settings')
const { conversationIdOf } = require('../conversation-key')
const { cancelled } = require('.')

/** @import { MachineInfo, Outdated } from '../../..' */
/** @import { LiveMachine } from '../live-machine' */
/** @import { OnRebuilt } from '../types' */

const MAX_NAMED_FAILURES = 5

/** @type {WeakMap<LiveMachine, { done: number, total: number, isCancelled: boolean, outcome?: Promise<void> }>} */
const batches = new WeakMap()

/** @param {LiveMachine} machine */
function findOutdated({ config, sandboxes }) {
  const current = sandboxes.size > 0 && stampOf(config)
  return [...sandboxes.values()].filter(({ stamp }) => stamp !== current)
}

/**
 * @param {LiveMachine} machine
 * @returns {Outdated}
 */
function countOutdated(machine) {
  const stamps = findOutdated(machine).map(({ stamp }) => stamp)
  const refused = new Set([...new Set(stamps)].filter((stamp) => isLockedOut(machine.config, stamp)))
  return { outdated: stamps.length, lockedOut: stamps.filter((stamp) => refused.has(stamp)).length }
}

/**
 * @param {LiveMachine} machine
 * @returns {Pick<MachineInfo, 'outdated' | 'lockedOut' | 'rebuilding'>}
 */
function describeOutdated(machine) {
  const [counts, batch] = [countOutdated(machine), batches.get(machine)]
  return { ...counts.outdated > 0 && counts, ...batch && { rebuilding: { done: batch.done, total: batch.total } } }
}

/**
 * @param {LiveMachine} machine
 * @param {string} conversation
 * @param {OnRebuilt} onEach
 */
async function rebuildOne(machine, conversation, onEach) {
  if (!machine.sandboxes.has(conversation)) return
  try {
    await machine.rebuilds.rebuild(conversation)
  } catch (error) {
    onEach(conversationIdOf(conversation), error)
    throw error
  }
  onEach(conversationIdOf(conversation))
}

/**
 * Those that are locked out go first, and then the latest used. Each joins the machine's queue only when the one before
 * has ended, so whoever asks for a single sandbox waits for one other at most.
 * @param {LiveMachine} machine
 * @param {OnRebuilt} onEach
 */
function rebuildOutdated(machine, onEach) {
  const running = batches.get(machine)?.outcome
  if (running) return running
  const rank = (/** @type {string} */ stamp) => Number(isLockedOut(machine.config, stamp))
  const due = findOutdated(machine).map((record) => ({ ...record, rank: rank(record.stamp) }))
    .sort((a, b) => b.rank - a.rank || b.lastUsedAt - a.lastUsedAt)
  const batch = { done: 0, total: due.length, isCancelled: false }

  async function run() {
    /** @type {string[]} */
    const failures = []
    for (const { conversation } of due) {
      const record = machine.sandboxes.get(conversation)
      if (record && record.stamp !== stampOf(machine.config)) {
        await rebuildOne(machine, conversation, onEach).catch((error) => {
          if (error.reason === 'rebuild.cancelled') return
          failures.push(`${conversationIdOf(conversation)}: ${messageOf(error)}`)
        })
      }
      if (batch.isCancelled) throw cancelled()
      batch.done++
    }
    if (failures.length === 0) return
    const named = failures.slice(0, MAX_NAMED_FAILURES).join('; ')
    throw environmentError('BACKEND', `rebuild ${failures.length} of ${due.length} sandboxes: ${named}`, {
      reason: 'rebuild.some-failed',
    })
  }

  const outcome = run().finally(() => batches.delete(machine))
  batches.set(machine, Object.assign(batch, { outcome }))
  return outcome
}

/**
 * @param {LiveMachine} machine
 * @param {string | undefined} conversation All outdated ones, when left out.
 * @param {OnRebuilt} onEach
 */
async function rebuild(machine, conversation, onEach) {
  if (!machine.kind.isolated) {
    throw environmentError('UNSUPPORTED', `${machine.config.name} has no sandboxes`, { reason: 'rebuild.shared' })
  }
  await (conversation === undefined ? rebuildOutdated(machine, onEach) : rebuildOne(machine, conversation, onEach))
}

/**
 * @param {LiveMachine} machine
 * @param {string} [conversation] All, when left out.
 */
function cancelRebuilds(machine, conversation) {
  const batch = batches.get(machine)
  if (batch && conversation === undefined) batch.isCancelled = true
  return machine.rebuilds.cancel(conversation)
}

module.exports = { cancelRebuilds, countOutdated, describeOutdated, rebuild }

const { setImmediate: nextTurn } = require('node:timers/promises')
const { createSequence } = require('../sequence')
const { FORMAT } = require('./columns')

/** @import { SandboxRecord } from '../service/types' */

const TABLE = 'chatluna_environment_sandbox'
/** A listing can bring thousands of records. Past the first few of a second, they are written so many at a time. */
const [SINGLE_WRITES, BURST_MS, BATCH_ROWS] = [20, 1000, 50]

/** @param {import('koishi').Context} ctx */
function openSandboxStore(ctx) {
  ctx.model.extend(TABLE, {
    machine: 'string(32)',
    conversation: 'string(160)',
    format: 'integer',
    id: 'string(128)',
    state: 'string(16)',
    stamp: 'string(320)',
    owner: 'string',
    lastUsedAt: 'double',
    generation: 'double',
    hasRollbackNotice: 'boolean',
    diskBytes: 'double',
    hasRebuildNotice: 'boolean',
    origin: 'string(128)',
    layout: 'text',
  }, { primary: ['machine', 'conversation'] })
  const { database } = ctx
  // Writes land in the order of the changes, whatever the driver's pool does.
  const inOrder = createSequence()
  let burst = { startedAt: 0, writes: 0 }
  /** @type {{ rows: Map<string, object>, written: Promise<unknown> } | undefined} Last in the queue, and not begun. */
  let batch

  /** @param {() => Promise<unknown>} write */
  function enqueue(write) {
    batch = undefined
    return inOrder(write)
  }

  /** @param {Omit<SandboxRecord, 'layout'> & { machine: string, layout: string, format: number }} row */
  function upsert(row) {
    if (performance.now() - burst.startedAt > BURST_MS) burst = { startedAt: performance.now(), writes: 0 }
    if (++burst.writes <= SINGLE_WRITES && !batch) return enqueue(() => database.upsert(TABLE, [row]))
    const key = `${row.machine} ${row.conversation}`
    if (!batch || batch.rows.size === BATCH_ROWS || batch.rows.has(key)) {
      const rows = new Map()
      const written = enqueue(async () => {
        await nextTurn()
        if (batch?.rows === rows) batch = undefined
        return database.upsert(TABLE, [...rows.values()])
      })
      batch = { rows, written }
    }
    batch.rows.set(key, row)
    return batch.written
  }

  return {
    /** @returns {Promise<(SandboxRecord & { machine: string })[]>} */
    load: async () => (await database.get(TABLE, {}))
      .map((row) => ({ ...row, layout: JSON.parse(row.layout || '{}') })),

    /**
     * @param {string} machine
     * @param {string} conversation
     * @param {SandboxRecord | undefined} record Nothing removes it.
     */
    put: (machine, conversation, record) => (record
      ? upsert({ ...record, layout: JSON.stringify(record.layout ?? {}), machine, format: FORMAT })
      : enqueue(() => database.remove(TABLE, { machine, conversation }))),

    /** @param {string} machine */
    removeAll: (machine) => enqueue(() => database.remove(TABLE, { machine })),
  }
}

module.exports = { openSandboxStore }

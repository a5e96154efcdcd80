// Records that change in memory at once and in the database afterwards, so that no call waits for it or fails with it.
/** @import { Context } from 'koishi' */
/** @import { Topic } from '../store/records' */
const { loggerOf } = require('../logger')
const { createSequence } = require('../sequence')
const { recordRows } = require('../store/records')

const MAX_RECORDS = 20_000
const SWEEP_EVERY_MS = 3_600_000

/**
 * @template {{ time: number }} Value
 * @param {Context} ctx
 * @param {Topic} topic
 * @param {(value: Value) => number} lifeMsOf
 */
async function openExpiringRecords(ctx, topic, lifeMsOf) {
  /** @type {ReturnType<typeof recordRows<Value>>} */
  const rows = recordRows(ctx, topic)
  const all = new Map((await rows.load()).sort(([, a], [, b]) => a.time - b.time))
  const inTurn = createSequence()
  const { warn } = loggerOf(ctx)
  const isLive = (/** @type {Value} */ value) => Date.now() - value.time < lifeMsOf(value)

  /** @param {string} id */
  function remove(id) {
    if (all.delete(id)) inTurn(() => rows.remove(id)).catch(warn)
  }

  /** @param {(value: Value) => boolean} matches */
  function removeWhere(matches) {
    for (const [id, value] of all) if (matches(value)) remove(id)
  }

  const sweep = () => removeWhere((value) => !isLive(value))
  sweep()
  ctx.setInterval(sweep, SWEEP_EVERY_MS)

  return {
    /** @param {string} id */
    get: (id) => all.get(id),
    /**
     * Newest first.
     * @param {(value: Value) => boolean} matches
     */
    where: (matches) => [...all.values()].reverse().filter((value) => matches(value) && isLive(value))
      .sort((a, b) => b.time - a.time),
    /** @type {(id: string, value: Value) => void} */
    set(id, value) {
      all.set(id, value)
      inTurn(() => rows.put(id, value)).catch(warn)
      if (all.size > MAX_RECORDS) remove(/** @type {string} */ (all.keys().next().value))
    },
    remove,
    removeWhere,
  }
}

module.exports = { openExpiringRecords }

// A service may resume a sandbox from an older snapshot, and say nothing. So the runner counts its links in a file
// there, and the sandbox's record keeps the same count: its generation.
const { z } = require('zod')

/** @import { SandboxRecord } from './types' */

const counted = z.object({ generation: z.number().int().min(1).max(2 ** 32) })

/**
 * The record after a greeting, or nothing if that has no count.
 * @param {SandboxRecord} record
 * @param {unknown} greeting
 * @returns {{ record: SandboxRecord, wentBack: boolean } | undefined}
 */
function advanceGeneration(record, greeting) {
  const generation = counted.safeParse(greeting).data?.generation
  if (!generation) return undefined
  // A count that starts afresh shows only that its file is missing, and any command may have removed that.
  const wentBack = generation > 1 && generation <= (record.generation ?? 0)
  return { record: { ...record, generation, hasRollbackNotice: wentBack || record.hasRollbackNotice }, wentBack }
}

/**
 * Adds to a record from the addon what only the bot knows of the same sandbox.
 * @param {SandboxRecord} record
 * @param {SandboxRecord | undefined} previous
 * @returns {SandboxRecord}
 */
function keepOwnFields(record, previous) {
  const {
    generation = 0, hasRollbackNotice = false, hasRebuildNotice = false, origin = '', layout = {}, diskBytes = 0,
  } = previous?.id === record.id ? previous : {}
  return { ...record, generation, hasRollbackNotice, hasRebuildNotice, origin, layout, diskBytes }
}

module.exports = { advanceGeneration, keepOwnFields }

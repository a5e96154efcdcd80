const { createSequence } = require('../sequence')
const { FORMAT } = require('./columns')

/** @import { SandboxRecord } from '../service/types' */

const TABLE = 'chatluna_environment_sandbox'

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

  return {
    /** @returns {Promise<(SandboxRecord & { machine: string })[]>} */
    load: async () => (await database.get(TABLE, {}))
      .map((row) => ({ ...row, layout: JSON.parse(row.layout || '{}') })),

    /**
     * @param {string} machine
     * @param {string} conversation
     * @param {SandboxRecord | undefined} record Nothing removes it.
     */
    put: (machine, conversation, record) => inOrder(() => (record
      ? database.upsert(TABLE, [{ ...record, layout: JSON.stringify(record.layout ?? {}), machine, format: FORMAT }])
      : database.remove(TABLE, { machine, conversation }))),

    /** @param {string} machine */
    removeAll: (machine) => inOrder(() => database.remove(TABLE, { machine })),
  }
}

module.exports = { openSandboxStore }

// Undo as the model and people have it: one change set for each turn and machine. docs/undo.md has the rules.
/** @import { Context, Session } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { Permit, Policy } from '../policy/types' */
/** @import { Machines } from '../service/types' */
const { openLedger } = require('./ledger')
const { Operations } = require('./operations')
const { pageSets } = require('./page')
const { Recorder } = require('./recorder')
const { openWriters } = require('./writers')

/**
 * @param {Context} ctx
 * @param {{ config: Required<Config>, machines: Machines, policy: Policy }} services
 */
async function createUndo(ctx, { config, machines, policy }) {
  const ledger = await openLedger(ctx, machines)
  const writers = await openWriters(ctx, config, policy)
  const parts = { machines, ledger, writers }

  return {
    /** @type {(permit: Permit, session: Session) => Recorder} */
    recorder: (permit, session) => new Recorder(parts, permit, session),
    /** @type {(permit: Permit, session: Session) => Operations} */
    operations: (permit, session) => new Operations(parts, permit, permit.task ?? session.event),
    page: pageSets(ledger),
    entry: ledger.get,
    noteJobEnd: ledger.noteJobEnd,

    /**
     * The machines on which a conversation may have change sets. That of the set `id`, or of the latest, comes first.
     * @param {string} [conversationId] Without one, any conversation.
     * @param {string} [id]
     */
    machinesOf(conversationId, id) {
      const entries = ledger.of(conversationId)
      const first = [...entries.filter((entry) => entry.id === id), ...entries.filter((entry) => !entry.isFromPage)]
      return [...new Set([...first, ...entries].map(({ machine }) => machine))]
    },

    /** @param {string} machine */
    forgetMachine(machine) {
      ledger.forgetMachine(machine)
      writers.forgetMachine(machine)
    },
  }
}

module.exports = { createUndo }

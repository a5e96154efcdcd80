// Which sandbox each conversation's model last worked in, so that it is told when another has taken its place. A
// rebuilt one counts as the same, since it has the files.
/** @import { Context } from 'koishi' */
/** @import { Machines } from '../service/types' */
/** @import { Admission } from './types' */
const { loggerOf } = require('../logger')
const { createSequence } = require('../sequence')
const { openRecords } = require('../store/records')

/**
 * @param {Context} ctx
 * @param {Machines} machines
 */
async function openLastSandboxes(ctx, machines) {
  /** @type {import('../store/records').Records<[machine: string, sandboxId: string][]>} By conversation. */
  const records = await openRecords(ctx, 'last-sandbox')
  const inTurn = createSequence()

  /** @param {string} conversationId */
  const idsOf = (conversationId) => new Map(records.all.get(conversationId))

  /**
   * @param {string} machine
   * @param {string} conversationId
   * @param {string} id
   * @returns {Promise<boolean>} Whether it replaces another.
   */
  const remember = (machine, conversationId, id) => inTurn(async () => {
    const ids = idsOf(conversationId)
    const last = ids.get(machine)
    if (last !== id) await records.set(conversationId, [...ids.set(machine, id)]).catch(loggerOf(ctx).warn)
    return last !== undefined && last !== id
  }, [conversationId])

  return {
    remember,
    forgetConversation: records.delete,

    /**
     * Whether the sandbox that the model knows is gone, and it has not worked in another since.
     * @param {string} machine
     * @param {string} conversationId
     */
    isGone(machine, conversationId) {
      const last = idsOf(conversationId).get(machine)
      return last !== undefined && last !== machines.sandboxOf(machine, conversationId)?.origin
    },

    /**
     * True, once, after an empty sandbox took the place of one that was reset, lost, expired or evicted.
     * @param {Admission} admission
     */
    async takeLossNotice({ machine, conversationId, opened }) {
      const origin = machines.sandboxOf(machine, conversationId)?.origin
      if (!opened || !origin) return false
      const wasLost = opened.takeLossNotice()
      return await remember(machine, conversationId, origin) || wasLost
    },
  }
}

module.exports = { openLastSandboxes }

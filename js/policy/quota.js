// Opens a machine for a tool, within the number of sandboxes that one user may start.
/** @import { Context } from 'koishi' */
/** @import { Machine } from '../..' */
/** @import { Machines } from '../service/types' */
/** @import { Audit } from '../store/audit' */
/** @import { Admission } from './types' */
const { isEnvironmentError } = require('../errors')
const { createSequence } = require('../sequence')
const { openRecords } = require('../store/records')
const { lowestOf, quotaOwnerOf, whoAndWhere } = require('./people')

/** @param {unknown} error */
const isOverQuota = (error) => isEnvironmentError(error) && error.reason === 'sandbox.too-many-for-user'

/**
 * @param {Context} ctx
 * @param {Machines} machines
 * @param {Audit} audit
 */
async function createQuota(ctx, machines, audit) {
  /** @type {import('../store/records').Records<string[]>} By conversation: the machines where it lost a sandbox. */
  const evictions = await openRecords(ctx, 'eviction')
  const inTurn = createSequence()

  /**
   * Destroys the owner's longest unused sandbox that has no running job, of a conversation that every chat has left.
   * @param {Admission} admission
   * @param {string} owner
   */
  async function evict({ machine, people, tool, isLeftBehind }, owner) {
    const owned = (await machines.sandboxes(machine)).filter(({ quotaOwner }) => quotaOwner === owner)
    for (const { conversationId } of owned.sort((a, b) => a.lastUsedAt - b.lastUsedAt)) {
      if (await machines.mayHaveJob(machine, conversationId)) continue
      if (!await isLeftBehind(conversationId)) continue
      await machines.close(machine, conversationId)
      await evictions.set(conversationId, [...evictions.all.get(conversationId) ?? [], machine])
      const detail = `destroyed the sandbox of the earlier conversation ${conversationId}, to make room`
      audit.begin()({ tool, machine, detail, verdict: 'allowed', outcome: 'ok', ...whoAndWhere(lowestOf(people)) })
      return true
    }
    return false
  }

  return {
    /**
     * @param {Admission} admission
     * @param {AbortSignal} signal
     * @returns {Promise<Machine>}
     */
    async open(admission, signal) {
      const { machine, conversationId, people } = admission
      const owner = quotaOwnerOf(people)
      const open = () => machines.open(machine, conversationId, { quotaOwner: owner, signal })
      /** @param {unknown} error */
      async function makeRoom(error) {
        if (owner && isOverQuota(error) && await evict(admission, owner)) return open()
        throw error
      }
      const opened = await open().catch((error) => {
        // Calls that are refused together need one place between them, so each tries again first.
        if (owner && isOverQuota(error)) return inTurn(() => open().catch(makeRoom), [machine, owner])
        throw error
      })
      return (admission.opened = opened)
    },

    /**
     * True, once, after the conversation's sandbox was lost or evicted and an empty one took its place.
     * @param {Admission} admission
     */
    async takeLossNotice({ machine, conversationId, opened }) {
      const lost = evictions.all.get(conversationId)
      if (!opened || !lost?.includes(machine)) return opened?.takeLossNotice() ?? false
      const others = lost.filter((name) => name !== machine)
      await (others.length ? evictions.set(conversationId, others) : evictions.delete(conversationId))
      return true
    },

    forgetConversation: evictions.delete,
  }
}

module.exports = { createQuota }

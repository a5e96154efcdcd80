// Opens a machine for a tool, within the number of sandboxes that one user may start, and their share of slots.
/** @import { Config, Machine } from '../..' */
/** @import { Machines } from '../service/types' */
/** @import { Audit } from '../store/audit' */
/** @import { Admission, Parts } from './types' */
const { isEnvironmentError } = require('../errors')
const { createSequence } = require('../sequence')
const { lowestOf, quotaOwnerOf, uidOf, whoAndWhere } = require('./people')

/** @param {unknown} error */
const isOverQuota = (error) => isEnvironmentError(error) && error.reason === 'sandbox.too-many-for-user'

/**
 * @param {Required<Config>} config
 * @param {Machines} machines
 * @param {Audit} audit
 * @param {Parts['lastSandboxes']} lastSandboxes
 */
function createQuota(config, machines, audit, lastSandboxes) {
  const inTurn = createSequence()
  machines.onIntervention((sandbox, what) => audit.recordChange({ ...sandbox, ...what }))

  /**
   * Destroys the owner's longest unused sandbox that has no running job, of a conversation that every chat has left.
   * @param {Admission} admission
   * @param {string} owner
   */
  async function evict({ machine, people, isLeftBehind }, owner) {
    const owned = (await machines.sandboxes(machine)).filter(({ quotaOwner }) => quotaOwner === owner)
    for (const { conversationId, id } of owned.sort((a, b) => a.lastUsedAt - b.lastUsedAt)) {
      if (await machines.mayHaveJob(machine, conversationId)) continue
      if (!await isLeftBehind(conversationId)) continue
      const origin = machines.sandboxOf(machine, conversationId)?.origin ?? id
      await machines.close(machine, conversationId)
      await lastSandboxes.remember(machine, conversationId, origin)
      const { requester: by, ...chat } = whoAndWhere(lowestOf(people))
      audit.recordChange({ change: 'conversation-closed', by, ...chat, machine, conversationId, rule: 'made-room' })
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
      const { authority = 0, speaker } = lowestOf(people)
      const caller = { quotaOwner: owner, user: uidOf(speaker), priority: authority >= config.approverAuthority }
      const open = () => machines.open(machine, conversationId, { ...caller, signal })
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
  }
}

module.exports = { createQuota }

// The service's methods that change something, each of which tells the audit log who called it.
/** @import { Services } from '../chat' */
/** @import { StoredMachine } from '../store/machines' */
/** @import { Changes, MachineEdit } from './types' */
const { isEnvironmentError } = require('../errors')
const { failureOf, shortfallOf } = require('../store/audit-entries')
const { findEdits } = require('../store/edits')

/** People put tokens in `env`, although they are told not to. */
const CONCEALED = ['secrets', 'env']

/** @param {StoredMachine | undefined} stored */
function settingsOf(stored) {
  if (!stored) return {}
  const { config: { name, ...config }, secrets, lostSecrets } = stored
  return { ...config, secrets: { ...Object.fromEntries(lostSecrets.map((field) => [field, ''])), ...secrets } }
}

/**
 * @param {Services['policy']} policy
 * @param {MachineEdit} edit
 */
function recordMachineEdit(policy, { by, before, after }) {
  const edits = findEdits(settingsOf(before), settingsOf(after), CONCEALED)
  const change = before && after ? 'machine-edited' : after ? 'machine-added' : 'machine-removed'
  if (edits.length > 0) policy.recordChange({ change, by, machine: (after ?? before)?.config.name, edits })
}

/**
 * @param {Services} parts
 * @param {string} by
 * @returns {Changes}
 */
function changesBy({ machines, policy, conversations, undo }, by) {
  return {
    save: (config, options) => machines.save(config, options, by),
    setDefault: (name) => policy.setDefault(name, by),
    saveScene: (scene, options) => policy.saveScene(scene, options, by),
    removeScene: (id, options) => policy.removeScene(id, options, by),
    revokeGrant: (id, named = by) => policy.revokeGrant(id, named),

    async close(name, conversationId) {
      const machine = String(name).normalize()
      const change = conversationId === undefined ? 'machine-closed' : 'conversation-closed'
      const entry = /** @type {const} */ ({ change, by, machine, conversationId })
      try {
        const result = await machines.close(name, conversationId)
        policy.recordChange({ ...entry, ...shortfallOf(result.warnings) })
        return result
      } catch (error) {
        // Some sandboxes may be gone all the same.
        const hasBegun = machines.summary(machine) && !isEnvironmentError(error, 'INVALID')
        if (hasBegun) policy.recordChange({ ...entry, ...failureOf(error) })
        throw error
      }
    },

    rebuild: (name, only) => machines.rebuild(name, only, (conversationId, error) => {
      const ending = error === undefined ? {} : failureOf(error)
      policy.recordChange({ change: 'sandbox-rebuilt', by, machine: name.normalize(), conversationId, ...ending })
    }),

    async remove(name, options) {
      const result = await machines.remove(name, options, by)
      const ending = shortfallOf(result.warnings)
      if (ending.outcome) policy.recordChange({ change: 'machine-closed', by, machine: name.normalize(), ...ending })
      await policy.forgetMachine(name.normalize(), by)
      await conversations.forgetMachine(name.normalize())
      undo.forgetMachine(name.normalize())
      return result
    },
  }
}

module.exports = { changesBy, recordMachineEdit }

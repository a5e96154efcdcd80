/**
 * The public service: the machines, and the policy about them.
 * @param {import('./types').Machines} machines
 * @param {import('../policy/types').Policy} policy
 * @returns {import('../..').Environment}
 */
function createService(machines, policy) {
  const { test, save, close, open, sandboxes, jobs } = machines
  const { setDefault, scenes, saveScene, removeScene, usable, explain } = policy
  const { approvals, answer, grants, revokeGrant, audit } = policy
  return {
    test, save, close, open, sandboxes, jobs,
    setDefault, scenes, saveScene, removeScene, usable, explain, approvals, answer, grants, revokeGrant, audit,

    async list() {
      const defaultMachine = policy.defaultMachine()
      return machines.list().map((info) => ({ ...info, isDefault: info.name === defaultMachine }))
    },

    async remove(name, options) {
      await machines.remove(name, options)
      await policy.forgetMachine(name.normalize())
    },
  }
}

module.exports = { createService }

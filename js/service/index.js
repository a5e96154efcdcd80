const { participantOf } = require('../chat/identity')

/** @param {import('koishi').Session | import('../..').Speaker} who */
const speakerOf = (who) => (who instanceof Object && 'event' in who ? participantOf(who).speaker : who)

/**
 * The public service: the machines, and the policy about them.
 * @param {import('../chat').Services} parts
 * @returns {import('../..').Environment}
 */
function createService({ machines, policy, conversations }) {
  const { test, save, close, open, sandboxes, jobs } = machines
  const { setDefault, scenes, saveScene, removeScene } = policy
  const { approvals, answer, grants, revokeGrant, audit } = policy
  return {
    test, save, close, open, sandboxes, jobs,
    setDefault, scenes, saveScene, removeScene, approvals, answer, grants, revokeGrant, audit,
    usable: async (session) => policy.usable(speakerOf(session)),
    explain: async (who) => policy.explain(speakerOf(who)),

    async list() {
      const defaultMachine = policy.defaultMachine()
      return machines.list().map((info) => ({ ...info, isDefault: info.name === defaultMachine }))
    },

    async remove(name, options) {
      const outcome = await machines.remove(name, options)
      await policy.forgetMachine(name.normalize())
      await conversations.forgetMachine(name.normalize())
      return outcome
    },
  }
}

module.exports = { createService }

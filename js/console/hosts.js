// The connections that a machine's sandboxes were refused, and allowing one of their hosts.
/** @import { Config } from '../..' */
/** @import { Services } from '../chat' */
/** @import { MethodTable } from './types' */
const { z } = require('zod')
const { environmentError } = require('../errors')
const { hostList } = require('../service/network/entries')
const { validate } = require('../validate')
const { requireApprover } = require('./access')

const name = z.string().min(1).max(512)

/**
 * @param {Required<Config>} config
 * @param {Services} parts
 */
function hostMethods(config, parts) {
  return /** @satisfies {Partial<MethodTable>} */ ({
    refusals: { input: z.object({ name }), run: async ({ name }) => parts.policy.recentRefusals(name) },
    allowHost: {
      input: z.object({ name, conversationId: name, host: name, scope: z.enum(['conversation', 'always']) }),
      async run({ name: machine, conversationId, host, scope }, call) {
        requireApprover(config, call)
        const hosts = validate(z.object({ host: hostList(1) }), { host }).host
        // Nothing would end a grant for a conversation that has been deleted.
        if (scope === 'conversation' && !parts.machines.sandboxOf(machine, conversationId)) {
          throw environmentError('NOT_FOUND', 'that conversation has no sandbox any more', { reason: 'sandbox.gone' })
        }
        const request = { machine, conversationId, hosts, requester: call.actor, chat: '' }
        await parts.policy.allowHosts(request, scope, call.actor)
      },
    },
  })
}

module.exports = { hostMethods }

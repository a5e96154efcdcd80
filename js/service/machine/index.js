const { z } = require('zod')
const { legacyEncodingOf } = require('../../text/encoding-names')
const { childPath } = require('../../text/names')
const { duration, text, validate } = require('../../validate')
const { changeSetMethods } = require('./changes')
const { commandMethods } = require('./commands')
const { fileMethods } = require('./files')
const { jobMethods } = require('./jobs')
const { misbehaved } = require('./replies')
const { copyMethods } = require('./tree')

/** @import { Machine, OpenOptions } from '../../..' */
/** @import { LiveMachine } from '../live-machine' */

const callerShape = z.object({
  quotaOwner: z.any(),
  user: text().min(1).optional(),
  priority: z.boolean().optional(),
  waitMs: duration.optional(),
}).refine(({ user, priority }) => user || !priority, { path: ['user'], message: 'is needed with priority' })

/**
 * Opens a conversation's target, and gives its handle.
 * @param {LiveMachine} live
 * @param {string} conversation Its key.
 * @param {OpenOptions & import('../types').Overrides} options
 * @returns {Promise<Machine>}
 */
async function openMachine(live, conversation, options) {
  const { passive, signal, ofEachCall } = options
  const bare = live.client(conversation, validate(callerShape, options))
  /** @type {typeof bare.call} */
  const call = (method, params, own) => bare.call(method, params, { ...own, ...ofEachCall })
  const unguarded = ofEachCall ? { ...bare, call } : bare
  const client = live.disk?.guard(conversation, unguarded) ?? unguarded
  await client.call(null, {}, { passive, signal })

  const first = live.factsOf(conversation)
  if (!first) throw misbehaved('a greeting of the wrong shape')
  const facts = () => live.factsOf(conversation) ?? first
  const { codePage } = first
  const legacyEncoding = () => legacyEncodingOf(live.config, facts())

  return {
    name: live.config.name,
    kind: live.config.kind,
    isolated: live.kind.isolated,
    get id() { return live.sandboxes.get(conversation)?.id },
    get os() { return facts().os },
    get arch() { return facts().arch },
    get home() { return facts().home },
    get shell() { return facts().shell },
    get codePage() { return facts().codePage },
    get ansiCodePage() { return facts().ansiCodePage },
    get legacyEncoding() { return legacyEncoding() },
    get canConfine() { return facts().canConfine },
    get canReadOnly() { return !live.kind.isolated && facts().canReadOnly },
    get confineProblem() { return facts().confineProblem },
    get disk() { return live.disk?.useOf(conversation) },
    get undoProblem() { return facts().undoProblem },
    get root() {
      const { root } = facts()
      const isOwn = 'workspacePerConversation' in live.config && live.config.workspacePerConversation
      return isOwn ? childPath(root, conversation) : root
    },
    ...commandMethods(client, codePage),
    ...jobMethods(client, codePage),
    ...fileMethods(client, legacyEncoding),
    ...changeSetMethods(client),
    ...copyMethods({ client, key: `${live.stored.id} ${conversation}`, isolated: live.kind.isolated }),
    takeLossNotice: () => live.notices.loss.delete(conversation),
    takePreemptionNotice: () => live.notices.preemption.delete(conversation),
    takeSleepNotice: () => live.notices.sleep.delete(conversation),
    takeRollbackNotice: () => live.takeNotice(conversation, 'hasRollbackNotice'),
    takeRebuildNotice: () => live.takeNotice(conversation, 'hasRebuildNotice'),
  }
}

module.exports = { openMachine }

const { childPath } = require('../../text/names')
const { commandMethods } = require('./commands')
const { fileMethods } = require('./files')
const { jobMethods } = require('./jobs')
const { misbehaved } = require('./replies')

/** @import { Machine, OpenOptions } from '../../..' */
/** @import { Fleet } from '../fleet' */

/**
 * Opens a conversation's target, and gives its handle.
 * @param {Fleet} fleet
 * @param {string} conversation Its key.
 * @param {OpenOptions} options
 * @returns {Promise<Machine>}
 */
async function openMachine(fleet, conversation, { quotaOwner, passive, signal }) {
  const client = fleet.client(conversation, quotaOwner)
  await client.call(null, {}, { passive, signal })

  function facts() {
    const seen = fleet.factsOf(conversation)
    if (!seen) throw misbehaved('a greeting of the wrong shape')
    return seen
  }
  const { codePage } = facts()

  return {
    name: fleet.config.name,
    kind: fleet.config.kind,
    isolated: fleet.kind.isolated,
    get id() { return fleet.sandboxes.get(conversation)?.id },
    get os() { return facts().os },
    get arch() { return facts().arch },
    get home() { return facts().home },
    get shell() { return facts().shell },
    get codePage() { return facts().codePage },
    get canConfine() { return facts().canConfine },
    get confineProblem() { return facts().confineProblem },
    get root() {
      const { root } = facts()
      const isOwn = 'workspacePerConversation' in fleet.config && fleet.config.workspacePerConversation
      return isOwn ? childPath(root, conversation) : root
    },
    ...commandMethods(client, codePage),
    ...jobMethods(client, codePage),
    ...fileMethods(client),
    takeLossNotice: () => fleet.takeLossNotice(conversation),
  }
}

module.exports = { openMachine }

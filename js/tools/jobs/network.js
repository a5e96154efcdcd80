// What the model is told about a sandbox's hosts.
/** @import { Refusal, SandboxState } from '../../policy/types' */
/** @import { MachineSummary } from '../../service/types' */
const { clipLine } = require('../../text/bounds')

const MAX_LISTED_CHARS = 600
const MAX_NAMED = 8
const MAX_TARGET_CHARS = 120

const NETWORKS = { host: 'the host\'s network', internet: 'internet', none: 'no network' }
const OUTDATED_NETWORK = 'no network until the user sends machine.rebuild, which keeps only the workspace'

/** @type {Record<Refusal['cause'], (targets: string) => string>} */
const CAUSES = {
  'host': (targets) => `The sandbox was refused these hosts: ${targets}. If the task needs them, repeat the command `
    + 'with them in machine_exec\'s hosts, and give a reason; an approver decides.',
  'address': (targets) => `${targets}: refused, as the name leads to a private address. hosts cannot open that; an `
    + 'operator can, with the machine\'s allowAddresses.',
  'connections': (targets) => `${targets}: refused, as too many connections were open. Use fewer at once.`,
  'rate': (targets) => `${targets}: refused, as connections were opened too fast. Slow down.`,
  'bytes': (targets) => `${targets}: refused, as the sandbox has used up its traffic for this hour.`,
  'request': () => 'A program sent the sandbox\'s proxy something that is no HTTP proxy request.',
  'plain-https': (targets) => `${targets}: refused, as this program (such as BusyBox wget) cannot do HTTPS through a `
    + 'proxy. Use another, such as curl or Python.',
  'dns': (targets) => `${targets}: allowed, but the name could not be resolved. Check its spelling.`,
  'connect': (targets) => `${targets}: allowed, but the bot could not connect there.`,
  'proxy': (targets) => `${targets}: allowed, but the bot's own proxy failed. An operator has to check it.`,
}

/**
 * For the system prompt.
 * @param {MachineSummary & SandboxState} machine
 */
function showNetwork({ description, lacksNetwork, hosts }) {
  if (!hosts) return lacksNetwork ? OUTDATED_NETWORK : NETWORKS[description.network]
  if (!hosts.length) return 'no network, but machine_exec\'s hosts asks an approver to allow HTTP(S) to named hosts'
  let length = 0
  const listed = [...new Set(hosts)].filter((host) => (length += host.length + 2) <= MAX_LISTED_CHARS)
  const more = new Set(hosts).size - listed.length
  return `network: only HTTP(S), through the preset proxy, to ${listed.join(', ')}${more ? ` and ${more} more` : ''} `
    + '(machine_exec\'s hosts asks an approver for others)'
}

/**
 * Why `hosts` does nothing on a machine that does not go by named hosts.
 * @param {import('../types').Call} call
 */
function hostsIgnored({ permit: { summary, conversationId }, machines }) {
  const { lacksNetwork } = machines.sandboxOf(summary.config.name, conversationId) ?? {}
  if (lacksNetwork) return `hosts was ignored: this sandbox has ${OUTDATED_NETWORK}.`
  if (summary.description.network !== 'none') return 'hosts was not needed: this machine does not limit hosts.'
  return 'hosts was ignored, and nobody was asked: this machine has no network, and cannot allow single hosts. Only an '
    + 'operator can turn its network on.'
}

/**
 * The names are the sandbox's words, so they are quoted, and go only to its own conversation.
 * @param {Refusal[]} refusals
 * @returns {string[]}
 */
function showRefusals(refusals) {
  return Object.entries(CAUSES).flatMap(([cause, show]) => {
    const targets = refusals.filter((refusal) => refusal.cause === cause).map(({ entry, target, address }) => (
      JSON.stringify(clipLine(entry ?? target, MAX_TARGET_CHARS)) + (cause === 'address' ? ` (${address})` : '')
    ))
    const named = [...new Set(targets)]
    const list = named.slice(0, MAX_NAMED).join(', ') + (named.length > MAX_NAMED ? ' and more' : '')
    return named.length ? [`[Network] ${show(list)}`] : []
  })
}

module.exports = { hostsIgnored, showNetwork, showRefusals }

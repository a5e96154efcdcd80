// A network of named hosts: a sandbox without a network sends its HTTP through its link, and the addon relays it.
/** @import { ContainerConfig, MachineConfig, Warning } from '../../..' */
/** @import { StoredMachine } from '../../store/machines' */
/** @import { Upstream } from './upstream' */
const { isDeepStrictEqual } = require('node:util')
const { z } = require('zod')
const { environmentError } = require('../../errors')
const { validate } = require('../../validate')
const { readAuthorities } = require('../authorities')
const { keyOf } = require('../conversation-key')
const { kindOf } = require('../kinds')
const { NETWORK_FIELDS, allows, findUnreachable } = require('./entries')

/** Where the runner listens. Jobs outlive the bot with it in their environment, so it must never change. */
const PROXY_PORT = 29_128

/**
 * @param {MachineConfig} config
 * @returns {Partial<ContainerConfig>}
 */
const networkOf = (config) => (kindOf(config).canRelayHosts ? /** @type {ContainerConfig} */ (config) : {})

/**
 * Whether the machine's sandboxes reach only named hosts.
 * @param {MachineConfig} config
 */
const relaysHosts = (config) => Boolean(kindOf(config).canRelayHosts) && !networkOf(config).network

/**
 * @param {MachineConfig} config
 * @param {string[]} [hosts] By default, its own.
 */
function refuseUnreachable(config, hosts = networkOf(config).allowHosts ?? []) {
  const host = findUnreachable(hosts, networkOf(config).allowAddresses)
  if (!host) return
  const message = `${host} is a private address, which an operator must first list in the machine's allowAddresses`
  throw environmentError('INVALID', message, { field: 'allowHosts', reason: 'network.private-host' })
}

/**
 * @param {MachineConfig} config
 * @returns {Warning[]}
 */
function networkWarnings(config) {
  const { network, allowHosts } = networkOf(config)
  if (!network || !allowHosts?.length) return []
  return [{ reason: 'network.unlimited', message: 'allowHosts limits nothing while network is on' }]
}

/**
 * @param {MachineConfig} config
 * @param {string[]} hosts
 * @returns {MachineConfig} One that allows them too.
 */
function withHosts(config, hosts) {
  const { allowHosts = [] } = networkOf(config)
  const all = [...allowHosts, ...hosts.filter((host) => !allows(allowHosts, host))]
  return { ...config, ...validate(z.object(NETWORK_FIELDS), { allowHosts: all }) }
}

/**
 * Whether an edit changed these lists and nothing else, so that links and their streams can stay.
 * @param {StoredMachine} before
 * @param {StoredMachine} after
 */
function changesOnlyHosts(before, after) {
  const [was, is] = [before, after].map(({ config, secrets, lostSecrets }) => (
    [{ ...config, allowHosts: undefined, allowAddresses: undefined }, secrets, lostSecrets]
  ))
  return isDeepStrictEqual(was, is) && !isDeepStrictEqual(before.config, after.config)
}

/** One machine's rules, as `setEgress` takes them. */
class EgressRules {
  /** @type {ReadonlyMap<string, string[]>} More hosts, by conversation. */
  conversations = new Map()
  /** @type {unknown[]} What `#text` was made from. */
  #inputs = []
  #text = 'null'

  /**
   * Asked before each call, so it is made anew only after a change.
   * @param {MachineConfig} config
   * @param {() => Upstream | undefined} findUpstream
   */
  textFor(config, findUpstream) {
    if (!relaysHosts(config)) return 'null'
    const upstream = findUpstream()
    const inputs = [config, this.conversations, JSON.stringify(upstream)]
    if (inputs.every((input, index) => input === this.#inputs[index])) return this.#text
    const { allowHosts: hosts = [], allowAddresses: addresses = [] } = networkOf(config)
    const conversations = Object.fromEntries([...this.conversations].map(([id, more]) => [keyOf(id), more]))
    const proxy = upstream && { ...upstream, authorities: /^https:/i.test(upstream.url) ? readAuthorities() : undefined }
    this.#inputs = inputs
    return (this.#text = JSON.stringify({ hosts, addresses, conversations, proxy }))
  }
}

module.exports = {
  EgressRules, PROXY_PORT, changesOnlyHosts, networkOf, networkWarnings, refuseUnreachable, relaysHosts, withHosts,
}

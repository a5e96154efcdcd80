// The hosts that approvers allow a sandbox to reach: for one conversation, or for good in the machine's settings.
// A conversation's hosts serve whoever speaks in it. They outlast a restart, a reset of its sandbox, an edit of the
// machine and their approver's demotion, and end when they are revoked or the conversation is deleted.
/** @import { Context } from 'koishi' */
/** @import { Grant } from '../..' */
/** @import { Machines } from '../service/types' */
/** @import { Audit } from '../store/audit' */
/** @import { Records } from '../store/records' */
const { randomUUID } = require('node:crypto')
const { environmentError } = require('../errors')
const { loggerOf } = require('../logger')
const { createSequence } = require('../sequence')
const { networkOf, refuseUnreachable, relaysHosts } = require('../service/network')
const { allows } = require('../service/network/entries')
const { openRecords } = require('../store/records')
const { refusal } = require('./refusals')

/** @typedef {{ machine: string, conversationId: string }} Sandbox */
/** @typedef {Sandbox & Pick<Grant, 'requester' | 'chat' | 'guildId'> & { hosts: string[] }} HostRequest */
/** @typedef {HostRequest & Pick<Grant, 'id' | 'approver'>} HostGrant */

const MAX_PER_SANDBOX = 64
const ID_LENGTH = 8
/** Of requests that are waiting, or that were not allowed, from one person who cannot approve. */
const MAX_UNANSWERED = 5
const UNANSWERED_MS = 60 * 60_000

class HostGrants {
  #ctx
  #machines
  #audit
  #records
  #inTurn = createSequence()
  /** @type {Set<{ requester: string, time: number }>} */
  #requests = new Set()
  /** @type {Map<string, Map<string, string[]>>} The hosts in force, by machine and then by conversation. */
  #inForce = new Map()

  /**
   * @param {Context} ctx
   * @param {{ machines: Machines, audit: Audit }} parts
   */
  static async open(ctx, parts) {
    return new HostGrants(ctx, parts, await openRecords(ctx, 'hosts'))
  }

  /**
   * @param {Context} ctx
   * @param {{ machines: Machines, audit: Audit }} parts
   * @param {Records<HostGrant>} records
   */
  constructor(ctx, { machines, audit }, records) {
    this.#ctx = ctx
    this.#machines = machines
    this.#audit = audit
    this.#records = records
    for (const machine of new Set(this.#all.map((grant) => grant.machine))) this.#enforce(machine)
    // A change of kind makes the machine anew.
    machines.onEdit(({ before, after }) => {
      if (before && after && before.config.kind !== after.config.kind) this.#endLater(after.config.name)
    })
  }

  get #all() { return [...this.#records.all.values()] }

  /** @param {string} machine */
  #endLater(machine) {
    this.forgetMachine(machine, 'machine-edited').catch((error) => loggerOf(this.#ctx).warn(error))
  }

  /** @param {Sandbox} sandbox */
  #grantedTo({ machine, conversationId }) {
    return this.#inForce.get(machine)?.get(conversationId) ?? []
  }

  /** @param {string} machine */
  #enforce(machine) {
    /** @type {Map<string, string[]>} */
    const byConversation = new Map()
    for (const { conversationId, hosts } of this.#all.filter((grant) => grant.machine === machine)) {
      byConversation.set(conversationId, [...byConversation.get(conversationId) ?? [], ...hosts])
    }
    if (byConversation.size) this.#inForce.set(machine, byConversation)
    else this.#inForce.delete(machine)
    this.#machines.setConversationHosts(machine, byConversation)
  }

  /**
   * @param {'grant-given' | 'grant-ended'} change
   * @param {HostGrant} grant
   * @param {{ by: string, rule?: string }} cause
   */
  #announce(change, { id, machine, conversationId, hosts }, cause) {
    this.#enforce(machine)
    const detail = hosts.join(', ')
    this.#audit.recordChange({ change, ...cause, machine, conversationId, action: 'reachHosts', detail, grant: id })
    this.#ctx.emit('chatluna-environment/change', 'approvals')
  }

  /**
   * @param {(grant: HostGrant) => boolean} matches
   * @param {{ by: string, rule: string }} cause
   */
  #end(matches, cause) {
    return this.#inTurn(async () => {
      for (const grant of this.#all.filter(matches)) {
        await this.#records.delete(grant.id)
        this.#announce('grant-ended', grant, cause)
      }
    })
  }

  /**
   * All that a sandbox may reach, or nothing where its machine does not go by named hosts.
   * @param {Sandbox} sandbox
   */
  allowedTo(sandbox) {
    const config = this.#machines.summary(sandbox.machine)?.config
    if (!config || !relaysHosts(config)) return undefined
    return [...this.#grantedTo(sandbox), ...networkOf(config).allowHosts ?? []]
  }

  /** @param {Sandbox & { hosts: string[] }} request */
  missing(request) {
    const allowed = this.allowedTo(request) ?? []
    return request.hosts.filter((host) => !allows(allowed, host))
  }

  /**
   * Counts a question against someone who cannot approve, or throws if they have had their share.
   * @param {string} requester
   * @returns {() => void} Gives it back, since what an approver has agreed to was no nuisance.
   */
  spendRequest(requester) {
    for (const old of this.#requests) if (old.time + UNANSWERED_MS <= Date.now()) this.#requests.delete(old)
    const own = [...this.#requests].filter((other) => other.requester === requester)
    if (own.length >= MAX_UNANSWERED) throw refusal('too-many-host-requests')
    const request = { requester, time: Date.now() }
    this.#requests.add(request)
    return () => this.#requests.delete(request)
  }

  /**
   * Resolves once the hosts are stored and in force.
   * @param {HostRequest} request
   * @param {'conversation' | 'always'} scope
   * @param {string} approver
   * @returns {Promise<string | undefined>} The id of the grant, if one was needed.
   */
  allow(request, scope, approver) {
    return this.#inTurn(async () => {
      const { machine } = request
      const config = this.#machines.summary(machine)?.config
      if (!config || !relaysHosts(config)) {
        throw environmentError('INVALID', `${machine} does not go by named hosts`, { reason: 'network.not-relayed' })
      }
      refuseUnreachable(config, request.hosts)
      if (scope === 'always') return void await this.#machines.allowHosts(machine, request.hosts, approver)
      const hosts = this.missing(request)
      if (!hosts.length) return undefined
      if (this.#grantedTo(request).length + hosts.length > MAX_PER_SANDBOX) {
        const message = `a conversation may have ${MAX_PER_SANDBOX} hosts of its own; revoke some first`
        throw environmentError('LIMIT', message, { reason: 'network.too-many-hosts' })
      }
      const grant = { ...request, hosts, approver, id: randomUUID().slice(0, ID_LENGTH) }
      await this.#records.set(grant.id, grant)
      this.#announce('grant-given', grant, { by: approver })
      return grant.id
    })
  }

  /** @returns {Grant[]} */
  list() {
    return structuredClone(this.#all).map((grant) => ({ ...grant, action: 'reachHosts', expiresAt: Infinity }))
  }

  /** @param {string} id */
  has(id) {
    return this.#records.all.has(id)
  }

  /**
   * @param {string} id
   * @param {string} by
   */
  revoke(id, by) {
    return this.#end((grant) => grant.id === id, { by, rule: 'revoked' })
  }

  /** @param {string} conversationId */
  forgetConversation(conversationId) {
    return this.#end((grant) => grant.conversationId === conversationId, { by: '', rule: 'conversation-deleted' })
  }

  /**
   * @param {string} machine
   * @param {'machine-removed' | 'machine-edited'} [rule]
   */
  forgetMachine(machine, rule = 'machine-removed') {
    return this.#end((grant) => grant.machine === machine, { by: '', rule })
  }
}

module.exports = { HostGrants }

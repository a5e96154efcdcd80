// What the answer `hour` leaves behind. Grants live in memory, so a reload ends them.
/** @import { Context } from 'koishi' */
/** @import { Action, Approval, Grant, Machine } from '../..' */
/** @import { Audit } from '../store/audit' */
/** @import { Need, Person } from './types' */
const { randomUUID } = require('node:crypto')
const { environmentError } = require('../errors')
const { foldersOf, isWithin } = require('./paths')
const { showChat } = require('./people')

/** @typedef {Pick<Grant, 'requester' | 'chat' | 'guildId' | 'machine'> & Need} Scope */

const GRANT_MS = 60 * 60_000
const ID_LENGTH = 8
const BOUND_TO = /** @type {const} */ (['requester', 'chat', 'guildId', 'machine', 'action', 'changes'])

/**
 * What the answer `hour` could grant. Where it could not, no earlier grant counts either.
 * @param {Action} action
 * @param {string[] | undefined} paths
 * @param {{ people: Person[], signal: AbortSignal, open(): Promise<Machine> }} call
 * @returns {Promise<Pick<Approval, 'grantable' | 'folders'>>}
 */
async function coverageOf(action, paths, { people, signal, open }) {
  if (action === 'writeIrreversible') return { grantable: false }
  if (!paths) return { grantable: action !== 'execUnconfined' || people.every(({ speaker }) => speaker.direct) }
  // A grant for one secret does not reach those beside it.
  if (action === 'protected') return { grantable: true, folders: paths }
  const folders = await foldersOf(await open(), paths, signal)
  // A whole folder may hold anything, protected paths included.
  if (action === 'writeOutside' && paths.some((path) => folders.includes(path))) return { grantable: false }
  return { grantable: true, folders }
}

class Grants {
  /** @type {Map<string, { grant: Grant, scope: Scope, stopTimer: () => void }>} */
  #entries = new Map()
  #ctx
  #audit

  /**
   * @param {Context} ctx
   * @param {Audit} audit
   */
  constructor(ctx, audit) {
    this.#ctx = ctx
    this.#audit = audit
    ctx.on('dispose', () => this.#entries.forEach(({ grant }) => this.#record('grant-ended', grant, '', 'reloaded')))
  }

  /**
   * @param {'grant-given' | 'grant-ended'} change
   * @param {Grant} grant
   * @param {string} by
   * @param {string} [rule]
   */
  #record(change, grant, by, rule) {
    const { id, machine, action, requester, folders = [] } = grant
    const detail = [`${action}: ${requester} (${showChat(grant)})`, ...folders].join('\n')
    this.#audit.recordChange({ change, by, machine, detail, grant: id, rule })
  }

  /**
   * @param {string} id
   * @param {'revoked' | 'hour-over' | 'machine-removed'} rule
   */
  #end(id, rule, by = '') {
    const entry = this.#entries.get(id)
    if (!entry) throw environmentError('NOT_FOUND', `there is no grant "${id}"`)
    entry.stopTimer()
    this.#entries.delete(id)
    this.#record('grant-ended', entry.grant, by, rule)
    this.#ctx.emit('chatluna-environment/change', 'approvals')
  }

  /** The clock decides, since timers stand still while the host sleeps. */
  #live() {
    return [...this.#entries.values()].filter(({ grant }) => grant.expiresAt > Date.now())
  }

  /**
   * @param {Scope} scope
   * @param {string[] | undefined} folders
   * @param {string} approver
   */
  add(scope, folders, approver) {
    const { changes, ...asked } = scope
    const id = randomUUID().slice(0, ID_LENGTH)
    const grant = { id, ...asked, folders, approver, expiresAt: Date.now() + GRANT_MS }
    this.#entries.set(id, { grant, scope, stopTimer: this.#ctx.setTimeout(() => this.#end(id, 'hour-over'), GRANT_MS) })
    this.#record('grant-given', grant, approver)
    this.#ctx.emit('chatluna-environment/change', 'approvals')
    return id
  }

  /**
   * The grant that covers a call.
   * @param {Scope} wanted
   * @param {string[]} [paths] Real paths.
   */
  find(wanted, paths = []) {
    return this.#live().find(({ grant, scope }) => (
      BOUND_TO.every((key) => scope[key] === wanted[key])
      && paths.every((path) => grant.folders?.some((folder) => isWithin(path, folder)))
    ))?.grant
  }

  list() {
    return structuredClone(this.#live().map(({ grant }) => grant))
  }

  /**
   * @param {string} id
   * @param {string} by
   */
  revoke(id, by) {
    this.#end(id, 'revoked', by)
  }

  /** @param {string} machine */
  forgetMachine(machine) {
    for (const [id, { grant }] of this.#entries) if (grant.machine === machine) this.#end(id, 'machine-removed')
  }
}

module.exports = { Grants, coverageOf }

// What the answers `turn` and `hour` leave behind. Grants live in memory, so a reload ends them.
/** @import { Context } from 'koishi' */
/** @import { Config, Grant } from '../..' */
/** @import { Machines, MachineSummary } from '../service/types' */
/** @import { Audit } from '../store/audit' */
/** @import { Task } from './task' */
/** @import { Need, Parts, Participant } from './types' */
const { randomUUID } = require('node:crypto')
const { environmentError } = require('../errors')
const { hasSameReach } = require('../service/reach')
const { covers } = require('./coverage')
const { authorityOfActor, showChat } = require('./people')

/** @typedef {Pick<Grant, 'requester' | 'chat' | 'guildId' | 'machine'> & Need & Bound} Scope */
/** @typedef {{ tool?: string, speaker: Participant['speaker'] }} Bound */
/** @typedef {{ approves: boolean, authority: number }} Standing Of the approver, and of the requester. */

/**
 * @typedef {object} Entry
 * @property {Grant} grant
 * @property {Scope} scope
 * @property {Task} [task] The only one that it covers, if it is for a turn.
 * @property {MachineSummary | undefined} settings As they were last seen.
 * @property {Promise<Standing | undefined>} standing When it was given. Missing if the database failed.
 * @property {() => void} stopTimer
 */

const GRANT_MS = 60 * 60_000
const ID_LENGTH = 8
const BOUND_TO = /** @type {const} */ (['requester', 'chat', 'guildId', 'machine', 'action', 'changes', 'tool'])

/**
 * Whoever may run any confined command may run one that changes nothing.
 * @type {(granted: Scope, wanted: Scope) => boolean}
 */
const includesReadOnly = (granted, wanted) => granted.action === 'execShared' && wanted.action === 'execReadOnly'

class Grants {
  /** @type {Map<string, Entry>} */
  #entries = new Map()
  #ctx
  #parts

  /**
   * @param {Context} ctx
   * @param {{ config: Required<Config>, machines: Machines, audit: Audit, lookUpFor: Parts['lookUpFor'] }} parts
   */
  constructor(ctx, parts) {
    this.#ctx = ctx
    this.#parts = parts
    ctx.on('chatluna-environment/change', (part) => {
      if (part === 'machines') this.#entries.forEach((entry) => this.#checkSettings(entry))
    })
    ctx.on('dispose', () => {
      for (const { grant } of this.#entries.values()) this.#record('grant-ended', grant, '', 'reloaded')
      this.#entries.clear()
    })
  }

  /**
   * @param {'grant-given' | 'grant-ended'} change
   * @param {Grant} grant
   * @param {string} by
   * @param {string} [rule]
   */
  #record(change, grant, by, rule) {
    const { id, machine, action, requester, chat, guildId, folders } = grant
    const detail = [`${action}: ${requester} (${showChat(grant)})`, ...folders ?? []].join('\n')
    const subject = /** @type {const} */ ({ kind: 'user', id: requester })
    const covered = { subject, chat, guildId, machine, action, folders }
    this.#parts.audit.recordChange({ change, by, ...covered, detail, grant: id, rule })
  }

  /**
   * @param {Entry} entry
   * @param {'revoked' | 'hour-over' | 'machine-edited' | 'machine-removed' | 'approver-demoted' | 'requester-demoted'
   *   | 'permission-removed' | 'authority-unknown' | 'turn-over'} rule
   */
  #end({ grant, stopTimer }, rule, by = '') {
    if (!this.#entries.delete(grant.id)) return
    stopTimer()
    this.#record('grant-ended', grant, by, rule)
    this.#ctx.emit('chatluna-environment/change', 'approvals')
  }

  /** @param {Entry} entry */
  #checkSettings(entry) {
    const now = this.#parts.machines.summary(entry.grant.machine)
    if (!hasSameReach(entry.settings, now)) this.#end(entry, now ? 'machine-edited' : 'machine-removed')
    entry.settings = now
  }

  /**
   * @param {Grant} grant
   * @returns {Promise<Standing>}
   */
  async #standingOf({ approver, requester }) {
    const [giver, authority] = await Promise.all([approver, requester].map((who) => authorityOfActor(this.#ctx, who)))
    return { approves: giver >= this.#parts.config.approverAuthority, authority }
  }

  /** @param {Entry} entry */
  async #checkStanding(entry) {
    const { grant, standing, scope: { speaker } } = entry
    const requester = this.#parts.lookUpFor({ speaker, name: '' }, [grant.machine])
    const [then, now, { permitted }] = await Promise.all([standing, this.#standingOf(grant), requester])
    if (!then) this.#end(entry, 'authority-unknown')
    // Another plugin may answer in any name, so only an approver who was one has to stay one.
    else if (then.approves && !now.approves) this.#end(entry, 'approver-demoted')
    else if (now.authority < then.authority) this.#end(entry, 'requester-demoted')
    else if (!permitted.includes(grant.machine)) this.#end(entry, 'permission-removed')
  }

  /** The clock decides, since timers stand still while the host sleeps. */
  #live() {
    return [...this.#entries.values()].filter(({ grant }) => grant.expiresAt > Date.now())
  }

  /**
   * Ends the grants whose approver or requester has lost authority or the machine, of which Koishi gives no sign.
   * @param {string[]} [requesters] By default, everyone's.
   */
  async review(requesters) {
    const entries = this.#live().filter(({ grant }) => requesters?.includes(grant.requester) ?? true)
    await Promise.all(entries.map((entry) => this.#checkStanding(entry)))
  }

  /**
   * @param {Scope} scope
   * @param {string[] | undefined} folders
   * @param {string} approver
   * @param {Task} [task] One that is not over. The grant then ends with it, and after an hour at the latest.
   * @returns {string} Its id.
   */
  add(scope, folders, approver, task) {
    const { changes, tool, speaker, ...asked } = scope
    const id = randomUUID().slice(0, ID_LENGTH)
    /** @type {Grant} */
    const grant = { id, ...asked, folders, approver, ...task && { forTurn: true }, expiresAt: Date.now() + GRANT_MS }
    /** @type {Entry} */
    const entry = {
      grant,
      scope,
      task,
      settings: this.#parts.machines.summary(scope.machine),
      // If it cannot be read, the grant ends at its first review.
      standing: this.#standingOf(grant).catch(() => undefined),
      stopTimer: this.#ctx.setTimeout(() => this.#end(entry, 'hour-over'), GRANT_MS),
    }
    this.#entries.set(id, entry)
    task?.signal.addEventListener('abort', () => this.#end(entry, 'turn-over'))
    this.#record('grant-given', grant, approver, task && 'for-turn')
    this.#ctx.emit('chatluna-environment/change', 'approvals')
    return id
  }

  /**
   * The grant that covers a call. Review the requester's first.
   * @param {Scope} wanted
   * @param {string[]} [paths] Real paths.
   * @param {Task} [asking] The call's task, if a grant for a turn may cover the call.
   */
  find(wanted, paths = [], asking) {
    return this.#live().find(({ grant, scope, task }) => (
      (!task || task === asking)
      && BOUND_TO.every((key) => scope[key] === wanted[key] || (key === 'action' && includesReadOnly(scope, wanted)))
      && paths.every((path) => covers(grant, path))
    ))?.grant
  }

  async list() {
    await this.review()
    return structuredClone(this.#live().map(({ grant }) => grant))
  }

  /**
   * @param {string} id
   * @param {string} by
   */
  revoke(id, by) {
    const entry = this.#entries.get(id)
    if (!entry) throw environmentError('NOT_FOUND', `there is no grant "${id}"`)
    this.#end(entry, 'revoked', by)
  }
}

module.exports = { Grants }

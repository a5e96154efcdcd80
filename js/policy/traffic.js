// What sandboxes have tried to reach: for their model, the page and the audit log. A sandbox chooses the names and how
// many, so each part is bounded.
/** @import { EgressEvent, Machines } from '../service/types' */
/** @import { Audit, Draft } from '../store/audit' */
/** @import { Sandbox } from './hosts' */
/** @import { Refusal } from './types' */
const { entryFor } = require('../service/network/entries')

/**
 * @typedef {object} Budget What has been audited since `start`.
 * @property {number} start
 * @property {Set<string>} seen
 * @property {number} omitted
 * @property {(draft: Draft) => void} [writeOmitted]
 */
/**
 * @typedef {object} Log
 * @property {Sandbox} sandbox
 * @property {Map<string, Refusal>} refusals Oldest first.
 * @property {Set<string>} untold Those that the model has not heard of since they last happened.
 * @property {Partial<Record<'allowed' | 'refused', Budget>>} budgets Apart, so that no flood of refusals hides a host.
 */

const MAX_SANDBOXES = 1000
const MAX_REFUSALS = 20
const AUDIT_WINDOW_MS = 10 * 60_000
const MAX_AUDITED = 20
/** On the page, so that one sandbox cannot fill the list. */
const LISTED = { perSandbox: 10, inAll: 100 }

/** @param {Sandbox} sandbox */
const keyOf = ({ machine, conversationId }) => JSON.stringify([machine, conversationId])

/** @param {Pick<EgressEvent, 'host' | 'port'>} connection */
function showTarget({ host, port }) {
  if (!host) return ''
  return `${host.includes(':') ? `[${host}]` : host}:${port}`
}

class Traffic {
  /** @type {Map<string, Log>} The longest quiet first. */
  #logs = new Map()
  #audit

  /** @param {{ machines: Pick<Machines, 'onEgress'>, audit: Pick<Audit, 'begin'> }} parts */
  constructor({ machines, audit }) {
    this.#audit = audit
    machines.onEgress((sandbox, event) => {
      const log = this.#touch(sandbox)
      if (event.outcome !== 'allowed') this.#keep(log, event)
      if (event.outcome !== 'failed') this.#record(log, event, event.outcome)
      if (event.dropped) this.#omit(log, 'refused', event.dropped)
    })
  }

  /** @param {Sandbox} sandbox */
  #touch(sandbox) {
    const key = keyOf(sandbox)
    const log = this.#logs.get(key) ?? { sandbox, refusals: new Map(), untold: new Set(), budgets: {} }
    this.#logs.delete(key)
    this.#logs.set(key, log)
    const [quietest] = this.#logs.keys()
    if (this.#logs.size > MAX_SANDBOXES) this.#logs.delete(quietest)
    return log
  }

  /**
   * @param {Log} log
   * @param {EgressEvent} event
   */
  #keep({ sandbox: { conversationId }, refusals, untold }, event) {
    const { cause = 'request', address } = event
    const target = showTarget(event)
    const key = `${cause} ${target}`
    const count = (refusals.get(key)?.count ?? 0) + 1
    const entry = cause === 'host' ? entryFor(event) : undefined
    refusals.delete(key)
    refusals.set(key, { conversationId, target, cause, address, entry, count, time: Date.now() })
    untold.add(key)
    if (refusals.size <= MAX_REFUSALS) return
    // The first refusals of a command are likely the cause of the rest, and the page wants the last.
    const keys = [...refusals.keys()]
    const dropped = keys.find((other) => !untold.has(other)) ?? keys[MAX_REFUSALS / 2]
    for (const kept of [refusals, untold]) kept.delete(dropped)
  }

  /**
   * @param {Log} log
   * @param {'allowed' | 'refused'} verdict
   */
  #budgetOf({ budgets }, verdict) {
    const budget = budgets[verdict]
    if (budget && budget.start + AUDIT_WINDOW_MS > Date.now()) return budget
    return (budgets[verdict] = /** @type {Budget} */ ({ start: Date.now(), seen: new Set(), omitted: 0 }))
  }

  /**
   * @param {Log} log
   * @param {EgressEvent} event
   * @param {'allowed' | 'refused'} verdict
   */
  #record(log, event, verdict) {
    const { seen } = this.#budgetOf(log, verdict)
    const detail = [showTarget(event), event.address && `(${event.address})`].filter(Boolean).join(' ')
    const rule = event.cause && `egress-${event.cause}`
    const key = `${rule} ${showTarget(event)}`
    if (seen.has(key)) return
    if (seen.size >= MAX_AUDITED) return this.#omit(log, verdict, 1)
    seen.add(key)
    this.#audit.begin()({ ...log.sandbox, tool: 'network', requester: '', chat: '', verdict, detail, rule })
  }

  /**
   * One entry counts all that a window had no room for.
   * @param {Log} log
   * @param {'allowed' | 'refused'} verdict
   * @param {number} count
   */
  #omit(log, verdict, count) {
    const budget = this.#budgetOf(log, verdict)
    const write = budget.writeOmitted ??= this.#audit.begin()
    const detail = `+${budget.omitted += count}`
    write({ ...log.sandbox, tool: 'network', requester: '', chat: '', verdict, detail, rule: 'egress-omitted' })
  }

  /**
   * What the model has not been told yet. It counts as told from now on.
   * @param {Sandbox} sandbox
   */
  take(sandbox) {
    const log = this.#logs.get(keyOf(sandbox))
    const refusals = [...log?.refusals ?? []].flatMap(([key, refusal]) => (log?.untold.has(key) ? [refusal] : []))
    log?.untold.clear()
    return refusals
  }

  /**
   * Newest first.
   * @param {string} machine
   * @param {(refusal: Refusal) => boolean} isOpen Whether it would still be refused.
   */
  recent(machine, isOpen) {
    return [...this.#logs.values()].filter(({ sandbox }) => sandbox.machine === machine).slice(-LISTED.inAll)
      .flatMap(({ refusals }) => [...refusals.values()].filter(isOpen).slice(-LISTED.perSandbox))
      .sort((one, other) => other.time - one.time).slice(0, LISTED.inAll)
  }

  /** @param {(sandbox: Sandbox) => boolean} matches */
  forget(matches) {
    for (const [key, { sandbox }] of this.#logs) if (matches(sandbox)) this.#logs.delete(key)
  }
}

module.exports = { Traffic }

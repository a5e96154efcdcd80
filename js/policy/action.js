// One action of a tool: it is decided, asked about where it must be, done, and written to the audit log.
/** @import { Approval, Machine } from '../..' */
/** @import { Draft } from '../store/audit' */
/** @import { Answer } from './questions' */
/** @import { Admission, Allowance, Attempt, Need, Parts, Person } from './types' */
const { isEnvironmentError, messageOf } = require('../errors')
const { decide } = require('./decide')
const { coverageOf } = require('./grants')
const { lowestOf, whoAndWhere } = require('./people')
const { denialError, groundsOf, refusal, unapproved } = require('./refusals')

/**
 * What an approver is shown.
 * @typedef {Pick<Approval, 'command' | 'cwd' | 'stdin' | 'typing' | 'reason' | 'paths' | 'changedBy'>} Subject
 */

/**
 * A question about one end of a move leaves the other end in the audit log.
 * @param {string} detail
 * @param {string[]} realPaths
 */
function withRealPaths(detail, realPaths) {
  const named = detail.split('\n')
  return [...new Set(realPaths.length < named.length ? [...named, ...realPaths] : realPaths)].join('\n')
}

class ToolAction {
  #parts
  #admission
  #write
  /** @type {Draft} */
  #entry
  /** @type {Need & Allowance} */
  #decided
  /** @type {Promise<Machine> | undefined} */
  #opening

  /**
   * @param {Parts} parts
   * @param {Admission} admission
   * @param {Attempt} attempted
   * @param {AbortSignal} signal
   */
  constructor(parts, admission, attempted, signal) {
    const { tool, machine, people } = admission
    this.#parts = parts
    this.#admission = admission
    this.#write = parts.audit.begin()
    // An action that fails before it is allowed keeps this verdict.
    this.#entry = { tool, machine, ...attempted, verdict: 'cancelled', ...whoAndWhere(lowestOf(people)) }
    this.#decided = { action: 'read', verdict: 'ask', machine, askers: people, guardOutside: true }
    this.signal = signal
  }

  /** What has been decided last. */
  get name() { return this.#decided.action }

  /** Whether `ask` has someone to ask for. */
  get asks() { return this.#decided.verdict === 'ask' }

  /** Whether these people may not read outside the workspace unasked. */
  get guardOutside() { return this.#decided.guardOutside }

  /**
   * Runs `body`, and records how it ended.
   * @template T
   * @param {Need} need The least that it needs. If that is denied, nothing is opened.
   * @param {(action: ToolAction) => Promise<T>} body
   */
  async run(need, body) {
    try {
      if (this.signal.aborted) throw unapproved('cancelled')
      const result = await body(this.decide(need))
      this.#entry.outcome ??= 'ok'
      return result
    } catch (error) {
      const outcome = `${isEnvironmentError(error) ? error.code : 'error'}: ${messageOf(error)}`
      Object.assign(this.#entry, groundsOf(error) ?? { outcome })
      throw error
    } finally {
      this.record({ note: this.#admission.note })
    }
  }

  /**
   * Writes the audit entry as it stands.
   * @param {Partial<Draft>} [changes]
   */
  record(changes) {
    this.#write(Object.assign(this.#entry, changes))
  }

  /** May connect, or start a sandbox. */
  open() {
    return (this.#opening ??= this.#parts.quota.open(this.#admission, this.signal))
  }

  /**
   * From here on, this is what the action needs. Throws if that is denied.
   * @param {Need} need
   */
  decide({ action, changes }) {
    const { people, machine } = this.#admission
    const decision = decide(this.#parts.rules(), { people, machine, need: { action, changes } })
    this.#entry.action = action
    if (decision.verdict === 'deny') {
      Object.assign(this.#entry, whoAndWhere(decision.person))
      throw denialError(decision)
    }
    this.#decided = { action, changes, ...decision }
    return this
  }

  /**
   * Resolves once what was decided is allowed, granted or approved, and throws otherwise.
   * @param {Subject} [subject]
   * @returns {Promise<Draft['verdict']>}
   */
  async ask(subject = {}) {
    if (subject.paths) this.#entry.detail = withRealPaths(this.#entry.detail, subject.paths)
    Object.assign(this.#entry, this.asks ? await this.#awaitAnswer(subject) : { verdict: 'allowed' })
    return this.#entry.verdict
  }

  /**
   * @param {Subject} subject
   * @returns {Promise<Answer>} One that says yes.
   */
  async #awaitAnswer(subject) {
    const { config, grants, lookUp, machines, questions } = this.#parts
    const { tool, machine, people, conversationId, announce } = this.#admission
    const { action, changes, askers } = this.#decided
    const { signal } = this
    const coverage = await coverageOf(action, subject.paths, { people, signal, open: () => this.open() })
    /** @param {Person} person */
    const scopeOf = (person) => ({ action, changes, machine, ...whoAndWhere(person) })
    /** @param {Person} person Each needs a grant of their own. */
    const grantOf = (person) => (coverage.grantable ? grants.find(scopeOf(person), subject.paths) : undefined)
    /** @returns {Answer | undefined} */
    function granted() {
      const grant = askers.every(grantOf) ? grantOf(askers[0]) : undefined
      return grant && { verdict: 'granted', approver: grant.approver, grant: grant.id }
    }
    const earlier = granted()
    if (earlier) return earlier

    const person = lowestOf(askers.filter((asker) => !grantOf(asker)))
    const settings = () => JSON.stringify(machines.summary(machine)?.config)
    const settingsAsked = settings()
    Object.assign(this.#entry, whoAndWhere(person))
    const answer = await questions.ask({
      content: { ...subject, ...coverage, ...whoAndWhere(person), tool, machine, action, requesterName: person.name },
      scope: scopeOf(person),
      fromApprovers: (lowestOf(people).authority ?? 0) >= config.approverAuthority,
      conversationId,
      granted,
      signal,
    }, announce)
    const { verdict, approver } = answer
    if (verdict !== 'approved' && verdict !== 'granted') throw unapproved(verdict, approver)

    // Minutes may have passed, and an approval does not bring back what was taken away meanwhile.
    this.#entry.approver = approver
    this.#admission.people = await Promise.all(people.map(lookUp))
    this.decide({ action, changes })
    if (settings() !== settingsAsked) throw refusal('machine-changed')
    return answer
  }
}

module.exports = { ToolAction }

// One action of a tool: it is decided, asked about where it must be, done, and written to the audit log.
/** @import { Approval, Machine } from '../..' */
/** @import { Draft } from '../store/audit' */
/** @import { Answer } from './questions' */
/** @import { Admission, Allowance, Attempt, Need, Parts, Person } from './types' */
const { hasSameReach } = require('../service/reach')
const { endingOf, failureOf } = require('../store/audit-entries')
const { boundToolOf, coverageOf, isUnconfined } = require('./coverage')
const { decide } = require('./decide')
const { lowestOf, uidOf, whoAndWhere } = require('./people')
const { denialError, groundsOf, refusal, unapproved } = require('./refusals')

/**
 * What an approver is shown.
 * @typedef {Pick<
 *   Approval,
 *   'command' | 'cwd' | 'stdin' | 'typing' | 'reason' | 'paths' | 'changedBy' | 'changeSet' | 'hosts' | 'copy'
 * >} Subject
 */
/** @typedef {() => Promise<Pick<Approval, 'preview' | 'privatePreview'>>} Prepare Called only for a question. */

/**
 * A question about one end of a move leaves the other end in the audit log.
 * @param {string} detail
 * @param {string[]} realPaths
 * @param {boolean} keepsDetail
 */
function withRealPaths(detail, realPaths, keepsDetail) {
  const named = detail.split('\n')
  return [...new Set(keepsDetail || realPaths.length < named.length ? [...named, ...realPaths] : realPaths)].join('\n')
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
  /** @type {Approval['changeSet']} Every question says so, and the audit entry too. */
  changeSet
  /** @type {Approval['copy']} The other end of a copy, as every question names it. */
  copy
  /** What it writes comes from a sandbox, which nobody who spoke in the turn vouches for. */
  isUntrusted = false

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
    this.copy = attempted.copy
    this.signal = signal
  }

  /** What has been decided last. */
  get name() { return this.#decided.action }

  /** Whether `ask` has someone to ask for. */
  get asks() { return this.#decided.verdict === 'ask' }

  /** Whether a person said yes to its latest question. */
  get isApproved() { return this.#entry.verdict === 'approved' }

  /** @param {Person} person */
  #approves({ authority = 0 }) {
    return authority >= this.#parts.config.approverAuthority
  }

  /** Whether everyone who spoke in the turn could approve. */
  get #isFromApprovers() { return this.#approves(lowestOf(this.#admission.people)) }

  /** The machine's settings now, which a question may have outlasted. */
  get summary() { return this.#parts.machines.summary(this.#admission.machine) }

  /** What the runner must ask about, besides what it always does. */
  get guards() {
    const { summary } = this
    return {
      guardOutside: !summary?.isolated && this.#decided.guardOutside,
      // Where no command can reach anything shared, there is nothing to gain by planting one.
      guardAutorun: (this.isUntrusted || !this.#isFromApprovers) && summary?.description.writesShared !== false,
    }
  }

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
      if (!this.#entry.outcome) Object.assign(this.#entry, endingOf('ok'))
      return result
    } catch (error) {
      Object.assign(this.#entry, groundsOf(error) ?? failureOf(error))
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
  decide(need) {
    const { people, machine } = this.#admission
    const decision = decide(this.#parts.rules([machine]), { people, machine, need })
    this.#entry.action = need.action
    if (decision.verdict === 'deny') {
      Object.assign(this.#entry, whoAndWhere(decision.person))
      throw denialError(decision)
    }
    this.#decided = { ...need, ...decision }
    return this
  }

  /**
   * After a wait for something else: throws unless what was allowed or approved still holds.
   * @param {ToolAction['summary']} settings The machine's, from before.
   */
  async confirm(settings) {
    const { action, changes, isPrivate } = this.#decided
    const { people, machine } = this.#admission
    this.#admission.people = await Promise.all(people.map((person) => this.#parts.lookUpFor(person, [machine])))
    this.decide({ action, changes, isPrivate })
    if (this.asks && this.#entry.verdict === 'allowed') throw refusal('rules-changed')
    if (!hasSameReach(settings, this.summary)) throw refusal('machine-changed')
  }

  /**
   * Resolves once what was decided is allowed, granted or approved, and throws otherwise.
   * @param {Subject} [subject]
   * @param {string[]} [rearranged] For a move or a removal: all of its real paths.
   * @param {Prepare} [prepare]
   * @returns {Promise<Draft['verdict']>}
   */
  async ask(subject = {}, rearranged, prepare) {
    const { changeSet, copy } = this
    const { detail } = this.#entry
    if (subject.paths) this.#entry.detail = withRealPaths(detail, subject.paths, Boolean(changeSet))
    subject = { ...subject, ...changeSet && { changeSet }, ...copy && { copy } }
    const answer = this.asks ? await this.#awaitAnswer(subject, rearranged, prepare) : { verdict: 'allowed' }
    Object.assign(this.#entry, answer)
    return this.#entry.verdict
  }

  /**
   * Resolves once an approver has allowed the hosts, or someone has listed them meanwhile, and throws otherwise. They
   * are the conversation's from then on, so nothing is judged again here: the command is, afterwards.
   * @param {Subject & { hosts: string[] }} subject
   */
  async askForHosts(subject) {
    const { hosts, questions } = this.#parts
    const { tool, machine, people, conversationId, task, waiter, announce } = this.#admission
    const person = lowestOf(people)
    const request = { ...whoAndWhere(person), machine, conversationId, hosts: subject.hosts }
    const fromApprovers = this.#isFromApprovers
    const refund = fromApprovers ? undefined : hosts.spendRequest(request.requester)
    const who = { ...whoAndWhere(person), requesterName: person.name, requesterIsApprover: fromApprovers }
    const { inBackground: _, dropped, ...answer } = await questions.ask({
      content: { ...subject, ...who, grantable: false, offersTurn: false, tool, machine, action: this.name },
      scopes: [],
      people,
      task,
      waiter,
      fromApprovers,
      conversationId,
      granted: () => (hosts.missing(request).length ? undefined : { verdict: 'granted' }),
      isCurrent: () => true,
      allowHosts: (scope, approver) => hosts.allow(request, scope, approver),
      signal: this.signal,
    }, announce)
    if (dropped) this.#entry.rule = 'dropped'
    if (answer.rule) throw refusal('permission-removed')
    if (answer.verdict !== 'approved' && answer.verdict !== 'granted') throw unapproved(answer.verdict, answer)
    refund?.()
    Object.assign(this.#entry, answer)
    this.#admission.people = await Promise.all(people.map(this.#parts.lookUp))
  }

  /**
   * @param {Subject} subject
   * @param {string[] | undefined} rearranged
   * @param {Prepare | undefined} prepare
   * @returns {Promise<Answer>} One that says yes.
   */
  async #awaitAnswer(subject, rearranged, prepare) {
    const { grants, lookUp, machines, questions } = this.#parts
    const { tool, machine, people, conversationId, task, waiter, announce } = this.#admission
    const { action, changes, cannotConfine, isPrivate, askers } = this.#decided
    const { signal } = this
    const { paths } = subject
    const settings = machines.summary(machine)
    const isCurrent = () => hasSameReach(settings, machines.summary(machine))
    const coverage = await coverageOf(action, { paths, rearranged, people, signal, open: () => this.open() })
    await grants.review(askers.map(({ speaker }) => uidOf(speaker)))
    if (!isCurrent()) throw refusal('machine-changed')
    const scope = { action, changes, machine, tool: boundToolOf(this.#decided, tool) }
    /** @param {Person} person */
    const scopeOf = (person) => ({ ...scope, ...whoAndWhere(person), speaker: person.speaker })
    const offersTurn = coverage.grantable && Boolean(task) && !isUnconfined(action, settings)
    /** @param {Person} person Each needs a grant of their own. */
    const grantOf = (person) => (
      coverage.grantable ? grants.find(scopeOf(person), paths, offersTurn ? task : undefined) : undefined
    )
    /** @returns {Answer | undefined} */
    function granted() {
      const grant = askers.every(grantOf) ? grantOf(askers[0]) : undefined
      return grant && { verdict: 'granted', approver: grant.approver, grant: grant.id }
    }
    if (!granted()) subject = { ...subject, ...await prepare?.(), ...action === 'protected' && { changes } }
    const earlier = granted()
    if (earlier) return earlier

    const ungranted = askers.filter((asker) => !grantOf(asker))
    const person = lowestOf(ungranted)
    const who = { ...whoAndWhere(person), requesterName: person.name, requesterIsApprover: this.#approves(person) }
    Object.assign(this.#entry, whoAndWhere(person))
    const { inBackground: _, dropped, ...answer } = await questions.ask({
      content: { ...subject, ...coverage, ...who, offersTurn, tool, machine, action },
      scopes: [...new Set([person, ...ungranted])].map(scopeOf),
      people,
      task,
      waiter,
      fromApprovers: this.#isFromApprovers,
      conversationId,
      granted,
      isCurrent,
      signal,
    }, announce)
    const { verdict, approver } = answer
    if (dropped) this.#entry.rule = 'dropped'
    if (answer.rule) throw refusal('permission-removed')
    if (verdict !== 'approved' && verdict !== 'granted') throw unapproved(verdict, answer)

    // Minutes may have passed, and an approval does not bring back what was taken away meanwhile.
    this.#entry.approver = approver
    this.#admission.people = await Promise.all(people.map(lookUp))
    if (signal.aborted) throw unapproved('cancelled', answer)
    this.decide({ action, changes, cannotConfine, isPrivate })
    if (!isCurrent()) throw refusal('machine-changed')
    return answer
  }
}

module.exports = { ToolAction }

// One action of a tool, from its judgement to its audit entry.
/** @import { Session } from 'koishi' */
/** @import { Approval, Machine } from '../..' */
/** @import { Draft } from '../store/audit' */
/** @import { Parts } from './gate' */
/** @import { Answer, Inquiry } from './questions' */
/** @import { Decision, Need, Person } from './types' */
const { announceQuestion } = require('../chat/question')
const { isEnvironmentError, messageOf } = require('../errors')
const { decide } = require('./decide')
const { foldersOf } = require('./paths')
const { cidOf, lowestOf, uidOf } = require('./people')
const { denialError, groundsOf, refusal, unapproved } = require('./refusals')

/**
 * A tool call whose people may use its machine.
 * @typedef {object} Admission
 * @property {string} tool
 * @property {Session} session
 * @property {string} conversationId
 * @property {Person[]} people
 * @property {string} machine
 * @property {AbortSignal} [signal] The turn's.
 * @property {Machine} [opened]
 */

/** @typedef {Pick<Approval, 'command' | 'cwd' | 'stdin' | 'reason' | 'paths'>} Subject What an approver is shown. */

/** Users below it may start only so many sandboxes. */
const UNMETERED_AUTHORITY = 3

class Call {
  #parts
  #admission
  #write
  /** @type {Draft} */
  #entry

  /**
   * @param {Parts} parts
   * @param {Admission} admission
   * @param {string} detail
   * @param {AbortSignal} signal
   */
  constructor(parts, admission, detail, signal) {
    const { tool, machine, session, people } = admission
    this.#parts = parts
    this.#admission = admission
    this.#write = parts.audit.begin()
    // A call that fails before it is judged keeps this verdict.
    const verdict = 'cancelled'
    this.#entry = { tool, machine, detail, verdict, chat: session.cid, requester: uidOf(lowestOf(people).speaker) }
    this.signal = signal
  }

  /**
   * Runs `body`, and records how it ended.
   * @template T
   * @param {(call: Call) => Promise<T>} body
   */
  async run(body) {
    try {
      if (this.signal.aborted) throw unapproved('cancelled')
      const result = await body(this)
      this.#entry.outcome ??= 'ok'
      return result
    } catch (error) {
      const outcome = `${isEnvironmentError(error) ? error.code : 'error'}: ${messageOf(error)}`
      Object.assign(this.#entry, groundsOf(error) ?? { outcome })
      throw error
    } finally {
      this.record()
    }
  }

  /**
   * Writes the audit entry as it stands.
   * @param {Partial<Draft>} [changes]
   */
  record(changes) {
    this.#write(Object.assign(this.#entry, changes))
  }

  /** Only once `judge` has passed, since it may connect or start a sandbox. */
  async open() {
    const { machine, conversationId, people } = this.#admission
    const lowest = lowestOf(people)
    const quotaOwner = (lowest.authority ?? 0) < UNMETERED_AUTHORITY ? uidOf(lowest.speaker) : undefined
    const opened = await this.#parts.machines.open(machine, conversationId, { quotaOwner, signal: this.signal })
    this.#admission.opened = opened
    return opened
  }

  /**
   * @param {Need} need
   * @returns {Decision}
   */
  decide(need) {
    const { people, machine } = this.#admission
    return decide(this.#parts.rules(), { people, machine, need })
  }

  /**
   * Throws if the need is denied.
   * @param {Need} need
   * @returns {Person[]} Those for whom someone must approve.
   */
  judge(need) {
    this.#entry.action = need.action
    const decision = this.decide(need)
    if (decision.verdict !== 'deny') return decision.askers
    this.#entry.requester = uidOf(decision.person.speaker)
    throw denialError(decision)
  }

  /**
   * Resolves once the need is allowed, granted or approved, and throws otherwise.
   * @param {Need} need
   * @param {Subject} subject
   * @returns {Promise<Draft['verdict']>}
   */
  async authorize(need, subject) {
    if (subject.paths) this.#entry.detail = subject.paths.join('\n')
    const askers = this.judge(need)
    Object.assign(this.#entry, askers.length ? await this.#consent(need, subject, askers) : { verdict: 'allowed' })
    return this.#entry.verdict
  }

  /**
   * What the answer `hour` could grant. Where it could not, no earlier grant counts either.
   * @param {Need} need
   * @param {Subject} subject
   * @returns {Promise<Pick<Approval, 'grantable' | 'folders'>>}
   */
  async #reach({ action }, { paths }) {
    const isDirect = this.#admission.people.every(({ speaker }) => speaker.direct)
    if (!paths) return { grantable: action !== 'execUnconfined' || isDirect }
    // A grant for one secret does not reach those beside it.
    if (action === 'protected') return { grantable: true, folders: paths }
    const folders = await foldersOf(await this.open(), paths, this.signal)
    // A whole folder may hold anything, protected paths included.
    if (action === 'writeOutside' && paths.some((path) => folders.includes(path))) return { grantable: false }
    return { grantable: true, folders }
  }

  /**
   * @param {Need} need
   * @param {Subject} subject
   * @param {Person[]} askers Each needs a grant of their own.
   * @returns {Promise<Answer>} One that says yes.
   */
  async #consent(need, subject, askers) {
    const { tool, machine } = this.#admission
    const reach = await this.#reach(need, subject)
    /** @param {Person} person */
    const scopeOf = ({ speaker }) => ({ ...need, machine, requester: uidOf(speaker), chat: cidOf(speaker) })
    /** @param {Person} person */
    const grantOf = (person) => (reach.grantable ? this.#parts.grants.find(scopeOf(person), subject.paths) : undefined)
    /** @returns {Answer | undefined} */
    const granted = () => (
      askers.every(grantOf) ? { verdict: 'granted', approver: grantOf(askers[0])?.approver } : undefined
    )
    const answer = granted()
    if (answer) return answer
    const person = lowestOf(askers.filter((asker) => !grantOf(asker)))
    const scope = scopeOf(person)
    const { requester, chat, action } = scope
    const content = { ...subject, ...reach, tool, machine, action, requester, requesterName: person.name, chat }
    return this.#ask({ content, scope, granted })
  }

  /**
   * @param {Pick<Inquiry, 'content' | 'scope' | 'granted'>} inquiry
   * @returns {Promise<Answer>} One that says yes.
   */
  async #ask(inquiry) {
    const { config, lookUp, machines, questions } = this.#parts
    const { session, conversationId, people, machine } = this.#admission
    const settings = () => JSON.stringify(machines.summary(machine)?.config)
    const settingsAsked = settings()
    const fromApprovers = (lowestOf(people).authority ?? 0) >= config.approverAuthority
    this.#entry.requester = inquiry.scope.requester
    const { verdict, approver } = await questions.ask(
      { ...inquiry, conversationId, fromApprovers, signal: this.signal },
      (question) => announceQuestion(session, question, config),
    )
    if (verdict !== 'approved' && verdict !== 'granted') throw unapproved(verdict, approver)

    // Minutes may have passed, and an approval does not bring back what was taken away meanwhile.
    this.#entry.approver = approver
    this.#admission.people = await Promise.all(people.map(lookUp))
    this.judge(inquiry.scope)
    if (settings() !== settingsAsked) throw refusal('machine-changed')
    return { verdict, approver }
  }
}

module.exports = { Call }

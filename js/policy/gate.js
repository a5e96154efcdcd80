// The first two steps of every tool call: who is calling, and on which machine.
/** @import { Session } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { Machines, MachineSummary } from '../service/types' */
/** @import { Audit } from '../store/audit' */
/** @import { Choices } from '../store/choices' */
/** @import { Grants } from './grants' */
/** @import { Questions } from './questions' */
/** @import { Turns } from './turns' */
/** @import { createWhileLoaded } from './while-loaded' */
/** @import { Participant, Person, Policy, Rules, Turn } from './types' */
const { messageOf } = require('../errors')
const { decide, usableBy } = require('./decide')
const { participantOf, uidOf } = require('./people')
const { createPermit } = require('./permit')
const { denialError, describeDenial, groundsOf, refusal } = require('./refusals')
const { conversationIdOf } = require('./turns')

/**
 * @typedef {object} Parts
 * @property {Required<Config>} config
 * @property {Machines} machines
 * @property {Audit} audit
 * @property {Choices} choices
 * @property {Grants} grants
 * @property {Questions} questions
 * @property {Turns} turns
 * @property {() => Rules} rules
 * @property {(participant: Participant) => Promise<Person>} lookUp
 * @property {ReturnType<typeof createWhileLoaded>} whileLoaded
 */

/** @param {Turn | undefined} turn */
const sessionOf = (turn) => /** @type {Session | undefined} */ (turn?.configurable?.session)

/**
 * @param {Parts} parts
 * @returns {Pick<Policy, 'admit' | 'overview'>}
 */
function createGate(parts) {
  const { audit, choices, lookUp, machines, rules, turns } = parts
  const summaryOf = (/** @type {string} */ name) => /** @type {MachineSummary} */ (machines.summary(name))

  /** @param {Turn | undefined} turn */
  async function identify(turn) {
    const session = sessionOf(turn)
    if (!session || !participantOf(session).speaker.userId) throw refusal('no-user')
    const conversationId = conversationIdOf(turn?.configurable)
    if (!conversationId) throw refusal('no-conversation')
    const people = await Promise.all(turns.participants(session).map(lookUp))
    return { session, conversationId, people, choice: choices.get({ chat: session.cid, conversationId }) }
  }

  return {
    async admit({ tool, machine: named, runConfig }) {
      const { uid = '', cid = '' } = sessionOf(runConfig) ?? {}
      const entry = { tool, requester: uid, chat: cid, machine: named ?? '', detail: '' }
      try {
        const { choice, ...caller } = await identify(runConfig)
        const decision = decide(rules(), { people: caller.people, machine: named || choice })
        if (decision.verdict === 'deny') {
          Object.assign(entry, { requester: uidOf(decision.person.speaker), machine: decision.machine ?? '' })
          throw denialError(decision, usableBy(rules(), caller.people))
        }
        const { machine } = decision
        return createPermit(parts, { ...caller, tool, machine, signal: runConfig?.signal }, summaryOf(machine))
      } catch (error) {
        audit.begin()({ ...entry, ...groundsOf(error) ?? { verdict: 'cancelled', outcome: messageOf(error) } })
        throw error
      }
    },

    async overview(turn) {
      try {
        const { people, choice } = await identify(turn)
        const usable = usableBy(rules(), people).map(summaryOf)
        const decision = decide(rules(), { people, machine: choice })
        if (decision.verdict === 'deny') return { machines: usable, problem: describeDenial(decision) }
        return { machines: usable, defaultMachine: decision.machine }
      } catch (error) {
        if (!groundsOf(error)) throw error
        return { machines: [], problem: messageOf(error) }
      }
    },
  }
}

module.exports = { createGate }

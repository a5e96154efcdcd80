// The first two steps of every tool call: who is calling, and on which machine.
/** @import { MachineSummary } from '../service/types' */
/** @import { Participant, Parts, Person, Policy } from './types' */
const { messageOf } = require('../errors')
const { failureOf } = require('../store/audit-entries')
const { confinesCommands } = require('./coverage')
const { decide, explain, readOnlySpares, usableBy } = require('./decide')
const { whoAndWhere } = require('./people')
const { createPermit } = require('./permit')
const { denialError, describeDenial, groundsOf, refusal } = require('./refusals')

/**
 * @param {Parts} parts
 * @returns {Pick<Policy, 'admit' | 'overview'>}
 */
function createGate(parts) {
  const { audit, lookUp, lookUpFor, machines, rules } = parts
  const summaryOf = (/** @type {string} */ name) => /** @type {MachineSummary} */ (machines.summary(name))

  /** @param {Parameters<Policy['overview']>[0]} caller */
  function checkedConversation({ participants, conversationId, isFilteredOut }) {
    if (!participants[0]?.speaker.userId) throw refusal('no-user')
    if (isFilteredOut) throw refusal('filter')
    if (!conversationId) throw refusal('no-conversation')
    return conversationId
  }

  /**
   * Looks at one machine alone, so that a call costs the same however many there are.
   * @param {Participant[]} participants
   * @param {string | undefined} requested
   */
  async function judge([starter, ...others], requested) {
    let names = requested ? [requested] : []
    /** @param {Person} person */
    function choose(person) {
      const fallback = requested ? undefined : explain(rules([]), person).defaultMachine
      return (names = fallback ? [fallback.value] : names)
    }
    const people = [await lookUpFor(starter, choose), ...await Promise.all(others.map((one) => lookUpFor(one, names)))]
    return { people, decision: decide(rules(names), { people, machine: names[0] }) }
  }

  /**
   * As far as is known without connecting. Most machines that have not been seen yet run Linux.
   * @param {MachineSummary} summary
   * @param {Person[]} people
   * @param {string} conversationId
   */
  function isReadOnlyWorthwhile(summary, people, conversationId) {
    const { config: { name }, isolated, description } = summary
    const seen = machines.factsOf(name, conversationId)
    if (isolated || !(seen?.canReadOnly ?? ((seen?.os ?? description.os ?? 'linux') === 'linux'))) return false
    return readOnlySpares(rules([name]), people, name, seen?.canConfine === false && confinesCommands(summary))
  }

  return {
    async admit(caller, { tool, machine: named, ...attempt }) {
      const [starter] = caller.participants
      const origin = starter ? whoAndWhere(starter) : { requester: '', chat: '' }
      const entry = { tool, machine: named ?? '', ...attempt, ...origin }
      try {
        const conversationId = checkedConversation(caller)
        const { people, decision } = await judge(caller.participants, named || caller.chosenMachine)
        if (decision.verdict === 'deny') {
          Object.assign(entry, whoAndWhere(decision.person), { machine: decision.machine ?? '' })
          const isChosen = !named && Boolean(caller.chosenMachine)
          const everyone = await Promise.all(caller.participants.map(lookUp))
          throw denialError({ ...decision, isChosen }, usableBy(rules(), everyone))
        }
        const { machine } = decision
        return createPermit(parts, { ...caller, conversationId, people, tool, machine }, summaryOf(machine))
      } catch (error) {
        audit.begin()({ ...entry, ...groundsOf(error) ?? { verdict: 'cancelled', ...failureOf(error) } })
        throw error
      }
    },

    async overview(caller) {
      try {
        const conversationId = checkedConversation(caller)
        const people = await Promise.all(caller.participants.map(lookUp))
        const current = rules()
        const usable = usableBy(current, people).map((name) => ({
          ...summaryOf(name),
          isGone: parts.lastSandboxes.isGone(name, conversationId),
          lacksNetwork: machines.sandboxOf(name, conversationId)?.lacksNetwork,
          hosts: parts.hosts.allowedTo({ machine: name, conversationId }),
        }))
        const decision = decide(current, { people, machine: caller.chosenMachine })
        const readOnlyUnasked = usable
          .filter((summary) => isReadOnlyWorthwhile(summary, people, conversationId))
          .map(({ config }) => config.name)
        const overview = { machines: usable, people, readOnlyUnasked }
        const isChosen = Boolean(caller.chosenMachine)
        if (decision.verdict === 'deny') return { ...overview, problem: describeDenial({ ...decision, isChosen }) }
        return { ...overview, defaultMachine: decision.machine }
      } catch (error) {
        if (!groundsOf(error)) throw error
        return { machines: [], people: [], problem: messageOf(error) }
      }
    },
  }
}

module.exports = { createGate }

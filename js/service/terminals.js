// The operator's terminals: at most one on a shared machine, and one in each sandbox. Each is a job under the key
// OPERATOR, so no conversation's requests can name it.
const path = require('node:path')
const { environmentError } = require('../errors')
const { createSequence } = require('../sequence')
const { OPERATOR, conversationIdOf, keyOf } = require('./conversation-key')
const { jobMethods, listJobs } = require('./machine/jobs')
const { misbehaved } = require('./machine/replies')

/** @import { JobStream, TargetFacts, TerminalSize } from '../..' */
/** @import { LiveMachine } from './live-machine' */
/** @import { RunnerClient } from './types' */
/** @typedef {{ name: string, conversationId?: string }} Place `conversationId` names a sandbox. */

/** The runner ends it, so this holds while the bot is down too. */
const LIFETIME_MS = 8 * 3_600_000

/**
 * The script that turns the machine's shell into an interactive one.
 * @param {TargetFacts} facts
 */
function scriptFor({ os, shell }) {
  const program = os === 'win32' ? path.win32.parse(shell).name.toLowerCase() : undefined
  if (program === 'cmd') return `"${shell}"`
  if (program === 'pwsh' || program === 'powershell') return `& '${shell.replaceAll('\'', '\'\'')}' -NoLogo`
  return `exec '${shell.replaceAll('\'', '\'\\\'\'')}'`
}

/**
 * The key that leads to the place's target.
 * @param {LiveMachine} machine
 * @param {string | undefined} conversationId
 */
function targetOf({ kind, sandboxes }, conversationId) {
  if (!kind.isolated) return OPERATOR
  const key = keyOf(conversationId)
  if (sandboxes.has(key)) return key
  throw environmentError('NOT_FOUND', 'the conversation has no sandbox', { reason: 'sandbox.gone' })
}

/**
 * @param {LiveMachine} machine
 * @param {string} target
 * @returns {RunnerClient}
 */
function clientOf(machine, target) {
  const { call } = machine.client(target, { user: OPERATOR })
  return {
    call: (method, params, options) => {
      return call(method, { ...params, conversation: OPERATOR }, { ...options, neverCreates: true, isOperator: true })
    },
    noteJob() {},
  }
}

/**
 * @param {RunnerClient} client
 * @param {{ passive?: boolean }} [options]
 */
const runningOn = async (client, options) => (await listJobs(client, options)).find(({ state }) => state === 'running')

/** @param {(name: string) => LiveMachine} find */
function createTerminals(find) {
  // Two tabs that open a terminal at once get the same one.
  const inTurn = createSequence()

  /** @param {Place} place */
  function reach({ name, conversationId }) {
    const machine = find(name)
    const target = targetOf(machine, conversationId)
    const client = clientOf(machine, target)
    return { machine, target, client, jobs: jobMethods(client, undefined) }
  }

  return {
    /**
     * Finds the place's terminal, or starts one. It wakes a sandbox, and never makes one.
     * @param {Place} place
     * @param {{ size: TerminalSize, mayStart: boolean, signal: AbortSignal, onStart(id: string): void }} options
     * @returns {Promise<{ id: string, isNew: boolean, backlog: Buffer, stream: JobStream }>} `backlog` is what it has
     *   printed so far, and the stream goes on from there.
     */
    async open(place, { size, mayStart, signal, onStart }) {
      const { machine, target, client, jobs } = reach(place)
      await client.call(null, {}, { signal })
      const { id, isNew } = await inTurn(async () => {
        const running = await runningOn(client)
        if (running) return { id: running.id, isNew: false }
        if (!mayStart) throw environmentError('NOT_FOUND', 'no terminal runs there', { reason: 'terminal.ended' })
        if (signal.aborted) throw environmentError('CANCELLED', 'the terminal is no longer wanted')
        const facts = machine.factsOf(target)
        if (!facts) throw misbehaved('a greeting of the wrong shape')
        const { id } = await jobs.startJob({ command: scriptFor(facts), tty: size, timeoutMs: LIFETIME_MS })
        onStart(id)
        return { id, isNew: true }
      }, [machine.stored.id, target])
      if (isNew) return { id, isNew, backlog: Buffer.alloc(0), stream: jobs.attachJob(id, { signal }) }
      const { head, omitted, tail, cursor } = await jobs.jobLog(id)
      await jobs.resizeJob(id, size)
      // The tail may start inside an escape sequence.
      const backlog = omitted ? tail.subarray(tail.indexOf('\n') + 1) : Buffer.concat([head, tail])
      return { id, isNew, backlog, stream: jobs.attachJob(id, { cursor, signal }) }
    },

    /**
     * @param {Place} place
     * @param {TerminalSize} size
     */
    async resize(place, size) {
      const { client, jobs } = reach(place)
      const running = await runningOn(client, { passive: true })
      if (running) await jobs.resizeJob(running.id, size)
    },

    /**
     * Kills the terminal and all that it started. Gives its id, if there was one.
     * @param {Place} place
     */
    async close(place) {
      const { client, jobs } = reach(place)
      const running = await runningOn(client)
      if (running) await jobs.killJob(running.id)
      return running?.id
    },

    /**
     * Those on the targets that are connected. It opens and wakes nothing.
     * @param {string} name
     */
    async list(name) {
      const machine = find(name)
      const lists = await Promise.allSettled(machine.connectedTargets.map(async (target) => {
        const running = await runningOn(clientOf(machine, target || OPERATOR), { passive: true })
        if (!running) return []
        return [{ ...target && { conversationId: conversationIdOf(target) }, endsAt: running.startedAt + LIFETIME_MS }]
      }))
      // The list of jobs warns of a target that does not answer.
      return lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : []))
    },
  }
}

module.exports = { createTerminals }

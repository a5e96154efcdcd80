// One call of a tool. It always ends in a bounded, non-empty result: ChatLuna tells the model to retry after a
// thrown error or an empty one.
const { isEnvironmentError, messageOf } = require('../errors')
const { loggerOf } = require('../logger')
const { forModel } = require('../text/bounds')
const { describeOverQuota } = require('../text/disk')
const { parseArguments } = require('./arguments')
const { showRefusals } = require('./jobs/network')
const { schemaOf } = require('./parameters')
const { runOnPaths } = require('./paths')
const { PendingCall } = require('./pending-call')

/** @import { Session } from 'koishi' */
/** @import { QuotaUse, ErrorCode } from '../..' */
/** @import { Attempt, Permit } from '../policy/types' */
/** @import { Admitted } from './background' */
/** @import { Call, Outcome, Result, Shared, Tool, ToolEntry } from './types' */

const LOSS_NOTICE = 'Note: this conversation\'s sandbox was lost or reset, and an empty one took its place. '
  + 'Its earlier files and jobs are gone.\n'
const ROLLBACK_NOTICE = 'Note: the service failed to save this conversation\'s sandbox, which went back to an earlier '
  + 'state before this call. Recent changes to files and jobs may be lost: check them, and tell the user.\n'
const PREEMPTION_NOTICE = 'Note: the machine was full, and this conversation\'s sandbox was suspended to make room for '
  + 'another user. Its workspace is kept. Commands that were running were cut short, and jobs were ended or held up: '
  + 'check them, and tell the user.\n'
const REBUILD_NOTICE = 'Note: this conversation\'s sandbox was rebuilt with the machine\'s current settings. Only the '
  + 'workspace was kept: its jobs have ended, packages and files elsewhere are gone, and earlier changes cannot be '
  + 'undone.\n'

/** @param {string | undefined} kept */
const sleepNotice = (kept) => 'Note: this conversation\'s sandbox slept or was restarted before this call. Only '
  + `${kept} was kept: jobs that were running have ended, and files and packages elsewhere, as in /tmp, are gone.\n`

/** @type {Partial<Record<ErrorCode, string>>} */
const ADVICE = {
  OUTCOME_UNKNOWN: 'It was not run again. Check whether it took effect before you repeat it.',
  UNREACHABLE: 'The machine cannot be reached, and nothing ran anywhere else.',
  AUTH: 'An operator has to correct the machine\'s credentials.',
  HOST_KEY: 'An operator has to check the machine\'s host key.',
}

/**
 * @param {unknown} error
 * @param {Shared} shared
 */
function explain(error, { ctx }) {
  if (!isEnvironmentError(error)) {
    loggerOf(ctx).warn(error)
    return `Error: ${messageOf(error)}`
  }
  if (error.code === 'DENIED') return error.message
  return [`Error (${error.code}): ${error.message}`, ADVICE[error.code]].filter(Boolean).join('\n')
}

/**
 * @param {QuotaUse | undefined} use
 * @param {string} result A refusal says it already.
 */
function overQuotaNotice(use, result) {
  const cause = use && use.state !== 'within' && describeOverQuota(use)
  return cause && !result.includes(cause) ? `Note: ${cause}\n` : ''
}

/**
 * What has happened to the sandbox since its last result.
 * @param {Permit} permit
 * @param {string} result
 */
async function takeNotices(permit, result) {
  const isLost = await permit.takeLossNotice()
  return [
    isLost && LOSS_NOTICE,
    permit.takeRollbackNotice() && ROLLBACK_NOTICE,
    permit.takeRebuildNotice() && !isLost && REBUILD_NOTICE,
    permit.takePreemptionNotice() && PREEMPTION_NOTICE,
    permit.takeSleepNotice() && !isLost && sleepNotice(permit.summary.description.keepsOnly),
    overQuotaNotice(permit.diskUse(), result),
  ].flatMap((notice) => notice || [])
}

/**
 * What the audit log says of a call that is refused before its tool runs.
 * @param {Record<string, any>} input
 * @returns {Attempt}
 */
function attemptOf({ command, cwd, action, id, input, name, path, from, to, paths = [] }) {
  const words = [action, id, input].filter(Boolean).join(' ')
  return { detail: [command, words, name, path, from, to, ...paths].filter(Boolean).join('\n'), cwd }
}

/**
 * @param {Tool} tool
 * @param {Shared} shared
 * @returns {ToolEntry}
 */
function createEntry(tool, shared) {
  const { name, description } = tool
  const schema = schemaOf(tool)

  /**
   * @param {{ input: Record<string, any>, remarks: string[] }} parsed
   * @param {Admitted} admitted
   * @param {PendingCall} pending
   * @returns {Promise<Outcome>}
   */
  async function run({ input, remarks }, { permit, session, turn }, pending) {
    /** @type {Permit[]} */
    const others = []

    /**
     * @param {Permit} permitted
     * @returns {Call}
     */
    function callUnder(permitted) {
      const recorder = shared.undo.recorder(permitted, session)
      const own = { permit: recorder.permit, recorder, session, inTurn: pending.locks.bind(shared.inTurn) }
      return { ...shared, ...own, pending, remarks, on, modelTakesImages: turn.takesImages }
    }

    /** @type {Call['on']} */
    async function on(machine, detail) {
      const caller = { ...turn, signal: pending.signal, waiter: pending }
      const other = await shared.policy.admit(caller, { tool: name, machine, detail })
      if (other.summary.config.name === permit.summary.config.name) return callUnder(permit)
      others.push(other)
      pending.otherMachines.add(other.summary.config.name)
      return callUnder(other)
    }

    /** @type {Result} */
    let result
    try {
      const inSlot = pending.locks.bind(shared.inSlot)
      result = await inSlot(() => runOnPaths(tool, input, callUnder(permit), remarks), [permit.conversationId])
    } catch (error) {
      result = explain(error, shared)
    }
    const { text, image } = typeof result === 'string' ? { text: result, image: undefined } : result
    const notices = await takeNotices(permit, text)
    for (const other of others) {
      const prefix = `Note on ${other.summary.config.name}:`
      notices.push(...(await takeNotices(other, text)).map((notice) => prefix + notice.slice('Note:'.length)))
    }
    const sandbox = { machine: permit.summary.config.name, conversationId: permit.conversationId }
    const refusals = tool.reportsNetwork ? showRefusals(shared.policy.takeRefusals(sandbox)) : []
    return { text: forModel(notices.join('') + [...remarks, text, ...refusals].join('\n')), image }
  }

  /** @type {ToolEntry['call']} */
  async function call(given, readTurn) {
    const parsed = parseArguments(schema, given)
    if (!parsed.input) return { text: forModel(parsed.faults) }
    const { input } = parsed
    /** @type {PendingCall | undefined} */
    let pending
    try {
      const turn = await readTurn()
      const machine = input.machine ?? tool.chooseMachine?.(input, turn, shared)
      const attempt = { tool: name, machine, ...attemptOf(input) }
      const waiter = pending = new PendingCall({ tool: name, input, detail: attempt.detail }, turn)
      const permit = await shared.policy.admit({ ...turn, signal: waiter.signal, waiter }, attempt)
      // Without one, nobody is admitted.
      const admitted = { permit, turn, session: /** @type {Session} */ (turn.session) }
      return await shared.background.run(waiter, admitted, () => run(parsed, admitted, waiter))
    } catch (error) {
      return { text: forModel(explain(error, shared)) }
    } finally {
      if (!pending?.isDetached) pending?.abort()
    }
  }

  return { name, description, schema, call }
}

module.exports = { createEntry }

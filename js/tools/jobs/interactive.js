// What the tools do with a job that has a terminal: start it, type into it and show it.
const { environmentError, messageOf } = require('../../errors')
const { refusal } = require('../../policy/refusals')
const { clipLine } = require('../../text/bounds')
const { finalTextOf, parseKeys } = require('../../text/keys')
const { uncapped } = require('../../text/output')
const { showChanges } = require('../undo/changes')
const { confinementHint } = require('./confinement')
const { findJob, showOutput, showState } = require('./status')
const { Terminal } = require('./terminal')

/** @import { JobInfo, Machine } from '../../..' */
/** @import { Command, Typing } from '../../policy/types' */
/** @import { SettleTimes } from './terminal' */
/** @import { JobCall as Call, TerminalState } from './types' */

const SIZE = { columns: 120, rows: 30 }
const MAX_INPUT_BYTES = 16_000
/** Linux drops the rest of a longer line, so that what ran would not be what was approved. */
const MAX_LINE_BYTES = 4000
/** Enter, Ctrl-C and Ctrl-U. */
const ENDS_LINE = /[\r\n\x03\x15]/ // eslint-disable-line no-control-regex
const CTRL_C = '\x03'
const KEPT_COMMAND_CHARS = 2000
/** In a question: the line with the cursor, and those that may say what it asks or continues. */
const ASKED_LINES = 3

/** @type {SettleTimes} */
const AFTER_KEYS = { firstMs: 2000, promptMs: 300, lineMs: 2000, totalMs: 10_000 }
/** @type {SettleTimes} */
const AFTER_START = { ...AFTER_KEYS, firstMs: 5000 }
/** @type {SettleTimes} */
const UNTIL_PROMPT = { firstMs: Infinity, promptMs: 1000, lineMs: Infinity, totalMs: Infinity }

const HOW_TO_TYPE = 'Type into it with machine_job write, and end or kill it when you are done.'
const NO_PROMPT = 'It shows no prompt, so it may still be working: machine_job wait shows more.'
const NO_ENTER = 'Enter was not pressed. Write <Enter> to send the line, or <C-u> to erase it.'
const NOT_OURS = 'was not started by machine_exec'
const NOT_TAKEN = 'It ended before it had read all of the input.'
const NOT_DRAWN = 'Some of its output could not be drawn, so the screen may be wrong.'

/**
 * Calls on one terminal take turns. One whose question is in the background lets the others pass.
 * @template T
 * @param {string} id
 * @param {Call} call
 * @param {(state: TerminalState | undefined) => Promise<T>} work
 */
function inTerminalTurn(id, { permit, watcher, inTurn }, work) {
  const subject = ['terminal', permit.summary.config.name, permit.conversationId, id]
  return inTurn(async () => work(await watcher.terminalOf(permit, id)), subject)
}

/**
 * @param {Terminal} terminal
 * @param {SettleTimes} times
 * @param {Call} call
 */
async function settle(terminal, times, { config }) {
  const totalMs = Math.min(times.totalMs, config.foregroundMs)
  if (terminal.isRunning) await terminal.settle({ ...times, totalMs })
}

/**
 * Gives the job as it is now and the lines that show its screen, which the model has then seen.
 * @param {Terminal} terminal
 * @param {JobInfo} earlier
 * @param {Call} call
 * @param {{ whole?: boolean }} [options]
 */
async function report(terminal, earlier, { permit, watcher, recorder }, { whole } = {}) {
  const { machine, screen, cursor, isRunning } = terminal
  const job = isRunning || earlier.state !== 'running' ? earlier : await findJob(machine, earlier.id)
  const { lines, fullScreen } = screen.read({ whole })
  const shown = [
    ...showChanges(await recorder.changesOf(machine, job), job.exitCode),
    ...screen.isIncomplete ? [NOT_DRAWN] : [],
    ...isRunning && !screen.seemsToWait ? [NO_PROMPT] : [],
    ...job.confined ? await confinementHint(machine, lines) : [],
  ]
  if (lines) shown.push(whole ? 'output:' : 'new output:', showOutput(uncapped(lines)))
  if (fullScreen) {
    const { text, row, column } = fullScreen
    shown.push(`full screen, with the cursor in row ${row}, column ${column}:`, showOutput(uncapped(text)))
  }
  if (!lines && !fullScreen) shown.push(whole ? 'No output.' : 'No new output.')
  await watcher.updateTerminal(permit, job.id, { cursor })
  await watcher.noteSeen(permit, job)
  return { job, shown }
}

/**
 * @param {Command} command
 * @param {number} timeoutMs
 * @param {Call} call
 */
async function startTerminal(command, timeoutMs, call) {
  const { permit, watcher, followUp } = call
  let ifRunning = HOW_TO_TYPE

  /**
   * @param {Terminal} terminal
   * @param {JobInfo} started
   */
  async function showStart(terminal, started) {
    await settle(terminal, AFTER_START, call)
    const { job, shown } = await report(terminal, started, call, { whole: true })
    return [job.state === 'running' ? ifRunning : `It ${showState(job)}.`, ...shown].join('\n')
  }

  let text = ''
  const { id } = await permit.exec(command, async (machine, request, { signal, action }) => {
    const job = await machine.startJob({ ...request, timeoutMs, tty: SIZE })
    const origin = { command: clipLine(request.command, KEPT_COMMAND_CHARS), action, confined: request.confine }
    const plan = await watcher.add(call, job.id, { ...origin, startedAt: job.startedAt, cursor: 0, unfinished: '' })
    if (followUp) ifRunning += ` ${plan}`
    const show = () => inTerminalTurn(job.id, call, () => showStart(new Terminal(machine, job, signal), job))
    text = await watcher.holdNotice(permit, job.id, show)
      .catch((error) => `${ifRunning}\nIts output cannot be read now: ${messageOf(error)}`)
    return job
  })
  return `Started in a terminal, as job ${id}. ${text}`
}

/**
 * @param {Machine} machine
 * @param {JobInfo} job It has a terminal.
 * @param {{ action: 'output' | 'wait' | 'kill' | 'write', signal: AbortSignal }} request A `write` types nothing.
 * @param {Call} call
 */
function showTerminal(machine, job, { action, signal }, call) {
  return inTerminalTurn(job.id, call, async (kept) => {
    const state = kept?.startedAt === job.startedAt ? kept : undefined
    // Whoever else started it also answers its queries.
    const terminal = new Terminal(machine, job, signal, { answers: Boolean(state) })
    await terminal.replay(state?.cursor)
    await terminal.answerQueries()
    const { hasChanged, seemsToWait } = terminal.screen
    const firstMs = hasChanged && seemsToWait ? UNTIL_PROMPT.promptMs : UNTIL_PROMPT.firstMs
    if (action === 'wait') await settle(terminal, { ...UNTIL_PROMPT, firstMs }, call)
    if (action === 'write') await settle(terminal, AFTER_KEYS, call)
    const now = await report(terminal, job, call, { whole: action === 'output' || !state })
    return [`Job ${job.id} ${showState(now.job)}.`, ...now.shown].join('\n')
  })
}

/**
 * @param {string} keys
 * @param {string} unfinished
 */
function refuseLongInput(keys, unfinished) {
  if (Buffer.byteLength(keys) > MAX_INPUT_BYTES) {
    throw environmentError('LIMIT', `input: it is longer than ${MAX_INPUT_BYTES} bytes. Write it to a file instead.`)
  }
  if ((unfinished + keys).split(ENDS_LINE).some((line) => Buffer.byteLength(line) > MAX_LINE_BYTES)) {
    throw environmentError('LIMIT', `input: a terminal takes ${MAX_LINE_BYTES} bytes from one Enter to the next.`)
  }
}

/**
 * @param {string} id
 * @param {string} cause
 */
const notTyped = (id, cause) => environmentError('INVALID', `Nothing was typed. Job ${id} ${cause}.`)

/**
 * Whether the keys end in text that the program has only echoed, or has not reacted to at all.
 * @param {Terminal} terminal
 * @param {string} keys
 */
function lacksEnter({ screen, isRunning }, keys) {
  const text = finalTextOf(keys).trim()
  if (!text || !isRunning || screen.isFullScreen) return false
  return !screen.read().lines || screen.linesToCursor(1)[0].endsWith(text)
}

/**
 * @param {string} id
 * @param {string} keys
 * @param {TerminalState} state
 * @param {Call} call
 */
function type(id, keys, state, call) {
  const { permit, watcher } = call
  const { unfinished } = state
  refuseLongInput(keys, unfinished)
  /** @type {{ job: JobInfo, terminal: Terminal }} */
  let target

  /** @type {Typing['look']} */
  async function look(machine, { signal }) {
    const job = await findJob(machine, id)
    if (job.startedAt !== state.startedAt) throw notTyped(id, NOT_OURS)
    target = { job, terminal: new Terminal(machine, job, signal) }
    await target.terminal.replay(state.cursor)
    if (!target.terminal.isRunning) throw notTyped(id, 'has ended: machine_job output shows how')
    return target.terminal.screen.linesToCursor(ASKED_LINES).map((line) => clipLine(line))
  }

  return permit.type({ jobId: id, origin: state, keys, unfinished, look }, async () => {
    const { job, terminal } = target
    // Other calls may have typed meanwhile, and the terminal need not have echoed it.
    const onLine = (await watcher.terminalOf(permit, id))?.unfinished ?? unfinished
    if (onLine !== unfinished && keys !== CTRL_C) throw refusal('terminal-changed')
    const sinceEnter = (onLine + keys).slice(-MAX_INPUT_BYTES)
    const rest = sinceEnter.split(/[\r\n]/).at(-1) ?? ''
    // Stored first, so that after a crash or a lost link the next question shows all that may be on the line.
    await watcher.updateTerminal(permit, id, { unfinished: sinceEnter })
    const isTaken = await terminal.type(keys)
    await watcher.updateTerminal(permit, id, { unfinished: rest })
    try {
      await settle(terminal, AFTER_KEYS, call)
      const remarks = [...isTaken ? [] : [NOT_TAKEN], ...lacksEnter(terminal, keys) ? [NO_ENTER] : []]
      const now = await report(terminal, job, call)
      return [`Job ${id} ${showState(now.job)}.`, ...remarks, ...now.shown].join('\n')
    } catch (error) {
      return `${isTaken ? 'It was typed.' : NOT_TAKEN} Its output cannot be read now: ${messageOf(error)}`
    }
  })
}

/**
 * @param {string} id
 * @param {string} input Without any, this only shows what is new.
 * @param {Call} call
 */
async function writeToTerminal(id, input, call) {
  const keys = parseKeys(input)
  const typed = keys && await inTerminalTurn(id, call, async (state) => state && type(id, keys, state, call))
  return typed || call.permit.inspect({ name: 'output', id }, async (machine, { signal }) => {
    const job = await findJob(machine, id)
    if (!job.tty) throw notTyped(id, 'has no terminal: machine_exec starts one with tty: true')
    if (keys && job.state === 'running') throw notTyped(id, NOT_OURS)
    return `Nothing was typed. ${await showTerminal(machine, job, { action: 'write', signal }, call)}`
  })
}

module.exports = { showTerminal, startTerminal, writeToTerminal }

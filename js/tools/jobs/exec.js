const { z } = require('zod')
const { messageOf } = require('../../errors')
const { hostList } = require('../../service/network/entries')
const { withDeadline } = require('../../signals')
const { fileSizeHint } = require('../../text/disk')
const { mayBePadded } = require('../../text/look-alike')
const { uncapped } = require('../../text/output')
const parameters = require('../parameters')
const { forecastCommand } = require('../previews/command')
const { showChanges } = require('../undo/changes')
const { NO_SUCH_FILE, confinementHint, errorsOf } = require('./confinement')
const { startTerminal } = require('./interactive')
const { hostsIgnored } = require('./network')
const { NOT_ENFORCED, readOnlyConflict, readOnlyHints, readOnlyTimeout } = require('./read-only')
const { releaseHint } = require('./release')
const { showEnd, showLog, showOutput, showState } = require('./status')

/** @import { ExecResult, JobInfo, Machine } from '../../..' */
/** @import { AllowedCommand, Command } from '../../policy/types' */
/** @import { JobCall as Call } from './types' */

const MAX_TIMEOUT_S = 7 * 24 * 3600
const MAX_REASON_CHARS = 4096
/** A question shows each of them whole. */
const MAX_HOSTS = 8
/** More than is shown, because colour codes and redraws take up room until they are removed. */
const FETCHED_BYTES = 32_000
/** Long enough for most programs to say that they listen, or why they cannot. */
const FIRST_OUTPUT_MS = 1000
/** What programs print when they miss a terminal. */
const NEEDS_TERMINAL = /not a (?:tty|terminal)|\/dev\/tty\b|terminal is required|terminal prompts disabled/i
/** @type {Record<string, string>} */
const LIMITS = {
  memory: 'It ran into the sandbox\'s memory limit.',
  processes: 'It ran into the sandbox\'s limit on the number of processes.',
}

/**
 * @param {ExecResult} result
 * @param {Partial<AllowedCommand>} request
 * @param {string[]} hints
 * @param {string} plan What more there is to say of its job.
 */
function showResult(result, { command = '', readOnly }, hints, plan) {
  const { jobId, promoted, limitHit } = result
  const streams = result.capped ?? { stdout: uncapped(result.stdout), stderr: uncapped(result.stderr) }
  const [stdout, stderr] = [streams.stdout, streams.stderr].map(showOutput)
  const lines = [
    promoted ? `Still running, now as job ${jobId}. ${plan}` : `The command ${showEnd(result)}.`,
    ...showChanges(result.changes, result.exitCode),
  ]
  if (readOnly) lines.push(...readOnlyHints(command, result))
  else if (limitHit) lines.push(LIMITS[limitHit])
  if (jobId && !promoted) lines.push(`It left processes running, as job ${jobId}. machine_job can kill them.${plan}`)
  lines.push(...hints)
  if (result.exitCode && NEEDS_TERMINAL.test(stderr)) lines.push('If it needs a terminal, run it again with tty: true.')
  if (stdout) lines.push('stdout:', stdout)
  if (stderr) lines.push('stderr:', stderr)
  if (!stdout && !stderr) lines.push(promoted ? 'No output so far.' : 'No output.')
  return lines.join('\n')
}

/**
 * @param {Command} command
 * @param {number} timeoutMs
 * @param {Call} call
 */
async function runInForeground(command, timeoutMs, call) {
  const { permit, config, watcher } = call
  /** @type {Partial<AllowedCommand>} */
  let allowed = {}
  /** @type {string[]} */
  let hints = []
  const result = await permit.exec(command, async (machine, request, { signal }) => {
    allowed = request
    if (request.readOnly) timeoutMs = readOnlyTimeout(timeoutMs, config.foregroundMs)
    const limits = { timeoutMs, maxOutputBytes: FETCHED_BYTES, promoteAfterMs: config.foregroundMs }
    const run = () => machine.exec({ ...request, ...limits }, signal)
    const ran = await (request.readOnly ? call.inReadOnlySlot(run, [machine.name]) : run())
    if (request.confine && !request.readOnly) hints = await confinementHint(machine, errorsOf(request.command, ran))
    hints.push(...fileSizeHint(machine.disk, ran, ran.stderr))
    if (mayBePadded(request.command) && NO_SUCH_FILE.test(ran.stderr)) {
      hints.push('The name on disk may have no space beside its Chinese characters. Put * in that space\'s place.')
    }
    return ran
  })
  const plan = result.promoted && result.jobId ? await watcher.add(call, result.jobId) : releaseHint(call)
  const shown = showResult(result, allowed, hints, plan)
  return command.readOnly && !allowed.readOnly ? `${NOT_ENFORCED}\n${shown}` : shown
}

/**
 * @param {Machine} machine
 * @param {JobInfo} job
 * @param {string} ifRunning
 * @param {Call & { signal: AbortSignal }} call
 */
async function showFirstOutput(machine, { id, confined }, ifRunning, { permit, watcher, followUp, signal }) {
  const ended = await withDeadline(signal, FIRST_OUTPUT_MS, (limited) => machine.waitJob(id, limited))
  const log = await showLog(machine, id)
  if (ended) await watcher.noteSeen(permit, ended, { keepsNotice: true })
  return [
    ended ? `It ${showState(ended)}.${followUp ? ' Do the follow_up now.' : ''}` : ifRunning,
    ...showChanges(ended?.changes, ended?.exitCode),
    ...confined && ended?.exitCode ? await confinementHint(machine, log) : [],
    ...ended ? fileSizeHint(machine.disk, ended, log) : [],
    log ? `output:\n${log}` : `No output${ended ? '' : ' so far'}.`,
  ].join('\n')
}

/**
 * @param {Command} command
 * @param {number} timeoutMs
 * @param {Call} call
 */
async function runInBackground(command, timeoutMs, call) {
  let shown = ''
  const { id } = await call.permit.exec(command, async (machine, request, { signal }) => {
    const job = await machine.startJob({ ...request, timeoutMs })
    const ifRunning = await call.watcher.add(call, job.id) + (call.followUp ? '' : releaseHint(call))
    const show = () => showFirstOutput(machine, job, ifRunning, { ...call, signal })
    shown = await call.watcher.holdNotice(call.permit, job.id, show)
      .catch((error) => `${ifRunning}\nIts output cannot be read now: ${messageOf(error)}`)
    return job
  })
  return `Started as job ${id}. ${shown}`
}

module.exports = parameters.defineTool({
  name: 'machine_exec',
  reportsNetwork: true,
  description: 'Run a shell command, in a fresh shell each time. A slow one becomes a job.',
  parameters: {
    command: parameters.filledText(),
    cwd: parameters.path().optional(),
    stdin: parameters.text().optional(),
    timeout_s: parameters.within(z.number(), 0, MAX_TIMEOUT_S).optional().describe('Also ends a job'),
    background: z.boolean().optional(),
    tty: z.boolean().optional().describe('For a REPL or a program that prompts'),
    read_only: z.boolean().optional().describe('Block all writes and network'),
    follow_up: parameters.text(MAX_REASON_CHARS).optional().describe('What to do when the job ends'),
    unconfined: z.boolean().optional().describe('Ask for access beyond the workspace'),
    hosts: hostList(MAX_HOSTS).optional().describe('Ask to let a sandbox reach these'),
    reason: parameters.text(MAX_REASON_CHARS).optional().describe('Shown to the approver'),
  },
  async run({ command, cwd, stdin, unconfined, reason, timeout_s: timeoutS = 0, background, tty, ...more }, call) {
    const { read_only: readOnly, follow_up: followUp, hosts = [] } = more
    const conflict = readOnly && readOnlyConflict({ background, tty, unconfined, hosts })
    if (conflict) return conflict
    if (tty && stdin) return 'Wrong arguments. stdin: Not with tty. Start it, then type with machine_job write.'
    const run = tty ? startTerminal : background ? runInBackground : runInForeground
    const forecaster = forecastCommand({ command, cwd, stdin }, call)
    const wanted = { command, cwd, stdin, unconfined, readOnly, reason, forecaster }
    const isIgnored = hosts.length > 0 && !await call.permit.reach(hosts, wanted)
    const shown = await run(wanted, Math.ceil(timeoutS * 1000), { ...call, followUp })
    return isIgnored ? `${hostsIgnored(call)}\n${shown}` : shown
  },
})

const { z } = require('zod')
const { uncapped } = require('../../text/output')
const parameters = require('../parameters')
const { confinementHint, showEnd, showOutput } = require('./status')

/** @import { ExecResult } from '../../..' */
/** @import { Command } from '../../policy/types' */
/** @import { Call } from '../types' */

const MAX_TIMEOUT_S = 7 * 24 * 3600
/** More than is shown, because colour codes and redraws take up room until they are removed. */
const FETCHED_BYTES = 32_000
const WILL_POST = 'The chat is told when it ends, so you need not wait. machine_job shows its output or kills it.'
const LIMITS = {
  memory: 'It ran into the sandbox\'s memory limit.',
  processes: 'It ran into the sandbox\'s limit on the number of processes.',
}

/**
 * @param {ExecResult} result
 * @param {boolean} wasConfined
 */
function showResult(result, wasConfined) {
  const { jobId, promoted, limitHit } = result
  const streams = result.capped ?? { stdout: uncapped(result.stdout), stderr: uncapped(result.stderr) }
  const [stdout, stderr] = [streams.stdout, streams.stderr].map(showOutput)
  const lines = [promoted ? `Still running, now as job ${jobId}. ${WILL_POST}` : `The command ${showEnd(result)}.`]
  if (limitHit) lines.push(LIMITS[limitHit])
  if (jobId && !promoted) lines.push(`It left processes running, as job ${jobId}. machine_job can kill them.`)
  if (wasConfined) lines.push(...confinementHint(result.exitCode === 0 ? stderr : `${stdout}\n${stderr}`))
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
async function runInForeground(command, timeoutMs, { permit, session, config, watcher }) {
  let wasConfined = false
  const result = await permit.exec(command, (machine, request, { signal }) => {
    wasConfined = request.confine
    const limits = { timeoutMs, maxOutputBytes: FETCHED_BYTES, promoteAfterMs: config.foregroundMs }
    return machine.exec({ ...request, ...limits }, signal)
  })
  if (result.promoted && result.jobId) await watcher.add({ permit, session }, result.jobId)
  return showResult(result, wasConfined)
}

/**
 * @param {Command} command
 * @param {number} timeoutMs
 * @param {Call} call
 */
async function runInBackground(command, timeoutMs, { permit, session, watcher }) {
  const { id } = await permit.exec(command, (machine, request) => machine.startJob({ ...request, timeoutMs }))
  await watcher.add({ permit, session }, id)
  return `Started as job ${id}. ${WILL_POST}`
}

module.exports = parameters.defineTool({
  name: 'machine_exec',
  description: 'Run a shell command, with no terminal. Each call is a fresh shell in the workspace: cd and '
    + 'variables do not carry over. A slow command becomes a background job.',
  parameters: {
    command: parameters.filledText(),
    cwd: parameters.path().optional(),
    stdin: parameters.text().optional(),
    timeout_s: z.number().min(0).max(MAX_TIMEOUT_S).optional().describe('Kill it after this long, even as a job'),
    background: z.boolean().optional().describe('Start as a job'),
    unconfined: z.boolean().optional().describe('Ask a person for access beyond the workspace'),
    reason: z.string().optional().describe('Shown to the person who approves'),
  },
  run({ command, cwd, stdin, unconfined, reason, timeout_s: timeoutS = 0, background }, call) {
    const run = background ? runInBackground : runInForeground
    return run({ command, cwd, stdin, unconfined, reason }, Math.ceil(timeoutS * 1000), call)
  },
})

const { z } = require('zod')
const { isCopyId } = require('../../policy/running-copies')
const { withDeadline } = require('../../signals')
const { clipLine } = require('../../text/bounds')
const { fileSizeHint } = require('../../text/disk')
const parameters = require('../parameters')
const { showChanges } = require('../undo/changes')
const { confinementHint } = require('./confinement')
const { copiesOf, inspectCopy, machineOfCopy, showCopy } = require('./copies')
const { showTerminal, writeToTerminal } = require('./interactive')
const { release } = require('./release')
const { findJob, showLog, showState } = require('./status')

/** @import { JobInfo, Machine } from '../../..' */
/** @import { JobCall as Call } from './types' */
/** @typedef {(machine: Machine, job: JobInfo, signal: AbortSignal, call: Call) => Promise<JobInfo>} JobAction */

const LISTED_COMMAND_CHARS = 160
const MAX_FOLLOW_UP_CHARS = 4096

/** @param {JobInfo} job */
function showListed(job) {
  const command = clipLine(JSON.stringify(job.command), LISTED_COMMAND_CHARS)
  const marks = `${job.tty ? ' (terminal)' : ''}${job.released ? ' (released)' : ''}`
  return `Job ${job.id}${marks} ${showState(job)}: ${command}`
}

/**
 * The state is read before the log, so the log of a job that has ended is complete.
 * @param {Machine} machine
 * @param {JobInfo} job
 * @param {Call} call
 */
async function showWithLog(machine, job, { recorder }) {
  const changes = showChanges(await recorder.changesOf(machine, job), job.exitCode)
  const log = await showLog(machine, job.id)
  const isConfined = job.confined ?? (!machine.isolated && machine.canConfine)
  const hint = job.exitCode && isConfined ? await confinementHint(machine, log) : []
  hint.push(...fileSizeHint(machine.disk, job, log))
  return [`Job ${job.id} ${showState(job)}.`, ...changes, ...hint, log ? `output:\n${log}` : 'No output.'].join('\n')
}

/** @type {Record<'output' | 'wait' | 'kill', JobAction>} */
const ACTIONS = {
  output: async (_machine, job) => job,
  async wait(machine, job, signal, { config }) {
    // A terminal is waited on until it prompts, when it is shown.
    if (job.tty) return job
    return await withDeadline(signal, config.foregroundMs, (limited) => machine.waitJob(job.id, limited))
      ?? findJob(machine, job.id)
  },
  async kill(machine, { id }, signal) {
    await machine.killJob(id)
    return machine.waitJob(id, signal)
  },
}

/** @param {Call} call */
function list(call) {
  const { permit, watcher, recorder } = call
  return permit.inspect({ name: 'list' }, async (machine) => {
    const lines = copiesOf(call).map(showCopy)
    for (const job of await machine.jobs()) {
      lines.push(showListed(job), ...job.changes ? showChanges(await recorder.changesOf(machine, job)) : [])
      await watcher.noteSeen(permit, job)
    }
    return lines.join('\n') || 'This conversation has no jobs here.'
  })
}

/**
 * @param {keyof ACTIONS} action
 * @param {string} id
 * @param {Call} call
 */
function inspect(action, id, call) {
  const { permit, watcher } = call
  return permit.inspect({ name: action, id }, async (machine, { signal }) => {
    const found = await findJob(machine, id)
    if (call.followUp && found.state === 'running') {
      return `Job ${id} is still running. ${await watcher.setFollowUp(call, id)}`
    }
    const job = await ACTIONS[action](machine, found, signal, call)
    if (job.tty) return showTerminal(machine, job, { action, signal }, call)
    const text = await showWithLog(machine, job, call)
    await watcher.noteSeen(permit, job)
    return text
  })
}

module.exports = parameters.defineTool({
  name: 'machine_job',
  reportsNetwork: true,
  description: 'Manage jobs. write types into a terminal; release lets a service outlive this conversation.',
  parameters: {
    action: z.enum(['list', 'output', 'wait', 'kill', 'write', 'release']),
    id: parameters.word().optional(),
    input: parameters.text().optional().describe('End a line with <Enter>. Also <C-c> <Esc> <Up> etc.'),
    follow_up: parameters.text(MAX_FOLLOW_UP_CHARS).optional(),
  },
  chooseMachine: ({ id }, { conversationId }, shared) => machineOfCopy(id, conversationId, shared),
  async run({ action, id, input, follow_up: followUp }, call) {
    if (followUp && action !== 'wait') return 'Wrong arguments. follow_up: Only for the action wait. Nothing was done.'
    if (input && action !== 'write') return 'Wrong arguments. input: Only for the action write. Nothing was typed.'
    if (action === 'list') return list(call)
    if (!id) return `Wrong arguments. id: Required for ${action}.`
    if (isCopyId(id)) return inspectCopy(action, id, call)
    if (action === 'release') return release(id, call)
    return call.watcher.holdNotice(call.permit, id, () => (
      action === 'write' ? writeToTerminal(id, input ?? '', call) : inspect(action, id, { ...call, followUp })
    ))
  },
})

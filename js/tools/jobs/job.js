const { z } = require('zod')
const { environmentError } = require('../../errors')
const { withDeadline } = require('../../signals')
const { clipLine } = require('../../text/bounds')
const parameters = require('../parameters')
const { confinementHint, showLog, showState } = require('./status')

/** @import { JobInfo, Machine } from '../../..' */
/** @import { Call } from '../types' */
/** @typedef {(machine: Machine, id: string, signal: AbortSignal, call: Call) => Promise<JobInfo>} JobAction */

const LISTED_COMMAND_CHARS = 160

/** @param {JobInfo} job */
const showListed = (job) =>
  `Job ${job.id} ${showState(job)}: ${clipLine(JSON.stringify(job.command), LISTED_COMMAND_CHARS)}`

/**
 * @param {Machine} machine
 * @param {string} id
 */
async function findJob(machine, id) {
  const job = (await machine.jobs()).find((candidate) => candidate.id === id)
  if (!job) throw environmentError('NOT_FOUND', `This conversation has no job ${id} on ${machine.name}.`)
  return job
}

/**
 * The state is read before the log, so the log of a job that has ended is complete.
 * @param {Machine} machine
 * @param {JobInfo} job
 */
async function showWithLog(machine, job) {
  const log = await showLog(machine, job.id)
  const hint = job.exitCode && !machine.isolated && machine.canConfine ? confinementHint(log) : []
  return [`Job ${job.id} ${showState(job)}.`, ...hint, log ? `output:\n${log}` : 'No output.'].join('\n')
}

/** @type {Record<'output' | 'wait' | 'kill', JobAction>} */
const ACTIONS = {
  output: findJob,
  async wait(machine, id, signal, { config }) {
    return await withDeadline(signal, config.foregroundMs, (limited) => machine.waitJob(id, limited))
      ?? findJob(machine, id)
  },
  async kill(machine, id, signal) {
    await machine.killJob(id)
    return machine.waitJob(id, signal)
  },
}

/** @param {Call} call */
async function list({ permit, watcher }) {
  const jobs = await permit.inspect('list', (machine) => machine.jobs())
  await Promise.all(jobs.map((job) => watcher.noteSeen(permit, job)))
  return jobs.map(showListed).join('\n') || 'This conversation has no jobs here.'
}

module.exports = parameters.defineTool({
  name: 'machine_job',
  description: 'List this conversation\'s background jobs, or show the output of one, wait a while for it, or kill it.',
  parameters: { action: z.enum(['list', 'output', 'wait', 'kill']), id: z.string().optional() },
  async run({ action, id }, call) {
    if (action === 'list') return list(call)
    if (!id) return `Wrong arguments. id: Required for ${action}.`
    const { permit, watcher } = call
    return permit.inspect(`${action} ${id}`, (machine, { signal }) => watcher.holdNotice(permit, id, async () => {
      const job = await ACTIONS[action](machine, id, signal, call)
      const text = await showWithLog(machine, job)
      await watcher.noteSeen(permit, job)
      return text
    }))
  },
})

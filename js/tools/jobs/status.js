// How commands and jobs are described to the model.
const { environmentError } = require('../../errors')
const { MAX_PAGE_BYTES, keepEnds } = require('../../text/bounds')
const { decodeLog, joinOutput } = require('../../text/output')
const { finalText } = require('../../text/terminal')

/** @import { Capped, ExecResult, JobInfo, Machine } from '../../..' */

/** Of each stream of a command, and of a job's log. */
const SHOWN_BYTES = MAX_PAGE_BYTES / 2
/** What programs print when confinement stops them, in English and Chinese locales. */
const BLOCKED = /permission denied|operation not permitted|read-only file system|\bE(?:ACCES|PERM)\b|权限不够|不允许的操作/i
const CONFINEMENT_HINT = 'Commands here are confined: they write only in the workspace, read no protected file and '
  + 'reach no unix socket. If that was the cause, run it again with unconfined: true and a reason; a person decides.'

/**
 * @param {Machine} machine
 * @param {string} id
 */
async function findJob(machine, id) {
  const job = (await machine.jobs()).find((candidate) => candidate.id === id)
  if (!job) throw environmentError('NOT_FOUND', `This conversation has no job ${id} on ${machine.name}.`)
  return job
}

/** @param {Pick<ExecResult, 'exitCode' | 'signal' | 'timedOut'>} end */
function showEnd({ exitCode, signal, timedOut }) {
  if (timedOut) return 'timed out, and all its processes were ended'
  return exitCode === null ? `was ended by ${signal ?? 'a signal'}` : `exited with code ${exitCode}`
}

/** @param {JobInfo} job */
function showState(job) {
  if (job.state === 'running') return 'is still running'
  if (job.state === 'lost') return 'was lost, and its result is unknown (the machine may have restarted)'
  return job.state === 'killed' && !job.timedOut ? 'was killed' : showEnd(job)
}

/** @param {Capped} output */
function showOutput({ head, omitted, tail }) {
  const [start, end] = omitted ? [head, tail] : [head + tail, '']
  return joinOutput(keepEnds({ head: finalText(start), omitted, tail: finalText(end) }, SHOWN_BYTES))
}

/**
 * @param {Machine} machine
 * @param {string} id
 */
const showLog = async (machine, id) => showOutput(decodeLog(await machine.jobLog(id), machine.codePage))

/**
 * @param {string} output Of a confined command.
 * @returns {string[]} A line on how to ask for more, if it seems to have been stopped.
 */
const confinementHint = (output) => (BLOCKED.test(output) ? [CONFINEMENT_HINT] : [])

module.exports = { confinementHint, findJob, showEnd, showLog, showOutput, showState }

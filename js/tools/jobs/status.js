// How commands and jobs are described to the model.
const { environmentError } = require('../../errors')
const { MAX_PAGE_BYTES, keepEnds } = require('../../text/bounds')
const { decodeLog, joinOutput } = require('../../text/output')
const { draw } = require('../../text/terminal')

/** @import { Capped, ExecResult, JobInfo, Machine } from '../../..' */

/** Of each stream of a command, and of a job's log. */
const SHOWN_BYTES = MAX_PAGE_BYTES / 2
const CUT = 'For all of it, send the output to a file, then use machine_read or machine_search.'
const BINARY = 'The output is binary or has control characters, which were dropped; ␀ is a zero byte. od -c shows all.'
const INVALID = '\ufffd stands for bytes that are not text in a known encoding; iconv or od can show them.'
const REDRAWN = 'Text that was overwritten, as in a progress bar, or inside escape codes is left out. cat -v shows it.'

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
  if (job.state === 'lost') return 'was lost, and its result is unknown (the machine may have restarted or slept)'
  return job.state === 'killed' && !job.timedOut ? 'was killed' : showEnd(job)
}

/**
 * The text, and after it a line in brackets for each way in which it is not what was printed.
 * @param {Capped} output
 */
function showOutput({ head, omitted, tail }) {
  const [start, end] = (omitted ? [head, tail] : [head + tail, '']).map(draw)
  const whole = { head: start.text, omitted, tail: end.text }
  const kept = keepEnds(whole, SHOWN_BYTES)
  const text = joinOutput(kept)
  const notes = [
    (omitted > 0 || kept.head !== whole.head) && CUT,
    (start.isBinary || end.isBinary) && BINARY,
    text.includes('\ufffd') && INVALID,
    (start.hidesText || end.hidesText) && REDRAWN,
  ]
  return [text, ...notes.map((note) => note && `[${note}]`)].filter(Boolean).join('\n')
}

/**
 * @param {Machine} machine
 * @param {string} id
 */
const showLog = async (machine, id) => showOutput(decodeLog(await machine.jobLog(id), machine.codePage))

module.exports = { findJob, showEnd, showLog, showOutput, showState }

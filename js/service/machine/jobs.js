// The jobs of the Machine API.
const { z } = require('zod')
const { isEnvironmentError } = require('../../errors')
const { decodeLog, joinOutput } = require('../../text/output')
const { text, validate } = require('../../validate')
const { openStream } = require('./call')
const { GRACE_MS, MAX_OUTPUT_BYTES, callForParts, prepareCommand } = require('./commands')
const { JobStream } = require('./job-stream')
const { lineParser, parseReply, replies, terminalSize } = require('./replies')

/** @import { Machine } from '../../..' */
/** @import { RunnerClient } from '../types' */

const MAX_LISTED_JOBS = 10_000
/** The head and tail that src/runner/jobs/log.h keeps. */
const MAX_LOG_BYTES = 256 * 1024

const jobRequest = z.object({ id: text(64), cursor: z.number().int().nonnegative().default(0) })

/**
 * @param {Pick<RunnerClient, 'call'>} client
 * @param {{ all?: boolean, passive?: boolean }} [options] `all`: of every conversation on the target.
 */
async function listJobs(client, { all, passive } = {}) {
  const lines = lineParser(replies.listedJob, MAX_LISTED_JOBS)
  const options = { passive, timeoutMs: GRACE_MS, maxBytes: MAX_OUTPUT_BYTES, onOutput: lines.add }
  await client.call('job.list', { all }, options)
  return lines.items
}

/**
 * @param {RunnerClient} client
 * @param {number | undefined} codePage
 * @returns {Pick<Machine, 'startJob' | 'jobs' | 'jobLog' | 'jobOutput' | 'attachJob' | 'resizeJob' | 'waitJob'
 *   | 'watchJob' | 'killJob' | 'releaseJob'>}
 */
function jobMethods(client, codePage) {
  /** @type {(id: string, signal: AbortSignal | undefined, passive: boolean) => ReturnType<Machine['waitJob']>} */
  async function wait(id, signal, passive) {
    const params = validate(jobRequest, { id })
    const options = { signal, passive, isStream: true, keepsAwake: true }
    for (;;) {
      try {
        return parseReply(replies.job, await client.call('job.wait', params, options))
      } catch (error) {
        // The job outlives an edit, so the wait moves to the new link.
        if (!isEnvironmentError(error) || error.reason !== 'link.retired') throw error
      }
    }
  }

  /** @type {Machine['jobLog']} */
  async function jobLog(id, cursor) {
    const params = validate(jobRequest, { id, cursor })
    const options = { timeoutMs: GRACE_MS, maxBytes: MAX_LOG_BYTES }
    const { reply, take } = await callForParts(client, 'job.output', params, options)
    const log = parseReply(replies.jobOutput, reply)
    return { ...log, ...take(log) }
  }

  return {
    async startJob(request) {
      const { params, input } = prepareCommand(request, 0)
      const reply = await client.call('job.start', params, { input, timeoutMs: GRACE_MS, isTransfer: true })
      client.noteJob()
      return parseReply(replies.job, reply)
    },

    async jobs() {
      return (await listJobs(client)).map((job) => replies.job.parse(job))
    },

    jobLog,

    async jobOutput(id, cursor) {
      const log = decodeLog(await jobLog(id, cursor), codePage)
      return { output: joinOutput(log), cursor: log.cursor }
    },

    attachJob(id, { cursor, passive, signal } = {}) {
      const params = validate(jobRequest, { id, cursor })
      const open = (/** @type {string} */ method) => openStream(client, method, params, { passive, signal })
      return new JobStream(open('job.attach'), () => open('job.input'), params.cursor)
    },

    async resizeJob(id, size) {
      const params = { tty: validate(terminalSize, size), ...validate(jobRequest, { id }) }
      await client.call('job.input', params, { isStream: true, timeoutMs: GRACE_MS })
    },

    waitJob: (id, signal) => wait(id, signal, false),

    watchJob(id, signal) {
      client.noteJob()
      return wait(id, signal, true)
    },

    async killJob(id) {
      await client.call('job.kill', validate(jobRequest, { id }), { timeoutMs: GRACE_MS })
    },

    async releaseJob(id) {
      await client.call('job.release', validate(jobRequest, { id }), { timeoutMs: GRACE_MS })
    },
  }
}

module.exports = { jobMethods, listJobs }

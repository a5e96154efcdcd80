// The commands and jobs of the Machine API. A spread comes last in its object, since V8 is slow to add to a copy.
const { z } = require('zod')
const { environmentError } = require('../../errors')
const { decodeOutput, incompleteTail } = require('../../text/output')
const { duration, text, validate, variables } = require('../../validate')
const { lineParser, misbehaved, parseReply, replies } = require('./replies')

/** @import { ExecRequest, Machine } from '../../..' */
/** @import { Channel } from '../types' */

const DEFAULT_TIMEOUT_MS = 600_000
const DEFAULT_OUTPUT_BYTES = 65_536
const MAX_SCRIPT_BYTES = 1024 * 1024
const MAX_STDIN_BYTES = 16 * 1024 * 1024
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024
const MAX_LISTED_JOBS = 10_000
/** How long the runner may take beyond a command's own time, and for any other job request. */
const GRACE_MS = 30_000

const execRequest = z.object({
  command: text(Infinity),
  cwd: text().optional(),
  env: variables.optional(),
  stdin: z.union([z.string(), z.instanceof(Uint8Array)]).optional(),
  timeoutMs: duration.optional(),
  maxOutputBytes: z.number().int().min(0).max(MAX_OUTPUT_BYTES).default(DEFAULT_OUTPUT_BYTES),
  confine: z.boolean().optional(),
  promoteAfterMs: duration.optional(),
})
const jobRequest = z.object({ id: text(64), cursor: z.number().int().nonnegative().default(0) })

/**
 * The runner would refuse it too, but only after it had crossed the network.
 * @param {string} field
 * @param {string | Uint8Array} input
 * @param {number} maxBytes
 */
function refuseOver(field, input, maxBytes) {
  if (input.length <= maxBytes && Buffer.byteLength(input) <= maxBytes) return
  throw environmentError('LIMIT', `${field}: it is longer than ${maxBytes} bytes`, { field })
}

/**
 * @param {ExecRequest} request
 * @param {number} defaultTimeoutMs
 */
function prepareCommand(request, defaultTimeoutMs) {
  const { command, stdin, timeoutMs = defaultTimeoutMs, ...rest } = validate(execRequest, request)
  refuseOver('command', command, MAX_SCRIPT_BYTES)
  refuseOver('stdin', stdin ?? '', MAX_STDIN_BYTES)
  const script = Buffer.from(command)
  return { params: { timeoutMs, scriptBytes: script.length, ...rest }, input: stdin ? [script, stdin] : [script] }
}

/**
 * Makes a call whose output is several parts, of lengths that its reply gives.
 * @param {Channel} channel
 * @param {Parameters<Channel['call']>} call
 * @returns {Promise<{ reply: string | undefined, take(length: number): Buffer }>} `take` gives the next part.
 */
async function callForParts(channel, ...[method, params, options]) {
  /** @type {Buffer[]} */
  const chunks = []
  const reply = await channel.call(method, params, { onOutput: (chunk) => chunks.push(chunk), ...options })
  const bytes = Buffer.concat(chunks)
  let at = 0
  /** @param {number} length */
  function take(length) {
    if (at + length > bytes.length) throw misbehaved('less output than it announced')
    return bytes.subarray(at, (at += length))
  }
  return { reply, take }
}

/**
 * @param {Pick<Channel, 'call'>} channel
 * @param {{ all?: boolean, passive?: boolean }} [options] `all`: of every conversation on the target.
 */
async function listJobs(channel, { all, passive } = {}) {
  const lines = lineParser(replies.listedJob, MAX_LISTED_JOBS)
  const options = { passive, timeoutMs: GRACE_MS, maxBytes: MAX_OUTPUT_BYTES, onOutput: lines.add }
  await channel.call('job.list', { all }, options)
  return lines.items
}

/**
 * @param {Channel} channel
 * @param {number | undefined} codePage
 * @returns {Pick<Machine, 'exec' | 'startJob' | 'jobs' | 'jobOutput' | 'waitJob' | 'watchJob' | 'killJob'>}
 */
function commandMethods(channel, codePage) {
  /** @type {(head: Buffer, omitted: number, tail: Buffer) => string} */
  const decode = (head, omitted, tail) => decodeOutput(head, omitted, tail, codePage)

  /** @type {(id: string, signal: AbortSignal | undefined, passive: boolean) => ReturnType<Machine['waitJob']>} */
  async function wait(id, signal, passive) {
    const params = validate(jobRequest, { id })
    return parseReply(replies.job, await channel.call('job.wait', params, { signal, passive }))
  }

  return {
    async exec(request, signal) {
      const { params, input } = prepareCommand(request, DEFAULT_TIMEOUT_MS)
      const longestMs = Math.min(params.timeoutMs || Infinity, params.promoteAfterMs || Infinity)
      const timeoutMs = longestMs === Infinity ? 0 : longestMs + GRACE_MS
      const maxBytes = 2 * params.maxOutputBytes
      const { reply, take } = await callForParts(channel, 'exec', params, { input, signal, timeoutMs, maxBytes })
      const { stdout, stderr, ...result } = parseReply(replies.exec, reply)
      if (result.jobId) channel.noteJob()
      return {
        stdout: decode(take(stdout.head), stdout.omitted, take(stdout.tail)),
        stderr: decode(take(stderr.head), stderr.omitted, take(stderr.tail)),
        omittedBytes: stdout.omitted + stderr.omitted,
        ...result,
      }
    },

    async startJob(request) {
      const { params, input } = prepareCommand(request, 0)
      const reply = await channel.call('job.start', params, { input, timeoutMs: GRACE_MS, isTransfer: true })
      channel.noteJob()
      return parseReply(replies.job, reply)
    },

    async jobs() {
      return (await listJobs(channel)).map((job) => replies.job.parse(job))
    },

    async jobOutput(id, cursor) {
      const params = validate(jobRequest, { id, cursor })
      const options = { timeoutMs: GRACE_MS, maxBytes: MAX_OUTPUT_BYTES }
      const { reply, take } = await callForParts(channel, 'job.output', params, options)
      const log = parseReply(replies.jobOutput, reply)
      const parts = [take(log.head), take(log.tail)]
      const [head, tail] = log.omitted ? parts : [Buffer.alloc(0), Buffer.concat(parts)]
      // The rest of a character that is still being printed comes with the next call.
      const held = log.running ? incompleteTail(tail) : 0
      const whole = tail.subarray(0, tail.length - held)
      const output = log.omitted ? decode(head, log.omitted, whole) : decode(whole, 0, head)
      return { output, cursor: log.cursor - held }
    },

    waitJob: (id, signal) => wait(id, signal, false),

    watchJob(id, signal) {
      channel.noteJob()
      return wait(id, signal, true)
    },

    async killJob(id) {
      await channel.call('job.kill', validate(jobRequest, { id }), { timeoutMs: GRACE_MS })
    },
  }
}

module.exports = { commandMethods, listJobs }

// The commands of the Machine API. A spread comes last in its object, since V8 is slow to add to a copy.
const { z } = require('zod')
const { environmentError } = require('../../errors')
const { decodeOutput, joinOutput } = require('../../text/output')
const { duration, invalid, text, validate, variables } = require('../../validate')
const { Collector } = require('./collector')
const { recording } = require('./recording')
const { misbehaved, parseReply, replies, terminalSize } = require('./replies')

/** @import { Capped, ExecRequest, Machine } from '../../..' */
/** @import { RunnerClient } from '../types' */

const DEFAULT_TIMEOUT_MS = 600_000
const DEFAULT_OUTPUT_BYTES = 65_536
const MAX_SCRIPT_BYTES = 4 * 1024 * 1024
const MAX_STDIN_BYTES = 64 * 1024 * 1024
/** A longer text is encoded piece by piece, so that the bot never holds a second copy. */
const PIECE_LENGTH = 64 * 1024
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024
/** How long the runner may take beyond a command's own time, and for any other job request. */
const GRACE_MS = 30_000
/** And beyond that to record its changes, which may mean copying large files that it removed. */
const RECORDING_MS = 1_800_000
const DEFAULT_TERMINAL = { columns: 80, rows: 24 }

/** @type {z.ZodType<AsyncIterable<Uint8Array>>} */
const byteStream = z.custom((value) => typeof value?.[Symbol.asyncIterator] === 'function')

const execRequest = z.object({
  command: text(Infinity),
  cwd: text().optional(),
  env: variables.optional(),
  stdin: z.union([z.string(), z.instanceof(Uint8Array), byteStream]).optional(),
  timeoutMs: duration.optional(),
  maxOutputBytes: z.number().int().min(0).max(MAX_OUTPUT_BYTES).default(DEFAULT_OUTPUT_BYTES),
  confine: z.boolean().optional(),
  accountHome: z.boolean().optional(),
  readOnly: z.boolean().optional(),
  promoteAfterMs: duration.optional(),
  record: recording.optional(),
  // The outer `optional` spares an ordinary command the cost of `preprocess`.
  tty: z.preprocess((tty) => (tty === true ? DEFAULT_TERMINAL : tty || undefined), terminalSize.optional()).optional(),
})

/** @type {(field: string, limit: number) => Error} */
const tooLong = (field, limit) => environmentError('LIMIT', `${field}: it is longer than ${limit} bytes`, { field })

/**
 * The runner would refuse it too, but only after it had crossed the network.
 * @param {string} field
 * @param {string | Uint8Array} input
 * @param {number} maxBytes
 */
function refuseOver(field, input, maxBytes) {
  if (input.length > maxBytes || Buffer.byteLength(input) > maxBytes) throw tooLong(field, maxBytes)
}

/**
 * No piece ends between the halves of a surrogate pair.
 * @param {string} whole
 */
function* piecesOf(whole) {
  for (let start = 0, end; start < whole.length; start = end) {
    end = start + PIECE_LENGTH
    if (Number(whole.codePointAt(end - 1)) > 0xffff) end++
    yield Buffer.from(whole.slice(start, end))
  }
}

/**
 * @param {Buffer} script
 * @param {Iterable<Uint8Array> | AsyncIterable<Uint8Array>} stdin
 */
async function* streamInput(script, stdin) {
  yield script
  let length = 0
  for await (const chunk of stdin) {
    if (!(chunk instanceof Uint8Array)) throw invalid('stdin', 'each chunk must be a Uint8Array')
    if ((length += chunk.length) > MAX_STDIN_BYTES) throw tooLong('stdin', MAX_STDIN_BYTES)
    yield chunk
  }
}

/**
 * @param {Buffer} script
 * @param {NonNullable<ExecRequest['stdin']>} stdin
 */
function inputOf(script, stdin) {
  if (typeof stdin !== 'string' && !(stdin instanceof Uint8Array)) return streamInput(script, stdin)
  refuseOver('stdin', stdin, MAX_STDIN_BYTES)
  if (stdin.length > PIECE_LENGTH) return streamInput(script, typeof stdin === 'string' ? piecesOf(stdin) : [stdin])
  return stdin.length ? [script, stdin] : [script]
}

/**
 * @param {ExecRequest} request
 * @param {number} defaultTimeoutMs
 */
function prepareCommand(request, defaultTimeoutMs) {
  const { command, stdin, timeoutMs = defaultTimeoutMs, ...rest } = validate(execRequest, request)
  refuseOver('command', command, MAX_SCRIPT_BYTES)
  const script = Buffer.from(command)
  const input = inputOf(script, stdin ?? '')
  const isStreamed = !Array.isArray(input)
  if (rest.tty && (isStreamed || input.length > 1)) throw invalid('stdin', 'a terminal takes its input from attachJob')
  if (rest.readOnly) rest.promoteAfterMs = undefined
  // A command's time starts once its input has arrived.
  const isTransfer = isStreamed || script.length > PIECE_LENGTH
  return { params: { timeoutMs, scriptBytes: script.length, ...rest }, input, isTransfer }
}

/**
 * Makes a call whose output is several parts, of lengths that its reply gives.
 * @param {RunnerClient} client
 * @param {Parameters<RunnerClient['call']>} call
 * @returns {Promise<{ reply: string | undefined, take(lengths: Capped<number>): Capped<Buffer> }>} `take` gives the
 *   next part.
 */
async function callForParts(client, ...[method, params, options]) {
  const output = new Collector()
  const reply = await client.call(method, params, { onOutput: (chunk) => output.add(chunk), ...options })
  const bytes = output.take()
  let at = 0
  /** @param {number} length */
  function next(length) {
    if (at + length > bytes.length) throw misbehaved('less output than it announced')
    return bytes.subarray(at, (at += length))
  }
  return { reply, take: ({ head, omitted, tail }) => ({ head: next(head), omitted, tail: next(tail) }) }
}

const programsRequest = z.object({ names: z.array(text(64).min(1)).max(64) })

/**
 * @param {RunnerClient} client
 * @param {number | undefined} codePage
 * @returns {Pick<Machine, 'exec' | 'findPrograms'>}
 */
function commandMethods(client, codePage) {
  return {
    async exec(request, signal) {
      const { params, input, isTransfer } = prepareCommand(request, DEFAULT_TIMEOUT_MS)
      if (params.tty) throw invalid('tty', 'a terminal is a job, so use startJob')
      const longestMs = Math.min(params.timeoutMs || Infinity, params.promoteAfterMs || Infinity)
      const timeoutMs = longestMs === Infinity ? 0 : longestMs + GRACE_MS + (params.record ? RECORDING_MS : 0)
      const maxBytes = 2 * params.maxOutputBytes
      const options = { input, isTransfer, signal, timeoutMs, maxBytes }
      const { reply, take } = await callForParts(client, 'exec', params, options)
      const { stdout, stderr, ...result } = parseReply(replies.exec, reply)
      if (result.jobId) client.noteJob()
      const [out, err] = [stdout, stderr].map((lengths) => decodeOutput(take(lengths), codePage))
      const omittedBytes = out.omitted + err.omitted
      const capped = omittedBytes ? { capped: { stdout: out, stderr: err } } : undefined
      return { stdout: joinOutput(out), stderr: joinOutput(err), omittedBytes, ...result, ...capped }
    },

    async findPrograms(names, signal) {
      const params = validate(programsRequest, { names })
      const reply = await client.call('programs', params, { signal, timeoutMs: GRACE_MS })
      const { found } = parseReply(replies.programs, reply)
      return names.filter((name) => found.includes(name))
    },
  }
}

module.exports = { GRACE_MS, MAX_OUTPUT_BYTES, callForParts, commandMethods, prepareCommand }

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
const MAX_SCRIPT_BYTES = 1024 * 1024
const MAX_STDIN_BYTES = 16 * 1024 * 1024
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024
/** How long the runner may take beyond a command's own time, and for any other job request. */
const GRACE_MS = 30_000
/** And beyond that to record its changes, which may mean copying large files that it removed. */
const RECORDING_MS = 1_800_000
const DEFAULT_TERMINAL = { columns: 80, rows: 24 }

const execRequest = z.object({
  command: text(Infinity),
  cwd: text().optional(),
  env: variables.optional(),
  stdin: z.union([z.string(), z.instanceof(Uint8Array)]).optional(),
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
  if (rest.tty && stdin?.length) throw invalid('stdin', 'a terminal takes its input from attachJob')
  if (rest.readOnly) rest.promoteAfterMs = undefined
  const script = Buffer.from(command)
  return { params: { timeoutMs, scriptBytes: script.length, ...rest }, input: stdin ? [script, stdin] : [script] }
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
      const { params, input } = prepareCommand(request, DEFAULT_TIMEOUT_MS)
      if (params.tty) throw invalid('tty', 'a terminal is a job, so use startJob')
      const longestMs = Math.min(params.timeoutMs || Infinity, params.promoteAfterMs || Infinity)
      const timeoutMs = longestMs === Infinity ? 0 : longestMs + GRACE_MS + (params.record ? RECORDING_MS : 0)
      const maxBytes = 2 * params.maxOutputBytes
      const { reply, take } = await callForParts(client, 'exec', params, { input, signal, timeoutMs, maxBytes })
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

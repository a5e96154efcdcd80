// Copies a file or a folder from one target to another, as a stream that the bot only passes on.
const { once } = require('node:events')
const { MessageChannel } = require('node:worker_threads')
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../errors')
const { validate } = require('../../validate')
const { openCall } = require('./call')
const { TREE_TIMEOUT_MS, access, change, path } = require('./files')
const { parseReply, replies } = require('./replies')

/** @import { Machine } from '../../..' */
/** @import { RunnerClient } from '../types' */

/**
 * @typedef {object} TreePlace
 * @property {RunnerClient} client
 * @property {string} path
 * @property {object} [params] Its access, and at the destination its `record`.
 */

/**
 * @typedef {object} TreeCopyOptions
 * @property {boolean} [merge] Fill a folder that exists. Otherwise the path is new, and the copy is all or nothing.
 * @property {boolean} [keepsOutwardLinks] Only between two places of one owner: a venv has links to /usr.
 * @property {boolean} [startsAtSource] Otherwise the source is not called until the destination is ready.
 * @property {number} [maxBytes] Of the stream: the contents, and for each entry its name and some 32 bytes.
 * @property {(bytes: number) => void} [onProgress] How much of the stream has passed.
 * @property {() => void} [onSent] Until this is called, the destination is sure to keep nothing.
 * @property {AbortSignal} [signal]
 */

/** @typedef {{ client: RunnerClient, key: string, isolated: boolean }} Target One conversation's, on one machine. */

/** A symbol, so that an object whose prototype is a machine has it too. */
const TARGET = Symbol('target')

const requests = {
  measure: access.extend({ path, forWindows: z.boolean().optional() }),
  copy: change.extend({ from: path, to: path, maxBytes: z.number().nonnegative().optional() }),
}

const { port1: nowhere } = new MessageChannel()
nowhere.close()

/**
 * V8 lets tens of megabytes of dead buffers gather. One that is sent to a closed port is freed at once.
 * @param {Buffer} chunk One that has been passed on, and that nothing else refers to.
 */
function free({ buffer, length }) {
  if (buffer instanceof ArrayBuffer && buffer.byteLength === length) nowhere.postMessage(null, [buffer])
}

/**
 * @param {unknown} error
 * @returns {never}
 */
function failAtSource(error) {
  throw isEnvironmentError(error) ? Object.assign(error, { atSource: true }) : error
}

/**
 * Keeps modes, times and links. Of what was left out, it names the first few, by their paths from the top.
 * @param {TreePlace} from
 * @param {TreePlace} to
 * @param {TreeCopyOptions} [options]
 */
async function copyTree(from, to, options = {}) {
  const { merge, keepsOutwardLinks, maxBytes = Infinity, signal } = options
  const limits = { signal, timeoutMs: TREE_TIMEOUT_MS, isTransfer: true }
  /** @type {ReturnType<typeof openCall> | undefined} */
  let source
  /** @type {ReturnType<typeof replies.treeRead.parse> | undefined} */
  let read
  let isOver = false
  let onReady = () => {}
  const ready = new Promise((resolve) => (onReady = () => resolve(undefined)))

  function openSource() {
    const chunkByChunk = { readableObjectMode: true, readableHighWaterMark: 1 }
    source ??= openCall(from.client, 'tree.read', { ...from.params, path: from.path }, limits, chunkByChunk).end()
    // It may fail before it is read, and reading then throws the same.
    return source.on('error', () => {})
  }

  async function* chunks() {
    try {
      yield* openSource()
      read = parseReply(replies.treeRead, source?.reply)
    } catch (error) {
      failAtSource(error)
    }
  }

  async function* archive() {
    await ready
    if (isOver) return
    let bytes = 0
    for await (const chunk of chunks()) {
      bytes += chunk.length
      if (bytes > maxBytes) {
        throw environmentError('LIMIT', `copy ${from.path}: it is over ${maxBytes} bytes`, { reason: 'copy.too-large' })
      }
      yield chunk
      free(chunk)
      options.onProgress?.(bytes)
    }
    options.onSent?.()
  }

  try {
    if (options.startsAtSource) await once(openSource(), 'readable').catch(failAtSource)
    const params = { ...to.params, path: to.path, merge, keepsOutwardLinks }
    const reply = await to.client.call('tree.write', params, {
      ...limits, input: archive(), maxBytes: 1, onOutput: onReady,
    })
    const written = parseReply(replies.treeWritten, reply)
    return {
      ...written,
      leftOut: (read?.leftOut ?? 0) + written.leftOut,
      leftOutPaths: [...read?.leftOutPaths ?? [], ...written.leftOutPaths],
    }
  } finally {
    isOver = true
    source?.destroy()
  }
}

/**
 * Whether anything was copied is in doubt only once all has been sent, and then also after a cancel.
 * @param {unknown} error
 * @param {boolean} wasSent
 */
function withCertainty(error, wasSent) {
  if (!wasSent && isEnvironmentError(error, 'OUTCOME_UNKNOWN')) {
    const { reason, atSource } = error
    return environmentError('IO', 'copy: the connection was lost, and nothing was copied', { reason, atSource })
  }
  if (!wasSent || !isEnvironmentError(error, 'CANCELLED')) return error
  return environmentError('OUTCOME_UNKNOWN', 'copy: it was cancelled after all had been sent, so it may be complete')
}

/**
 * @param {Target} own
 * @returns {Pick<Machine, 'measure' | 'copy'> & { [TARGET]: Target }}
 */
function copyMethods(own) {
  return {
    [TARGET]: own,

    async measure(path, options) {
      const params = validate(requests.measure, { ...options, path })
      const limits = { signal: options?.signal, timeoutMs: TREE_TIMEOUT_MS }
      return parseReply(replies.treeMeasured, await own.client.call('tree.measure', params, limits))
    },

    async copy(from, to, options = {}) {
      const { maxBytes, from: _from, to: _to, ...params } = validate(requests.copy, { ...options, from, to })
      const { source, onProgress, signal } = options
      /** @type {Target | undefined} */
      const other = source ? Object(source.machine)[TARGET] : own
      if (!other) throw environmentError('INVALID', 'source.machine: must come from open()', { field: 'source' })
      const reading = { ...validate(access, source ?? options), guardAutorun: false }
      let wasSent = false
      const ends = /** @type {const} */ ([
        { client: other.client, path: from, params: reading }, { client: own.client, path: to, params },
      ])
      return copyTree(...ends, {
        keepsOutwardLinks: other.key === own.key,
        // A copy holds one sandbox's slot while it waits for the other's. In one order, no two wait for each other.
        startsAtSource: other.isolated && own.isolated && other.key < own.key,
        maxBytes,
        onProgress,
        onSent: () => (wasSent = true),
        signal,
      }).catch((error) => Promise.reject(withCertainty(error, wasSent)))
    },
  }
}

module.exports = { copyMethods, copyTree }

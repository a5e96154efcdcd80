// The files of the Machine API. Every rule about paths is the runner's.
const { z } = require('zod')
const { environmentError } = require('../../errors')
const { duration, text, validate } = require('../../validate')
const { openCall } = require('./call')
const { Collector } = require('./collector')
const { recording } = require('./recording')
const { lineParser, parseReply, replies } = require('./replies')

/** @import { FileOptions, Machine, Reported } from '../../..' */
/** @import { RunnerClient } from '../types' */

/** For a disk to answer, which on a NAS includes spinning up. */
const DISK_TIMEOUT_MS = 120_000
/** For a move or removal of a whole tree, which shows no progress. */
const TREE_TIMEOUT_MS = 1_800_000
const MAX_READ_BYTES = 256 * 1024 * 1024
const MAX_LISTING_BYTES = 64 * 1024 * 1024
const MAX_LISTED_ENTRIES = 250_000
const MAX_OLD_HEAD_BYTES = 16_384
const MAX_MATCHES = 100_000
const MAX_CONTEXT_LINES = 20

const path = text(32_768).min(1)
const count = z.number().int().nonnegative()
const flag = z.boolean().optional()
const access = z.object({ approved: z.array(text(32_768)).max(64).optional(), guardOutside: flag, guardAutorun: flag })
const change = access.extend({ record: recording.optional() })

const planned = z.object({ method: z.enum(['write', 'move', 'remove', 'copy']) })

const requests = {
  path: access.extend({ path }),
  read: access.extend({ path, offset: count.optional(), length: count.optional() }),
  stream: access.extend({ path, offset: count.optional() }),
  write: change.extend({ path, exclusive: flag, ifVersion: text(256).optional() }),
  list: access.extend({ path, offset: count.default(0), limit: count.max(MAX_LISTED_ENTRIES), foldersFirst: flag }),
  move: change.extend({ from: path, to: path, overwrite: flag }),
  remove: change.extend({ path, recursive: flag }),
  copy: access.extend({ path, type: z.enum(['file', 'directory']), size: z.number().nonnegative().optional() }),
  search: access.extend({
    path: path.optional(),
    glob: text(32_768).optional(),
    exclude: text(32_768).optional(),
    globIgnoresCase: flag,
    skipIgnored: flag,
    pattern: text(32_768).optional(),
    context: count.max(MAX_CONTEXT_LINES).default(0),
    totals: flag,
    maxMatches: count.min(1).max(MAX_MATCHES).default(200),
    timeoutMs: duration.min(1).default(20_000),
  }),
}

/** @param {Parameters<Machine['write']>[1]} data */
function chunksOf(data) {
  if (typeof data === 'string' || data instanceof Uint8Array) return [data]
  if (Object(data) === data && (Symbol.asyncIterator in data || Symbol.iterator in data)) return data
  throw environmentError('INVALID', 'data: must be a string, bytes or a stream of bytes', { field: 'data' })
}

/**
 * @param {RunnerClient} client
 * @param {() => string} [legacyEncoding] For a search.
 * @returns {Pick<Machine, 'plan' |
 *   'resolve' | 'read' | 'readStream' | 'write' | 'list' | 'listPage' | 'search' | 'stat' | 'move' | 'remove'>}
 */
function fileMethods(client, legacyEncoding) {
  /**
   * @param {string} method
   * @param {object} params
   * @param {FileOptions | undefined} options
   * @param {Parameters<RunnerClient['call']>[2]} [more]
   */
  function call(method, params, options, more) {
    const defaults = { signal: options?.signal, timeoutMs: DISK_TIMEOUT_MS, isTransfer: true }
    return client.call(method, params, { ...defaults, ...more })
  }

  /**
   * @param {string} method
   * @param {{ record?: object }} params
   * @param {FileOptions & Reported | undefined} options
   * @param {Parameters<RunnerClient['call']>[2]} more
   * @returns {Promise<any>} Its changes, or nothing without `record`, as the method's overloads say.
   */
  async function callToChange(method, params, options, more) {
    const onEffects = options?.onEffects
    const oldHead = new Collector()
    if (onEffects) more = { maxBytes: MAX_OLD_HEAD_BYTES, onOutput: (chunk) => oldHead.add(chunk), ...more }
    const reply = await call(method, onEffects ? { report: true, ...params } : params, options, more)
    onEffects?.({ oldHead: oldHead.take(), ...parseReply(replies.effects, reply) })
    return params.record && parseReply(replies.recorded, reply).changes
  }

  /** @type {Machine['listPage']} */
  async function listPage(path, options) {
    const params = validate(requests.list, { ...options, path })
    const lines = lineParser(replies.entry, params.limit)
    const reply = await call('list', params, options, { maxBytes: MAX_LISTING_BYTES, onOutput: lines.add })
    return { entries: lines.items, ...parseReply(replies.list, reply) }
  }

  return {
    async resolve(path, options) {
      const params = validate(requests.path, { path, guardAutorun: options?.guardAutorun })
      return parseReply(replies.resolve, await call('resolve', params, {}))
    },

    async stat(path, options) {
      const params = validate(requests.path, { ...options, path })
      return parseReply(replies.stat, await call('stat', params, options)).stat
    },

    async read(path, options) {
      const params = validate(requests.read, { ...options, path })
      const output = new Collector()
      const maxBytes = Math.min(params.length ?? Infinity, MAX_READ_BYTES)
      await call('read', { ...params, maxBytes }, options, { maxBytes, onOutput: (chunk) => output.add(chunk) })
      return output.take()
    },

    async* readStream(path, options) {
      const params = validate(requests.stream, { ...options, path })
      const limits = { signal: options?.signal, timeoutMs: DISK_TIMEOUT_MS, isTransfer: true }
      // As objects, the chunks that wait to be read are not copied into one.
      yield* openCall(client, 'read', params, limits, { readableObjectMode: true, readableHighWaterMark: 1 }).end()
    },

    async write(path, data, options) {
      const params = validate(requests.write, { ...options, path })
      // Recording may have to copy the old file to another disk.
      const timeoutMs = params.record ? TREE_TIMEOUT_MS : DISK_TIMEOUT_MS
      return callToChange('write', params, options, { input: chunksOf(data), timeoutMs })
    },

    listPage,

    async list(path, options) {
      const { entries, total } = await listPage(path, { ...options, offset: 0, limit: MAX_LISTED_ENTRIES })
      if (total <= MAX_LISTED_ENTRIES) return entries
      throw environmentError('LIMIT', `list ${path}: ${total} entries are over ${MAX_LISTED_ENTRIES}; use listPage`)
    },

    async search(request, options) {
      const params = validate(requests.search, { ...request, ...validate(access, options ?? {}) })
      const lines = lineParser(replies.match, params.maxMatches * (1 + 2 * params.context))
      const limits = { timeoutMs: params.timeoutMs + DISK_TIMEOUT_MS, isTransfer: false, maxBytes: MAX_LISTING_BYTES }
      const query = { ...params, legacyEncoding: legacyEncoding?.() }
      const reply = await call('search', query, options, { ...limits, onOutput: lines.add })
      return { matches: lines.items, ...parseReply(replies.search, reply) }
    },

    async plan(change, options) {
      const { method } = validate(planned, change)
      const params = validate(requests[method], { ...options, ...change, guardAutorun: false })
      return parseReply(replies.effects, await call(`${method}.plan`, params, options))
    },

    async move(from, to, options) {
      const params = validate(requests.move, { ...options, from, to })
      return callToChange('move', params, options, { timeoutMs: TREE_TIMEOUT_MS })
    },

    async remove(path, options) {
      const params = validate(requests.remove, { ...options, path })
      return callToChange('remove', params, options, { timeoutMs: TREE_TIMEOUT_MS })
    },
  }
}

module.exports = { MAX_CONTEXT_LINES, TREE_TIMEOUT_MS, access, change, fileMethods, path }

// The change sets of the Machine API.
const { z } = require('zod')
const { text, validate } = require('../../validate')
const { conversationIdOf } = require('../conversation-key')
const { Collector } = require('./collector')
const { TREE_TIMEOUT_MS, change } = require('./files')
const { recording, setId } = require('./recording')
const { lineParser, misbehaved, parseReply, replies } = require('./replies')

/** @import { ChangeSets } from '../../..' */
/** @import { RunnerClient } from '../types' */

const MAX_PAGE_ITEMS = 10_000
const MAX_PAGE_BYTES = 16 * 1024 * 1024
const MAX_UNDO_PATHS = 1000
const MAX_SIDE_BYTES = 1024 * 1024

const count = z.number().int().nonnegative()
const page = z.object({ offset: count.default(0), limit: count.max(MAX_PAGE_ITEMS).default(1000) })

const requests = {
  list: page.extend({ all: z.boolean().optional() }),
  show: page.extend({ id: setId }),
  read: change.extend({
    id: setId, path: text(32_768).min(1), change: z.enum(['added', 'changed', 'moved', 'removed']),
  }),
  undo: change.extend({ id: setId, paths: z.array(text(32_768).min(1)).min(1).max(MAX_UNDO_PATHS).optional() }),
  release: z.object({ id: setId }),
  job: z.object({ id: text(64), record: recording.optional() }),
}

/**
 * @param {RunnerClient} client
 * @returns {ChangeSets}
 */
function changeSetMethods(client) {
  /** @type {(method: string, params: object, signal?: AbortSignal) => ReturnType<RunnerClient['call']>} */
  const call = (method, params, signal) => client.call(method, params, { signal, timeoutMs: TREE_TIMEOUT_MS })

  /**
   * @template {z.ZodTypeAny} S
   * @param {string} method
   * @param {{ limit: number }} params
   * @param {S} shape
   * @param {AbortSignal} [signal]
   */
  async function readPage(method, params, shape, signal) {
    const lines = lineParser(shape, params.limit)
    const options = { signal, timeoutMs: TREE_TIMEOUT_MS, maxBytes: MAX_PAGE_BYTES, onOutput: lines.add }
    return { items: lines.items, ...parseReply(replies.changePage, await client.call(method, params, options)) }
  }

  return {
    async changeSets(options = {}) {
      const params = validate(requests.list, options)
      const { items, ...totals } = await readPage('changes.list', params, replies.changeSet, options.signal)
      const sets = items.map(({ conversation, ...set }) => ({ conversationId: conversationIdOf(conversation), ...set }))
      return { sets, ...totals }
    },

    async changesIn(id, options) {
      const params = validate(requests.show, { ...options, id })
      const { items, total } = await readPage('changes.show', params, replies.change, options?.signal)
      return { changes: items, total }
    },

    async changeContents(id, change, options) {
      const params = { ...validate(requests.read, { ...options, ...change, id }), maxBytes: MAX_SIDE_BYTES }
      const output = new Collector()
      const { isSame, before, after } = parseReply(replies.changeContents, await client.call('changes.read', params, {
        signal: options?.signal,
        timeoutMs: TREE_TIMEOUT_MS,
        maxBytes: 2 * MAX_SIDE_BYTES,
        onOutput: (chunk) => output.add(chunk),
      }))
      const bytes = output.take()
      const [split, rest] = [before, after].map((side) => (side?.isSent ? side.size : 0))
      if (split + rest !== bytes.length) throw misbehaved('contents of the wrong size')
      /** @type {(side: typeof before, start: number) => import('../../..').Contents | undefined} */
      const contentsOf = (side, start) => side && (
        { size: side.size, ...side.isSent && { bytes: bytes.subarray(start, start + side.size) } }
      )
      return { isSame, before: contentsOf(before, 0), after: contentsOf(after, split) }
    },

    async undo(id, options) {
      const params = validate(requests.undo, { ...options, id })
      return parseReply(replies.undo, await call('changes.undo', params, options?.signal))
    },

    async release(id) {
      return parseReply(replies.release, await call('changes.release', validate(requests.release, { id })))
    },

    async jobChanges(id, options) {
      const params = validate(requests.job, { ...options, id })
      return parseReply(replies.recorded, await call('job.changes', params, options?.signal)).changes
    },
  }
}

module.exports = { MAX_PAGE_ITEMS, MAX_SIDE_BYTES, changeSetMethods }

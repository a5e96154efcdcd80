// The change sets of the Machine API.
const { z } = require('zod')
const { text, validate } = require('../../validate')
const { conversationIdOf } = require('../conversation-key')
const { TREE_TIMEOUT_MS, change } = require('./files')
const { recording, setId } = require('./recording')
const { lineParser, parseReply, replies } = require('./replies')

/** @import { ChangeSets } from '../../..' */
/** @import { RunnerClient } from '../types' */

const MAX_PAGE_ITEMS = 10_000
const MAX_PAGE_BYTES = 16 * 1024 * 1024
const MAX_UNDO_PATHS = 1000

const count = z.number().int().nonnegative()
const page = z.object({ offset: count.default(0), limit: count.max(MAX_PAGE_ITEMS).default(1000) })

const requests = {
  list: page.extend({ all: z.boolean().optional() }),
  show: page.extend({ id: setId }),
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
    const { total } = parseReply(replies.list, await client.call(method, params, options))
    return { items: lines.items, total }
  }

  return {
    async changeSets(options = {}) {
      const params = validate(requests.list, options)
      const { items, total } = await readPage('changes.list', params, replies.changeSet, options.signal)
      const sets = items.map(({ conversation, ...set }) => ({ conversationId: conversationIdOf(conversation), ...set }))
      return { sets, total }
    },

    async changesIn(id, options) {
      const params = validate(requests.show, { ...options, id })
      const { items, total } = await readPage('changes.show', params, replies.change, options?.signal)
      return { changes: items, total }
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

module.exports = { MAX_PAGE_ITEMS, changeSetMethods }

// Copies a file or a folder from one target to another, as a stream that the bot only passes on.
const { environmentError } = require('../../errors')
const { openCall } = require('./call')
const { TREE_TIMEOUT_MS } = require('./files')
const { parseReply, replies } = require('./replies')

/** @typedef {{ client: import('../types').RunnerClient, path: string }} TreePlace */

/**
 * @typedef {object} TreeCopyOptions
 * @property {boolean} [merge] Fill a folder that exists. Otherwise the path is new, and the copy is all or nothing.
 * @property {boolean} [keepsOutwardLinks] Only between two places of one owner: a venv has links to /usr.
 * @property {number} [maxBytes] Of the stream: the contents, and for each entry its name and some 32 bytes.
 * @property {(bytes: number) => void} [onProgress] How much of the stream has passed.
 * @property {AbortSignal} [signal]
 */

/**
 * Keeps modes, times and links. Of what was left out, it names the first few, by their paths from the top.
 * @param {TreePlace} from
 * @param {TreePlace} to
 * @param {TreeCopyOptions} [options]
 */
async function copyTree(from, to, { merge, keepsOutwardLinks, maxBytes = Infinity, onProgress, signal } = {}) {
  const limits = { signal, timeoutMs: TREE_TIMEOUT_MS, isTransfer: true }
  /** @type {ReturnType<typeof openCall> | undefined} */
  let source

  async function* archive() {
    const chunkByChunk = { readableObjectMode: true, readableHighWaterMark: 1 }
    source = openCall(from.client, 'tree.read', { path: from.path }, limits, chunkByChunk).end()
    let bytes = 0
    for await (const chunk of source) {
      bytes += chunk.length
      if (bytes > maxBytes) throw environmentError('LIMIT', `copy ${from.path}: it is over ${maxBytes} bytes`)
      yield chunk
      onProgress?.(bytes)
    }
  }

  try {
    const params = { path: to.path, merge, keepsOutwardLinks }
    const reply = await to.client.call('tree.write', params, { ...limits, input: archive() })
    const [read, written] = [parseReply(replies.treeRead, source?.reply), parseReply(replies.treeWritten, reply)]
    return {
      ...written,
      leftOut: read.leftOut + written.leftOut,
      leftOutPaths: [...read.leftOutPaths, ...written.leftOutPaths],
    }
  } finally {
    source?.destroy()
  }
}

module.exports = { copyTree }

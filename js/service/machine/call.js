// One call to a runner, with its input and output paced so that memory stays bounded.
const { environmentError } = require('../../errors')
const { addon, errorFrom, startOp } = require('../../native')
const { childController } = require('../../signals')
const { approvalOf, misbehaved } = require('./replies')

/** Each slice is copied on the event loop, so a large input goes in many. */
const SLICE_BYTES = 256 * 1024

/**
 * @typedef {object} CallOptions
 * @property {boolean} [passive] Neither wakes a sandbox nor keeps it awake.
 * @property {number} [timeoutMs] The addon's own deadline.
 * @property {boolean} [isTransfer] The deadline is for each chunk, not for the whole.
 * @property {Iterable<Uint8Array | string> | AsyncIterable<Uint8Array | string>} [input]
 * @property {number} [maxBytes] All the output that the request can yield; a runner that sends more is lying.
 * @property {(chunk: Buffer) => unknown} [onOutput] Until a promise from it settles, the chunk counts as in flight.
 *   If it throws, so does the call.
 * @property {AbortSignal} [signal]
 */

/** @param {unknown} chunk */
function bytesOf(chunk) {
  if (typeof chunk === 'string') return Buffer.from(chunk)
  if (chunk instanceof Uint8Array) return chunk
  throw environmentError('INVALID', 'data: each chunk must be a Uint8Array', { field: 'data' })
}

/**
 * @param {number} id
 * @param {NonNullable<CallOptions['input']>} input
 * @param {{ isOver: boolean, wake(): void }} call `wake` is called when the addon wants more, and at the end.
 */
async function send(id, input, call) {
  for await (const chunk of input) {
    const bytes = bytesOf(chunk)
    for (let at = 0; at < bytes.length && !call.isOver; at += SLICE_BYTES) {
      if (addon().feed(id, bytes.subarray(at, at + SLICE_BYTES))) continue
      await new Promise((resolve) => (call.wake = () => resolve(undefined)))
    }
    if (call.isOver) return
  }
  addon().feed(id, null)
}

/**
 * @param {{ machine: number, conversation: string, quotaOwner?: string }} address
 * @param {string | null} method Null only opens the target.
 * @param {object} params
 * @param {CallOptions} options
 * @returns {Promise<string | undefined>} The reply's text.
 */
function callRunner({ machine, conversation, quotaOwner }, method, params, options) {
  const { passive, timeoutMs, isTransfer, input, maxBytes = 0, onOutput, signal } = options
  const request = method && JSON.stringify({ method, conversation, ...params })
  const callOptions = JSON.stringify({ conversation, quotaOwner, passive, timeoutMs, isTransfer })

  return new Promise((resolve, reject) => {
    const call = { isOver: false, wake() {} }
    let received = 0

    /** @param {unknown} error */
    function giveUp(error) {
      addon().cancel(id)
      reject(error)
    }

    /** @param {Buffer} chunk */
    function receive(chunk) {
      if ((received += chunk.length) > maxBytes) throw misbehaved('more output than was asked for')
      const taken = onOutput?.(chunk)
      if (taken instanceof Promise) taken.then(() => addon().consume(id, chunk.length), giveUp)
      else addon().consume(id, chunk.length)
    }

    const id = startOp((listener) => addon().call(machine, callOptions, request, listener), signal, (...args) => {
      if (args[0] === 'output') {
        try {
          return receive(args[1])
        } catch (error) {
          return giveUp(error)
        }
      }
      if (args[0] === 'done') {
        const [, failure, reply] = args
        call.isOver = true
        if (failure) reject(Object.assign(errorFrom(failure), approvalOf(failure, reply)))
        else resolve(reply)
      }
      call.wake()
    })
    if (input) send(id, input, call).catch(giveUp)
    else addon().feed(id, null)
  })
}

/**
 * A call's output as a stream, which the runner sends no faster than it is read. Leaving early cancels the call.
 * @param {(options: Pick<CallOptions, 'onOutput' | 'signal'>) => Promise<unknown>} start
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Buffer, void>}
 */
async function* streamOutput(start, signal) {
  /** @type {{ chunk: Buffer, markRead(value: void): void }[]} */
  const queue = []
  let wake = () => {}
  let isOver = false
  const controller = childController(signal)

  const call = start({
    signal: controller.signal,
    onOutput: (chunk) => new Promise((markRead) => {
      queue.push({ chunk, markRead })
      wake()
    }),
  })
  const end = () => {
    isOver = true
    wake()
  }
  call.then(end, end)
  try {
    while (queue.length > 0 || !isOver) {
      const next = queue.shift()
      if (next) yield next.chunk
      else await new Promise((resolve) => (wake = () => resolve(undefined)))
      next?.markRead()
    }
    await call
  } finally {
    controller.abort()
  }
}

module.exports = { callRunner, streamOutput }

// One call to a runner, with its input and output paced so that memory stays bounded.
const { environmentError } = require('../../errors')
const { addon, errorFrom, startTask } = require('../../native')
const { approvalOf, misbehaved } = require('./replies')

/** Each slice is copied on the event loop, so a large input goes in many. */
const SLICE_BYTES = 256 * 1024

/**
 * @typedef {object} CallOptions
 * @property {string} conversation Its key.
 * @property {string} [quotaOwner]
 * @property {boolean} [passive] Neither wakes a sandbox nor keeps it awake.
 * @property {number} [timeoutMs] The addon's own deadline.
 * @property {boolean} [isTransfer] The deadline is for each chunk, not for the whole.
 * @property {Iterable<Uint8Array | string> | AsyncIterable<Uint8Array | string>} [input]
 * @property {AbortSignal} [signal]
 */

/** A one-slot mailbox: `wait` returns at the next `ring`. */
function createBell() {
  let ring = () => {}
  return {
    ring: () => ring(),
    /** @returns {Promise<void>} */
    wait: () => new Promise((resolve) => {
      ring = resolve
    }),
  }
}

/** @param {unknown} chunk */
function bytesOf(chunk) {
  if (typeof chunk === 'string') return Buffer.from(chunk)
  if (chunk instanceof Uint8Array) return chunk
  throw environmentError('INVALID', 'data: each chunk must be a Uint8Array', { field: 'data' })
}

class Call {
  /** @type {Buffer[]} */
  #output = []
  /** @type {{ error?: unknown, reply?: string } | undefined} */
  #outcome
  /** @type {unknown} */
  #inputError
  #changed = createBell()
  #drained = createBell()
  #id

  /**
   * @param {number} machine
   * @param {string | null} method Null only opens the target.
   * @param {object} params
   * @param {CallOptions} options
   */
  constructor(machine, method, params, { input = [], signal, ...options }) {
    const request = method && JSON.stringify({ ...params, method, conversation: options.conversation })
    this.#id = startTask(
      (listener) => addon().call(machine, JSON.stringify(options), request, listener),
      signal,
      (...args) => this.#hear(...args),
    )
    this.#send(input).catch((error) => {
      this.#inputError = error
      addon().cancel(this.#id)
    })
  }

  /** @param {Parameters<import('../../native').Listener>} args */
  #hear(...args) {
    if (args[0] === 'output') this.#output.push(args[1])
    if (args[0] === 'done') {
      const [, failure, reply] = args
      const error = this.#inputError ?? (failure && Object.assign(errorFrom(failure), approvalOf(failure, reply)))
      this.#outcome = { error, reply }
    }
    if (args[0] !== 'output') this.#drained.ring()
    if (args[0] !== 'drain') this.#changed.ring()
  }

  /** @param {NonNullable<CallOptions['input']>} input */
  async #send(input) {
    for await (const chunk of input) {
      const bytes = bytesOf(chunk)
      for (let at = 0; at < bytes.length && !this.#outcome; at += SLICE_BYTES) {
        if (!addon().feed(this.#id, bytes.subarray(at, at + SLICE_BYTES))) await this.#drained.wait()
      }
      if (this.#outcome) return
    }
    addon().feed(this.#id, null)
  }

  /**
   * The output, then the reply's text. Leaving early cancels the call.
   * @param {number} maxBytes What the request can yield at most; a runner that sends more is lying.
   * @returns {AsyncGenerator<Buffer, string | undefined>}
   */
  async* output(maxBytes) {
    let total = 0
    try {
      while (this.#output.length || !this.#outcome) {
        const chunk = this.#output.shift()
        if (!chunk) {
          await this.#changed.wait()
          continue
        }
        total += chunk.length
        if (total > maxBytes) throw misbehaved('more output than was asked for')
        yield chunk
        addon().consume(this.#id, chunk.length)
      }
    } finally {
      if (!this.#outcome) addon().cancel(this.#id)
    }
    if (this.#outcome.error) throw this.#outcome.error
    return this.#outcome.reply
  }
}

/**
 * Runs a call to its end.
 * @param {AsyncGenerator<Buffer, string | undefined>} output
 * @param {(chunk: Buffer) => void} [onChunk]
 * @returns {Promise<string | undefined>} The reply's text.
 */
async function drain(output, onChunk) {
  try {
    for (;;) {
      const next = await output.next()
      if (next.done) return next.value
      onChunk?.(next.value)
    }
  } finally {
    await output.return(undefined)
  }
}

module.exports = { Call, drain }

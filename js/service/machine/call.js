// One call to a runner, or one stream, with input and output paced so that memory stays bounded.
const { Duplex, pipeline } = require('node:stream')
const { environmentError } = require('../../errors')
const { addon, errorFrom, startOp } = require('../../native')
const { approvalOf, misbehaved } = require('./replies')

/** @import { DuplexOptions } from 'node:stream' */
/** @import { RunnerClient } from '../types' */

/** Each slice is copied on the event loop, so a large input goes in many. */
const SLICE_BYTES = 256 * 1024
/** Credit counts bytes, but each chunk costs memory too. A whole window of a file takes a few hundred. */
const MAX_UNREAD_CHUNKS = 16_384

/**
 * @typedef {object} CallOptions
 * @property {boolean} [passive] Neither wakes a sandbox nor keeps it awake.
 * @property {boolean} [neverCreates] Wakes a sandbox, but fails with the reason `sandbox.gone` where there is none.
 * @property {boolean} [isOperator] For the page's terminal, which is no conversation's use of the machine.
 * @property {boolean} [isStream] It takes no place among the calls, an edit of the machine ends it, and it keeps a
 *   sandbox awake only while bytes flow.
 * @property {boolean} [keepsAwake] A stream that keeps a sandbox awake for as long as it lasts.
 * @property {boolean} [isRebuild] It may use a sandbox that is locked out, as a rebuild and the disk limit have to.
 * @property {number} [timeoutMs] The addon's own deadline.
 * @property {boolean} [isTransfer] The deadline is for each chunk, not for the whole.
 * @property {Iterable<Uint8Array | string> | AsyncIterable<Uint8Array | string>} [input]
 * @property {number} [maxBytes] All the output that the request can yield; a runner that sends more is lying.
 * @property {(chunk: Buffer) => unknown} [onOutput] If it throws, so does the call.
 * @property {CallDuplex} [duplex] In place of `input` and `onOutput`.
 * @property {AbortSignal} [signal]
 */

/** A call's input and output. The runner sends no faster than it is read. */
class CallDuplex extends Duplex {
  /** @type {string | undefined} The text of the runner's reply, from before `end`. */
  reply
  /** @type {number | undefined} */
  #id
  #unconsumed = 0
  /** @type {{ bytes: Buffer | null, done(error?: Error): void } | undefined} The write in progress; null is the end. */
  #write

  /** @param {DuplexOptions} options */
  constructor(options) {
    super(options)
    this.once('end', this.feed)
  }

  /** @param {number} id */
  connect(id) {
    this.#id = id
    if (this.destroyed) addon().cancel(id)
    else this.feed()
  }

  /** Hands the addon as much of the write as it will take. */
  feed() {
    const [id, write] = [this.#id, this.#write]
    if (id === undefined || !write) return
    if (!write.bytes) addon().feed(id, null)
    while (write.bytes?.length) {
      const wantsMore = addon().feed(id, write.bytes.subarray(0, SLICE_BYTES))
      if (!wantsMore && this.readableEnded) return this.#endWrite(environmentError('IO', 'write: the stream has ended'))
      if (!wantsMore && this.reply !== undefined) return
      write.bytes = write.bytes.subarray(SLICE_BYTES)
      if (!wantsMore) return
    }
    this.#endWrite()
  }

  /** @param {Error} [error] */
  #endWrite(error) {
    const write = this.#write
    this.#write = undefined
    write?.done(error)
  }

  /** @param {Buffer} chunk */
  receive(chunk) {
    this.#unconsumed += chunk.length
    const isFlooded = this.readableObjectMode && this.readableLength === MAX_UNREAD_CHUNKS
    if (isFlooded) this.destroy(misbehaved('a file in tiny pieces'))
    else this.push(chunk)
  }

  /** @override */
  _read() {
    if (this.#id !== undefined && this.#unconsumed) addon().consume(this.#id, this.#unconsumed)
    this.#unconsumed = 0
  }

  /** @override @type {Duplex['_write']} */
  _write(bytes, _encoding, done) {
    this.#write = { bytes, done }
    this.feed()
  }

  /** @override @type {Duplex['_final']} */
  _final(done) {
    this._write(null, 'binary', done)
  }

  /** @override @type {Duplex['_destroy']} */
  _destroy(error, done) {
    if (this.#id !== undefined) addon().cancel(this.#id)
    if (this.#write) this.#endWrite(error ?? environmentError('CANCELLED', 'write: the stream was destroyed'))
    done(error)
  }
}

/** @param {unknown} chunk */
function bytesOf(chunk) {
  if (typeof chunk === 'string') return Buffer.from(chunk)
  if (chunk instanceof Uint8Array) return chunk
  throw environmentError('INVALID', 'data: each chunk must be a Uint8Array', { field: 'data' })
}

/**
 * Sends a call's input, and ends it.
 * @param {number} id
 * @param {NonNullable<CallOptions['input']>} input
 * @param {(error: unknown) => void} onError
 * @returns {CallDuplex | undefined} None for a small input, which would cost more to stream than to send.
 */
function sendInput(id, input, onError) {
  if (Array.isArray(input) && input.reduce((sum, part) => sum + part?.length, 0) <= SLICE_BYTES) {
    try {
      for (const part of input) addon().feed(id, bytesOf(part))
      addon().feed(id, null)
    } catch (error) {
      onError(error)
    }
    return undefined
  }
  // One chunk at a time, since a source may reuse its buffer.
  const duplex = new CallDuplex({ writableHighWaterMark: 1 })
  duplex.connect(id)
  async function* chunks() {
    for await (const chunk of input) yield bytesOf(chunk)
  }
  pipeline(chunks, duplex, (error) => duplex.writableFinished || onError(error))
  return duplex
}

/**
 * @param {{ machine: number, conversation: string } & import('../types').Caller} address
 * @param {string | null} method Null only opens the target.
 * @param {object} params
 * @param {CallOptions} options
 * @returns {Promise<string | undefined>} The reply's text.
 */
function callRunner({ machine, conversation, ...caller }, method, params, options) {
  const { passive, isStream, keepsAwake, timeoutMs, isTransfer, input = [], maxBytes = 0, onOutput, signal } = options
  const request = method && JSON.stringify({ method, conversation, ...params })
  const given = JSON.stringify({
    conversation, ...caller, passive, isStream, keepsAwake, timeoutMs, isTransfer, neverCreates: options.neverCreates,
    isRebuild: options.isRebuild,
  })

  return new Promise((resolve, reject) => {
    let received = 0

    /** @param {unknown} error */
    function giveUp(error) {
      addon().cancel(id)
      reject(error)
    }

    /** @param {Buffer} chunk */
    function receive(chunk) {
      if ((received += chunk.length) > maxBytes) return giveUp(misbehaved('more output than was asked for'))
      if (options.duplex) return options.duplex.receive(chunk)
      try {
        onOutput?.(chunk)
        addon().consume(id, chunk.length)
      } catch (error) {
        giveUp(error)
      }
    }

    const id = startOp((listener) => addon().call(machine, given, request, listener), signal, (...args) => {
      if (args[0] === 'output') receive(args[1])
      if (args[0] === 'drain') duplex?.feed()
      if (args[0] !== 'done') return
      const [, failure, reply] = args
      if (failure) reject(Object.assign(errorFrom(failure), approvalOf(failure, reply)))
      else resolve(reply)
      if (!options.duplex) duplex?.destroy()
    })
    const duplex = options.duplex ?? sendInput(id, input, giveUp)
    options.duplex?.connect(id)
  })
}

/**
 * A call as a Duplex. The reply ends it, a failure destroys it, and destroying it cancels the call.
 * @param {RunnerClient} client
 * @param {string} method
 * @param {object} params
 * @param {Omit<CallOptions, 'input' | 'onOutput' | 'duplex'>} options
 * @param {DuplexOptions} [duplexOptions]
 */
function openCall(client, method, params, options, duplexOptions) {
  const duplex = new CallDuplex({ allowHalfOpen: false, ...duplexOptions })
  client.call(method, params, { maxBytes: Infinity, ...options, duplex }).then((reply) => {
    duplex.reply = reply
    duplex.push(null)
  }, (error) => duplex.destroy(error))
  return duplex
}

/**
 * Opens one of the runner's streams. An edit of the machine destroys it with the reason `link.retired`, and a suspend
 * with `sandbox.suspended`.
 * @param {RunnerClient} client
 * @param {string} method
 * @param {object} params
 * @param {Pick<CallOptions, 'passive' | 'signal'>} [options]
 */
function openStream(client, method, params, { passive, signal } = {}) {
  return openCall(client, method, params, { passive, signal, isStream: true })
}

module.exports = { callRunner, openCall, openStream }

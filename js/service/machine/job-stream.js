// What attachJob() returns. Output and input each have a stream of their own, so that neither waits for the other.
const { Duplex } = require('node:stream')
const { finished } = require('node:stream/promises')
const { environmentError } = require('../../errors')
const { misbehaved } = require('./replies')

/** @import { EnvironmentError } from '../../..' */

/** Where the piece starts in the output, and its length. */
const HEADER_BYTES = 12
const ENDED = { reason: 'job.ended' }
/** The bot ends a link for these, with a code that says that nothing was done. */
const CUTS = ['link.retired', 'sandbox.suspended', 'sandbox.preempted']

/**
 * The bytes of `job.attach` as they come, each time with their place in the job's output.
 * @param {AsyncIterable<Buffer>} source
 * @param {number} cursor
 */
async function* readPieces(source, cursor) {
  let header = Buffer.alloc(0)
  let left = 0
  for await (let chunk of source) {
    while (chunk.length > 0) {
      const bytes = chunk.subarray(0, left || HEADER_BYTES - header.length)
      chunk = chunk.subarray(bytes.length)
      if (left > 0) {
        yield { start: cursor, bytes }
        cursor += bytes.length
        left -= bytes.length
      } else if ((header = Buffer.concat([header, bytes])).length === HEADER_BYTES) {
        const start = Number(header.readBigUInt64BE())
        left = header.readUInt32BE(8)
        if (start < cursor || left === 0 || !Number.isSafeInteger(start + left)) throw misbehaved('output out of order')
        cursor = start
        header = Buffer.alloc(0)
      }
    }
  }
  if (left > 0 || header.length > 0) throw misbehaved('less output than it announced')
}

class JobStream extends Duplex {
  #output
  #pieces
  #pushedUpTo
  #hasPushedAll = false
  #openInput
  /** @type {Duplex | undefined} */
  #input
  /** @type {Promise<void> | undefined} Settles once the input has been delivered, or has failed. */
  #delivery
  /** @type {Error | undefined} */
  #inputError

  /**
   * @param {Duplex} output `job.attach`, from the cursor.
   * @param {() => Duplex} openInput Gives `job.input`.
   * @param {number} cursor
   */
  constructor(output, openInput, cursor) {
    // Nothing is read ahead, so that `gap` is in order with what the reader has taken.
    super({ allowHalfOpen: false, readableHighWaterMark: 0 })
    this.#output = output.on('error', (error) => this.destroy(error))
    this.#pieces = readPieces(output, cursor)
    this.#pushedUpTo = cursor
    this.#openInput = openInput
  }

  get cursor() {
    return this.#pushedUpTo - this.readableLength
  }

  async #pushNext() {
    const { value: piece } = await this.#pieces.next()
    if (!piece) {
      this.#hasPushedAll = true
      await this.#endInput()
      return this.#inputError ? this.destroy(this.#inputError) : this.push(null)
    }
    const skipped = piece.start - this.#pushedUpTo
    this.#pushedUpTo = piece.start
    if (skipped > 0 && !this.destroyed) this.emit('gap', skipped)
    if (this.destroyed) return undefined
    this.#pushedUpTo += piece.bytes.length
    return this.push(piece.bytes)
  }

  /** @param {EnvironmentError} error */
  #failInput(error) {
    this.#inputError = error
    // A reader first gets the rest of the output, which may say why the job ended.
    const canWait = error.reason === ENDED.reason && this.readableFlowing !== null && !this.#hasPushedAll
    if (!canWait) this.destroy(error)
  }

  async #endInput() {
    if (this.#input?.writable) this.#input.end()
    await this.#delivery
  }

  /** @override */
  _read() {
    this.#pushNext().catch((error) => this.destroy(error))
  }

  /** @override @type {Duplex['_write']} */
  _write(bytes, _encoding, done) {
    if (this.#hasPushedAll) return done(environmentError('INVALID', 'type into the job: it has ended', ENDED))
    if (!this.#input) {
      this.#input = this.#openInput()
      this.#delivery = finished(this.#input.resume(), { writable: false }).catch((error) => this.#failInput(error))
    }
    this.#input.write(bytes, () => done())
    return undefined
  }

  /** @override @type {Duplex['_final']} */
  _final(done) {
    this.#endInput().then(() => this.#inputError || done())
  }

  /** @override @type {Duplex['_destroy']} */
  _destroy(error, done) {
    this.#output.destroy()
    this.#input?.destroy()
    const { reason = '' } = /** @type {Partial<EnvironmentError>} */ (error ?? {})
    if (!this.#input || !CUTS.includes(reason)) return done(error)
    return done(environmentError('OUTCOME_UNKNOWN', `${error?.message}; the keys may have been typed`, { reason }))
  }
}

module.exports = { JobStream }

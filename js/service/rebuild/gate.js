const { EventEmitter, once } = require('node:events')
const { environmentError } = require('../../errors')

/**
 * @param {EventEmitter} emitter
 * @param {string} type
 * @param {AbortSignal | undefined} signal
 */
const awaitEvent = (emitter, type, signal) => once(emitter, type, { signal }).catch(() => {
  throw environmentError('CANCELLED', 'cancelled')
})

/** Holds a conversation's new calls back while its workspace is copied, and knows when its earlier ones have ended. */
class CallGate {
  /** @type {Map<string, number>} */
  #inFlight = new Map()
  /** @type {Set<string>} */
  #closed = new Set()
  #events = new EventEmitter().setMaxListeners(0)

  /** @param {string} conversation */
  isClosed(conversation) {
    return this.#closed.has(conversation)
  }

  /**
   * @param {string} conversation
   * @param {AbortSignal} [signal]
   */
  opened(conversation, signal) {
    return awaitEvent(this.#events, `open ${conversation}`, signal)
  }

  /**
   * @template T
   * @param {string} conversation
   * @param {() => Promise<T>} call
   */
  async track(conversation, call) {
    this.#inFlight.set(conversation, (this.#inFlight.get(conversation) ?? 0) + 1)
    try {
      return await call()
    } finally {
      const left = (this.#inFlight.get(conversation) ?? 0) - 1
      if (left > 0) this.#inFlight.set(conversation, left)
      else this.#inFlight.delete(conversation)
      if (left === 0) this.#events.emit(`drain ${conversation}`)
    }
  }

  /**
   * Resolves when no call is in flight. It stays closed however that ends.
   * @param {string} conversation
   * @param {AbortSignal} signal
   */
  async close(conversation, signal) {
    this.#closed.add(conversation)
    if (this.#inFlight.has(conversation)) await awaitEvent(this.#events, `drain ${conversation}`, signal)
  }

  /** @param {string} conversation */
  open(conversation) {
    this.#closed.delete(conversation)
    this.#events.emit(`open ${conversation}`)
  }
}

module.exports = { CallGate }

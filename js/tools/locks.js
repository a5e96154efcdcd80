// One call's places in sequences. It gives them up while its question is in the background, so that no later call
// waits behind it.

/** @typedef {ReturnType<typeof import('../sequence').createSequence>} Sequence */

class Locks {
  /** @type {Set<{ take(): Promise<() => void>, release(): void }>} The outermost first. */
  #held = new Set()

  /**
   * @param {Sequence} sequence
   * @returns {Sequence} The same, for this call.
   */
  bind(sequence) {
    /**
     * @template T
     * @param {() => T} task
     * @param {string[]} [subject]
     * @returns {Promise<Awaited<T>>}
     */
    const inTurn = async (task, subject) => {
      /** @type {() => Promise<() => void>} */
      const take = () => new Promise((taken) => {
        sequence(() => new Promise((release) => taken(() => release(undefined))), subject)
      })
      const lock = { take, release: await take() }
      this.#held.add(lock)
      try {
        return await task()
      } finally {
        this.#held.delete(lock)
        lock.release()
      }
    }
    return inTurn
  }

  release() {
    for (const lock of this.#held) lock.release()
  }

  /** In the order in which every call takes them, so that no two wait for each other. */
  async retake() {
    for (const lock of this.#held) lock.release = await lock.take()
  }
}

module.exports = { Locks }

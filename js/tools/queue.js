/** Runs the tasks that share a key one after another, in the order they came. */
class KeyedQueue {
  /** @type {Map<string, Promise<unknown>>} */
  #tails = new Map()

  /**
   * @template T
   * @param {string[]} keyParts
   * @param {() => Promise<T>} task
   * @returns {Promise<T>}
   */
  async run(keyParts, task) {
    const key = JSON.stringify(keyParts)
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(task, task)
    this.#tails.set(key, result)
    try {
      return await result
    } finally {
      if (this.#tails.get(key) === result) this.#tails.delete(key)
    }
  }
}

module.exports = { KeyedQueue }

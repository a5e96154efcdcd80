/** Runs tasks one at a time, in the order given. A failure reaches only its own caller. */
function createSequence() {
  /** @type {Map<string, Promise<unknown>>} */
  const tails = new Map()
  /**
   * @template T
   * @param {() => T} task
   * @param {string[]} [subject] Tasks with different subjects do not wait for each other.
   * @returns {Promise<Awaited<T>>}
   */
  return async function inTurn(task, subject = []) {
    const key = JSON.stringify(subject)
    const result = Promise.allSettled([tails.get(key)]).then(() => task())
    tails.set(key, result)
    try {
      return await result
    } finally {
      if (tails.get(key) === result) tails.delete(key)
    }
  }
}

module.exports = { createSequence }

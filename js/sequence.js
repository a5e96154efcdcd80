/** Runs tasks one at a time, in the order given. A failure reaches only its own caller. */
function createSequence() {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve()
  /**
   * @template T
   * @param {() => T} task
   * @returns {Promise<Awaited<T>>}
   */
  return async function inTurn(task) {
    const result = last.then(task)
    last = result.catch(() => {})
    return await result
  }
}

module.exports = { createSequence }

/**
 * Runs tasks in the order given. A failure reaches only its own caller.
 * @param {number} [width] How many run at once.
 */
function createSequence(width = 1) {
  /** @type {Map<string, { running: number, waiting: ((turn?: unknown) => void)[] }>} */
  const lanes = new Map()
  /**
   * @template T
   * @param {() => T} task
   * @param {string[]} [subject] Tasks with different subjects do not wait for each other.
   * @returns {Promise<Awaited<T>>}
   */
  return async function inTurn(task, subject = []) {
    const key = JSON.stringify(subject)
    const lane = lanes.get(key) ?? { running: 0, waiting: [] }
    lanes.set(key, lane)
    const isFree = lane.running < width
    if (isFree) lane.running++
    await (isFree || new Promise((resolve) => lane.waiting.push(resolve)))
    try {
      return await task()
    } finally {
      const next = lane.waiting.shift()
      if (next) next()
      else if (--lane.running === 0) lanes.delete(key)
    }
  }
}

module.exports = { createSequence }

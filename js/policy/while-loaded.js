const { WORK_IS_OVER, childController } = require('../signals')

/**
 * ChatLuna aborts nothing when a plugin unloads. Gives the function that runs a body with a signal
 * that aborts then, with the turn's own, or once the body is over.
 * @param {import('koishi').Context} ctx
 */
function createWhileLoaded(ctx) {
  /** @type {Set<AbortController>} */
  const running = new Set()
  let isUnloaded = false
  ctx.on('dispose', () => {
    isUnloaded = true
    for (const controller of running) controller.abort()
  })

  /**
   * @template T
   * @param {AbortSignal | undefined} turnSignal
   * @param {(signal: AbortSignal) => Promise<T>} body
   */
  return async function whileLoaded(turnSignal, body) {
    const controller = childController(turnSignal)
    if (isUnloaded) controller.abort()
    running.add(controller)
    try {
      return await body(controller.signal)
    } finally {
      running.delete(controller)
      controller.abort(WORK_IS_OVER)
    }
  }
}

module.exports = { createWhileLoaded }

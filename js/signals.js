// Abort signals that follow another one.
const { environmentError } = require('./errors')

/** The reason for aborting a signal whose work is over. A new one would cost each call a stack trace. */
const WORK_IS_OVER = new DOMException('This operation was aborted', 'AbortError')

/**
 * A controller that also aborts when `parent` does. Abort it when the work is over, which lets go of the parent.
 * @param {AbortSignal | undefined} parent
 */
function childController(parent) {
  const controller = new AbortController()
  const abort = () => controller.abort()
  controller.signal.addEventListener('abort', () => parent?.removeEventListener('abort', abort))
  if (parent?.aborted) abort()
  else parent?.addEventListener('abort', abort)
  return controller
}

/**
 * Runs `work` with a signal that aborts with `signal`, after `ms`, or once the work is over. On Node 20, a
 * timeout joined by `AbortSignal.any` can be collected before it fires.
 * @template T
 * @param {AbortSignal} signal
 * @param {number} ms
 * @param {(signal: AbortSignal) => Promise<T>} work
 * @returns {Promise<T | undefined>} Nothing if the time ran out.
 */
async function withDeadline(signal, ms, work) {
  const controller = childController(signal)
  const timer = setTimeout(() => controller.abort(), ms)
  try {
    return await work(controller.signal)
  } catch (error) {
    if (controller.signal.aborted && !signal.aborted) return undefined
    throw error
  } finally {
    clearTimeout(timer)
    controller.abort()
  }
}

/**
 * Stops waiting once the signal aborts, and leaves the work to end by itself.
 * @template T
 * @param {Promise<T>} work
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
function untilAborted(work, signal) {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(environmentError('CANCELLED', 'it was cancelled'))
    if (signal.aborted) giveUp()
    signal.addEventListener('abort', giveUp)
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp))
  })
}

module.exports = { WORK_IS_OVER, childController, untilAborted, withDeadline }

/**
 * Runs `work` with a signal that aborts with `signal` or after `ms`. On Node 20, a timeout joined by
 * `AbortSignal.any` can be collected before it fires.
 * @template T
 * @param {AbortSignal} signal
 * @param {number} ms
 * @param {(signal: AbortSignal) => Promise<T>} work
 * @returns {Promise<T | undefined>} Nothing if the time ran out.
 */
async function withDeadline(signal, ms, work) {
  const controller = new AbortController()
  const abort = () => controller.abort()
  const timer = setTimeout(abort, ms)
  signal.addEventListener('abort', abort)
  if (signal.aborted) abort()
  try {
    return await work(controller.signal)
  } catch (error) {
    if (controller.signal.aborted && !signal.aborted) return undefined
    throw error
  } finally {
    clearTimeout(timer)
    signal.removeEventListener('abort', abort)
    abort()
  }
}

module.exports = { withDeadline }

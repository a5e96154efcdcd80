// Each step of a rebuild is one use of the addon, so a test can act at the nth.
const { AsyncLocalStorage } = require('node:async_hooks')
const { AddonHandle } = require('../../js/service/addon-handle')

/** Tells apart the rebuilds of tests that run at once. */
const current = new AsyncLocalStorage()
const original = AddonHandle.prototype.with
AddonHandle.prototype.with = function (use) {
  current.getStore()?.()
  return original.call(this, use)
}

/**
 * Rebuilds the conversation `a`, and calls `act` just before one step, or a moment after that has begun.
 * @param {import('../..').Environment} environment
 * @param {string} name
 * @param {{ step: number, isBefore?: boolean }} [point]
 * @returns {Promise<{ steps: number, error?: Error }>} Once `act` has ended too.
 */
async function rebuildAndAct(environment, name, point, act) {
  let steps = 0
  let isOver = false
  let acting
  function onStep() {
    if (isOver || ++steps !== point?.step) return
    acting = point.isBefore ? act() : new Promise((resolve) => setTimeout(resolve, 2)).then(act)
  }
  const error = await current.run(onStep, () => environment.rebuild(name, 'a')).catch((failure) => failure)
  isOver = true
  await acting
  return { steps, error }
}

module.exports = { rebuildAndAct }

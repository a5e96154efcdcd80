// Each step of a rebuild is one use of the addon, so a test can act at the nth.
const { AddonHandle } = require('../../js/service/addon-handle')

/**
 * Rebuilds the conversation `a`, and calls `act` just before one step, or a moment after that has begun.
 * @param {import('../..').Environment} environment
 * @param {string} name
 * @param {{ step: number, isBefore?: boolean }} [point]
 * @returns {Promise<{ steps: number, error?: Error }>} Once `act` has ended too.
 */
async function rebuildAndAct(environment, name, point, act) {
  const original = AddonHandle.prototype.with
  let steps = 0
  let acting
  AddonHandle.prototype.with = function (use) {
    if (++steps === point?.step) {
      acting = point.isBefore ? act() : new Promise((resolve) => setTimeout(resolve, 2)).then(act)
    }
    return original.call(this, use)
  }
  const error = await environment.rebuild(name, 'a').catch((failure) => failure)
  AddonHandle.prototype.with = original
  await acting
  return { steps, error }
}

module.exports = { rebuildAndAct }

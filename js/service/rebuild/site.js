const { addon, runOp } = require('../../native')
const { replacedKeyOf } = require('../conversation-key')
const { callRunner } = require('../machine/call')

/** The old sandbox needs a running slot like any other. */
const WAIT_FOR_SLOT_MS = 60_000

/**
 * A rebuild's own way to a machine's targets.
 * @param {import('../live-machine').LiveMachine} live
 * @param {import('../addon-handle').AddonHandle} handle
 * @param {() => void} onChange
 * @returns {import('./types').RebuildSite}
 */
function siteOf(live, handle, onChange) {
  return {
    onChange,
    config: () => live.config,
    recordOf: (conversation) => live.sandboxes.get(conversation),
    homeOf: (conversation) => live.factsOf(conversation)?.home,
    stop: (key) => live.stop(key),
    destroy: (key) => handle.with((id) => runOp((listener) => addon().close(id, key, listener))),
    replace: (given) => handle.with((id) => runOp((listener) => addon().replace(id, JSON.stringify(given), listener))),

    client: (key) => ({
      call: (method, params, options) => handle.with((machine) => {
        const named = { conversation: replacedKeyOf(key) ?? key, ...params }
        const address = { machine, conversation: key, waitMs: WAIT_FOR_SLOT_MS }
        return callRunner(address, method, named, { ...options, isRebuild: true })
      }),
      noteJob() {},
    }),

    greetWith: (conversation, changes) => handle.with((id) => {
      const hello = changes && JSON.stringify({ ...JSON.parse(handle.hello ?? '{}'), ...changes })
      addon().setHello(id, conversation, hello ?? null)
    }),

    onWarning(warning) {
      if (warning) live.warnings.set(warning.reason, warning)
      else if (!live.warnings.delete('rebuild.left-behind')) return
      onChange()
    },
  }
}

module.exports = { siteOf }

// Connects a machine's disk quota to its addon.
const { addon, runOp } = require('../../native')
const { DiskQuota } = require('./quota')
const { diskQuotaOf } = require('../machine-config')

/** @import { Owner } from './quota' */

/**
 * @param {import('../live-machine').LiveMachine} live
 * @param {import('../addon-handle').AddonHandle} handle
 * @param {AbortSignal} detaching
 * @param {Pick<Owner, 'isConnected' | 'putRecord' | 'onRestrain'> & { onChange(): void }} parts
 * @returns {DiskQuota | undefined} Nothing for a kind whose service cannot measure.
 */
function openDiskQuota(live, handle, detaching, { isConnected, putRecord, onRestrain, onChange }) {
  if (!live.kind.measuresDisk) return undefined
  const quota = new DiskQuota({
    quotaBytes: () => diskQuotaOf(live.config),
    records: live.sandboxes,
    pauseFactor: live.kind.measurePauseFactor,
    onRestrain,
    client: (conversation) => live.client(conversation),
    isConnected,
    awaitRebuild: (conversation, signal) => live.rebuilds.awaitEnd(conversation, signal),
    halt: (conversation) => handle.with((id) => runOp((listener) => addon().halt(id, conversation, listener))),

    putRecord(record) {
      putRecord(record)
      onChange()
    },

    async measure(sandboxId) {
      let bytes = 0
      await handle.with((id) => runOp((listener) => addon().measure(id, sandboxId, (...args) => {
        if (args[0] === 'event') bytes = Number(args[1])
        else listener(...args)
      }), detaching))
      return bytes
    },

    setWarning(reason, warning) {
      if (live.warnings.has(reason) !== Boolean(warning)) onChange()
      if (warning) live.warnings.set(reason, warning)
      else live.warnings.delete(reason)
    },
  })
  detaching.addEventListener('abort', () => quota.stop())
  return quota
}

module.exports = { openDiskQuota }

// Whether an edit of a machine changes what a call there can reach, and so what an approval means.
/** @import { MachineSummary } from './types' */
const { isDeepStrictEqual } = require('node:util')
const { isSameServer } = require('./machine-config')

/**
 * Words, limits, ways to log in, and the lists of hosts, which answers themselves add to. Any other setting counts, so
 * a new one is safe until it is listed.
 */
const IRRELEVANT = new Set([
  'allowHosts', 'allowAddresses',
  'note', 'authority', 'undoMaxMb', 'undoDays', 'idleMs', 'stopAfterMs', 'maxJobMs', 'expireAfterMs', 'maxRunning',
  'maxSandboxes', 'memoryMb', 'cpus', 'pids', 'privateKeyPath', 'certPath', 'proxy', 'hostKey', 'legacyEncoding',
  'spares', 'kubeconfigPath', 'context', 'pullSecret',
])

/** Of the settings that are not blank when they are left out. */
const DEFAULTS = { confine: 'auto', port: 22, undo: true }

/**
 * The same for values that differ only in their order, or in spelling out what is off or empty.
 * @param {unknown} value
 * @returns {unknown}
 */
function canonical(value) {
  if (!(value instanceof Object)) return value === false ? undefined : value
  const parts = Array.isArray(value)
    ? value.map(canonical)
    : Object.entries(value).map(([key, item]) => [key, canonical(item)]).filter(([, item]) => item !== undefined)
  return parts.length ? new Set(parts) : undefined
}

/** @param {MachineSummary} summary */
function reachOf({ config, root, description: { network } }) {
  const settings = Object.entries({ ...DEFAULTS, ...config, root, network })
  return canonical(Object.fromEntries(settings.filter(([field]) => !IRRELEVANT.has(field))))
}

/** @param {MachineSummary} summary */
const hostKeyOf = ({ config }) => ('hostKey' in config ? config.hostKey : undefined)

/**
 * @param {MachineSummary | undefined} before
 * @param {MachineSummary | undefined} after Missing once the machine is deleted.
 */
function hasSameReach(before, after) {
  if (!before || !after) return false
  // Behind another jump host, the same address is another place.
  if (!before.route.every((hop, index) => after.route[index] && isSameServer(hop, after.route[index]))) return false
  if (before.config === after.config) return true
  // The first connection pins a key. Any later change of it lets another server in.
  if (hostKeyOf(before) && hostKeyOf(before) !== hostKeyOf(after)) return false
  return isDeepStrictEqual(reachOf(before), reachOf(after))
}

module.exports = { hasSameReach }

// A machine's configuration as src/target/machine.c reads it.
const { createHash } = require('node:crypto')
const fs = require('node:fs/promises')
const { environmentError } = require('../errors')
const { kindOf } = require('./kinds')
const { diskQuotaOf, undoOf } = require('./machine-config')
const { PROXY_PORT, relaysHosts } = require('./network')
const { protectionOf } = require('./protected-paths')
const { zoneSettingsOf } = require('./time-zone')

/** @import { DockerConfig, LocalConfig, MachineConfig } from '../..' */

const MAX_PER_OWNER = 10
const MAX_PRIVILEGES = 39

/** @param {unknown} value */
const shortHash = (value) => createHash('sha256').update(JSON.stringify(value ?? null)).digest('hex').slice(0, 8)

/**
 * See src/target/admit.c. It is stored in labels, so its form must stay.
 * @param {MachineConfig} config
 */
function stampOf(config) {
  const kind = kindOf(config)
  const privileges = kind.privileges?.(config) ?? []
  if (privileges.length > MAX_PRIVILEGES) {
    throw environmentError('INVALID', 'mounts: too many', { field: 'mounts', reason: 'field.out-of-range' })
  }
  return [kind.sandboxSpec?.(config), ...privileges].map(shortHash).join('')
}

/**
 * Whether the machine now gives a privilege that a sandbox with this stamp was made without.
 * @param {MachineConfig} config
 * @param {string} stamp
 * @param {string} privilege
 */
function lacksPrivilege(config, stamp, privilege) {
  const has = (/** @type {string} */ hashes) => Boolean(hashes.match(/.{8}/g)?.includes(shortHash(privilege), 1))
  return has(stampOf(config)) && !has(stamp)
}

/**
 * Whether a sandbox with this stamp has a privilege that the machine no longer gives, so that its calls are refused.
 * @param {MachineConfig} config
 * @param {string} stamp
 */
function isLockedOut(config, stamp) {
  const [given, held] = [stampOf(config), stamp].map((hashes) => hashes.match(/.{8}/g)?.slice(1) ?? [])
  return held.some((hash) => !given.includes(hash))
}

/** @param {MachineConfig} config */
function lifecycleOf(config) {
  const {
    idleMs = 600_000, stopAfterMs = 3_600_000, maxJobMs = 3_600_000, expireAfterMs = 0,
    maxRunning = 20, maxSandboxes = 500, spares = 0,
  } = /** @type {Partial<DockerConfig>} */ (config)
  return { idleMs, stopAfterMs, maxJobMs, expireAfterMs, maxRunning, maxSandboxes, spares, maxPerOwner: MAX_PER_OWNER }
}

/** By this a runner knows that it shares the bot's kernel. Only Linux has one. */
const readBootId = () => fs.readFile('/proc/sys/kernel/random/boot_id', 'utf8').catch(() => undefined)

/**
 * @typedef {object} Labels
 * @property {string} installation
 * @property {string} machine
 * @property {boolean} discover Whether to look for sandboxes with these labels at the start, and to keep spares.
 */

/**
 * @param {MachineConfig} config With its secrets.
 * @param {Labels} labels
 * @param {import('./kinds/types').Host} host
 */
async function addonSettingsOf(config, labels, host) {
  const kind = kindOf(config)
  const { backend, renewable, session } = await kind.settings(config, host)
  const { workspacePerConversation } = /** @type {Partial<LocalConfig>} */ (config)
  const { paths, patterns } = protectionOf(config)
  const hello = {
    ...session,
    method: 'hello',
    scope: `${labels.installation}-${labels.machine}`,
    isolated: kind.isolated,
    isBotHost: kind.isBotHost,
    botBootId: kind.isolated ? undefined : await readBootId(),
    perConversation: workspacePerConversation,
    protectedPaths: [...session.protectedPaths ?? [], ...paths],
    protectedPatterns: patterns,
    shell: config.shell,
    env: config.env,
    // Also without any host, so that allowing one needs no new link, and a refused one can be named.
    proxyPort: relaysHosts(config) ? PROXY_PORT : undefined,
    timeZone: kind.isolated ? zoneSettingsOf(config) : undefined,
    undo: undoOf(config),
    maxFileBytes: diskQuotaOf(config),
  }
  return JSON.stringify({
    ...labels,
    kind: config.kind,
    backend,
    renewable,
    hello: JSON.stringify(hello),
    lifecycle: { ...lifecycleOf(config), stamp: stampOf(config) },
  })
}

module.exports = { isLockedOut, lacksPrivilege, lifecycleOf, addonSettingsOf, shortHash, stampOf }

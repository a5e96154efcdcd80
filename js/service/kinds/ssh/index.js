/** @import { SshConfig } from '../../../..' */
/** @import { Hop, Host, Kind } from '../types' */
const path = require('node:path')
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../../errors')
const { lacks, typedPath, visible } = require('../../../typed')
const { because } = require('../../../validate')
const { cleanWords, hostPath, pathOnHost } = require('../input')
const { DEFAULT_PORT, splitHost } = require('./address')
const { readCertificate } = require('./certificate')
const { readPasted } = require('./paste')
const { MAX_KEY_BYTES, preparePrivateKey, readKeyFile } = require('./private-key')

const MAX_NAME_LENGTH = 255
const MAX_PASSWORD_LENGTH = 1024
const MAX_PATH_LENGTH = 1024
const FINGERPRINT = /SHA256:[A-Za-z0-9+/]{43}(?![A-Za-z0-9+/])/
/** As `ssh_name_hop` in src/backends/ssh/ starts a message. */
const AT_HOP = /^jump host "([\p{L}\p{M}\p{N}_-]+)": /u

/** @param {number} maxLength */
const line = (maxLength) => z.string().max(maxLength).regex(/^[^\0\r\n]*$/, 'must be one line')

const remotePath = typedPath.pipe(line(MAX_PATH_LENGTH)).refine(
  (text) => /^(?:\/|~$|~\/)/.test(text) && !text.split('/').includes('..'),
  because('must start with / or ~/ and have no .. in it', 'ssh.remote-path'),
)

const machineName = z.string().transform((name) => name.normalize())
  .refine((name) => /^[\p{L}\p{M}\p{N}_-]{1,64}$/u.test(name), because('must be a saved machine\'s name', 'via.unknown'))

const fingerprint = z.string().refine(
  (text) => FINGERPRINT.exec(text)?.[0] === text,
  because('must be SHA256: and 43 characters', 'ssh.fingerprint-format'),
)

/**
 * The same address behind another jump host is another place.
 * @param {SshConfig} config
 */
const addressOf = ({ host, port = DEFAULT_PORT, via }) => `${host} port ${port}${via ? ` via ${via}` : ''}`

/** @param {SshConfig} config */
function requireCredential({ privateKey, privateKeyPath, password }) {
  if (privateKey || privateKeyPath || password) return
  const details = { field: 'password', reason: 'ssh.no-credential' }
  throw environmentError('INVALID', 'password: enter a password, a private key or a key file', details)
}

/**
 * @param {SshConfig} config
 * @param {Host} host
 */
async function loadKey({ privateKey, privateKeyPath, passphrase }, host) {
  if (!privateKeyPath) return { privateKey: privateKey && preparePrivateKey(privateKey, 'privateKey', passphrase) }
  const file = hostPath(privateKeyPath, host)
  const [text, certificate] = await Promise.all([readKeyFile(file), readCertificate(file)])
  return { privateKey: preparePrivateKey(text, 'privateKeyPath', passphrase), certificate }
}

/**
 * What it takes to log in to one server.
 * @param {SshConfig} config
 * @param {Host} host
 */
async function loginOf(config, host) {
  requireCredential(config)
  const { port = DEFAULT_PORT, username, passphrase, password, hostKey } = config
  return { host: config.host, port, username, passphrase, password, hostKey, ...await loadKey(config, host) }
}

/**
 * @param {Hop} hop
 * @param {Host} host
 */
async function hopLoginOf({ name, place, config }, host) {
  try {
    return { name, place, ...await loginOf(/** @type {SshConfig} */ (config()), host) }
  } catch (error) {
    if (!isEnvironmentError(error)) throw error
    // Without its `field`, which is not one of this machine's.
    throw environmentError(error.code, `jump host "${name}": ${error.message}`, { reason: error.reason, hop: name })
  }
}

/** @type {Kind<SshConfig>} */
const ssh = {
  isolated: false,
  defaultRoot: '~',
  fields: {
    host: z.string(),
    port: z.number().int().min(1).max(65535).optional(),
    // A bastion service takes its target in the name, after a mark such as : or @.
    username: line(MAX_NAME_LENGTH).refine(lacks(/["“”‘’、]|^'|[,;]\s/), 'must be one user\'s name'),
    root: remotePath,
    privateKeyPath: pathOnHost.pipe(line(MAX_PATH_LENGTH)).optional(),
    privateKey: z.string().max(MAX_KEY_BYTES).optional(),
    passphrase: visible(line(MAX_PASSWORD_LENGTH)).optional(),
    password: visible(line(MAX_PASSWORD_LENGTH)).optional(),
    hostKey: fingerprint.optional(),
    runnerDir: remotePath.optional(),
    via: machineName.optional(),
  },
  secrets: ['privateKey', 'passphrase', 'password'],
  page: require('./page'),

  describe: ({ username, host, via }) => (
    { address: `${via ? `${via} → ` : ''}${username}@${host}`, network: 'host', writesShared: true }
  ),
  reachedThrough: ({ via }) => via,
  hopAtFault: (message) => AT_HOP.exec(message)?.[1],
  readPasted,

  normalize(input) {
    const config = { ...splitHost(cleanWords(input, ['host', 'username', 'hostKey', 'via'])) }
    // A whole line of `ssh-keygen -l`.
    if (typeof config.hostKey === 'string') config.hostKey = FINGERPRINT.exec(config.hostKey)?.[0] ?? config.hostKey
    return config
  },

  inherit(config, stored) {
    const keepsPin = !config.hostKey && stored.hostKey && addressOf(config) === addressOf(stored)
    return keepsPin ? { ...config, hostKey: stored.hostKey } : config
  },

  // Until a key is pinned, the address is all that is known of the server.
  secretRecipient: (config) => config.hostKey ?? addressOf(config),

  validate(config) {
    requireCredential(config)
    const { privateKey, privateKeyPath, passphrase } = config
    if (privateKey && privateKeyPath) {
      const details = { field: 'privateKeyPath', reason: 'ssh.two-keys' }
      throw environmentError('INVALID', 'privateKeyPath: there is a pasted key too; keep one of them', details)
    }
    if (privateKey) preparePrivateKey(privateKey, 'privateKey', passphrase)
  },

  credentialPaths: ({ privateKeyPath }, host) => privateKeyPath ? [hostPath(privateKeyPath, host)] : [],

  async settings(config, host) {
    const { root, runnerDir } = config
    const route = host.routeTo(config)
    const [login, ...hops] = await Promise.all([loginOf(config, host), ...route.map((hop) => hopLoginOf(hop, host))])
    /** @type {object | undefined} */
    let via
    for (const hop of hops.toReversed()) via = { ...hop, via }
    const certificates = [login, ...hops].flatMap(({ certificate }) => certificate ?? [])
    // The server may be this very host.
    const protectedPaths = [host.baseDir, ...host.credentialPaths()].filter(path.posix.isAbsolute)
    return {
      backend: { ...login, root, runnerDir, via, route: route.map(({ name }) => name).reverse().join(' → ') },
      renewable: certificates.length > 0 ? JSON.stringify(certificates) : undefined,
      session: { root, createRoot: false, loginPath: true, protectedPaths },
    }
  },
}

module.exports = ssh

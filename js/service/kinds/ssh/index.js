/** @import { SshConfig } from '../../../..' */
/** @import { Host, Kind } from '../types' */
const path = require('node:path')
const { z } = require('zod')
const { environmentError } = require('../../../errors')
const { lacks, typedPath, visible } = require('../../../typed')
const { because } = require('../../../validate')
const { cleanWords, hostPath, pathOnHost } = require('../input')
const { DEFAULT_PORT, splitHost } = require('./address')
const { MAX_KEY_BYTES, preparePrivateKey, readKeyFile } = require('./private-key')

const MAX_NAME_LENGTH = 255
const MAX_PASSWORD_LENGTH = 1024
const MAX_PATH_LENGTH = 1024
const FINGERPRINT = /SHA256:[A-Za-z0-9+/]{43}(?![A-Za-z0-9+/])/

/** @param {number} maxLength */
const line = (maxLength) => z.string().max(maxLength).regex(/^[^\0\r\n]*$/, 'must be one line')

const remotePath = typedPath.pipe(line(MAX_PATH_LENGTH)).refine(
  (text) => /^(?:\/|~$|~\/)/.test(text) && !text.split('/').includes('..'),
  because('must start with / or ~/ and have no .. in it', 'ssh.remote-path'),
)

const fingerprint = z.string().refine(
  (text) => FINGERPRINT.exec(text)?.[0] === text,
  because('must be SHA256: and 43 characters', 'ssh.fingerprint-format'),
)

/** @param {SshConfig} config */
const addressOf = ({ host, port = DEFAULT_PORT }) => `${host} port ${port}`

/**
 * @param {SshConfig} config
 * @param {Host} host
 */
async function loadPrivateKey({ privateKey, privateKeyPath, passphrase }, host) {
  if (!privateKeyPath) return privateKey && preparePrivateKey(privateKey, 'privateKey', passphrase)
  return preparePrivateKey(await readKeyFile(hostPath(privateKeyPath, host)), 'privateKeyPath', passphrase)
}

/** @type {Kind<SshConfig>} */
const ssh = {
  isolated: false,
  defaultRoot: '~',
  fields: {
    host: z.string(),
    port: z.number().int().min(1).max(65535).optional(),
    // A jump host takes its target in the name, after a mark such as : or @.
    username: line(MAX_NAME_LENGTH).refine(lacks(/["“”‘’、]|^'|[,;]\s/), 'must be one user\'s name'),
    root: remotePath,
    privateKeyPath: pathOnHost.pipe(line(MAX_PATH_LENGTH)).optional(),
    privateKey: z.string().max(MAX_KEY_BYTES).optional(),
    passphrase: visible(line(MAX_PASSWORD_LENGTH)).optional(),
    password: visible(line(MAX_PASSWORD_LENGTH)).optional(),
    hostKey: fingerprint.optional(),
    runnerDir: remotePath.optional(),
  },
  secrets: ['privateKey', 'passphrase', 'password'],
  page: require('./page'),

  describe: ({ username, host }) => ({ address: `${username}@${host}`, network: 'host', writesShared: true }),

  normalize(input) {
    const config = { ...splitHost(cleanWords(input, ['host', 'username', 'hostKey'])) }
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

  validate({ privateKey, privateKeyPath, passphrase, password }) {
    if (!privateKey && !privateKeyPath && !password) {
      const details = { field: 'password', reason: 'ssh.no-credential' }
      throw environmentError('INVALID', 'password: enter a password, a private key or a key file', details)
    }
    if (privateKey && privateKeyPath) {
      const details = { field: 'privateKeyPath', reason: 'ssh.two-keys' }
      throw environmentError('INVALID', 'privateKeyPath: there is a pasted key too; keep one of them', details)
    }
    if (privateKey) preparePrivateKey(privateKey, 'privateKey', passphrase)
  },

  credentialPaths: ({ privateKeyPath }, host) => privateKeyPath ? [hostPath(privateKeyPath, host)] : [],

  async settings(config, host) {
    const { port = DEFAULT_PORT, username, passphrase, password, hostKey, root, runnerDir } = config
    const privateKey = await loadPrivateKey(config, host)
    // The server may be this very host.
    const protectedPaths = [host.baseDir, ...host.credentialPaths()].filter(path.posix.isAbsolute)
    return {
      backend: { host: config.host, port, username, privateKey, passphrase, password, hostKey, root, runnerDir },
      session: { root, createRoot: false, loginPath: true, protectedPaths },
    }
  },
}

module.exports = ssh

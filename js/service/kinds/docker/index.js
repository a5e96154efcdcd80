/** @import { DockerConfig } from '../../../..' */
/** @import { Host, Kind } from '../types' */
const os = require('node:os')
const { environmentError } = require('../../../errors')
const { withoutPullCommand } = require('../container')
const { cleanWords, hostPath } = require('../input')
const { discoverEngine, normalizeHost, parseHost } = require('./address')
const { readCertificates } = require('./certificates')
const { DEFAULT_ROOT, fields, isVolume } = require('./fields')
const { refuseHalfLogin, registryAuthOf, registryOf } = require('./registry')

const PLAIN_PORT = 2375
const TLS_PORT = 2376
/** For a socket or a pipe. It is an address, so that nothing is looked up. */
const LOCAL_URL = 'http://127.0.0.1'

/**
 * @param {DockerConfig} config
 * @param {Host} installation
 */
async function connectionSettings(config, installation) {
  const engine = config.host
    ? { host: config.host }
    : await discoverEngine({ env: process.env, platform: process.platform, home: os.homedir(), root: '/' })
  const { host } = engine
  const address = parseHost(host)
  if (!address) {
    const message = 'DOCKER_HOST must be a unix://, tcp:// or npipe:// address'
    throw environmentError('INVALID', message, { field: 'host', reason: 'docker.bad-host' })
  }
  const certPath = config.certPath ?? engine.certPath
  if (!('hostname' in address)) {
    if (!certPath) return { host, url: LOCAL_URL, ...address }
    const message = 'certPath needs a tcp:// host'
    throw environmentError('INVALID', message, { field: 'certPath', reason: 'docker.bad-certificates' })
  }
  if (!certPath) return { host, url: `http://${address.hostname}:${address.port || PLAIN_PORT}` }
  const certificates = await readCertificates(hostPath(certPath, installation))
  return { host, url: `https://${address.hostname}:${address.port || TLS_PORT}`, ...certificates }
}

/** @param {DockerConfig} config */
function sandboxSpec({ image, root = DEFAULT_ROOT, user, network, memoryMb, cpus, pids, mounts = [], runtime }) {
  const described = mounts.map(({ source, target, writable = false }) => (
    { source, target, writable, isVolume: isVolume(source) }
  ))
  return { image, root, user, network, memoryMb, cpus, pids, mounts: described, runtime }
}

/** @type {Kind<DockerConfig>} */
module.exports = {
  isolated: true,
  isStoppedWhenIdle: true,
  measuresDisk: true,
  canRelayHosts: true,
  defaultRoot: DEFAULT_ROOT,
  fields,
  secrets: ['registryPassword'],
  page: require('./page'),
  sandboxSpec,
  validate: refuseHalfLogin,

  describe: ({ image, network, root = DEFAULT_ROOT, mounts = [] }) => ({
    address: image,
    network: network ? 'internet' : 'none',
    writesShared: mounts.some(({ target, writable }) => writable && !`${target}/`.startsWith(`${root}/`)),
  }),

  writableMounts: ({ mounts = [] }) => mounts.filter(({ writable }) => writable).map(({ target }) => target),
  unshare: ({ mounts }) => mounts ? { mounts: [] } : {},

  normalize(typed) {
    const input = cleanWords(typed, ['image', 'user', 'runtime', 'registryUsername'])
    const { host, image, certPath } = input
    const withScheme = (/** @type {string} */ text) => certPath ? text.replace(/^https[:：]/i, 'tcp:') : text
    return {
      ...input,
      ...typeof host === 'string' && { host: normalizeHost(withScheme(host)) },
      ...typeof image === 'string' && { image: withoutPullCommand(image) },
    }
  },

  credentialPaths: ({ certPath }, installation) => certPath ? [hostPath(certPath, installation)] : [],

  async settings(config, installation) {
    const container = sandboxSpec(config)
    const registryAuth = registryAuthOf(config)
    return {
      backend: { ...await connectionSettings(config, installation), ...container, registryAuth },
      session: { root: container.root, createRoot: true },
    }
  },

  secretRecipient: ({ host, image }) => JSON.stringify([host, registryOf(image)]),
  location: ({ host }) => host ?? '',

  mountPoints: ({ mounts = [] }) => mounts.map(({ target }) => target),

  privileges: ({ network, mounts = [] }) => [
    ...network ? ['network'] : [],
    ...mounts.flatMap(({ source, writable }) => [`mount ${source}`, ...writable ? [`writable mount ${source}`] : []]),
  ],
}

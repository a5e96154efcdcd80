// Where the engine listens: understanding an address, and finding one when none is given.
const fs = require('node:fs/promises')
const path = require('node:path')
const { environmentError } = require('../../../errors')
const { cleanWord, unwrap } = require('../../../typed')

/** @typedef {{ socket: string } | { pipe: string } | { hostname: string, port: string }} Address */

const WINDOWS_PIPE = 'npipe:////./pipe/docker_engine'
/** What every system's `sockaddr_un` can hold. */
const MAX_SOCKET_PATH_BYTES = 103

/**
 * Brings the ways in which people write an address to DOCKER_HOST's form.
 * @param {string} text
 */
function normalizeHost(text) {
  const typed = unwrap(unwrap(text).replace(/^(export\s+)?DOCKER_HOST=/, ''))
  // A socket's path may have any character.
  const host = /^(?:unix:\/\/)?\//.test(typed) ? typed : cleanWord(typed)
  if (/^(\\\\|\/\/)\.[\\/]pipe[\\/]/.test(host)) return `npipe://${host.replaceAll('\\', '/')}`
  if (host.startsWith('/')) return `unix://${host}`
  if (!host || /^(?!tcp:|http:)[a-z][a-z0-9+]*:\/\//i.test(host)) return host
  return `tcp://${host.replace(/^(tcp|http):\/\//i, '').replace(/\/$/, '')}`
}

/**
 * @param {string} host In DOCKER_HOST's form.
 * @returns {Address | undefined}
 */
function parseHost(host) {
  const [, scheme, rest = ''] = /^(unix|npipe|tcp):\/\/(\P{Cc}+)$/u.exec(host) ?? []
  if (scheme === 'tcp') {
    // A scheme that URL does not know keeps port 80, and the second parse checks the host name.
    if (/[/?#@\\]/.test(rest) || !URL.canParse(host) || !URL.canParse(`http://${rest}`)) return undefined
    return { hostname: new URL(`http://${rest}`).hostname, port: new URL(host).port }
  }
  if (!rest.startsWith('/') || Buffer.byteLength(rest) > MAX_SOCKET_PATH_BYTES) return undefined
  if (scheme === 'unix') return { socket: rest }
  return { pipe: rest.replace(/^\/\/\.\/pipe\//, '\\\\.\\pipe\\') }
}

/**
 * Docker, rootless Docker, the desktop products, and last Podman.
 * @param {Surroundings} surroundings
 */
function usualSockets({ env, home, root }) {
  const runtime = env.XDG_RUNTIME_DIR
  const inRuntimeFolder = (/** @type {string} */ name) => runtime ? [path.join(runtime, name)] : []
  const inHome = ['.docker/run', '.docker/desktop', '.orbstack/run', '.colima/default']
  return [
    path.join(root, 'var/run/docker.sock'),
    ...inRuntimeFolder('docker.sock'),
    ...inHome.map((folder) => path.join(home, folder, 'docker.sock')),
    ...inRuntimeFolder('podman/podman.sock'),
    path.join(root, 'run/podman/podman.sock'),
  ]
}

/** @typedef {{ env: NodeJS.ProcessEnv, platform: string, home: string, root: string }} Surroundings */

/**
 * The engine that a machine without a `host` means. It connects to nothing.
 * @param {Surroundings} surroundings
 * @returns {Promise<{ host: string, certPath?: string }>}
 */
async function discoverEngine(surroundings) {
  const { env, platform, home } = surroundings
  if (env.DOCKER_HOST) {
    const host = normalizeHost(env.DOCKER_HOST)
    const usesTls = env.DOCKER_TLS_VERIFY && host.startsWith('tcp://')
    return usesTls ? { host, certPath: env.DOCKER_CERT_PATH || path.join(home, '.docker') } : { host }
  }
  if (platform === 'win32') return { host: WINDOWS_PIPE }
  const sockets = usualSockets(surroundings)
  for (const socket of sockets) {
    // The error below names each place that was tried.
    const stats = await fs.stat(socket).catch(() => undefined)
    if (stats?.isSocket()) return { host: `unix://${socket}` }
  }
  const message = `find the Docker engine: DOCKER_HOST is not set, and there is no socket at ${sockets.join(', ')}`
  throw environmentError('UNREACHABLE', message, { reason: 'docker.no-engine', field: 'host' })
}

module.exports = { discoverEngine, normalizeHost, parseHost }

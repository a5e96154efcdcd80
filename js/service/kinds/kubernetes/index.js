/** @import { KubernetesConfig } from '../../../..' */
/** @import { Kind } from '../types' */
const { environmentError } = require('../../../errors')
const { trim } = require('../../../typed')
const { readAuthorities } = require('../../authorities')
const { withoutPullCommand } = require('../container')
const { cleanWords } = require('../input')
const { DEFAULT_DISK_MB, DEFAULT_ROOT, VOLUME_FOLDER, fields } = require('./fields')
const { credentialPaths, readSource } = require('./source')

const DEFAULT_USER = '1000'
const WORDS = ['image', 'context', 'namespace', 'arch', 'user', 'storageClass', 'runtime', 'pullSecret']

/** @param {KubernetesConfig} config */
function sandboxSpec(config) {
  const { image, root = DEFAULT_ROOT, arch = 'x64', network, memoryMb, cpus, storageClass, runtime } = config
  const [uid, gid = uid] = (config.user ?? DEFAULT_USER).split(':').map(Number)
  const volumeMb = config.diskMb ?? DEFAULT_DISK_MB
  return { image, root, arch, uid, gid, network, memoryMb, cpus, volumeMb, storageClass, runtime }
}

/** @type {Kind<KubernetesConfig>} */
module.exports = {
  isolated: true,
  isStoppedWhenIdle: true,
  measuresDisk: true,
  measurePauseFactor: 5, // each is an exec, which passes through the API server and starts runc on the node
  canRelayHosts: true,
  defaultRoot: DEFAULT_ROOT,
  fields,
  secrets: ['kubeconfig'],
  page: require('./page'),
  sandboxSpec,
  credentialPaths,
  followsFiles: ({ kubeconfigPath }) => Boolean(kubeconfigPath),

  describe: ({ image, network, cluster }) => ({
    address: cluster ? `${image} · ${cluster.namespace} · ${new URL(cluster.server).host}` : image,
    network: network ? 'internet' : 'none',
    writesShared: false,
    keepsOnly: VOLUME_FOLDER,
  }),

  normalize(typed) {
    const input = cleanWords(typed, WORDS)
    delete input.cluster
    if (typeof input.kubeconfig === 'string' && !trim(input.kubeconfig)) delete input.kubeconfig
    if (typeof input.image === 'string') input.image = withoutPullCommand(input.image)
    return input
  },

  validate({ kubeconfig, kubeconfigPath }) {
    if (!kubeconfig || !kubeconfigPath) return
    const message = 'kubeconfigPath: give either the kubeconfig or its path, and clear the other'
    throw environmentError('INVALID', message, { field: 'kubeconfigPath', reason: 'kubernetes.two-kubeconfigs' })
  },

  resolve(config, host) {
    const { context, connection: { server, namespace } } = readSource(config, host)
    // `kubectl config use-context` must not move the machine.
    return { ...config, ...config.kubeconfigPath && context && { context }, cluster: { server, namespace } }
  },

  async settings(config, host) {
    const { connection } = readSource(config, host)
    const { server, namespace, authorities = readAuthorities() } = connection
    const { cluster = connection, pullSecret } = config
    if (server !== cluster.server || namespace !== cluster.namespace) {
      const message = `the credentials now lead to ${namespace} at ${server}, and the machine was saved with `
        + `${cluster.namespace} at ${cluster.server}`
      throw environmentError('INVALID', message, { reason: 'kubernetes.moved' })
    }
    const spec = sandboxSpec(config)
    return {
      backend: { ...connection, authorities, ...spec, pullSecret },
      session: { root: spec.root, createRoot: true, quotaFolder: VOLUME_FOLDER },
    }
  },

  location: ({ cluster }) => `${cluster?.server} ${cluster?.namespace}`,
  privileges: ({ network }) => network ? ['network'] : [],
}

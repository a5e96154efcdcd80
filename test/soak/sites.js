// A site is one kind's machine with its server, and the proxies that the bot reaches it through.
const path = require('node:path')
const { startKubernetes } = require('../support/cluster')
const { startDockerd } = require('../support/dockerd')
const { startE2b } = require('../support/e2b')
const { startSshd } = require('../support/sshd')
const { startProxy } = require('../support/tcp-proxy')

/** Short enough for sandboxes to be paused and resumed during the run. */
const IDLE_MS = 3000
/** Each pause there costs a pod's start. */
const KUBERNETES_IDLE_MS = 12_000

const proxyTo = (port) => startProxy({ host: '127.0.0.1', port: Number(port) })

function localSite({ disk, baseDir }) {
  return {
    config: { name: 'local', kind: 'local', root: disk.makeFolder('local'), workspacePerConversation: true },
    runnerFolder: path.join(baseDir, 'data'),
    proxies: [],
  }
}

async function sshSite({ disk }) {
  const sshd = await startSshd()
  const proxy = await proxyTo(sshd.port)
  const [root, runnerDir] = ['ssh', 'ssh-runner'].map((name) => disk.makeFolder(name, sshd.uid))
  return {
    config: { ...sshd.config, port: proxy.port, root, runnerDir, workspacePerConversation: true },
    runnerFolder: runnerDir,
    proxies: [proxy],
    killServer: sshd.restart,
    stop: sshd.stop,
  }
}

async function dockerSite({ disk, web }) {
  const mounts = [{ source: disk.makeFolder('docker'), target: '/work/disk', writable: true }]
  const engine = await startDockerd()
  const proxy = await startProxy({ path: engine.socket })
  const host = `tcp://127.0.0.1:${proxy.port}`
  return {
    config: { ...engine.config, ...web.access, host, mounts, idleMs: IDLE_MS, spares: 1 },
    runnerFolder: '/.chatluna-environment/runner',
    proxies: [proxy],
    sandboxes: async () => (await engine.containers()).map(({ id }) => id),
    killServer: (meanwhile) => engine.restart(meanwhile, 'KILL'),
    stop: engine.stop,
  }
}

async function e2bSite() {
  const service = await startE2b()
  const { apiUrl, sandboxUrl } = service.config
  const [api, envd] = await Promise.all([apiUrl, sandboxUrl].map((url) => proxyTo(new URL(url).port)))
  const urlOf = ({ port }) => `http://127.0.0.1:${port}`
  setInterval(() => service.calls.splice(0), 1000).unref()
  return {
    config: { ...service.config, apiUrl: urlOf(api), sandboxUrl: urlOf(envd), idleMs: IDLE_MS },
    runnerFolder: '/var/tmp/chatluna-environment/',
    proxies: [api, envd],
    sandboxes: async () => [...service.sandboxes.keys()],
    stop: service.stop,
  }
}

async function kubernetesSite({ web }) {
  const cluster = await startKubernetes()
  const proxy = await proxyTo(cluster.port)
  const kubeconfig = cluster.config.kubeconfig.replace(cluster.server, `https://127.0.0.1:${proxy.port}`)
  const settings = { name: 'kubernetes', kubeconfig, idleMs: KUBERNETES_IDLE_MS, spares: 1 }
  return {
    config: { ...cluster.config, ...web.access, ...settings },
    runnerFolder: '/.chatluna-environment/volume/',
    /** Its faults come that many times more rarely, since starting pods and servers takes the time of many calls. */
    rarity: 4,
    proxies: [proxy],
    /** A pod that has outlived its claim counts as one more. */
    async sandboxes() {
      const [claims, pods] = await Promise.all(['persistentvolumeclaims', 'pods'].map(cluster.list))
      const strays = pods.filter((pod) => !claims.some((claim) => claim.metadata.name === pod.metadata.name))
      return [...claims, ...strays].map(({ metadata }) => `${metadata.name}_${metadata.uid}`)
    },
    killServer: cluster.restartApiServer,
    deletePods: (options) => cluster.api('DELETE', `${cluster.base}/pods`, options),
    stop: cluster.stop,
  }
}

const SITES = { local: localSite, ssh: sshSite, docker: dockerSite, e2b: e2bSite, kubernetes: kubernetesSite }

/** `world` has the small `disk`, the bot's `baseDir` and the `web` server. */
const startSites = (kinds, world) => Promise.all(kinds.map((kind) => SITES[kind](world)))

module.exports = { KINDS: Object.keys(SITES), startSites }

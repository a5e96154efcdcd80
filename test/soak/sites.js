// A site is one kind's machine with its server, and the proxies that the bot reaches it through.
const path = require('node:path')
const { startDockerd } = require('../support/dockerd')
const { startE2b } = require('../support/e2b')
const { startSshd } = require('../support/sshd')
const { startProxy } = require('../support/tcp-proxy')

/** Short enough for sandboxes to be paused and resumed during the run. */
const IDLE_MS = 3000

const proxyTo = (port) => startProxy({ host: '127.0.0.1', port: Number(port) })

function localSite(disk, baseDir) {
  return {
    config: { name: 'local', kind: 'local', root: disk.makeFolder('local') },
    runnerFolder: path.join(baseDir, 'data'),
    proxies: [],
  }
}

async function sshSite(disk) {
  const sshd = await startSshd()
  const proxy = await proxyTo(sshd.port)
  const [root, runnerDir] = ['ssh', 'ssh-runner'].map((name) => disk.makeFolder(name, sshd.uid))
  return {
    config: { ...sshd.config, port: proxy.port, root, runnerDir },
    runnerFolder: runnerDir,
    proxies: [proxy],
    killServer: sshd.restart,
    stop: sshd.stop,
  }
}

async function dockerSite(disk) {
  const mounts = [{ source: disk.makeFolder('docker'), target: '/work/disk', writable: true }]
  const engine = await startDockerd()
  const proxy = await startProxy({ path: engine.socket })
  return {
    config: { ...engine.config, host: `tcp://127.0.0.1:${proxy.port}`, mounts, idleMs: IDLE_MS },
    runnerFolder: '/.chatluna-environment/',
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

function startSites(disk, baseDir) {
  return Promise.all([localSite, sshSite, dockerSite, e2bSite].map((start) => start(disk, baseDir)))
}

module.exports = { IDLE_MS, startSites }

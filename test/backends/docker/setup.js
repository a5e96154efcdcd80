const { after, before } = require('node:test')
const { startBot } = require('../../lifecycle')
const { startDockerProxy } = require('../../support/docker-proxy')
const { startDockerd } = require('../../support/dockerd')

/** The adapter of test/lifecycle. */
function adapterFor({ config, docker, containers, stop }) {
  return {
    config,
    canStop: true,
    sandboxes: containers,
    pause: (id) => docker.getContainer(id).pause(),
    remove: (id) => docker.getContainer(id).remove({ force: true }),
    spares: async () => (await docker.listContainers({ all: true }))
      .filter(({ Names }) => Names.some((name) => name.includes('-spare.'))).map(({ Id }) => Id),
    kill: (id) => docker.getContainer(id).kill(),
    stop,
  }
}

/** One engine for a test file. The result gets the members of `startDockerd()` before the first test. */
function useEngine() {
  const engine = {
    /** As in test/lifecycle. */
    startBot: (t, settings) => startBot(t, adapterFor(engine), settings),

    /** A bot that reaches the engine through a proxy, whose faults are healed when the test ends. */
    async startProxiedBot(t, settings, proxyOptions) {
      const proxy = await startDockerProxy(engine.socket, proxyOptions)
      t.after(() => proxy.heal())
      try {
        const config = { ...engine.config, host: proxy.host, ...settings }
        return { proxy, config, bot: await engine.startBot(t, config) }
      } finally {
        t.after(() => proxy.stop())
      }
    },
  }
  before(async () => Object.assign(engine, await startDockerd()))
  after(() => engine.stop?.())
  return engine
}

/** The output of a command that must succeed. */
async function sh(machine, command) {
  const { exitCode, stdout, stderr } = await machine.exec({ command })
  if (exitCode !== 0) throw new Error(`${command}: exit ${exitCode}: ${stderr}`)
  return stdout.trim()
}

module.exports = { adapterFor, sh, useEngine }

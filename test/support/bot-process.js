// A whole bot in a process of its own, so that a test can kill it as a power cut would.
const { fork } = require('node:child_process')
const { once } = require('node:events')

/**
 * `ask(method, ...args)` calls one of the methods that `serve` has. The options are those of `startHost`, and
 * `pluginFolder` for another build of the plugin.
 */
async function startBotProcess(options) {
  const stdio = ['ignore', 'ignore', 'inherit', 'ipc']
  const env = { ...process.env, ...options.pluginFolder && { CHATLUNA_ENVIRONMENT_PREBUILDS: '' } }
  const child = fork(__filename, [JSON.stringify(options)], { execArgv: [], stdio, env })
  const exited = once(child, 'exit')
  async function reply() {
    const [message] = await Promise.race([once(child, 'message'), exited])
    if (!message?.isDone) throw new Error(message?.error ?? 'the bot exited')
    return message.value
  }
  await reply()
  return {
    ask(method, ...args) {
      child.send({ method, args })
      return reply()
    },
    async kill() {
      child.kill('SIGKILL')
      await exited
    },
  }
}

/** A bot that the test `t` can restart. `offer(startServer)` gives it a machine, which is closed with the test. */
async function useBotProcess(t, options) {
  let bot = await startBotProcess(options)
  const servers = []
  t.after(async () => {
    try {
      for (const { config } of servers) await bot.ask('service', 'close', config.name)
    } finally {
      await bot.kill()
      await Promise.all(servers.map((server) => server.stop?.()))
    }
  })
  return {
    ask: (...request) => bot.ask(...request),
    async offer(startServer) {
      const server = await startServer()
      servers.push(server)
      await bot.ask('offer', server.config)
      return server.config
    },
    async crashAndRestart() {
      await bot.kill()
      bot = await startBotProcess(options)
    },
  }
}

async function serve(options) {
  const { ChatPlatform } = require('./chat-platform')
  const { startHost } = require('./host')
  const { offerInGroup } = require('./machine-kinds')
  const platform = new ChatPlatform()
  const plugin = options.pluginFolder && require(options.pluginFolder)
  const host = await startHost({ ...options, plugin, plugins: platform.install })
  const alice = await host.user('alice', 4)
  const group = (id = 'group') => alice.in(id)
  const methods = {
    offer: (config, id) => offerInGroup(host.environment, config, group(id).channelId),
    call: (tool, args, id) => group(id).call(tool, args),
    say: (content, id) => group(id).say(content),
    notices: (id) => platform.noticesIn(group(id)),
    watches: () => host.watches(),
    service: (method, ...args) => host.environment[method](...args),
    machine: async (name, id, method, ...args) => (await host.environment.open(name, id))[method](...args),
  }
  process.on('disconnect', () => process.exit())
  process.on('message', async ({ method, args }) => {
    try {
      process.send({ isDone: true, value: await methods[method](...args) })
    } catch (error) {
      process.send({ error: error.stack })
    }
  })
  process.send({ isDone: true })
}

if (require.main === module) serve(JSON.parse(process.argv[2]))

module.exports = { startBotProcess, useBotProcess }

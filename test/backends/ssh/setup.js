// What the SSH tests share: one bot for each file, and servers that end with their test.
const fs = require('node:fs')
const path = require('node:path')
const { after, before } = require('node:test')
const { startService } = require('../../support/service')
const { startSshd } = require('../../support/sshd')
const { startProxy } = require('../../support/tcp-proxy')

let machines = 0
const saved = new WeakMap()

/** Starts a bot before the file's tests. The result is filled in by then. */
function useBot() {
  const bot = {
    get environment() {
      return bot.service.environment
    },
    /** Saves the machine under a new name, removes it after the test, and returns the name. */
    async save(t, config) {
      const name = `ssh-${++machines}`
      await bot.environment.save({ ...config, name })
      saved.set(t, [name, ...saved.get(t) ?? []])
      // The last one first, since it may be behind an earlier one.
      t.after(() => bot.environment.remove(saved.get(t).shift()))
      return name
    },
    open: async (t, config) => bot.environment.open(await bot.save(t, config), 'chat'),
    info: async (name) => (await bot.environment.list()).find((machine) => machine.name === name),
  }
  before(async () => {
    bot.service = await startService()
  })
  after(() => bot.service.stop())
  return bot
}

async function sshdFor(t, options) {
  const sshd = await startSshd(options)
  t.after(() => sshd.stop())
  return sshd
}

/** A server that only forwards. */
const jumpHostFor = (t, { settings, ...options } = {}) => (
  sshdFor(t, { ...options, settings: { ForceCommand: '/bin/false', ...settings } })
)

/** A proxy in front of the server, with the config that goes through it. */
async function proxyFor(t, sshd, options) {
  const proxy = await startProxy({ host: '127.0.0.1', port: sshd.port }, options)
  t.after(() => proxy.stop())
  return { proxy, config: { ...sshd.config, port: proxy.port } }
}

/** The server's config with other credentials in place of its key. */
const loginWith = (sshd, credentials) => ({ ...sshd.config, privateKey: undefined, ...credentials })

const countInLog = (sshd, pattern) => sshd.log().split('\n').filter((line) => pattern.test(line)).length

/** Where the runner lives below `base`. */
function runnerFolder(sshd, base = path.join(sshd.home, '.cache')) {
  return path.join(base, `chatluna-environment-${sshd.uid}`)
}

/** The paths of the cached runners in the folder, without the links of connections. */
function cachedRunners(folder) {
  return fs.readdirSync(folder).filter((name) => /^runner-\w+$/.test(name)).map((name) => path.join(folder, name))
}

module.exports = { useBot, sshdFor, jumpHostFor, proxyFor, loginWith, countInLog, runnerFolder, cachedRunners }

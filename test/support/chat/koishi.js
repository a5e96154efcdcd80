// `koishi start` on a koishi.yml, with the packed plugin and the real OneBot, Telegram and Discord adapters.
// The platforms and the model are stand-ins on loopback.
//
//   const bot = useKoishi({ hasPublicAddress: true })       // for all the tests of a file
//   const member = bot.person(bot.telegram, MEMBER)         // in a new group; member.as(ADMIN) is someone else there
//   await member.run(['machine_read', { path: '.' }])       // one turn of the model; each call's result
//   await member.ask('/machine')                            // the bot's next message
const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { after, before } = require('node:test')
const { claimPort, installPackedPlugin } = require('../../../scripts/demo/scratch')
const { modelName } = require('../openai-adapter')
const { startOpenAi } = require('../openai-server')
const { temporaryFolder, until } = require('../service')
const { Discord } = require('./discord')
const { Lagrange, NapCat } = require('./onebot')
const { BLOCKED, READY, handled } = require('./operator')
const { Telegram } = require('./telegram')

const ADMIN = { id: '501', name: 'Ada' }
const MEMBER = { id: '502', name: 'Mei' }
const OTHER = { id: '503', name: 'Otto' }
const BOT_NAME = 'Luna'
const TURN_MARK = /turn-(\d+)/

/** One user in one chat of one platform. */
class Person {
  constructor(bot, platform, user, chat) {
    Object.assign(this, { bot, platform, user, chat })
  }

  as(user) {
    return new Person(this.bot, this.platform, user, this.chat)
  }

  in(chat) {
    return new Person(this.bot, this.platform, this.user, chat)
  }

  /** What the bot has posted here, but for the model's own last words. */
  get received() {
    return this.platform.receivedIn(this.chat).filter(({ text }) => !/^finished \d+$/.test(text))
  }

  post(content) {
    return this.platform.post(this.chat, this.user, content)
  }

  /** Waits until Koishi has finished with a message, and gives its id. */
  async handled(id) {
    await this.bot.until(() => this.bot.log.includes(handled(id)), 'a message to be handled')
    return id
  }

  say(content) {
    return this.handled(this.post(content))
  }

  /** Waits for a message from the bot, later than the message `id`. */
  hear(pattern, id = 0) {
    const isIt = (message) => Number(message.id) > Number(id) && pattern.test(message.text)
    return this.bot.until(() => this.platform.receivedIn(this.chat).find(isIt), `a message that matches ${pattern}`)
  }

  /** Posts a text, and gives the bot's next message. */
  ask(text, content) {
    return this.hear(/^/, this.post({ text, ...content }))
  }

  /**
   * One turn of the model. A step is a call `[tool, args]`, or a function from the model's request to one. `content`
   * is more of the message that starts it. Gives the last request, whose `results` are those of every call.
   */
  async turn(steps, content) {
    const turn = { steps }
    const number = this.bot.turns.push(turn) - 1
    await this.say({ text: `${BOT_NAME} turn-${number}`, ...content })
    await this.hear(new RegExp(`^finished ${number}$`))
    return turn.request
  }

  async run(...steps) {
    return (await this.turn(steps)).results
  }

  async call(tool, args) {
    return (await this.run([tool, args]))[0]
  }
}

class Bot {
  napCat = new NapCat()
  lagrange = new Lagrange()
  telegram = new Telegram()
  discord = new Discord()
  platforms = [this.napCat, this.lagrange, this.telegram, this.discord]
  turns = []
  log = ''
  #groups = 7000
  #child

  async install({ hasPublicAddress, config, settings, chatluna, machines, scenes, morePlatforms = [] }) {
    this.standIns = [...this.platforms, ...morePlatforms]
    const folder = this.folder = temporaryFolder()
    this.workspace = path.join(folder, 'data/chatluna/workspace')
    fs.mkdirSync(this.workspace, { recursive: true })
    await Promise.all(this.standIns.map((platform) => platform.listen()))
    this.openAi = await startOpenAi((request) => this.#reply(request))
    const model = modelName(this.openAi.config.model)
    const port = await claimPort(0)
    this.url = `http://127.0.0.1:${port}`
    const users = this.platforms.map(({ platform }) => ({ platform, id: ADMIN.id, authority: 4 }))
    const plugins = {
      [require.resolve('./operator')]: { model, users, machines, scenes },
      http: {},
      server: { host: '127.0.0.1', port, selfUrl: hasPublicAddress ? this.url : undefined },
      console: { open: false },
      [require.resolve('@minatojs/driver-sqlite')]: { path: path.join(folder, 'koishi.db') },
      chatluna: {
        defaultModel: model, defaultPreset: 'empty', defaultChatMode: 'plugin',
        botNames: [BOT_NAME], sendThinkingMessage: false, ...chatluna,
      },
      [require.resolve('../openai-adapter')]: this.openAi.config,
      [installPackedPlugin(folder)]: config ?? {},
      ...Object.assign({}, ...this.standIns.map((platform) => platform.plugins)),
    }
    const dependencies = { '@koishijs/plugin-http': '*', '@koishijs/plugin-proxy-agent': '*' }
    fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }))
    // JSON is YAML too.
    const file = { i18n: { locales: ['en-US', 'zh-CN'] }, ...settings, plugins }
    fs.writeFileSync(path.join(folder, 'koishi.yml'), JSON.stringify(file))
    process.on('exit', () => this.#signal())
  }

  #reply(request) {
    const number = TURN_MARK.exec(request.text)?.[1]
    if (!number) return `the model heard: ${request.text}`
    const turn = Object.assign(this.turns[number], { request })
    const step = turn.steps[request.results.length]
    if (!step) return `finished ${number}`
    return [typeof step === 'function' ? step(request) : step]
  }

  /** As `until`, with Koishi's log in its error. */
  until(condition, what) {
    return until(condition, what).catch((error) => assert.fail(`${error.message}; Koishi's log:\n${this.log}`))
  }

  async start() {
    const start = this.log.length
    const command = path.join(this.folder, 'node_modules/.bin/koishi')
    // In a process group of its own, which its worker shares.
    this.#child = spawn(process.execPath, [command, 'start'], { cwd: this.folder, detached: true })
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        this.log += text
        if (process.env.KOISHI_LOG) process.stderr.write(text)
      })
    }
    await this.until(() => this.log.includes(READY, start), 'Koishi to start')
  }

  #signal() {
    if (this.#child?.exitCode === null && !this.#child.signalCode) process.kill(-this.#child.pid, 'SIGKILL')
  }

  /** As a power cut would. */
  async kill() {
    const exited = once(this.#child, 'close')
    this.#signal()
    await exited
  }

  /** By default, in a group where nobody has spoken yet. */
  person(platform, user, chat = { group: String(++this.#groups) }) {
    return new Person(this, platform, user, chat)
  }

  write(name, content) {
    const file = path.join(this.workspace, name)
    fs.mkdirSync(path.dirname(file), { recursive: true })
    fs.writeFileSync(file, content)
    return file
  }

  read(name) {
    return fs.readFileSync(path.join(this.workspace, name))
  }

  /** The folders of the snapshots on the bot's disk. */
  get snapshots() {
    const outbox = path.join(this.folder, 'data/chatluna-environment/outbox')
    return fs.readdirSync(outbox).map((name) => path.join(outbox, name))
  }
}

/**
 * Options: `hasPublicAddress`, `config` (this plugin's), `settings` (Koishi's), `chatluna` (its settings), `machines`
 * and `scenes` to save, and `morePlatforms`.
 */
function useKoishi(options = {}) {
  const bot = new Bot()
  before(async () => {
    await bot.install(options)
    await bot.start()
  })
  after(async () => {
    await bot.kill()
    for (const server of [...bot.standIns, bot.openAi]) server.close()
    assert.deepEqual(bot.openAi.refusals, [])
    assert.doesNotMatch(bot.log, new RegExp(`${BLOCKED}|middleware stack exceeded`))
  })
  return bot
}

module.exports = { ADMIN, MEMBER, OTHER, useKoishi }

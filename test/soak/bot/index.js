// The bot, seen from the soak. A bot that ends unasked has crashed, and a call that never settles has hung.
const assert = require('node:assert/strict')
const { fork } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')

const HANG_MS = 150_000
const KILLED = { code: 'OUTCOME_UNKNOWN', reason: 'bot.killed', message: 'the bot was killed' }

/** The header of an SQLite file gives its page size and its number of pages. */
function isWholeDatabase(bytes) {
  return bytes.length > 100 && bytes.length === bytes.readUInt16BE(16) * bytes.readUInt32BE(28)
}

class Bot {
  #pending = new Map()
  #lastId = 0
  #child
  #started
  #backup

  constructor(baseDir) {
    this.baseDir = baseDir
    this.database = path.join(baseDir, 'koishi.db')
    this.#started = this.#start()
  }

  async #start() {
    const options = { execArgv: ['--expose-gc'], serialization: 'advanced', stdio: ['ignore', 1, 2, 'ipc'] }
    this.#child = fork(require.resolve('./bot-main'), [this.baseDir], options)
    this.#child.on('exit', (status, signal) => assert.fail(`the bot crashed with ${signal ?? `status ${status}`}`))
    this.#child.on('message', (answer) => this.#pending.get(answer.id)?.(answer))
    await once(this.#child, 'message')
  }

  /** Resolves to `{ value }` or `{ error }`. The methods are those of bot-main.js. */
  async attempt(method, ...args) {
    await this.#started
    const id = ++this.#lastId
    const what = [method, ...args.filter((arg) => typeof arg === 'string')].join(' ')
    const timer = setTimeout(() => assert.fail(`${what} hangs`), HANG_MS)
    const answer = await new Promise((resolve) => {
      this.#pending.set(id, resolve)
      this.#child.send({ id, method, args }, (error) => error && resolve({ error: KILLED }))
    })
    clearTimeout(timer)
    this.#pending.delete(id)
    return answer
  }

  /** For what must succeed. */
  async ask(method, ...args) {
    const { value, error } = await this.attempt(method, ...args)
    assert.ok(!error, `${method} ${args[0]}: ${JSON.stringify(error)}`)
    return value
  }

  /** Whether the database on disk is whole and holds all the texts. If so, it becomes the backup. */
  backUp(texts) {
    const bytes = fs.readFileSync(this.database)
    return isWholeDatabase(bytes) && texts.every((text) => bytes.includes(text)) && (this.#backup = bytes)
  }

  async #end(action) {
    const exited = once(this.#child.removeAllListeners('exit'), 'exit')
    action()
    const [status] = await exited
    for (const settle of this.#pending.values()) settle({ error: KILLED })
    return status
  }

  killAndRestart() {
    return (this.#started = this.#end(() => this.#child.kill('SIGKILL')).then(() => {
      // Koishi's SQLite driver rewrites its file in place, so a kill can tear it.
      if (!this.backUp([])) fs.writeFileSync(this.database, this.#backup)
      return this.#start()
    }))
  }

  async stop() {
    await this.ask('stop')
    assert.equal(await this.#end(() => this.#child.disconnect()), 0, 'the bot\'s exit status')
  }
}

module.exports = { Bot }

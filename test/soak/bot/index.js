// The bot, seen from the soak. A bot that ends unasked has crashed, and a call that never settles has hung.
const assert = require('node:assert/strict')
const { fork } = require('node:child_process')
const { once } = require('node:events')

const HANG_MS = 150_000
const KILLED = { code: 'OUTCOME_UNKNOWN', reason: 'bot.killed', message: 'the bot was killed' }

class Bot {
  /** By channel: the function that gets each message that the bot posts there. */
  listeners = new Map()
  /** It rises before and after each kill and reload, which drop the questions that wait. */
  generation = 0
  #pending = new Map()
  #lastId = 0
  #child
  #started

  constructor(baseDir) {
    this.baseDir = baseDir
    this.#started = this.#start()
  }

  #start() {
    const options = { execArgv: ['--expose-gc'], serialization: 'advanced', stdio: ['ignore', 1, 2, 'ipc'] }
    this.#child = fork(require.resolve('./main'), [this.baseDir], options)
    this.#child.on('exit', (status, signal) => assert.fail(`the bot crashed with ${signal ?? `status ${status}`}`))
    return new Promise((resolve) => this.#child.on('message', ({ isReady, posted, id, ...answer }) => {
      if (isReady) resolve()
      else if (posted) this.listeners.get(posted.channelId)?.(posted)
      else this.#pending.get(id)?.(answer)
    }))
  }

  /** Resolves to `{ value }` or `{ error }`. The methods are those of main.js. */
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

  async #end(action) {
    const exited = once(this.#child.removeAllListeners('exit'), 'exit')
    action()
    const [status] = await exited
    for (const settle of this.#pending.values()) settle({ error: KILLED })
    return status
  }

  async #interrupt(action) {
    this.generation++
    await action()
    this.generation++
  }

  killAndRestart() {
    const kill = () => this.#child.kill('SIGKILL')
    return this.#interrupt(() => (this.#started = this.#end(kill).then(() => this.#start())))
  }

  reload() {
    return this.#interrupt(() => this.ask('reload'))
  }

  async stop() {
    await this.ask('stop')
    assert.equal(await this.#end(() => this.#child.disconnect()), 0, 'the bot\'s exit status')
  }
}

module.exports = { Bot, HANG_MS }

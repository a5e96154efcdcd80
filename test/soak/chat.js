// One chat with the bot, seen from outside: what is said there, and what the bot posts.
const { until } = require('../support/service')
const { HANG_MS } = require('./bot')
const { failure, valueOf } = require('./client')

class Chat {
  /** Since `begin`: `{ text, report }`, where the model's answers have the `report` of bot/model.js. */
  #messages = []
  #generation
  #bot

  /** Without a `group`, it is the user's direct chat. `inspect` gets every message. */
  constructor(bot, { user, group }, inspect = () => {}) {
    this.#bot = bot
    this.address = { user, group }
    this.channelId = group ?? `private:${user}`
    bot.listeners.set(this.channelId, (message) => {
      inspect(message)
      this.#messages.push(message)
    })
  }

  /** Begins an exchange, in which only later messages count. */
  begin() {
    this.#messages = []
    this.#generation = this.#bot.generation
  }

  async say(text) {
    valueOf(await this.#bot.attempt('say', text, this.address))
  }

  /** Has the model make these calls, one after another. Resolves to its report, which has their `results`. */
  async ask(token, calls, user = this.address.user) {
    valueOf(await this.#bot.attempt('plan', token, { ...this.address, user }, calls))
    return this.hear(({ report }) => report?.token === token && report, `the model's answer to ${token}`)
  }

  /** What `read` makes of the first message that it makes anything of. */
  find(read) {
    return this.#messages.map(read).find(Boolean)
  }

  /** Waits until `find` gives something. Only a kill or a reload of the bot excuses a message that never comes. */
  async hear(read, what) {
    const got = () => JSON.stringify(this.#messages, (key, value) => (key === 'system' ? undefined : value))
    const said = { toString: () => `${what} in ${this.channelId}, which got ${got()}` }
    await until(() => this.find(read) ?? this.#generation !== this.#bot.generation, said, HANG_MS)
    const found = this.find(read)
    if (!found) throw failure('RESTART', `${what} never came`)
    return found
  }
}

module.exports = { Chat }

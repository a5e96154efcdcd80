// The far side of a chat for the mock adapter: it serves posted files, and takes or refuses what the bot sends.
const { once } = require('node:events')
const http = require('node:http')
const { MessageEncoder, h } = require('koishi')
const { until } = require('./service')

/** A valid picture of one pixel. */
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==', 'base64')

class ChatPlatform {
  /** What arrived: `{ channelId, type, attrs }` for each element. */
  received = []
  /** While set, every send fails with this message. */
  refusal
  /** The direct chats, by channel, that take nothing from the bot. */
  unreachable = new Set()
  #answers = []
  #server

  /** For `startHost({ plugins })`. The mock's own sending gives no message id and needs a message to answer. */
  install = (app) => {
    const platform = this
    class Encoder extends MessageEncoder {
      async visit({ type, attrs }) {
        if (platform.refusal) throw new Error(platform.refusal)
        if (platform.unreachable.has(this.channelId)) throw new Error('not a friend')
        this.results.push({ id: String(platform.receive({ channelId: this.channelId, type, attrs })) })
      }

      async flush() {}
    }
    const adapt = (bot) => {
      bot.sendMessage = async (channelId, content, referrer, options) =>
        (await new Encoder(bot, channelId, referrer, options).send(content)).map(({ id }) => id)
    }
    app.bots.forEach(adapt)
    app.on('bot-added', adapt)
  }

  /** Gives the message's id. */
  receive(element) {
    return this.received.push(element)
  }

  /** An address that answers with these bytes, or through `answer(response)`. */
  async serve(answer) {
    if (!this.#server) {
      this.#server = http.createServer(({ url }, response) => this.#answers[parseInt(url.slice(1))](response))
      await once(this.#server.listen(0, '127.0.0.1').unref(), 'listening')
    }
    const index = this.#answers.push(typeof answer === 'function' ? answer : (response) => response.end(answer)) - 1
    return `http://127.0.0.1:${this.#server.address().port}/${index}?token=secret`
  }

  /** The markup of a posted file. */
  async file(title, answer) {
    return h.file(await this.serve(answer), { title }).toString()
  }

  /** The files and images that a chat got, as `{ type, title, bytes }`. */
  filesIn({ channelId }) {
    return this.received.filter((element) => element.channelId === channelId && element.type !== 'text')
      .map(({ type, attrs: { title, src } }) => ({ type, title, bytes: Buffer.from(src.split(',')[1], 'base64') }))
  }

  /** The texts that a chat got, as `{ id, text }`. */
  textsIn({ channelId }) {
    return this.received.map((element, index) => ({ ...element, id: String(index + 1), text: element.attrs.content }))
      .filter((element) => element.channelId === channelId && element.type === 'text')
  }

  /** Waits for a text in a chat that has these words. */
  async hear(chat, words) {
    const find = () => this.textsIn(chat).find(({ text }) => text.includes(words))
    await until(find, `a message with "${words}"`)
    return find()
  }

  /** The job notices that a chat got. */
  noticesIn({ channelId }) {
    return this.received.filter((element) => element.channelId === channelId)
      .map(({ attrs }) => attrs.content ?? '').filter((text) => /^(Job \S+ on |\S+ 上的任务 )/.test(text))
  }

  close() {
    this.#server?.close()
    this.#server?.closeAllConnections()
  }
}

module.exports = { ChatPlatform, PNG }

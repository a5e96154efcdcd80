// The bot's process: Koishi with ChatLuna and the plugin. It does what index.js asks for, passes on what it posts in
// chats, and judges nothing.
const fs = require('node:fs')
const { Logger } = require('koishi')
const { addon } = require('../../../js/native')
const { Chat, Host } = require('../../support/chat-bot')
const { ChatPlatform } = require('../../support/chat-platform')
const { until } = require('../../support/service')
const { Model } = require('./model')
const { SPECIAL_CALLS } = require('./special-calls')

/** Short enough for questions to go to the background and to expire during the run. */
const CONFIG = { foregroundMs: 1000, approvalTimeoutMs: 3000 }
/** ChatLuna counts the tokens of its preset for each request. */
const CHATLUNA = { defaultPreset: 'empty' }

const model = new Model()

class Platform extends ChatPlatform {
  #messages = 0

  receive({ channelId, attrs: { content: text = '' } }) {
    process.send({ posted: { channelId, text, report: model.takeReport(text) } })
    return ++this.#messages
  }
}

function methodsOf(host) {
  const environment = () => until(() => host.environment, 'the service')
  const chatOf = ({ user, group }) => new Chat(host, user, group)
  return {
    async machine(name, conversation, method, ...args) {
      const open = async (which) => (await environment()).open(which, conversation)
      const machine = await open(name)
      return method in SPECIAL_CALLS ? SPECIAL_CALLS[method]({ machine, open }, ...args) : machine[method](...args)
    },
    environment: async (method, ...args) => (await environment())[method](...args),
    addUser: async (user, authority) => void await host.user(user, authority),
    say: async (text, chat) => void await chatOf(chat).say(text),
    plan: async (token, chat, calls) => void await chatOf(chat).address(model.plan(token, calls)),
    conversationOf: (chat) => chatOf(chat).conversationId(),
    /** As `chatluna.room.clear`, which would also make a new chat interface. ChatLuna never frees the old one. */
    async clearHistory(conversationId) {
      const cached = host.app.chatluna.getCachedInterfaceWrapper().getCachedConversations()
      await new Map(cached).get(conversationId)?.chatInterface.clearChatHistory()
    },
    reload: () => host.reload(),
    stop: () => host.stop(),
    measure() {
      for (let pass = 0; pass < 3; pass++) globalThis.gc()
      const { rss, heapUsed, external } = process.memoryUsage()
      const descriptors = fs.readdirSync('/proc/self/fd').length
      return { rss, heap: heapUsed + external, descriptors, ops: addon().liveOps() }
    },
  }
}

function logOnlyErrors() {
  Logger.levels.base = Logger.ERROR
  // That level includes successes.
  Logger.targets = [{ colors: 0, print: (text) => text.startsWith('[S]') || console.log(text) }]
}

async function main(baseDir) {
  if (!process.env.KOISHI_LOG) logOnlyErrors()
  const host = new Host({ baseDir, config: CONFIG, chatluna: CHATLUNA, plugins: new Platform().install })
  host.director = model
  await host.start()
  // The host would keep every message.
  host.app.on('before-send', () => void host.sent.splice(0))
  const methods = methodsOf(host)
  process.on('message', async ({ id, method, args }) => {
    try {
      process.send({ id, value: await methods[method](...args) })
    } catch (error) {
      const { code, reason, atSource, message, stack } = error
      process.send({ id, error: { code, reason, atSource, message: code ? message : stack } })
    }
  })
  process.send({ isReady: true })
}

// A send can fail before the disconnection is noticed.
for (const event of ['disconnect', 'error']) process.on(event, () => process.exit())
void main(process.argv[2])

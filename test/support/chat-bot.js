// The parts of host.js, which describes them. They are apart from it for a process that is no test file.
const path = require('node:path')
const { Context, Universal, h } = require('koishi')
const openAiAdapter = require('./openai-adapter')
const scriptedModel = require('./scripted-model')
const { temporaryFolder, until } = require('./service')

const { MODEL, textOf } = scriptedModel
const BOT_NAME = 'Luna'
const PLATFORM = 'mock'
const TURN_MARK = /\[turn (\d+)]/

/** Plays each turn's steps, and keeps all that the model was sent. */
class Director {
  requests = []
  turns = []

  /** Gives the mark that a message must hold to start these steps. */
  plan(steps) {
    const turn = { steps, played: 0, results: [] }
    return { turn, mark: `[turn ${this.turns.push(turn) - 1}]` }
  }

  async reply(request) {
    this.requests.push(request)
    const { messages } = request
    const start = messages.findLastIndex((message) => message.getType() === 'human' && TURN_MARK.test(textOf(message)))
    const turn = start < 0 ? undefined : this.turns[TURN_MARK.exec(textOf(messages[start]))[1]]
    if (!turn || turn.finished) return 'ok'
    turn.prompt = request.system
    turn.results = messages.slice(start).filter((message) => message.getType() === 'tool')
    if (turn.played === turn.steps.length) {
      turn.finished = true
      return 'done'
    }
    const planned = turn.steps[turn.played++]
    const step = typeof planned === 'function' ? await planned(turn.results.map(textOf)) : planned
    return typeof step[0] === 'string' ? [step] : step
  }
}

/** One user in one chat. */
class Chat {
  constructor(host, userId, groupId, name = userId) {
    Object.assign(this, { host, userId, groupId, name })
    this.channelId = groupId ?? `private:${userId}`
    this.uid = `${PLATFORM}:${userId}`
    this.cid = `${PLATFORM}:${this.channelId}`
    this.speaker = { platform: PLATFORM, userId, channelId: this.channelId, guildId: groupId, direct: !groupId }
  }

  /** The same user in a group, perhaps under another nickname. */
  in(groupId, name) {
    return new Chat(this.host, this.userId, groupId, name)
  }

  /** What the bot has sent to this chat. */
  get sent() {
    return this.host.sent.filter(({ channelId }) => channelId === this.channelId)
  }

  /** A Koishi session of this user here, which is not dispatched. `content` is markup. */
  session(content = '') {
    const { DIRECT, TEXT } = Universal.Channel.Type
    const [bot] = this.host.app.bots
    const session = bot.session({
      type: 'message',
      user: { id: this.userId, name: this.name },
      channel: { id: this.channelId, type: this.groupId ? TEXT : DIRECT },
      guild: this.groupId ? { id: this.groupId } : undefined,
      message: { id: `message-${++this.host.messageCount}`, content, elements: h.parse(content) },
    })
    session.client = { bot, event: session.event, flush() {} }
    return session
  }

  /** Sends markup as it is. Resolves, once Koishi has handled it, to the text of the replies to it. */
  async say(content) {
    const { app, sent } = this.host
    const session = this.session(content)
    // Sessions are numbered afresh after a restart.
    const earlier = sent.length
    await new Promise((resolve) => {
      const stopListening = app.on('middleware', ({ id }) => {
        if (id !== session.id) return
        stopListening()
        resolve()
      })
      session.bot.dispatch(session)
    })
    return sent.slice(earlier).filter(({ replyTo }) => replyTo === session.id).map(({ text }) => text).join('\n')
  }

  /** Says something to the model, which in a group takes the bot's name. */
  address(content) {
    return this.say(this.groupId ? `${BOT_NAME} ${content}` : content)
  }

  /**
   * One turn of the model. A step is a call `[tool, args]`, an array of calls made at once, or a
   * function from the results so far to either. Resolves to every call's ToolMessage, in order.
   * `content` is markup that the message carries too, such as an attachment.
   */
  async turn(steps, content = '') {
    const { turn, mark } = this.host.director.plan(steps)
    this.host.latestTurn = turn
    const replies = await this.address(`${mark} ${content}`)
    if (turn.played === 0 && !turn.finished) throw new Error(`the model was never asked; the bot said: ${replies}`)
    return turn.results
  }

  /** As `turn`, giving the text of each result. */
  async run(...steps) {
    return (await this.turn(steps)).map(textOf)
  }

  async call(tool, args) {
    const [result] = await this.run([tool, args])
    return result
  }

  /** ChatLuna's id for this chat's conversation, once the user has spoken to the model. */
  async conversationId() {
    const { database } = this.host.app
    const { userId, groupId = '0' } = this
    const [{ defaultRoomId }] = await database.get('chathub_user', { userId, groupId })
    const [room] = await database.get('chathub_room', { roomId: defaultRoomId })
    return room.conversationId
  }
}

class Host {
  director = new Director()
  /** Every outgoing message: `{ channelId, elements, text, replyTo }`. */
  sent = []
  messageCount = 0

  constructor(options) {
    this.options = options
    this.baseDir = options.baseDir ?? temporaryFolder()
    /** The workspace of the preset machine `local`. */
    this.workspace = path.join(this.baseDir, 'data', 'chatluna', 'workspace')
  }

  get environment() {
    return this.app.get('chatluna_environment')
  }

  /** Every request to the model: `{ text, results, system, messages, tools }`. */
  get requests() {
    return this.director.requests
  }

  /** The system prompt of the turn that the test started last. The newest request may be another chat's, or a wake. */
  get prompt() {
    return this.latestTurn.prompt
  }

  /** Whether a message waits to be merged into the running turn. */
  hasQueuedMessage() {
    const [request] = this.app.chatluna._chatInterfaceWrapper._activeRequests.values()
    return request.roundDecisionResolvers.length > 0
  }

  /** The stored watches of jobs. */
  async watches() {
    const rows = await this.app.database.get('chatluna_environment_record', { topic: 'watch' })
    return rows.map(({ entry }) => JSON.parse(entry)[1])
  }

  async start() {
    const { locale = 'en-US', capabilities, chatluna, openAi, plugins } = this.options
    this.model = openAi ? openAiAdapter.modelName(openAi.model) : MODEL
    const app = this.app = new Context({ i18n: { locales: [...new Set([locale, 'en-US', 'zh-CN'])] } })
    app.baseDir = this.baseDir
    app.on('before-send', ({ channelId, elements }, { session }) => {
      const text = h.select(elements, 'text').map(({ attrs }) => attrs.content).join('')
      this.sent.push({ channelId, elements, text, replyTo: session?.id })
    })
    app.plugin(require('@minatojs/driver-sqlite').default, { path: path.join(this.baseDir, 'koishi.db') })
    app.plugin(require('@koishijs/plugin-http').default)
    const mock = app.plugin(require('@koishijs/plugin-mock').default)
    app.plugin(require('koishi-plugin-chatluna'), {
      defaultModel: this.model, defaultChatMode: 'plugin', botNames: [BOT_NAME], sendThinkingMessage: false,
      ...chatluna,
    })
    const model = openAi
      ? app.plugin(openAiAdapter, openAi)
      : app.plugin(scriptedModel, { capabilities, reply: (request) => this.director.reply(request) })
    this.adapters = [model, mock]
    await plugins?.(app)
    await app.start()
    await until(() => this.isChatLunaReady(), 'ChatLuna to start')
    await this.load()
  }

  isChatLunaReady() {
    const chatluna = this.app.get('chatluna')
    return chatluna?.platform.findModel(this.model).value
      && chatluna.preset.getPreset('sydney', false).value
      && this.app.$commander.get('chatluna.room.clear')
  }

  /** Loads the plugin. `config` replaces its settings from now on. */
  async load(config = this.options.config) {
    this.options = { ...this.options, config }
    this.fork = this.app.plugin(this.options.plugin ?? require('../..'), config ?? {})
    await until(() => this.environment, 'the service to start')
    await this.app.lifecycle.flush()
  }

  async unload() {
    this.fork.dispose()
    await until(() => !this.environment, 'the service to stop')
  }

  async reload(config) {
    await this.unload()
    await this.load(config)
  }

  async stop() {
    // Koishi stops plugins in the order of their start, and these need what started before them.
    for (const fork of [this.fork, ...this.adapters]) fork.dispose()
    await this.app.stop()
  }

  /** A new Koishi on the same folder and database. Chats stay usable. */
  async restart() {
    await this.stop()
    await this.start()
  }

  /** Makes a user, or changes one, and gives their direct chat. `data` is more of Koishi's user fields. */
  async user(id, authority = 1, data = {}) {
    const { database } = this.app
    if (await database.getUser(PLATFORM, id, ['id'])) await database.setUser(PLATFORM, id, { authority, ...data })
    else await database.createUser(PLATFORM, id, { authority, ...data })
    return new Chat(this, id)
  }

  /** Waits for a question to a person, and gives its Approval. */
  async question(matches = () => true) {
    let found
    await until(async () => (found = (await this.environment.approvals()).find(matches)), 'a question')
    return found
  }

  /** Answers every question with `once` until the returned function is called. */
  approveAll() {
    return this.app.on('chatluna-environment/change', async (part) => {
      if (part !== 'approvals') return
      const { environment } = this
      for (const { code } of await environment?.approvals() ?? []) {
        await environment.answer(code, 'once', 'test').catch((error) => {
          if (error.code !== 'NOT_FOUND') throw error
        })
      }
    })
  }
}

module.exports = { Chat, Host }

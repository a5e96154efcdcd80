// A stand-in for Discord's gateway and API, with its documented limits.
const path = require('node:path')
const { WebSocketServer } = require('ws')
const { MIB, Refusal, StandIn } = require('./stand-in')

const TOKEN = 'secret'
const BOT = { id: '30001', username: 'Luna', bot: true }
const MAX_TEXT = 2000
/** By the server's boost level. */
const MAX_UPLOAD = [10, 10, 50, 100].map((size) => size * MIB)
const [DISPATCH, IDENTIFY, HELLO] = [0, 2, 10]
const MENTION = /@everyone|@here|<@[!&]?\d+>/g

const channelOf = ({ group, peer }) => (group ? `1${group}` : `2${peer}`)
const chatOf = (channel) => ({ [channel.startsWith('1') ? 'group' : 'peer']: channel.slice(1) })

class Discord extends StandIn {
  name = 'Discord'
  platform = 'discord'
  boostLevel = 0
  connections = 0
  /** Whom the bot's messages have notified. */
  pings = []
  #messages = new Map()
  #socket
  #sequence = 0

  async listen() {
    await super.listen()
    new WebSocketServer({ server: this.server }).on('connection', (socket) => {
      this.#socket = socket
      socket.send(JSON.stringify({ op: HELLO, d: { heartbeat_interval: 41_250 } }))
      socket.on('message', (frame) => {
        if (JSON.parse(frame).op !== IDENTIFY) return
        this.#dispatch('READY', { user: BOT, session_id: 'session', resume_gateway_url: this.#gateway })
        this.connections++
      })
    })
    return this
  }

  get #gateway() {
    return this.url.replace('http', 'ws')
  }

  get plugins() {
    return { [require.resolve('@satorijs/adapter-discord')]: { token: TOKEN, endpoint: this.url } }
  }

  #dispatch(t, d) {
    this.#socket.send(JSON.stringify({ op: DISPATCH, s: ++this.#sequence, t, d }))
  }

  #routes = [
    [/^GET \/gateway\/bot$/, () => ({ url: this.#gateway })],
    [/^PUT \/applications\/\d+\/commands$/, (commands) => commands],
    [/^GET \/guilds\/(\d+)$/, (_, id) => ({ id, premium_tier: this.boostLevel })],
    [/^GET \/channels\/\d+\/messages\/(\d+)$/, (_, id) => this.#show(id)],
    [/^POST \/users\/@me\/channels$/, ({ recipient_id: peer }) => ({ id: channelOf({ peer }), type: 1 })],
    [/^POST \/channels\/(\d+)\/messages$/, (body, channel) => this.#send(chatOf(channel), body)],
  ]

  async answer({ pathname }, { method, headers }, body) {
    try {
      if (headers.authorization !== `Bot ${TOKEN}`) throw new Refusal('401: Unauthorized', 401)
      for (const [pattern, handle] of this.#routes) {
        const match = pattern.exec(`${method} ${pathname}`)
        if (match) return [200, handle(body, match[1])]
      }
      throw new Refusal('404: Not Found', 404)
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      return [error.status, { message: error.message }]
    }
  }

  #send(chat, body) {
    const { content = '', allowed_mentions: allowed } = body.payload_json ? JSON.parse(body.payload_json) : body
    const file = body['files[0]']
    if (content.length > MAX_TEXT) this.refuse('Invalid Form Body: must be 2000 or fewer in length')
    if (!content && !file) this.refuse('Cannot send an empty message')
    if (file?.bytes.length > MAX_UPLOAD[chat.group ? this.boostLevel : 0]) this.refuse('Request entity too large', 413)
    if (allowed?.parse?.length !== 0) this.pings.push(...content.match(MENTION) ?? [])
    const text = content.replace(/\\([^\w\s]|_)|\u200b/g, '$1')
    const upload = file && { [file.name.endsWith('.png') ? 'image' : 'file']: file }
    return this.#publish(this.accept({ chat, text, ...upload }).id, chat, BOT, { text: content, ...upload })
  }

  /** The file name keeps only plain characters. If that changes it, `title` has the original, less its extension. */
  #attachment(file, isImage) {
    const { name: stem, ext } = path.parse(file.name)
    const filename = (stem.replaceAll(' ', '_').replace(/[^\w.-]/g, '') || '5f3a9c') + ext
    const picture = isImage && { content_type: 'image/png', width: 1, height: 1 }
    const title = filename === file.name ? undefined : stem
    return { id: file.id, filename, title, size: file.bytes.length, url: this.linkTo(file), ...picture }
  }

  /** A message, with addresses that are valid now. */
  #show(id) {
    const { chat, author, timestamp, text = '', file, image, sticker, replyTo } = this.#messages.get(id)
    const channel = channelOf(chat)
    return {
      id,
      channel_id: channel,
      author,
      timestamp,
      content: sticker ? '<:wave:77>' : text,
      mentions: [],
      mention_roles: [],
      embeds: [],
      attachments: [file && this.#attachment(file), image && this.#attachment(image, true)].filter(Boolean),
      sticker_items: sticker && [{ id: '78', name: 'cat', format_type: 1 }],
      message_reference: replyTo && { message_id: replyTo, channel_id: channel },
      referenced_message: replyTo && this.#show(replyTo),
    }
  }

  /** The gateway reports every message, the bot's own too. */
  #publish(id, chat, author, { file, image, ...rest }) {
    const stored = { file: file && this.store(file), image: image && this.store(image) }
    this.#messages.set(id, { chat, author, timestamp: new Date().toISOString(), ...rest, ...stored })
    const message = this.#show(id)
    this.#dispatch('MESSAGE_CREATE', { ...message, ...chat.group && { guild_id: chat.group, member: { roles: [] } } })
    return message
  }

  post(chat, user, content) {
    return this.#publish(this.newId(), chat, { id: user.id, username: user.name }, content).id
  }
}

module.exports = { Discord }

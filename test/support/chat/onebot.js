// Stand-ins for NapCat and Lagrange, two OneBot 11 servers for QQ, written from their source.
const fs = require('node:fs')
const { WebSocketServer } = require('ws')
const { MIB, Refusal, StandIn } = require('./stand-in')

/** QQ publishes no limit. This is the one that its bot frameworks assume. */
const MAX_TEXT = 4500

const inline = (source) => (source.startsWith('base64://') ? Buffer.from(source.slice(9), 'base64') : undefined)

class OneBot extends StandIn {
  /** Whether a path on the bot's disk is the same file here. */
  sharesDisk = false
  /** While set, `get_msg` finds nothing, as after the server's restart. */
  forgetsMessages = false
  connections = 0
  #messages = new Map()
  #socket

  async listen() {
    await super.listen()
    new WebSocketServer({ server: this.server, maxPayload: this.maxFrame }).on('connection', (socket) => {
      this.connections++
      this.#socket = socket
      socket.on('error', (error) => this.refusals.push(error.message))
      socket.on('message', (frame) => socket.send(JSON.stringify(this.#call(JSON.parse(frame)))))
    })
    return this
  }

  get plugins() {
    const endpoint = this.url.replace('http', 'ws')
    return { [`adapter-onebot:${this.selfId}`]: { selfId: this.selfId, protocol: 'ws', endpoint } }
  }

  #call({ action, params, echo }) {
    try {
      const handle = this.actions()[action]
      if (!handle) throw new Refusal('no such action', 1404)
      return { status: 'ok', retcode: 0, data: handle(params) ?? null, echo }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      return { status: 'failed', retcode: error.status, data: null, message: error.message, echo }
    }
  }

  actions() {
    const group = ({ group_id: id }) => ({ group: String(id) })
    const peer = ({ user_id: id }) => ({ peer: String(id) })
    return {
      get_login_info: () => ({ user_id: Number(this.selfId), nickname: 'Luna' }),
      get_version_info: () => ({ app_name: this.appName, protocol_version: 'v11' }),
      get_msg: ({ message_id: id }) => {
        if (this.forgetsMessages) throw new Refusal('no such message', 200)
        return this.#event(String(id))
      },
      get_group_member_info: ({ group_id: id, user_id: user }) => {
        if (!this.members.has(`${id}:${user}`)) throw new Refusal('no such member', 200)
        return { group_id: id, user_id: user, nickname: '', role: 'member' }
      },
      send_group_msg: (params) => this.#send(group(params), params.message),
      send_private_msg: (params) => this.#send(peer(params), params.message),
      upload_group_file: (params) => this.#upload(group(params), params),
      upload_private_file: (params) => this.#upload(peer(params), params),
      get_group_file_url: (params) => this.lookUp(params),
      get_private_file_url: (params) => this.lookUp(params),
    }
  }

  lookUp({ file_id: id }) {
    return { url: this.linkTo(this.stored(id)) }
  }

  readPath(path) {
    if (!this.sharesDisk || !fs.existsSync(path)) throw new Refusal('no such file', 200)
    return fs.readFileSync(path)
  }

  #upload(chat, { file, name }) {
    this.accept({ chat, file: { name, bytes: this.readUpload(file) } })
  }

  #send(chat, segments) {
    const text = segments.map(({ data }) => data.text ?? '').join('')
    if (text.length > MAX_TEXT) this.refuse('the message is too long')
    const picture = segments.find(({ type }) => type === 'image')
    const { id } = this.accept({ chat, text, ...picture && { image: { bytes: inline(picture.data.file) } } })
    this.#messages.set(id, { chat, user: { id: this.selfId, name: 'Luna' }, text, time: Date.now() })
    return { message_id: Number(id) }
  }

  /** A message as it is reported, with addresses that are valid now. */
  #event(id) {
    const { chat, user, time, text, file, image, sticker, replyTo } = this.#messages.get(id)
    const segment = (type, data) => [{ type, data }]
    return {
      post_type: 'message',
      message_type: chat.group ? 'group' : 'private',
      self_id: Number(this.selfId),
      message_id: Number(id),
      group_id: chat.group && Number(chat.group),
      sender: { user_id: Number(user.id), nickname: user.name },
      time: Math.floor(time / 1000),
      message: [
        // QQ's clients start a reply with an @ of whoever is answered.
        ...replyTo ? segment('reply', { id: replyTo }) : [],
        ...replyTo && chat.group ? segment('at', { qq: this.#messages.get(replyTo).user.id }) : [],
        ...text ? segment('text', { text: replyTo && chat.group ? ` ${text}` : text }) : [],
        ...file ? segment('file', this.fileData(file)) : [],
        ...image ? segment('image', this.imageData(image, 0)) : [],
        ...sticker ? [...segment('face', { id: '14' }), ...this.stickers(sticker)] : [],
      ],
    }
  }

  stickers(sticker) {
    return [{ type: 'image', data: this.imageData(sticker, 1) }]
  }

  post(chat, user, { file, image, sticker, ...rest }) {
    const id = this.newId()
    const stored = Object.entries({ file, image, sticker }).map(([key, given]) => [key, given && this.store(given)])
    this.#messages.set(id, { chat, user, time: Date.now(), ...rest, ...Object.fromEntries(stored) })
    this.#socket.send(JSON.stringify(this.#event(id)))
    return id
  }
}

class NapCat extends OneBot {
  name = 'NapCat'
  platform = 'onebot'
  appName = 'NapCat.Onebot'
  selfId = '10001'
  /** Past it, the connection is dropped. */
  maxFrame = 50 * MIB
  /** Without it, a file has no address. */
  hasPacketBackend = true
  /** The setting of that name. */
  enableLocalFile2Url = false

  actions() {
    return {
      ...super.actions(),
      get_file: ({ file_id: id }) => {
        const { name, bytes } = this.stored(id)
        const path = `/app/.config/QQ/NapCat/temp/${name}`
        return { file: path, url: path, ...this.enableLocalFile2Url && { base64: bytes.toString('base64') } }
      },
    }
  }

  lookUp(params) {
    if (!this.hasPacketBackend) throw new Refusal('the packet backend is unavailable')
    return super.lookUp(params)
  }

  readUpload(source) {
    return inline(source) ?? this.readPath(source)
  }

  fileData(file) {
    const url = this.hasPacketBackend ? this.linkTo(file) : undefined
    return { file: file.name, file_id: file.id, file_size: String(file.bytes.length), url }
  }

  imageData(image, subType) {
    const size = String(image.bytes.length)
    return { file: image.name, url: this.linkTo(image), summary: '', sub_type: subType, file_size: size }
  }

  /** One from QQ's shop is an image without a `sub_type`. */
  stickers(sticker) {
    const data = { summary: '[比心]', file: 'ab-ab12.gif', url: this.linkTo(sticker), emoji_id: 'ab12' }
    return [...super.stickers(sticker), { type: 'image', data }]
  }
}

class Lagrange extends OneBot {
  name = 'Lagrange'
  platform = 'onebot'
  appName = 'Lagrange.OneBot'
  selfId = '10002'
  maxFrame = 0

  lookUp(params) {
    if (params.user_id && params.file_hash !== `hash-${params.file_id}`) throw new Refusal('wrong hash', 200)
    return super.lookUp(params)
  }

  readUpload(source) {
    if (inline(source)) this.refuse('the path is too long', 200)
    return this.readPath(source)
  }

  fileData(file) {
    return { file_name: file.name, file_id: file.id, file_hash: `hash-${file.id}`, url: this.linkTo(file) }
  }

  imageData(image, subType) {
    const url = this.linkTo(image)
    return { file: url, filename: image.name, url, summary: '[图片]', subType }
  }
}

module.exports = { Lagrange, NapCat }

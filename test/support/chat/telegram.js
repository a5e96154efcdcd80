// A stand-in for Telegram's Bot API, with its documented limits.
const { EventEmitter, once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { h } = require('koishi')
const { MIB, Refusal, StandIn } = require('./stand-in')

const MAX_TEXT = 4096
const MAX_DOWNLOAD = 20 * MIB
const MAX_UPLOAD = { document: 50 * MIB, photo: 10 * MIB }
const MAX_PHOTO_RATIO = 20

class Telegram extends StandIn {
  name = 'Telegram'
  platform = 'telegram'
  /** In privacy mode, a bot in a group hears only commands, and replies to itself. */
  isPrivacyMode = false
  connections = 0
  #updates = []
  #arrivals = new EventEmitter()
  #messages = new Map()

  /** With `localFolder`, it is an operator's own server in local mode, which puts posted files there. */
  constructor(localFolder) {
    super()
    this.localFolder = localFolder
    this.me = { id: localFolder ? 20002 : 20001, is_bot: true, first_name: 'Luna', username: 'luna_bot' }
    this.token = `${this.me.id}:secret`
  }

  get plugins() {
    const files = { local: Boolean(this.localFolder) }
    const config = { protocol: 'polling', token: this.token, endpoint: this.url, files }
    return { [`${require.resolve('@satorijs/adapter-telegram')}:${this.me.id}`]: config }
  }

  async answer({ pathname }, _request, params) {
    try {
      if (pathname.startsWith(`/file/bot${this.token}/files/`)) return [200, this.stored(path.basename(pathname)).bytes]
      const handle = this.#methods[pathname.replace(`/bot${this.token}/`, '')]
      if (!handle) throw new Refusal('Not Found', 404)
      return [200, { ok: true, result: await handle(params) }]
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      return [error.status, { ok: false, error_code: error.status, description: error.message }]
    }
  }

  #methods = {
    getMe: () => this.me,
    getUserProfilePhotos: () => ({ total_count: 0, photos: [] }),
    getWebhookInfo: () => ({ url: '' }),
    getChatMember: ({ chat_id: id, user_id: user }) => (
      { user: { id: user, first_name: '' }, status: this.members.has(`${-id}:${user}`) ? 'member' : 'left' }
    ),
    setMyCommands: () => true,
    getUpdates: async ({ offset = 0, timeout }) => {
      const unread = () => this.#updates.filter(({ update_id: id }) => id >= offset)
      if (timeout) this.connections = 1
      if (timeout && !unread().length) await once(this.#arrivals, 'update')
      return unread()
    },
    getFile: ({ file_id: id }) => {
      const { bytes } = this.stored(id)
      if (this.localFolder) {
        fs.writeFileSync(path.join(this.localFolder, id), bytes)
        return { file_id: id, file_path: path.join(this.localFolder, id) }
      }
      if (bytes.length > MAX_DOWNLOAD) throw new Refusal('Bad Request: file is too big')
      return { file_id: id, file_size: bytes.length, file_path: `files/${id}` }
    },
    sendMessage: (params) => {
      const text = this.#parse(params.text, params.parse_mode)
      if (text.length > MAX_TEXT) this.refuse('Bad Request: message is too long')
      return this.#send(params, { text })
    },
    sendDocument: (params) => this.#send(params, { file: this.#upload(params, 'document') }),
    sendPhoto: (params) => {
      const { bytes } = this.#upload(params, 'photo')
      const ratio = bytes.readUInt32BE(16) / bytes.readUInt32BE(20)
      if (Math.max(ratio, 1 / ratio) > MAX_PHOTO_RATIO) this.refuse('Bad Request: PHOTO_INVALID_DIMENSIONS')
      return this.#send(params, { text: this.#parse(params.caption ?? '', params.parse_mode), image: { bytes } })
    },
  }

  /** The text that a person sees. */
  #parse(text, mode) {
    if (!mode) return text
    const bare = text.replace(/<\/?(?:[bius]|a|code|pre|blockquote)(?: [^>]*)?>/g, '')
    if (bare.includes('<')) this.refuse('Bad Request: can\'t parse entities')
    return h.unescape(bare)
  }

  #upload(params, field) {
    const given = params[field]
    const file = typeof given === 'string' ? params[given.replace('attach://', '')] : given
    if (file.bytes.length > MAX_UPLOAD[field]) this.refuse('Request Entity Too Large', 413)
    return file
  }

  /** A group's id is negative. */
  #send({ chat_id: id, message_thread_id: topic }, content) {
    const place = Number(id) < 0 ? { group: String(-id) } : { peer: String(id) }
    const chat = { ...place, ...Number(topic) && { topic: String(topic) } }
    return this.#compose(this.accept({ chat, ...content }).id, chat, this.me, content)
  }

  #compose(id, chat, from, { text, file, image, sticker, replyTo, album }) {
    const media = (given) => ({ file_id: this.store(given).id, file_unique_id: id, file_size: given.bytes.length })
    const command = /^\/\w+(?:@\w+)?/.exec(text ?? '')
    const entities = command ? [{ type: 'bot_command', offset: 0, length: command[0].length }] : undefined
    const message = {
      message_id: Number(id),
      date: Math.floor(Date.now() / 1000),
      from,
      chat: chat.group ? { id: -chat.group, type: 'supergroup' } : { id: Number(chat.peer), type: 'private' },
      ...chat.topic && { is_topic_message: true, message_thread_id: Number(chat.topic) },
      ...file || image ? { caption: text || undefined, caption_entities: entities } : { text, entities },
      media_group_id: album,
      document: file && { ...media(file), file_name: file.name },
      photo: image && [media(image)],
      sticker: sticker && { ...media(sticker), set_name: 'cats', emoji: '🐱' },
    }
    this.#messages.set(id, message)
    return { ...message, reply_to_message: this.#messages.get(replyTo) }
  }

  /** Messages with the same `album` were sent together. */
  post(chat, user, content) {
    const id = this.newId()
    const from = { id: Number(user.id), is_bot: false, first_name: user.name }
    const message = this.#compose(id, chat, from, content)
    const isForBot = chat.peer || content.text?.startsWith('/') || message.reply_to_message?.from === this.me
    if (isForBot || !this.isPrivacyMode) {
      this.#updates.push({ update_id: this.#updates.length + 1, message })
      this.#arrivals.emit('update')
    }
    return id
  }
}

module.exports = { Telegram }

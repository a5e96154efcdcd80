// What the stand-ins for chat platforms share: a loopback server, posted files, and a record of what the bot sent.
//
// A chat is `{ group }`, on Telegram perhaps with `topic`, or `{ peer }` for a direct one. Each stand-in has
//   plugins                                            its adapter's entry in koishi.yml
//   post(chat, user, { text, file, image, sticker, replyTo })   a person's message; gives its id
// where a file or image is `{ name, bytes }`, and `replyTo` is a message's id.
const { once } = require('node:events')
const http = require('node:http')
const { buffer } = require('node:stream/consumers')
const { isDeepStrictEqual } = require('node:util')

const MIB = 1024 * 1024
/** Ids rise with time, and no two platforms share one. */
let lastId = 100

/** What the real platform would answer with an error. */
class Refusal extends Error {
  constructor(message, status = 400) {
    super(message)
    this.status = status
  }
}

class StandIn {
  /** What the bot has posted: `{ id, chat, text, file, image }`, with `text` as a person sees it. */
  received = []
  /** The cause of each message or file that was refused. */
  refusals = []
  /** While set, every file from the bot is refused. */
  refusesFiles = false
  /** The users who take no private message from the bot. */
  unreachable = new Set()
  /** `<group>:<user>` for those whom the platform reports as members. */
  members = new Set()
  #files = []
  #linkGeneration = 0

  async listen() {
    this.server = http.createServer(async (request, response) => {
      const url = new URL(request.url, this.url)
      const [status, body] = url.pathname.startsWith('/cdn/')
        ? this.#download(url, request)
        : await this.answer(url, request, await readBody(request))
      const isJson = !Buffer.isBuffer(body)
      response.writeHead(status, { 'content-type': isJson ? 'application/json' : 'application/octet-stream' })
      response.end(isJson ? JSON.stringify(body) : body)
    })
    await once(this.server.listen(0, '127.0.0.1'), 'listening')
    this.url = `http://127.0.0.1:${this.server.address().port}`
    return this
  }

  close() {
    this.server.close()
    this.server.closeAllConnections()
  }

  newId() {
    return String(++lastId)
  }

  /** Keeps a posted file, and gives it with an `id`. */
  store(file) {
    const stored = { ...file, id: `file-${this.#files.length}` }
    this.#files.push(stored)
    return stored
  }

  stored(id) {
    const file = this.#files.find((candidate) => candidate.id === id)
    if (!file) throw new Refusal('file not found', 404)
    return file
  }

  /** A signed address, which works until `expireLinks`. */
  linkTo({ id }) {
    return `${this.url}/cdn/${id}?signature=secret-${this.#linkGeneration}`
  }

  expireLinks() {
    this.#linkGeneration++
  }

  #download(url, { headers }) {
    const id = url.pathname.slice('/cdn/'.length)
    if (headers.authorization) return [400, 'the bot\'s token was sent to the file server']
    return url.href === this.linkTo({ id }) ? [200, this.stored(id).bytes] : [404, 'no longer available']
  }

  refuse(message, status) {
    this.refusals.push(message)
    throw new Refusal(message, status)
  }

  /** Takes a message from the bot, and gives it with its id. */
  accept(message) {
    if (this.refusesFiles && (message.file || message.image)) this.refuse('no permission to upload', 403)
    if (this.unreachable.has(message.chat.peer)) throw new Refusal('the user takes no messages from the bot', 403)
    const accepted = { id: this.newId(), text: '', ...message }
    this.received.push(accepted)
    return accepted
  }

  receivedIn(chat) {
    return this.received.filter((message) => isDeepStrictEqual(message.chat, chat))
  }
}

/** The fields of a JSON or multipart request. An uploaded file is `{ name, bytes }`. */
async function readBody(request) {
  const type = request.headers['content-type'] ?? ''
  const bytes = await buffer(request)
  if (!type.startsWith('multipart/')) return bytes.length ? JSON.parse(bytes) : {}
  const form = await new Response(bytes, { headers: { 'content-type': type } }).formData()
  return Object.fromEntries(await Promise.all([...form].map(async ([key, value]) => (
    [key, typeof value === 'string' ? value : { name: value.name, bytes: Buffer.from(await value.arrayBuffer()) }]
  ))))
}

module.exports = { MIB, Refusal, StandIn }

// An HTTP proxy in front of a real engine, which injects delays, errors and other API versions.
const { once } = require('node:events')
const http = require('node:http')
const https = require('node:https')
const net = require('node:net')
const { pipeline } = require('node:stream')
const { buffer, json } = require('node:stream/consumers')

const VERSION_PREFIX = /^\/v1\.(\d+)(?=\/)/

/** Each request that the backend makes, as "METHOD /path" without the version. */
const STEPS = {
  version: /^GET \/version/,
  info: /^GET \/info/,
  image: /^GET \/images\//,
  pull: /^POST \/images\/create/,
  list: /^GET \/containers\/json/,
  create: /^POST \/containers\/create/,
  measure: /^GET \/containers\/\w+\/json\?size/,
  inspect: /^GET \/containers\/[^/]+\/json/,
  users: /^GET \/containers\/\w+\/archive/,
  install: /^PUT \/containers\/\w+\/archive/,
  rename: /^POST \/containers\/\w+\/rename/,
  start: /^POST \/containers\/\w+\/start/,
  pause: /^POST \/containers\/\w+\/pause/,
  unpause: /^POST \/containers\/\w+\/unpause/,
  stop: /^POST \/containers\/\w+\/stop/,
  remove: /^DELETE \/containers\//,
  exec: /^POST \/containers\/\w+\/exec/,
  upgrade: /^POST \/exec\/\w+\/start/,
}

function writeReply(socket, status, body) {
  const text = typeof body === 'string' ? body : JSON.stringify(body)
  const head = [`HTTP/1.1 ${status} Injected`, 'Connection: close', `Content-Length: ${Buffer.byteLength(text)}`]
  socket.end([...head, '', text].join('\r\n'))
}

/** What an interceptor can do with a request. It must do one of these, now or later, or the request hangs. */
function controls(socketPath, request, path, response, head) {
  const { socket, method, headers } = request

  let reading
  const hold = () => reading ??= buffer(request)

  // In one write: after a separate last one, the engine may have answered and closed already.
  async function send() {
    const body = await hold()
    const upstream = http.request({ socketPath, path, method, headers, agent: false }).on('error', () => {})
    return (await once(upstream.end(body), 'response'))[0]
  }

  function forwardUpgrade() {
    const upstream = net.connect({ path: socketPath, allowHalfOpen: true })
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`)
    upstream.write(`${method} ${path} HTTP/1.1\r\n${lines.join('')}\r\n`)
    upstream.write(head)
    pipeline(socket, upstream, socket, () => upstream.destroy())
  }

  async function forwardPlain() {
    const reply = await send()
    const { connection: _, ...passed } = reply.headers
    pipeline(reply, response.writeHead(reply.statusCode, passed), () => {})
  }

  const cut = () => socket.destroy()
  return {
    request,
    socket,
    cut,
    forward: () => response ? forwardPlain().catch(cut) : forwardUpgrade(),
    reply: (status, body) => writeReply(socket, status, body),
    /** Forwards it, and changes the JSON of the reply. */
    rewrite: (changes) => send()
      .then(async (reply) => writeReply(socket, reply.statusCode, { ...await json(reply), ...changes })).catch(cut),
    /** Reads the whole request, so that it can be performed after its sender has gone. */
    hold,
    /** The engine does the work, and the reply's body goes to the test alone. */
    perform: () => send().then(buffer),
    /** The engine does the work, and the connection breaks before the reply. */
    loseReply: () => send().then((reply) => reply.resume()).then(cut, cut),
  }
}

/**
 * @param {string} socketPath The engine's.
 * @param {object} [options]
 * @param {string} [options.path] Listen on this unix socket, and not on loopback.
 * @param {https.ServerOptions} [options.tls]
 */
async function startDockerProxy(socketPath, { path, tls } = {}) {
  const sockets = new Set()
  const requests = []
  let interceptors = []
  let api

  function handle(request, response, head) {
    const minor = Number(VERSION_PREFIX.exec(request.url)?.[1] ?? 0)
    const bare = request.url.replace(VERSION_PREFIX, '')
    const step = Object.keys(STEPS).find((name) => STEPS[name].test(`${request.method} ${bare}`))
    requests.push({ step, minor, path: bare })
    const control = controls(socketPath, request, api ? bare : request.url, response, head)
    if (api && step === 'version') {
      return control.rewrite({ MinAPIVersion: `1.${api.oldest}`, ApiVersion: `1.${api.newest}` })
    }
    if (api && (minor < api.oldest || minor > api.newest)) return control.reply(400, { message: 'unsupported version' })
    const interceptor = interceptors.find((each) => each.step === step && each.times > 0)
    if (!interceptor) return control.forward()
    interceptor.times--
    return interceptor.action(control)
  }

  const server = (tls ? https : http).createServer({ ...tls, keepAliveTimeout: 0 })
  server.on('request', handle)
  server.on('upgrade', (request, socket, head) => handle(request, undefined, head))
  server.on('connection', (socket) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)))
  })
  await once(server.listen(path ?? { host: '127.0.0.1', port: 0 }), 'listening')

  const intercept = (step, action, times = Infinity) => void interceptors.push({ step, action, times })
  const cutAll = () => sockets.forEach((socket) => socket.destroy())
  return {
    host: path ? `unix://${path}` : `tcp://127.0.0.1:${server.address().port}`,
    /** All so far, each with its `step`, `path` and the `minor` of its API version. */
    requests,
    openConnections: () => sockets.size,
    intercept,
    cutAll,
    /** Holds the next such request, and resolves to its controls. */
    stall: (step) => new Promise((resolve) => intercept(step, resolve, 1)),
    /** Plays an engine that speaks only these minor versions of the API. */
    speak(oldest, newest) {
      api = { oldest, newest }
    },
    /** Takes every fault back. */
    heal() {
      interceptors = []
      api = undefined
    },
    async stop() {
      cutAll()
      await once(server.close(), 'close')
    },
  }
}

module.exports = { startDockerProxy }

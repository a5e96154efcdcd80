// A stand-in for E2B on loopback, written from its published protocol. Its sandboxes run real processes.
// test/backends/e2b/sdk.test.js checks it against the official SDK. It needs root.
const { randomBytes } = require('node:crypto')
const { once } = require('node:events')
const http = require('node:http')
const https = require('node:https')
const { buffer } = require('node:stream/consumers')
const { problem, routeControl } = require('./control')
const { routeEnvd } = require('./envd')

const DEFAULTS = {
  /** Without them, create and connect have only their older routes. */
  hasV2: true,
  envdVersion: '0.6.13',
  /** The Hobby tier's limits. */
  maxRunS: 3600,
  maxRunning: 20,
  /** Far less than the service's, so that every suite pages. */
  pageSize: 4,
  /** Compatible services have other forms. */
  newId: () => `i${randomBytes(10).toString('hex')}`,
  /** Runs while a requested pause saves a sandbox, and gives or resolves to whether that worked. */
  snapshot: () => true,
}

function send(response, [status, body, headers]) {
  const isJson = body !== undefined && typeof body !== 'string' && !Buffer.isBuffer(body)
  const content = isJson ? JSON.stringify(body) : body ?? ''
  const length = status === 204 ? {} : { 'Content-Length': Buffer.byteLength(content) }
  response.writeHead(status, { ...isJson && { 'Content-Type': 'application/json' }, ...length, ...headers })
  response.end(content)
}

/**
 * @param {Partial<typeof DEFAULTS> & { tls?: { key: string, cert: string }, domain?: string }} [options]
 * They are members of the result too, where a test may change them.
 */
async function startE2b(options) {
  const interceptors = new Set()
  const service = { ...DEFAULTS, ...options, apiKey: `e2b_${randomBytes(20).toString('hex')}`, sandboxes: new Map() }
  const calls = []
  const sockets = new Set()

  async function serve(route, request, response) {
    const body = await buffer(request).catch(() => undefined)
    if (!body) return
    const { method, headers, socket } = request
    const json = headers['content-type'] === 'application/json' && body.length ? JSON.parse(body) : undefined
    const call = { method, url: new URL(request.url, 'http://stand-in'), headers, body, json, response }
    const { name, answer } = route(call, service)
    calls.push({ name, path: call.url.pathname, headers, at: performance.now(), socket })

    const interceptor = [...interceptors].find((each) => each.name === name)
    if (interceptor && --interceptor.times === 0) interceptors.delete(interceptor)
    const reply = await (interceptor ? interceptor.handler({ ...call, answer }) : answer())
    if (reply) send(response, reply)
  }

  async function listen(route) {
    const server = (service.tls ? https : http).createServer({ ...service.tls, noDelay: true }, (request, response) => {
      serve(route, request, response).catch((error) => send(response, problem(500, error.message)))
    })
    server.keepAliveTimeout = 610_000
    server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))))
    await once(server.listen(0, '127.0.0.1'), 'listening')
    return server
  }

  const servers = [await listen(routeControl), await listen(routeEnvd)]
  const [apiUrl, sandboxUrl] = servers.map((server) => `http${service.tls ? 's' : ''}://127.0.0.1:${server.address().port}`)

  return Object.assign(service, {
    /** A MachineConfig. */
    config: { name: 'e2b', kind: 'e2b', apiKey: service.apiKey, template: 'base', apiUrl, sandboxUrl },
    /** Every request so far. The names are those of the functions in control.js and envd.js. */
    calls,
    /** The connections that are open. */
    sockets,

    /**
     * Gives the next `times` calls of that name to `handler`, which returns `[status, body?, headers?]`, or nothing
     * to leave the call unanswered. It gets the call, with `response` and with `answer()` for the normal reply.
     */
    intercept: (name, handler, times = 1) => void interceptors.add({ name, handler, times }),
    heal: () => interceptors.clear(),

    async stop() {
      const closed = servers.map((server) => once(server.close(), 'close'))
      for (const socket of sockets) socket.destroy()
      await Promise.all([...closed, ...[...service.sandboxes.values()].map((sandbox) => sandbox.kill())])
    },
  })
}

module.exports = { problem, startE2b }

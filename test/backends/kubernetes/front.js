// A reverse proxy before the API server, as Rancher has: with a certificate and a path of its own.
const { once } = require('node:events')
const https = require('node:https')
const { buffer } = require('node:stream/consumers')
const tls = require('node:tls')
const { makeCertificate } = require('../../support/certificate')

const NAME = 'front.test'
const PREFIX = '/clusters/one'

/** Gives `config`, which reaches the namespace through it. */
async function startFront(cluster, namespace) {
  const { tls: options } = makeCertificate(`DNS:${NAME}`)
  const sockets = new Set()
  const rules = new Set()
  const hosts = new Set()
  const load = { now: 0, most: 0 }
  const inner = (url) => url.startsWith(PREFIX) ? url.slice(PREFIX.length) : '/outside-the-prefix'

  async function serve(request, response) {
    const { method, url, headers } = request
    const body = await buffer(request)
    hosts.add(headers.host)
    load.most = Math.max(load.most, ++load.now)
    const reply = (status, content, more) => response.writeHead(status, more).end(content)
    async function perform() {
      const target = { method, ca: cluster.ca, headers: { ...headers, host: '127.0.0.1' } }
      const [answer] = await once(https.request(cluster.server + inner(url), target).end(body), 'response')
      return [answer.statusCode, await buffer(answer)]
    }
    const pass = async () => reply(...await perform())
    const rule = [...rules].find(({ pattern }) => pattern.test(`${method} ${url}`))
    if (rule && --rule.times === 0) rules.delete(rule)
    try {
      await (rule ? rule.handle({ reply, perform, pass }) : pass())
    } finally {
      load.now--
    }
  }

  const server = https.createServer(options, (...args) => serve(...args).catch(() => args[1].destroy()))
  server.on('connection', (socket) => sockets.add(socket))
  server.on('upgrade', ({ url, headers }, client) => {
    const upstream = tls.connect({ host: '127.0.0.1', port: cluster.port, ca: cluster.ca })
    sockets.add(upstream)
    hosts.add(headers.host)
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`)
    upstream.write(`GET ${inner(url)} HTTP/1.1\r\n${lines.join('')}\r\n`)
    client.on('error', () => upstream.destroy()).pipe(upstream).on('error', () => client.destroy()).pipe(client)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address = `127.0.0.1:${server.address().port}`

  /** `more` is for the kubeconfig's cluster. */
  const configWith = (more) => ({
    ...namespace.config,
    kubeconfig: cluster.kubeconfig({
      user: { token: namespace.token },
      cluster: {
        'server': `https://${address}${PREFIX}`,
        'tls-server-name': NAME,
        'certificate-authority-data': options.cert.toString('base64'),
        ...more,
      },
    }),
  })

  return {
    address,
    config: configWith(),
    configWith,
    /** The Host headers so far. */
    hosts,
    /** How many requests are unanswered `now`, and the `most` at any time. */
    load,
    /** The next requests that match, as "METHOD url", go to `handle`. It returns whether they have all come. */
    intercept(pattern, handle, times = 1) {
      const rule = { pattern, handle, times }
      rules.add(rule)
      return () => !rules.has(rule)
    },
    heal: () => rules.clear(),
    stop() {
      for (const socket of sockets) socket.destroy()
      return once(server.close(), 'close')
    },
  }
}

module.exports = { startFront }

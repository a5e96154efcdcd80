// Small forward proxies on loopback. Whatever host is asked for, they connect to 127.0.0.1, and only to the
// stand-in: a name that begins with `api.`, or its port, is the control plane, and any other is envd.
const { once } = require('node:events')
const http = require('node:http')
const https = require('node:https')
const net = require('node:net')

const SOCKS = { version: 5, noLogin: 0, passwordLogin: 2, ipv4: 1 }

function portFor({ apiUrl, sandboxUrl }, host, port) {
  const [api, envd] = [apiUrl, sandboxUrl].map((url) => Number(new URL(url).port))
  return host.startsWith('api.') || Number(port) === api ? api : envd
}

function splice(client, port) {
  const upstream = net.connect({ host: '127.0.0.1', port, noDelay: true })
  client.on('close', () => upstream.destroy())
  upstream.on('error', () => client.destroy())
  client.pipe(upstream).pipe(client)
}

async function listen(server, hosts) {
  const sockets = new Set()
  server.on('connection', (socket) => sockets.add(socket.setNoDelay().on('error', () => {})))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    address: `127.0.0.1:${server.address().port}`,
    /** Those that were asked for. */
    hosts,
    async stop() {
      for (const socket of sockets) socket.destroy()
      await once(server.close(), 'close')
    },
  }
}

/** Tunnels with CONNECT. `login` is `user:password`. With `tls` the proxy itself speaks TLS. */
function startHttpProxy(e2b, { login, tls } = {}) {
  const hosts = new Set()
  const server = (tls ? https : http).createServer({ ...tls })
  server.on('connect', ({ url, headers }, client) => {
    client.on('error', () => {})
    if (login && headers['proxy-authorization'] !== `Basic ${Buffer.from(login).toString('base64')}`) {
      return void client.end('HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n')
    }
    const [host, port] = url.split(':')
    hosts.add(host)
    client.write('HTTP/1.1 200 OK\r\n\r\n')
    splice(client, portFor(e2b.config, host, port))
  })
  return listen(server, hosts)
}

/** SOCKS5. A client sends each message whole and then waits, so each is one read. */
function startSocksProxy(e2b, { login } = {}) {
  const hosts = new Set()
  async function serve(client) {
    const next = async () => (await once(client, 'data'))[0]
    await next()
    client.write(Buffer.from([SOCKS.version, login ? SOCKS.passwordLogin : SOCKS.noLogin]))
    if (login) {
      const offer = await next()
      const userEnd = 2 + offer[1]
      const isRight = `${offer.subarray(2, userEnd)}:${offer.subarray(userEnd + 1)}` === login
      client.write(Buffer.from([1, isRight ? 0 : 1]))
      if (!isRight) return client.end()
    }
    const request = await next()
    const host = request[3] === SOCKS.ipv4 ? request.subarray(4, -2).join('.') : String(request.subarray(5, -2))
    hosts.add(host)
    client.write(Buffer.from([SOCKS.version, 0, 0, SOCKS.ipv4, 0, 0, 0, 0, 0, 0]))
    splice(client, portFor(e2b.config, host, request.readUInt16BE(request.length - 2)))
  }
  return listen(net.createServer((client) => serve(client).catch(() => client.destroy())), hosts)
}

module.exports = { startHttpProxy, startSocksProxy }

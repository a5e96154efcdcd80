// Stand-ins for the bot's own proxy. Each notes in `asked` what it was asked for.
const { once } = require('node:events')
const http = require('node:http')
const https = require('node:https')
const net = require('node:net')
const { listen } = require('./support')

function join(client, host, port, greeting) {
  const server = net.connect({ host, port, allowHalfOpen: true }, () => {
    client.write(greeting)
    client.pipe(server).pipe(client)
  })
  server.on('error', () => client.destroy())
  client.on('close', () => server.destroy())
}

/** With `login` it refuses whoever gives another. */
async function listenHttpProxy(t, port, { tls, login, onAsked } = {}) {
  const server = tls ? https.createServer({ ...tls, allowHalfOpen: true }) : http.createServer()
  const asked = []
  server.on('connect', ({ url, headers }, client) => {
    asked.push(url)
    onAsked?.()
    client.on('error', () => {})
    if (login && headers['proxy-authorization'] !== `Basic ${btoa(login)}`) return client.end('HTTP/1.1 407 No\r\n\r\n')
    const [, host, to] = /^\[?(.*?)\]?:(\d+)$/.exec(url)
    join(client, host, Number(to), 'HTTP/1.1 200 OK\r\n\r\n')
  })
  await listen(t, server, port)
  return { asked }
}

/** SOCKS 4 and 5, for IPv4. */
async function listenSocksProxy(t, port) {
  const asked = []
  async function serve(client) {
    let [request] = await once(client, 'data')
    const isOld = request[0] === 4
    if (!isOld) [request] = await once((client.write(Buffer.of(5, 0)), client), 'data')
    const [host, to] = [request.subarray(4, 8).join('.'), request.readUInt16BE(isOld ? 2 : request.length - 2)]
    const isNamed = isOld ? host.startsWith('0.') : request[3] === 3
    const name = isNamed && String(isOld ? request.subarray(9, -1) : request.subarray(5, -2))
    asked.push(`${name || host}:${to}`)
    join(client, name || host, to, isOld ? Buffer.of(0, 90, 0, 0, 0, 0, 0, 0) : Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0))
  }
  await listen(t, net.createServer({ allowHalfOpen: true }, serve), port)
  return { asked }
}

module.exports = { listenHttpProxy, listenSocksProxy }

// For files that have entered their own network: servers, and a bare machine whose proxy the test itself talks to.
const { once } = require('node:events')
const net = require('node:net')
const { addon } = require('../../js/native')
const { bareMachine } = require('../native/bare-machine')
const { temporaryFolder } = require('../support/service')

const PROXY_PORT = 29128
const LOOPBACK = ['127.0.0.0/8']

/** Until the test ends. `server.reached` has the local address of each connection. */
async function listen(t, server, port) {
  const sockets = new Set()
  server.reached = []
  server.on('connection', (socket) => {
    server.reached.push(socket.localAddress.replace(/^::ffff:/, ''))
    sockets.add(socket.on('error', () => {}))
  })
  t.after(() => {
    for (const socket of sockets) socket.destroy()
    return new Promise((resolve) => server.close(resolve))
  })
  await once(server.listen(port), 'listening')
  return server
}

const listenRaw = (t, port, serve) => listen(t, net.createServer({ allowHalfOpen: true }, serve), port)
const listenEcho = (t, port) => listenRaw(t, port, (socket) => socket.pipe(socket))

/** `read` gives all that comes until the end, and fails on a reset. `readUntil` leaves the rest. */
function connect(bytes) {
  const socket = net.connect({ host: '127.0.0.1', port: PROXY_PORT, allowHalfOpen: true })
  socket.on('error', () => {}).write(bytes)
  const chunks = socket[Symbol.asyncIterator]()
  let text = ''
  async function more() {
    const { value, done } = await chunks.next()
    if (!done) text += value.toString('latin1')
    return !done
  }
  function take(length) {
    const taken = text.slice(0, length)
    text = text.slice(length)
    return taken
  }
  return {
    socket,
    async read() {
      while (await more());
      return take(text.length)
    },
    async readUntil(end) {
      while (!text.includes(end)) if (!await more()) throw new Error(`it ended with: ${text}`)
      return take(text.indexOf(end) + end.length)
    },
  }
}

/** `status` is the first line of the proxy's answer, without its version. */
async function tunnel(target) {
  const client = connect(`CONNECT ${target} HTTP/1.1\r\n\r\n`)
  return { ...client, status: /^\S+ (.*)/.exec(await client.readUntil('\r\n\r\n'))[1] }
}

async function statusOf(target) {
  const { socket, status } = await tunnel(target)
  socket.destroy()
  return status
}

/** A real runner in this network, or `script` in its place. */
async function startProxy(t, rules, script) {
  const machine = await bareMachine(temporaryFolder(), script, { proxyPort: PROXY_PORT })
  t.after(() => machine.detach())
  const setRules = (next) => machine.handle.with((id) => addon().setEgress(id, JSON.stringify(next)))
  await setRules(rules)
  await machine.exec({ command: script ? 'behave' : 'true' })
  const told = () => machine.events.filter(({ type }) => type === 'egress')
  const summary = () => told().map(({ outcome, cause, host, port, address }) => (
    [outcome, cause, `${host}:${port}`, address].filter(Boolean).join(' ')
  ))
  return { ...machine, setRules, told, summary }
}

module.exports = { LOOPBACK, PROXY_PORT, connect, listen, listenEcho, listenRaw, startProxy, statusOf, tunnel }

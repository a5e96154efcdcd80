const { setNames } = require('../support/own-network').enterOwnNetwork()
const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { until } = require('../support/service')
const { LOOPBACK, connect, listenEcho, listenRaw, startProxy, statusOf, tunnel } = require('./support')

const FALSE_RUNNER = `exec '${process.argv[0]}' '${path.join(__dirname, '../native/false-runner.js')}'`
const CONNECTED = '200 Connection established'
const MIB = 1 << 20
const rulesWith = (limits) => ({ hosts: ['a.test', '*.a.test'], addresses: LOOPBACK, limits })
const times = (count, start) => Promise.all(Array.from({ length: count }, (_, index) => start(index)))

/** How much a bucket can have let through since this was called, however slow the machine is. */
function allowance(burst, perSecond) {
  const start = performance.now()
  return () => burst + perSecond * (performance.now() - start) / 1000
}

setNames({ 'a.test': '127.0.0.2' })

function pour(socket) {
  const chunk = Buffer.alloc(65_536)
  while (socket.write(chunk));
  socket.once('drain', () => pour(socket))
}

/** What the sockets have written, once that has stopped growing. */
async function settledBytes(sockets) {
  const written = () => sockets.reduce((sum, { bytesWritten }) => sum + bytesWritten, 0)
  let before
  return until(async () => {
    before = written()
    await sleep(300)
    return written() === before && before
  }, 'the writers to be held up', 20_000)
}

test('a connection past the limit waits for a place, and is refused if none comes', async (t) => {
  const proxy = await startProxy(t, rulesWith({ connections: 2, waitMs: 300 }))
  await listenEcho(t, 443)
  const [first] = await times(2, () => tunnel('a.test:443'))
  assert.match(await statusOf('a.test:443'), /^429 .* too many connections/)
  assert.equal(proxy.summary().at(-1), 'refused connections a.test:443')
  await proxy.setRules(rulesWith({ connections: 2 }))
  const waiting = statusOf('a.test:443')
  first.socket.end()
  assert.equal(await waiting, CONNECTED)
})

test("one sandbox cannot take the last quarter of a machine's connections", async (t) => {
  await startProxy(t, rulesWith({ machineConnections: 8, waitMs: 500 }))
  await listenEcho(t, 443)
  const all = await times(8, () => tunnel('a.test:443'))
  assert.equal(all.filter(({ status }) => status === CONNECTED).length, 6)
})

test('connections past the rate are refused once their wait is over', async (t) => {
  await startProxy(t, rulesWith({ perSecond: 1, waitMs: 300 }))
  await listenEcho(t, 443)
  const most = allowance(4, 1)
  const statuses = await times(30, () => statusOf('a.test:443'))
  const served = statuses.filter((status) => !/^429 .* too fast/.test(status)).length
  assert.ok(served >= 4 && served <= most(), String(served))
})

test('more connections at once than the link carries are all served, on the same link', async (t) => {
  const proxy = await startProxy(t, rulesWith({ connections: 128, perSecond: 1000, waitMs: 60_000 }))
  await listenEcho(t, 443)
  await times(300, async (index) => {
    const client = await tunnel('a.test:443')
    client.socket.end(String(index))
    assert.equal(await client.read(), String(index))
  })
  assert.equal(proxy.linksOpened(), 1)
})

test("past the hour's bytes a download is cut, and the next is refused", async (t) => {
  const proxy = await startProxy(t, rulesWith({ bytesPerHour: MIB }))
  await listenRaw(t, 443, (socket) => {
    socket.write('HTTP/1.0 200 OK\r\n\r\n')
    pour(socket)
  })
  // Not Node's client, which takes a reset that comes with data for the end.
  const command = 'curl -sSp -o /dev/null -w "%{size_download}" http://a.test:443/'
  const { stdout, stderr } = await proxy.exec({ command })
  assert.match(stderr, /reset by peer/)
  assert.ok(Number(stdout) > 0 && Number(stdout) <= MIB, stdout)
  assert.match(await statusOf('a.test:443'), /^429 .* this hour's traffic/)
  assert.deepEqual(proxy.summary().slice(1), ['refused bytes a.test:443', 'refused bytes a.test:443'])
})

test('a connection that is idle, or never finishes its request, is ended', async (t) => {
  await startProxy(t, rulesWith({ idleMs: 1500 }))
  let served
  await listenRaw(t, 443, (socket) => served = socket.resume())
  const clients = [await tunnel('a.test:443'), connect('CONNECT a.te')]
  await Promise.all(clients.map((client) => assert.rejects(client.read(), { code: 'ECONNRESET' })))
  await until(() => served?.readableEnded, "the server's end to close")
})

test('an end that does not read holds the other up, and commands still run', async (t) => {
  const proxy = await startProxy(t, rulesWith())
  const sockets = []
  await listenRaw(t, 443, (socket) => pour(sockets[1] = socket))
  pour(sockets[0] = connect('CONNECT a.test:443 HTTP/1.1\r\n\r\n').socket)
  await until(() => sockets[1])
  // The kernel's buffers for four sockets take most of it.
  assert.ok(await settledBytes(sockets) < 64 * MIB)
  assert.equal((await proxy.exec({ command: 'echo fine' })).stdout, 'fine\n')
})

test('a client that keeps trying one host does not hide another', async (t) => {
  const proxy = await startProxy(t, rulesWith())
  const most = allowance(16, 2)
  await times(60, () => statusOf('again.test:443'))
  await statusOf('new.test:443')
  const told = proxy.told()
  assert.equal(told.at(-1).host, 'new.test')
  assert.ok(told.length - 1 <= most())
  assert.equal(told.reduce((sum, { dropped = 0 }) => sum + 1 + dropped, 0), 61)
})

test('every new host is told, so new hosts have a rate of their own', async (t) => {
  const names = Array.from({ length: 100 }, (_, index) => `h${index}.a.test`)
  setNames(Object.fromEntries(['a.test', ...names].map((name) => [name, '127.0.0.2'])))
  const proxy = await startProxy(t, rulesWith({ connections: 128, waitMs: 500 }))
  const server = await listenEcho(t, 443)
  const most = allowance(64, 1)
  await times(100, (index) => statusOf(`${names[index]}:443`))
  await until(() => server.reached.length >= proxy.told().filter(({ outcome }) => outcome === 'allowed').length)
  assert.ok(server.reached.length >= 64 && server.reached.length <= most(), String(server.reached.length))
  assert.equal(proxy.told().filter(({ outcome }) => outcome === 'allowed').length, server.reached.length)
})

test('a runner that opens all it may and gives no credit gets only its share', async (t) => {
  const proxy = await startProxy(t, rulesWith({ connections: 8, waitMs: 200 }), FALSE_RUNNER)
  const sockets = []
  await listenRaw(t, 443, (socket) => {
    sockets.push(socket)
    pour(socket)
  })
  await proxy.exec({ command: 'tunnels that it never reads' })
  await until(() => sockets.length >= 8 && proxy.told().some(({ cause }) => cause === 'connections'))
  assert.ok(await settledBytes(sockets) < 8 * 16 * MIB)
  assert.equal(sockets.length, 8)
})

test('a runner that floods with refused hosts causes few events', async (t) => {
  const proxy = await startProxy(t, rulesWith(), FALSE_RUNNER)
  const most = allowance(32, 2)
  await proxy.exec({ command: 'refused hosts' })
  await proxy.exec({ command: 'behave' })
  assert.ok(proxy.told().length >= 32 && proxy.told().length <= most(), String(proxy.told().length))
})

test('a runner that opens streams too fast loses its link, and its connections', async (t) => {
  const proxy = await startProxy(t, rulesWith(), FALSE_RUNNER)
  await assert.rejects(proxy.exec({ command: 'stream flood' }), { message: /flood of streams/ })
  const sockets = []
  await listenRaw(t, 443, (socket) => sockets.push(socket.resume()))
  await proxy.exec({ command: 'tunnels that it never reads' })
  await until(() => sockets.length === 64)
  await assert.rejects(proxy.exec({ command: 'too many streams' }), { code: 'OUTCOME_UNKNOWN' })
  await until(() => sockets.every(({ readableEnded }) => readableEnded), 'the connections to close')
})

const { addAddress, setNames } = require('../support/own-network').enterOwnNetwork()
const assert = require('node:assert/strict')
const { createHash, randomBytes } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const { text } = require('node:stream/consumers')
const { beforeEach, test } = require('node:test')
const { addon } = require('../../js/native')
const { until } = require('../support/service')
const {
  LOOPBACK, PROXY_PORT, connect, listen, listenEcho, listenRaw, startProxy, statusOf, tunnel,
} = require('./support')

const RULES = { hosts: ['a.test', '*.b.test'], addresses: LOOPBACK }
const CONNECTED = '200 Connection established'
const hash = (bytes) => createHash('sha256').update(bytes, 'latin1').digest('hex')

beforeEach(() => setNames({ 'a.test': '127.0.0.2', 'x.b.test': '127.0.0.3', 'other.test': '127.0.0.4' }))

async function assertEchoes(client) {
  client.socket.write('ping\n')
  assert.equal(await client.readUntil('\n'), 'ping\n')
}

test('commands get the proxy in both cases, and their own servers are left out', async (t) => {
  const { stdout } = await (await startProxy(t, RULES)).exec({ command: 'env | grep -i _proxy | LC_ALL=C sort' })
  assert.deepEqual(stdout.trim().split('\n'), [
    'HTTPS_PROXY=http://127.0.0.1:29128', 'HTTP_PROXY=http://127.0.0.1:29128', 'NODE_USE_ENV_PROXY=1',
    'NO_PROXY=localhost,127.0.0.1,::1', 'http_proxy=http://127.0.0.1:29128', 'https_proxy=http://127.0.0.1:29128',
    'no_proxy=localhost,127.0.0.1,::1',
  ])
})

test('a tunnel carries much both ways at once, and only the first use of a host is told', async (t) => {
  const proxy = await startProxy(t, RULES)
  await listenEcho(t, 443)
  const bytes = randomBytes(6 << 20)
  const client = await tunnel('A.Test.:443')
  client.socket.end(bytes)
  assert.equal(hash(await client.read()), hash(bytes))
  assert.equal(await statusOf('a.test:443'), CONNECTED)
  assert.deepEqual(proxy.summary(), ['allowed a.test:443 127.0.0.2'])
})

test('either end may stop sending and still receive', async (t) => {
  await startProxy(t, RULES)
  await listenRaw(t, 443, (socket) => {
    let heard = ''
    socket.on('data', (chunk) => heard += chunk).on('end', () => socket.end(`got ${heard}`))
  })
  const early = connect('CONNECT a.test:443 HTTP/1.1\r\n\r\nall of it')
  early.socket.end()
  assert.equal(await early.read(), `HTTP/1.1 ${CONNECTED}\r\n\r\ngot all of it`)

  let upload
  await listenRaw(t, 80, (socket) => upload = text(socket.end('bye')))
  const late = await tunnel('a.test:80')
  assert.equal(await late.readUntil('bye'), 'bye')
  await once(late.socket.resume(), 'end')
  late.socket.end('x'.repeat(1 << 20))
  assert.equal((await upload).length, 1 << 20)
})

test('a reset passes both ways, so a cut download does not look whole', async (t) => {
  await startProxy(t, RULES)
  const sockets = []
  await listenRaw(t, 443, (socket) => sockets.push(socket.resume()))
  const [first, second] = [await tunnel('a.test:443'), await tunnel('a.test:443')]
  await until(() => sockets.length === 2)
  sockets[0].resetAndDestroy()
  await assert.rejects(first.read(), { code: 'ECONNRESET' })
  second.socket.resetAndDestroy()
  await until(() => sockets[1].readableEnded || sockets[1].destroyed)
})

test('the reason phrase has the cause, and nothing is dialled for a refusal', async (t) => {
  const proxy = await startProxy(t, { ...RULES, hosts: [...RULES.hosts, 'a.test:81'] })
  const server = await listenEcho(t, 443)
  assert.equal(await statusOf('other.test:443'), "403 other.test:443 is not among the sandbox's allowed hosts")
  assert.match(await statusOf('a.test:22'), /^403 a.test:22 is not among/)
  assert.match(await statusOf('127.0.0.2:443'), /^403 127.0.0.2:443 is not among/)
  assert.match(await statusOf('127.1:443'), /^400 /)
  assert.equal(await statusOf('none.b.test:443'), '502 none.b.test:443 could not be resolved')
  assert.equal(await statusOf('a.test:81'), '502 a.test:81 did not answer')
  assert.match(await connect('GET https://a.test/ HTTP/1.1\r\n\r\n').read(), /^HTTP\/1.1 501 a.test:443 .*BusyBox wget/)
  assert.match(await connect(`GET http://a.test/${'x'.repeat(1 << 20)}`).read(), /^HTTP\/1.1 400 /)
  assert.deepEqual(server.reached, [])
  assert.deepEqual(proxy.summary(), [
    'refused host other.test:443', 'refused host a.test:22', 'refused host 127.0.0.2:443', 'refused request :0',
    'failed dns none.b.test:443', 'failed connect a.test:81', 'refused plain-https a.test:443', 'refused request :0',
  ])
})

test('of the addresses of a name, only those that pass are dialled, until one answers', async (t) => {
  addAddress('fd00:1::1')
  const proxy = await startProxy(t, { hosts: ['a.test'], addresses: ['127.0.0.8/31', 'fd00:1::/64'] })
  const server = await listenEcho(t, 443)
  setNames({ 'a.test': ['127.0.0.2', '::1', '127.0.0.9', '127.0.0.3'] })
  assert.equal(await statusOf('a.test:443'), CONNECTED)
  setNames({ 'a.test': ['127.0.0.2', 'fd00:1::2', 'fd00:1::1'] })
  assert.equal(await statusOf('a.test:443'), CONNECTED)
  setNames({ 'a.test': '::ffff:127.0.0.2' })
  assert.match(await statusOf('a.test:443'), /^403 a.test:443 has a private address/)
  assert.deepEqual(server.reached, ['127.0.0.9', 'fd00:1::1'])
  assert.equal(proxy.summary().at(-1), 'refused address a.test:443 127.0.0.2')
})

test("a public address of the bot's own host is refused", async (t) => {
  addAddress('11.0.0.1')
  const proxy = await startProxy(t, { hosts: ['a.test'] })
  const server = await listenEcho(t, 443)
  setNames({ 'a.test': '11.0.0.1' })
  assert.match(await statusOf('a.test:443'), /^403 /)
  assert.deepEqual(server.reached, [])
  await proxy.setRules({ hosts: ['a.test'], addresses: ['11.0.0.1'] })
  assert.equal(await statusOf('a.test:443'), CONNECTED)
})

test('a plain request reaches the checked host alone, with its body and nothing after it', async (t) => {
  await startProxy(t, RULES)
  let heard = ''
  await listenRaw(t, 80, (socket) => socket.on('data', (chunk) => {
    heard += chunk
    if (!heard.includes('0\r\n\r\n')) return
    socket.end('HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: 2\r\n\r\nok')
  }))
  const body = 'Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n'
  const reply = await connect(
    `POST http://a.test?q HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\n${body}`
    + 'GET http://other.test/ HTTP/1.1\r\n\r\n',
  ).read()
  assert.equal(heard, `POST /?q HTTP/1.1\r\nHost: a.test\r\n${body.replace('\r\n', '\r\nConnection: close\r\n')}`)
  assert.deepEqual(reply.split('\r\n\r\n'), [
    'HTTP/1.1 100 Continue', 'HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close', 'ok',
  ])
})

test('a client that would reuse its connection has each host checked', async (t) => {
  const proxy = await startProxy(t, RULES)
  await listen(t, http.createServer(({ headers, socket }, reply) => reply.end(headers.host + socket.localAddress)), 80)
  const command = 'curl -s -w " %{http_code}\\n" http://a.test/ http://other.test/ http://x.b.test/'
  assert.deepEqual((await proxy.exec({ command })).stdout.trim().split('\n'), [
    'a.test::ffff:127.0.0.2 200', "other.test:80 is not among the sandbox's allowed hosts", ' 403',
    'x.b.test::ffff:127.0.0.3 200',
  ])
})

test('a server that does not speak HTTP gives a 502', async (t) => {
  await startProxy(t, RULES)
  await listenRaw(t, 80, (socket) => socket.end('SSH-2.0\r\n\r\n'))
  assert.match(await connect('GET http://a.test/ HTTP/1.1\r\n\r\n').read(), /^HTTP\/1.1 502 /)
})

test('an edit ends the connections that it no longer allows, and no others', async (t) => {
  const proxy = await startProxy(t, { ...RULES, conversations: { '': ['other.test'] } })
  await listenEcho(t, 443)
  const kept = await tunnel('a.test:443')
  const [byHost, byAddress] = [await tunnel('other.test:443'), await tunnel('x.b.test:443')]
  await proxy.setRules({ ...RULES, addresses: ['127.0.0.2', '127.0.0.4'], conversations: { another: ['other.test'] } })
  await assert.rejects(byHost.read(), { code: 'ECONNRESET' })
  await assert.rejects(byAddress.read(), { code: 'ECONNRESET' })
  await assertEchoes(kept)
  assert.deepEqual(proxy.summary().slice(3), ['refused host other.test:443', 'refused address x.b.test:443 127.0.0.3'])
  assert.equal(proxy.linksOpened(), 1)
  await proxy.setRules(null)
  await assert.rejects(kept.read(), { code: 'ECONNRESET' })
  await assert.rejects(tunnel('a.test:443'), { code: /ECONNRESET|EPIPE/ })
})

test('a new runner takes the port from an old one, which finishes its connections', async (t) => {
  const proxy = await startProxy(t, RULES)
  await listenEcho(t, 443)
  const runnerPid = async () => (await proxy.exec({ command: 'ss -Hltnp "sport = :29128"' })).stdout.match(/pid=(\d+)/)[1]
  const [old, oldPid] = [await tunnel('a.test:443'), await runnerPid()]
  proxy.handle.invalidate({ reconnect: true })
  assert.notEqual(await runnerPid(), oldPid)
  await assertEchoes(await tunnel('a.test:443'))
  await assertEchoes(old)
  old.socket.end()
  await until(() => !fs.existsSync(`/proc/${oldPid}`), 'the old runner to exit')
})

test('a runner takes the port back when the one that took it has exited', async (t) => {
  await startProxy(t, RULES)
  await listenEcho(t, 443)
  const newer = await startProxy(t, { hosts: [] })
  assert.match(await statusOf('a.test:443'), /^403 /)
  await newer.detach()
  await until(async () => await statusOf('a.test:443').catch(() => false) === CONNECTED, 'the first runner to listen')
})

test('while another program has the port commands still run, and the runner listens once it is free', async (t) => {
  const squat = () => listenRaw(t, PROXY_PORT, (socket) => socket.destroy()).catch(() => false)
  const squatter = await until(squat, 'earlier runners to exit')
  await startProxy(t, RULES)
  await once(squatter.close(), 'close')
  assert.match(await until(() => statusOf('other.test:443').catch(() => false)), /^403 /)
})

test('detaching with connections in every state leaves no op behind', async (t) => {
  const proxy = await startProxy(t, { ...RULES, limits: { connections: 1 } })
  await listenEcho(t, 443)
  const open = await tunnel('a.test:443')
  connect('CONNECT a.test:443 HTTP/1.1\r\n\r\n')
  connect('CONN')
  await tunnel('other.test:443')
  await proxy.detach()
  await assert.rejects(open.read(), { code: 'ECONNRESET' })
  await until(() => addon().liveOps() === 0, 'every op to end')
})

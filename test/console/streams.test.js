// The transport, over the console's socket, to streams that the test holds the other end of.
const assert = require('node:assert/strict')
const { createHash, randomBytes } = require('node:crypto')
const fs = require('node:fs')
const { Duplex, PassThrough, Readable } = require('node:stream')
const { buffer } = require('node:stream/consumers')
const { after, before, describe, test } = require('node:test')
const vm = require('node:vm')
const ts = require('typescript')
const vue = require('vue')
const { z } = require('zod')
const { serveStreams } = require('../../js/console/streams')
const { until } = require('../support/service')
const { connect, startConsole } = require('./support')

let host
let served
let latest

function serve() {
  const endpoint = (create) => ({ input: z.object({}), open: async () => (latest = create()) })
  const table = {
    echo: endpoint(() => new PassThrough()),
    bulk: { ...endpoint(() => new PassThrough()), isBulk: true },
    flood: endpoint(() => new Readable({ read() { this.push(Buffer.alloc(100_000)) } })),
    stalled: endpoint(() => new Duplex({ read() {}, write() {} })),
  }
  served = host.app.inject(['console', 'database'], (ctx) => serveStreams(ctx, table))
  return host.app.lifecycle.flush()
}

function useConsole(options) {
  before(async () => {
    host = await startConsole(options)
    await serve()
  })
  after(() => host.stop())
}

async function browser(t, headers) {
  const client = await connect(host.url, headers)
  t.after(client.close)
  return client
}

/** The page's end of the transport, compiled for Node, on this client's socket. */
function loadPageCode(client) {
  const socket = vue.shallowRef(client.socket)
  const koishiClient = {
    socket,
    send: async (...request) => (await client.send(...request)).value,
    receive(wanted, listener) {
      client.socket.on('message', (text) => JSON.parse(text).type === wanted && listener(JSON.parse(text).body))
    },
  }
  function load(name) {
    if (!name.startsWith('.')) return { '@koishijs/client': koishiClient, vue }[name]
    const source = fs.readFileSync(require.resolve(`../../js/console/client/server/${name}.ts`), 'utf8')
    const script = ts.transpile(source, { module: 'commonjs', target: 'es2022' })
    const exports = {}
    vm.compileFunction(script, ['require', 'exports'])(load, exports)
    return exports
  }
  return { ...load('./stream'), socket }
}

const data = (bytes) => ({ data: Buffer.from(bytes).toString('base64') })

describe('without plugin-auth', () => {
  useConsole({ config: { allowAnonymousConsole: true } })

  test('the page\'s own code carries bytes both ways unchanged, for many windows, to their end', async (t) => {
    const client = await browser(t)
    const page = loadPageCode(client)
    const logged = t.mock.method(client, 'send')
    for (const [endpoint, size] of [['echo', 2_000_000], ['bulk', 8_000_000]]) {
      const { readable, writable } = page.openStream(endpoint, {})
      const sent = randomBytes(size)
      const [echoed] = await Promise.all([buffer(readable), new Blob([sent]).stream().pipeTo(writable)])
      assert.ok(echoed.equals(sent))
    }
    assert.equal(logged.mock.callCount(), 2, 'no frame goes through the console\'s `send`, which logs it')
  })

  test('the page\'s own code closes what it cancels, and fails both halves when the socket is lost', async (t) => {
    const page = loadPageCode(await browser(t))
    const flood = page.openStream('flood', {}).readable.getReader()
    await flood.read()
    await flood.cancel()
    await until(() => latest.destroyed, 'the stream to be destroyed')

    const { readable, writable } = page.openStream('stalled', {})
    const halves = [buffer(readable), writable.getWriter().write(Buffer.alloc(1_000_000))]
    page.socket.value = null
    await Promise.all(halves.map((half) => assert.rejects(half, { reason: 'console.disconnected' })))
  })

  test('a browser that does not read is sent one window, and holds up neither memory nor another stream', async (t) => {
    const client = await browser(t)
    const [flood, source] = [await client.openStream('flood'), latest]
    await until(() => flood.chunks().length >= flood.window, 'a full window')
    const echo = await client.openStream('echo')
    await echo.post(data('a'))
    await until(() => echo.chunks().length, 'the other stream')
    assert.deepEqual(flood.chunks().map(({ length }) => length), Array(flood.window).fill(flood.chunkBytes))
    assert.ok(source.readableLength < 300_000)
    await flood.post({ credit: 2 })
    await until(() => flood.chunks().length >= flood.window + 2, 'two more chunks')
    await client.send('ping')
    assert.equal(flood.chunks().length, flood.window + 2)
  })

  test('a frame past a limit closes its stream', async (t) => {
    const client = await browser(t)
    for (const [endpoint, framesFor, message] of [
      ['stalled', ({ window }) => Array(window + 1).fill(data('a')), /more than it had credit for/],
      ['stalled', () => [{ credit: 1 }], /more than it had credit for/],
      ['stalled', ({ chunkBytes }) => [data(Buffer.alloc(chunkBytes + 1))], /^data: /],
      ['bulk', ({ chunkBytes }) => [data(Buffer.alloc(chunkBytes + 1))], /^data: /],
      ['stalled', () => [{ end: true }, data('a')], /takes no input/],
      ['flood', () => [data('a')], /takes no input/],
    ]) {
      const stream = await client.openStream(endpoint)
      await Promise.all(framesFor(stream).map(stream.post))
      assert.match((await stream.closed()).message, message)
      assert.ok(latest.destroyed)
    }
    await assert.rejects(client.openStream('constructor'), { field: 'endpoint' })
  })

  test('a browser has only so many streams, and none of another browser\'s', async (t) => {
    const [client, other] = [await browser(t), await browser(t)]
    const [first] = await Promise.all(Array.from({ length: 16 }, () => client.openStream('echo')))
    await other.send('chatluna-environment/stream', { id: first.id, close: true })
    await assert.rejects(client.openStream('echo'), { reason: 'console.too-many-streams' })
    await first.post({ close: true })
    await client.openStream('echo')
  })

  test('a failure of the stream reaches the browser without its text', async (t) => {
    const stream = await (await browser(t)).openStream('echo')
    latest.destroy(new Error('a secret'))
    const unexpected = { code: 'BACKEND', message: 'unexpected error', reason: 'console.unexpected' }
    assert.deepEqual(await stream.closed(), unexpected)
  })

  test('allowAnonymousConsole opens the page to another host, but no stream', async (t) => {
    const client = await browser(t, { host: 'nas.example', origin: 'http://nas.example' })
    await client.call('overview')
    await assert.rejects(client.openStream('echo'), { reason: 'console.stream-not-local' })
  })

  test('a stream ends when its browser leaves, and at an unload', async (t) => {
    const leaving = await browser(t)
    await leaving.openStream('echo')
    leaving.close()
    await until(() => latest.destroyed, 'the stream to be destroyed')

    const stream = await (await browser(t)).openStream('echo')
    served.dispose()
    assert.equal((await stream.closed()).reason, 'console.unloaded')
    assert.ok(latest.destroyed)
    // With no listener, the console would answer with an error and log the frame.
    assert.deepEqual((await stream.post(data('a password'))).value, {})
  })
})

describe('with plugin-auth', () => {
  useConsole({ auth: true })

  async function signIn(t, name, authority = 4) {
    await host.user(name, authority, { name, password: createHash('sha256').update('secret').digest('hex') })
    const client = await browser(t, { 'x-forwarded-for': '192.0.2.1' })
    await client.send('login/password', name, 'secret')
    return client
  }

  test('it takes a sign-in with authority 4', async (t) => {
    await assert.rejects((await browser(t)).openStream('echo'), /unauthorized/)
    await assert.rejects((await signIn(t, 'helper', 3)).openStream('echo'), /unauthorized/)
  })

  for (const [name, loseAccess] of Object.entries({
    'signing out': (client) => client.send('user/logout'),
    'a demotion': (_client, name) => host.user(name, 1),
    'a deleted token': () => host.app.database.remove('token', {}),
  })) {
    test(`${name} ends an idle stream, and opens no other`, async (t) => {
      const client = await signIn(t, name)
      const stream = await client.openStream('echo')
      await loseAccess(client, name)
      assert.equal((await stream.closed()).reason, 'console.authority')
      assert.ok(latest.destroyed)
      await assert.rejects(client.openStream('echo'), (error) => /authority|unauthorized/.test(error.message))
    })
  }

  test('not one more byte passes either way after a demotion', async (t) => {
    const client = await signIn(t, 'lowered')
    const [output, source] = [await client.openStream('echo'), latest]
    const [input, sink] = [await client.openStream('stalled'), latest]
    const written = t.mock.method(sink, 'write')
    await host.user('lowered', 1)
    source.write('late')
    await input.post(data('late'))
    for (const stream of [output, input]) assert.equal((await stream.closed()).reason, 'console.authority')
    assert.deepEqual([output.chunks(), written.mock.callCount()], [[], 0])
  })

  test('nothing more is sent once the sign-in has expired', async (t) => {
    const stream = await (await signIn(t, 'expiring')).openStream('echo')
    for (const { auth } of Object.values(host.app.get('console').clients)) if (auth) auth.expiredAt = 0
    latest.write('late')
    assert.equal((await stream.closed()).reason, 'console.authority')
    assert.deepEqual(stream.chunks(), [])
  })
})

// Named hosts from a real container. test/egress/ has the proxy's finer points.
const { setNames } = require('../../support/own-network').enterOwnNetwork()
const assert = require('node:assert/strict')
const http = require('node:http')
const { beforeEach, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { listen } = require('../../egress/support')
const { listenHttpProxy } = require('../../egress/upstreams')
const { until } = require('../../support/service')
const { sh, useEngine } = require('./setup')

const HOSTS = { allowHosts: ['*.mirror.test'], allowAddresses: ['127.0.0.2/32'] }
const NAMES = { 'a.mirror.test': '127.0.0.2', 'other.test': '127.0.0.2' }
const POLLING = 'while :; do wget -qO /dev/null http://a.mirror.test/; sleep 0.1; done'

const engine = useEngine()
beforeEach(() => setNames(NAMES))

const serve = (t) => listen(t, http.createServer(({ headers }, reply) => reply.end(`from ${headers.host}`)), 80)
const get = (machine, url) => sh(machine, `wget -qO- ${url} 2>&1; true`)

async function isReachedAgain(server) {
  const before = server.reached.length
  await until(() => server.reached.length > before + 1, 'the job to reach its host')
}

test('a container with only loopback reaches its hosts, and no name leads to a private address', async (t) => {
  const server = await serve(t)
  const machine = await (await engine.startBot(t, HOSTS)).open('a')
  assert.equal(await sh(machine, 'ip -o address | cut -d " " -f 2 | sort -u'), 'lo')
  assert.equal(await get(machine, 'http://a.mirror.test/'), 'from a.mirror.test')
  assert.match(await get(machine, 'http://other.test/'), /403 other.test:80 is not among the sandbox's allowed hosts/)
  assert.match(await get(machine, 'https://a.mirror.test/'), /501 .* BusyBox wget cannot use https/)

  // The name has been allowed and used, and now changes its answer.
  for (const address of ['127.0.0.1', '127.0.0.3', '::1', '::ffff:127.0.0.1', '0.0.0.0']) {
    setNames({ 'a.mirror.test': address })
    assert.match(await get(machine, 'http://a.mirror.test/'), /403 a.mirror.test:80 has a private address/, address)
  }
  assert.deepEqual(server.reached, ['127.0.0.2'])
})

test('a second request on one connection reaches no server', async (t) => {
  const server = await serve(t)
  const asked = []
  server.on('request', ({ headers }) => asked.push(headers.host))
  const machine = await (await engine.startBot(t, HOSTS)).open('a')
  const request = (host) => `GET http://${host}/ HTTP/1.1\\r\\nHost: other.test\\r\\n\\r\\n`
  const reply = await sh(machine, `printf '${request('a.mirror.test')}${request('other.test')}' | nc 127.0.0.1 29128`)
  assert.match(reply, /Connection: close\r\n\r\nfrom a.mirror.test$/)
  assert.deepEqual(asked, ['a.mirror.test'])
})

test("the bot's proxy is asked for the checked address, even if the name has changed its answer", async (t) => {
  const server = await serve(t)
  const { asked } = await listenHttpProxy(t, 3128, { onAsked: () => setNames({ 'a.mirror.test': '127.0.0.3' }) })
  process.env.HTTPS_PROXY = 'http://127.0.0.1:3128'
  t.after(() => delete process.env.HTTPS_PROXY)
  const machine = await (await engine.startBot(t, HOSTS)).open('a')
  assert.equal(await get(machine, 'http://a.mirror.test/'), 'from a.mirror.test')
  assert.match(await get(machine, 'http://a.mirror.test/'), /403 /)
  assert.deepEqual([asked, server.reached], [['127.0.0.2:80'], ['127.0.0.2']])
})

test('a job keeps its network over a restart, an edit and a killed runner, without a call', async (t) => {
  const server = await serve(t)
  const bot = await engine.startBot(t, HOSTS)
  await (await bot.open('a')).startJob({ command: POLLING })
  await isReachedAgain(server)
  await bot.restart()
  await isReachedAgain(server)
  await bot.save({ env: { EDITED: '1' } })
  await sleep(300) // for the old runner to go
  await isReachedAgain(server)
  const command = 'kill -KILL $(cut -d " " -f 4 /proc/$PPID/stat); sleep 600'
  await assert.rejects((await bot.open('a')).exec({ command }), { code: 'OUTCOME_UNKNOWN' })
  await isReachedAgain(server)
})

test('a sandbox that is locked out reaches no host, even while the disk limit has a link to it', async (t) => {
  const server = await serve(t)
  const bot = await engine.startBot(t, { ...HOSTS, diskMb: 32, mounts: [{ source: 'volume', target: '/data' }] })
  const container = engine.docker.getContainer((await bot.open('a')).id)
  await bot.save({ mounts: [] })
  await bot.disconnected()
  const script = `truncate -s 20M /one /two; export http_proxy=http://127.0.0.1:29128; ${POLLING}`
  await (await container.exec({ Cmd: ['sh', '-c', script] })).start({ Detach: true })
  await until(async () => (await bot.info()).connected, 'the link')
  await sleep(2000)
  assert.deepEqual(server.reached, [])
})

test('a container that someone has stopped is not started for the sake of its network', async (t) => {
  const { proxy, bot } = await engine.startProxiedBot(t, HOSTS)
  const { id } = await bot.open('a')
  let listings = 0
  proxy.intercept('list', ({ forward }) => {
    listings++
    forward()
  })
  await engine.docker.getContainer(id).kill()
  await until(() => listings >= 2, 'two attempts to reconnect')
  assert.equal(await bot.stateOf(id), 'stopped')
})

test('traffic puts off the pause for as long as a job may run, and an idle connection does not', async (t) => {
  let isFlowing = true
  let written = 0
  await listen(t, http.createServer((_, reply) => {
    const timer = setInterval(() => isFlowing && reply.write(String(++written)), 50)
    reply.on('close', () => clearInterval(timer))
  }), 80)
  const bot = await engine.startBot(t, { ...HOSTS, idleMs: 1000 })
  const machine = await bot.open('a')
  // Started behind the runner's back, so that no job or command keeps the sandbox awake.
  async function download() {
    const Cmd = ['wget', '-qO', '/dev/null', 'http://a.mirror.test/']
    const Env = ['http_proxy=http://127.0.0.1:29128']
    await sh(machine, 'true')
    await (await engine.docker.getContainer(machine.id).exec({ Cmd, Env })).start({ Detach: true })
  }
  await download()
  await until(() => written > 50, 'a download that outlasts the idle time')
  assert.equal(await bot.stateOf(machine.id), 'running')
  isFlowing = false
  await bot.reaches(machine.id, 'paused')

  await bot.save({ maxJobMs: 1000 })
  ;[isFlowing, written] = [true, 0]
  await download()
  await bot.reaches(machine.id, 'paused')
  assert.ok(written > 0, 'the port works after a pause')
})

test("a sandbox that floods takes neither another's connections nor its own link", async (t) => {
  const held = []
  const server = http.createServer(({ url }, reply) => (url === '/hold' ? held.push(reply) : reply.end('fine')))
  await listen(t, server, 80)
  const bot = await engine.startBot(t, HOSTS)
  const [flooder, bystander] = [await bot.open('flooder'), await bot.open('bystander')]
  const runner = await sh(flooder, 'cut -d " " -f 4 /proc/$PPID/stat')
  const hold = 'for i in $(seq 140); do wget -qO /dev/null http://a.mirror.test/hold & done'
  await flooder.startJob({ command: `${hold}; wait` })
  await until(() => held.length >= 64, 'the flood')
  assert.equal(await get(bystander, 'http://a.mirror.test/'), 'fine')
  assert.equal(await sh(flooder, 'cut -d " " -f 4 /proc/$PPID/stat'), runner)
  assert.equal(held.length, 64)
})

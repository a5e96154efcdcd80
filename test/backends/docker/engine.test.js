// Engines that are old, new, restarting or failing.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { sh, useEngine } = require('./setup')

const engine = useEngine()
const refuse = (status, body = { message: 'injected' }) => ({ reply }) => reply(status, body)

test('the API version follows the engine, also through an upgrade', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  for (const [oldest, newest, chosen] of [[12, 40, 40], [44, 52, 44], [50, 60, 50], [24, 43, 43]]) {
    proxy.speak(oldest, newest)
    assert.equal(await sh(await bot.open(`with-${chosen}`), 'echo ok'), 'ok')
    assert.equal(proxy.requests.findLast(({ step }) => step === 'upgrade').minor, chosen)
  }
})

test('what is not a usable engine is named', async (t) => {
  const { bot, proxy, config } = await engine.startProxiedBot(t)
  const cases = {
    'docker.too-old': ({ rewrite }) => rewrite({ ApiVersion: '1.24' }),
    'docker.not-linux': ({ rewrite }) => rewrite({ Os: 'windows' }),
    'docker.not-an-engine': refuse(200, '<html>'),
    'docker.forbidden': refuse(403),
    'net.too-large': refuse(200, ' '.repeat(2 ** 20 + 1)),
    'net.lost': ({ cut }) => cut(),
  }
  for (const [reason, action] of Object.entries(cases)) {
    proxy.heal()
    proxy.intercept('version', action)
    await assert.rejects(bot.environment.test(config), { reason, step: 'engine' })
  }
})

test('after an engine restart, running and paused sandboxes come back with their files', async (t) => {
  const bot = await engine.startBot(t)
  const [running, paused] = await Promise.all([bot.mark('running'), bot.mark('paused')])
  await engine.docker.getContainer(paused).pause()
  await engine.restart(() => assert.rejects(bot.mark('running'), { code: 'UNREACHABLE', reason: 'net.no-socket' }))
  await Promise.all([bot.assertKept('running', running), bot.assertKept('paused', paused)])
})

test('a container that someone stopped is started again', async (t) => {
  const bot = await engine.startBot(t)
  const id = await bot.mark('a')
  await engine.docker.getContainer(id).stop()
  assert.equal((await engine.docker.getContainer(id).inspect()).State.ExitCode, 0)
  await bot.assertKept('a', id)
})

test('when a step after the creation fails, no container is left', async (t) => {
  const { bot, proxy, config } = await engine.startProxiedBot(t)
  for (const step of ['inspect', 'install', 'start', 'exec', 'upgrade']) {
    proxy.heal()
    proxy.intercept(step, refuse(500))
    const failure = { code: 'BACKEND', reason: /^docker\./, message: /injected/ }
    await Promise.all([assert.rejects(bot.open('a'), failure), assert.rejects(bot.environment.test(config), failure)])
    assert.deepEqual(await bot.sandboxes(), [], step)
  }
})

test('when the reply to a creation is lost, the container is found by its name', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  proxy.intercept('create', ({ loseReply }) => loseReply())
  const id = await bot.mark('a')
  assert.deepEqual(await bot.sandboxes(), [{ id, state: 'running' }])
})

test('only the engine\'s own word that a container is gone replaces it', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const id = await bot.mark('a')
  await bot.reload()
  const actions = [refuse(500), refuse(404, '<html>'), refuse(404, { message: 'page not found' }), refuse(200, '[')]
  for (const action of actions) {
    proxy.intercept('inspect', action, 1)
    await assert.rejects(bot.open('a'), { reason: 'docker.engine-error' })
  }
  await bot.assertKept('a', id)
})

test('a connection that is cut mid-command is OUTCOME_UNKNOWN, and the command is not run again', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const machine = await bot.open('a')
  const command = assert.rejects(machine.exec({ command: 'echo once >> log; sleep 300' }), { code: 'OUTCOME_UNKNOWN' })
  await until(async () => (await machine.stat('log'))?.size, 'the command to begin')
  proxy.cutAll()
  await command
  assert.equal(await sh(machine, 'cat log'), 'once')
  await until(async () => !/sleep/.test(await sh(machine, 'ps -o comm')), 'the old runner to end its command')
})

test('a runner that cannot start is tried again, and then its container is restarted', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const id = await bot.mark('a')
  const print = (text) => ({ socket }) => {
    const header = Buffer.from([1, 0, 0, 0, 0, 0, text.length >> 8, text.length & 0xff])
    socket.end(Buffer.concat([Buffer.from('HTTP/1.1 101 UPGRADED\r\n\r\n'), header, Buffer.from(text)]))
  }
  const restarts = () => proxy.requests.filter(({ step }) => step === 'stop').length
  const reconnectThrough = async (...actions) => {
    await bot.reload()
    for (const action of actions) proxy.intercept('upgrade', action, 1)
    await bot.assertKept('a', id)
  }
  const failure = print('OCI runtime exec failed\r\n')
  await assert.rejects(reconnectThrough(({ cut }) => cut()), { reason: 'docker.no-stream' })
  await reconnectThrough(failure)
  assert.equal(restarts(), 0)
  await reconnectThrough(failure, print('noise'.repeat(1000)))
  assert.equal(restarts(), 1)
  await assert.rejects(reconnectThrough(failure, failure, failure), { reason: 'docker.runner-failed', message: /OCI/ })
  await bot.assertKept('a', id)
})

test('the runner fits the image, else the engine, else the architecture is named', async (t) => {
  const { bot, proxy, config } = await engine.startProxiedBot(t)
  const unknown = ({ rewrite }) => rewrite({ Arch: 's390x', Architecture: 's390x' })
  for (const step of ['image', 'version']) {
    proxy.heal()
    proxy.intercept(step, unknown)
    assert.equal((await bot.environment.test(config)).arch, process.arch)
  }
  proxy.intercept('image', unknown)
  await assert.rejects(bot.environment.test(config), { code: 'UNSUPPORTED', reason: 'docker.architecture' })
})

test('where the engine cannot pause, an idle sandbox is stopped', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t, { idleMs: 300 })
  proxy.intercept('pause', refuse(500))
  const id = await bot.mark('a')
  await bot.reaches(id, 'stopped')
  await bot.assertKept('a', id)
})

test('a failed removal is an error, and the sandbox stays on record', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const id = await bot.mark('a')
  proxy.intercept('remove', refuse(500), 1)
  await assert.rejects(bot.environment.close(bot.name), { reason: 'docker.engine-error' })
  await bot.assertKept('a', id)
})

test('a container without our labels, or with labels from a committed image, is never touched', async (t) => {
  const bot = await engine.startBot(t)
  const { Name, Config } = await engine.docker.getContainer(await bot.mark('a')).inspect()
  await bot.environment.close(bot.name)
  const plain = { Image: engine.config.image, Cmd: ['true'] }
  const strangers = [{ ...plain, name: Name.slice(1) }, { ...plain, Labels: Config.Labels }]
  const containers = await Promise.all(strangers.map((options) => engine.docker.createContainer(options)))
  await bot.reload()
  await assert.rejects(bot.open('a'), { reason: 'docker.name-taken' })
  await bot.environment.close(bot.name)
  assert.equal((await bot.sandboxes()).length, containers.length)
  await Promise.all(containers.map((container) => container.remove()))
})

test('under the snap the engine is not asked for no-new-privileges, and commands still have it', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  async function optionsOf(conversation) {
    const machine = await bot.open(conversation)
    assert.match(await sh(machine, 'cat /proc/self/status'), /^NoNewPrivs:\s1$/m)
    return (await engine.docker.getContainer(machine.id).inspect()).HostConfig.SecurityOpt
  }
  assert.deepEqual(await optionsOf('plain'), ['no-new-privileges'])
  proxy.intercept('info', ({ rewrite }) => rewrite({ DockerRootDir: '/var/snap/docker/common/var-lib-docker' }))
  assert.equal(await optionsOf('snap'), null)
})

test('a start that keeps failing reports its first error', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const cases = [['start', 500, 'docker.start-failed'], ['exec', 409, 'docker.runner-failed']]
  for (const [step, status, reason] of cases) {
    proxy.heal()
    proxy.intercept(step, refuse(status, { message: 'the cause' }), 1)
    proxy.intercept(step, refuse(status, { message: 'its effect' }))
    await assert.rejects(bot.open('a'), { reason, message: /the cause.*its effect/ })
  }
})

test('a connection test warns if a restart loses files, and leaves none in a workspace that is mounted', async (t) => {
  const bot = await engine.startBot(t)
  async function reasonsWith(source) {
    const mounts = [{ source, target: '/work', writable: true }]
    const { warnings } = await bot.environment.test({ ...engine.config, mounts })
    return warnings.map(({ reason }) => reason)
  }
  // A stop empties it, as it does the whole container under gVisor's defaults.
  await engine.docker.createVolume({ Name: 'fleeting', DriverOpts: { type: 'tmpfs', device: 'tmpfs' } })
  assert.ok((await reasonsWith('fleeting')).includes('sandbox.loses-files'))

  const folder = fs.mkdtempSync(`${engine.folder}/kept-`)
  assert.ok(!(await reasonsWith(folder)).includes('sandbox.loses-files'))
  assert.deepEqual(fs.readdirSync(folder), [])
})

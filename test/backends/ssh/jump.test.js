// Connections through real jump hosts. via.test.js has the rules for saving them.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { Worker } = require('node:worker_threads')
const { addon } = require('../../../js/native')
const { temporaryFolder, until } = require('../../support/service')
const { freePort, startSshd } = require('../../support/sshd')
const { countInLog, jumpHostFor, loginWith, proxyFor, sshdFor, useBot } = require('./setup')

const bot = useBot()
const MEBIBYTE = 1024 * 1024
const LARGE = randomBytes(12 * MEBIBYTE)
let jump, target

before(async () => {
  [jump, target] = await Promise.all([startSshd({ settings: { ForceCommand: '/bin/false' } }), startSshd()])
})
after(() => Promise.all([jump.stop(), target.stop()]))

/** Saves each machine behind the one before it, and gives their names. */
async function saveChain(t, ...configs) {
  const names = []
  for (const config of configs) names.push(await bot.save(t, { ...config, via: names.at(-1) }))
  return names
}

const open = (name) => bot.environment.open(name, 'chat')
const pinOf = async (name) => (await bot.info(name)).config.hostKey
const echo = async (machine) => assert.equal((await machine.exec({ command: 'echo works' })).stdout, 'works\n')

test('three jump hosts each get their own secrets and pin, and carry files both ways', async (t) => {
  const [second, third] = await Promise.all([
    sshdFor(t, { server: 'dropbear', username: 'second' }),
    jumpHostFor(t, { username: 'third', shell: '/usr/sbin/nologin', hostKeys: ['ecdsa'] }),
  ])
  const withPassword = loginWith(second, { password: second.password })
  const names = await saveChain(t, jump.config, withPassword, third.config, target.config)
  const machine = await open(names[3])
  await machine.write('large', LARGE)
  assert.ok(LARGE.equals(fs.readFileSync(path.join(target.workspace, 'large'))))
  assert.ok(LARGE.equals(await machine.read('large')))
  assert.deepEqual(await Promise.all(names.map(pinOf)), [
    jump.fingerprints.ed25519, second.fingerprints.ed25519, third.fingerprints.ecdsa, target.fingerprints.ed25519,
  ])
  assert.equal(countInLog(third, /^Accepted publickey/), 1)
  assert.equal(countInLog(third, /Starting session/), 0)

  await bot.service.reload()
  await echo(await open(names[3]))
})

test('a test names the jump hosts in one step, and shows only the target\'s key', async (t) => {
  const names = await saveChain(t, jump.config, jump.config)
  const steps = []
  const result = await bot.environment.test({ ...target.config, via: names[1] }, { onStep: (step) => steps.push(step) })
  assert.equal(result.hostKey, target.fingerprints.ed25519)
  assert.deepEqual(steps.slice(1, 5), [
    { step: 'jump', detail: names.join(' → ') },
    { step: 'connect', detail: `127.0.0.1 port ${target.port}` },
    { step: 'host-key', detail: target.fingerprints.ed25519 },
    { step: 'login', detail: 'tester' },
  ])
  assert.equal(await pinOf(names[0]), jump.fingerprints.ed25519)
})

test('a server that only forwards can be pinned from its failed test, and keeps its secret', async (t) => {
  const name = await bot.save(t, jump.config)
  const config = { ...jump.config, name, privateKey: undefined }
  const hostKey = jump.fingerprints.ed25519
  await assert.rejects(bot.environment.test(config), { reason: 'ssh.no-shell', step: 'runner', hostKey })
  await bot.environment.save({ ...config, hostKey })
  await echo(await bot.open(t, { ...target.config, via: name }))
  const refused = await bot.environment.test(loginWith(jump, { password: 'wrong' })).catch((error) => error)
  assert.deepEqual([refused.reason, refused.hostKey], ['ssh.wrong-password', undefined])
})

test('a key of a less preferred type is found behind a jump host, and on one', async (t) => {
  const sshd = await sshdFor(t, { hostKeys: ['ed25519', 'ecdsa'] })
  const config = { ...sshd.config, hostKey: sshd.fingerprints.ecdsa }
  await echo(await open((await saveChain(t, config, config))[1]))
})

const FAULTS = {
  'a closed port': async () => [{ ...jump.config, port: await freePort() }, 'UNREACHABLE', 'ssh.port-closed'],
  'a changed key': () => [{ ...jump.config, hostKey: target.fingerprints.ed25519 }, 'HOST_KEY', 'ssh.jump-key-changed'],
  'a wrong password': () => [loginWith(jump, { password: 'wrong' }), 'AUTH', 'ssh.wrong-password'],
  'a refused key': () => [{ ...jump.config, privateKey: target.key.privateKey }, 'AUTH', 'ssh.key-refused'],
  'a missing key file': () => [loginWith(jump, { privateKeyPath: 'missing' }), 'INVALID', 'ssh.key-file'],
  'a ban on forwarding': async (t) => {
    const { config } = await jumpHostFor(t, { settings: { AllowTcpForwarding: 'no' } })
    return [config, 'UNREACHABLE', 'ssh.forward-prohibited']
  },
}

for (const [title, make] of Object.entries(FAULTS)) {
  test(`${title} names the hop, wherever it is in the chain`, async (t) => {
    const [faulty, code, reason] = await make(t)
    const logins = countInLog(target, /^Connection from/)
    for (const place of title === 'a closed port' ? [0] : [0, 1]) {
      const names = await saveChain(t, ...[jump.config, jump.config].with(place, faulty), target.config)
      const hop = names[place]
      const expected = { code, reason, hop, message: new RegExp(`^jump host "${hop}": (?!jump)`) }
      await assert.rejects(open(names[2]), (error) => assert.equal(error.field, undefined) ?? true)
      await assert.rejects(open(names[2]), expected)
      await assert.rejects(bot.environment.test({ ...target.config, via: names[1] }), expected)
      const { lastError, config } = await bot.info(names[2])
      assert.deepEqual([lastError.hop, lastError.reason, config.hostKey], [hop, reason, undefined])
    }
    assert.equal(countInLog(target, /^Connection from/), logins)
  })
}

test('a target that refuses is named with the jump host that tried, and its own faults name no hop', async (t) => {
  const [via] = await saveChain(t, jump.config)
  const port = await freePort()
  await assert.rejects(bot.environment.test({ ...target.config, via, port }), {
    reason: 'ssh.forward-failed', hop: via, step: 'jump', message: new RegExp(`port ${port}: it refused`),
  })
  for (const [edit, reason] of [
    [{ hostKey: jump.fingerprints.ed25519 }, 'ssh.host-key-changed'],
    [{ privateKey: jump.key.privateKey }, 'ssh.key-refused'],
  ]) {
    const error = await bot.environment.test({ ...target.config, via, ...edit }).catch((error) => error)
    assert.deepEqual([error.reason, error.hop], [reason, undefined])
  }
})

test('a jump host\'s refusal is not repeated until it is saved, and then the machine behind it works', async (t) => {
  const sshd = await jumpHostFor(t)
  const [name, behind] = await saveChain(t, loginWith(sshd, { password: 'wrong' }), target.config)
  await assert.rejects(open(behind), { reason: 'ssh.wrong-password' })
  await assert.rejects(open(behind), { hop: name, message: /not tried again/ })
  assert.equal(countInLog(sshd, /^Connection from/), 1)
  await bot.environment.save(loginWith(sshd, { name, password: sshd.password }))
  await echo(await open(behind))
})

test('an edit of a jump host moves the open connections behind it', async (t) => {
  const { proxy, config } = await proxyFor(t, jump)
  const [name, , behind] = await saveChain(t, config, jump.config, target.config)
  const machine = await open(behind)
  await bot.environment.save({ ...jump.config, name, hostKey: await pinOf(name) })
  await until(() => proxy.open() === 0, 'the old connection to close')
  await echo(machine)
  assert.equal(proxy.connections(), 1)
})

test('a pin that one machine makes holds for the others behind that jump host', async (t) => {
  const sshd = await jumpHostFor(t)
  const [via, first] = await saveChain(t, sshd.config, target.config)
  const second = await bot.save(t, { ...target.config, via })
  // This one has its settings from before the pin, and has never seen the key.
  await sshd.restart(() => assert.rejects(open(second), { reason: 'ssh.port-closed' }))
  await open(first)
  await sshd.restart(() => fs.copyFileSync(...[jump, sshd].map(({ folder }) => path.join(folder, 'host-key-ed25519'))))
  await until(() => open(second).then(() => assert.fail('it connected'), (error) => error.code === 'HOST_KEY'))
})

test('a lost jump host is named, the call is not run again, and the next one reconnects', async (t) => {
  const { proxy, config } = await proxyFor(t, jump)
  const [first, , behind] = await saveChain(t, config, jump.config, target.config)
  const machine = await open(behind)
  void proxy.after('up', MEBIBYTE, proxy.reset)
  const message = new RegExp(`jump host "${first}": `)
  await assert.rejects(machine.write('cut', LARGE), { code: 'OUTCOME_UNKNOWN', message })
  assert.equal(fs.existsSync(path.join(target.workspace, 'cut')), false)
  await echo(machine)
})

test('a target that goes away is not blamed on the jump host, whose connection closes too', async (t) => {
  const [near, far] = await Promise.all([proxyFor(t, jump), proxyFor(t, target)])
  const machine = await open((await saveChain(t, near.config, far.config))[1])
  void far.proxy.after('up', MEBIBYTE, far.proxy.reset)
  await assert.rejects(machine.write('cut', LARGE), { code: 'OUTCOME_UNKNOWN', message: /^(?!.*jump host)/ })
  await until(() => near.proxy.open() === 0, 'the jump host\'s connection to close')
})

test('an upload waits while the target takes nothing, and then arrives whole', async (t) => {
  const { proxy, config } = await proxyFor(t, target)
  const machine = await open((await saveChain(t, jump.config, config))[1])
  const PARTS = 48
  let taken = 0
  async function* source() {
    for (; taken < PARTS; taken++) yield LARGE.subarray(0, MEBIBYTE)
  }
  let writing
  await proxy.hold(async () => {
    writing = machine.write('held', source())
    const start = proxy.traffic.up
    await until(() => proxy.traffic.up > start, 'the upload to start')
    await bot.environment.test({ ...target.config, name: 'meanwhile' })
    assert.ok(taken < PARTS / 2, `${taken} MiB were taken`)
  })
  await writing
  assert.equal(fs.statSync(path.join(target.workspace, 'held')).size, PARTS * MEBIBYTE)
})

test('keepalives are answered and keys are changed, on the jump host and on the target', async (t) => {
  const settings = { ClientAliveInterval: 1, ClientAliveCountMax: 2, RekeyLimit: '1M' }
  const sshd = await sshdFor(t, { settings })
  const machine = await open((await saveChain(t, sshd.config, sshd.config))[1])
  await machine.exec({ command: 'sleep 4' })
  await machine.write('large', LARGE)
  assert.ok(LARGE.equals(await machine.read('large')))
  assert.equal(countInLog(sshd, /^Accepted publickey/), 2)
})

/** Each resolves once a connection has come that far, and holds it there. `near` is before the first jump host. */
const MOMENTS = {
  'the jump host\'s handshake': ({ near }) => near.after('up', 200, near.drop),
  'the second jump host\'s handshake': ({ middle }) => middle.after('up', 200, middle.drop),
  'the opening of the tunnel': ({ middle, far }) => far.after('down', 1, middle.drop),
  'the target\'s login': ({ far, step }) => step('login').then(far.drop),
  'the upload': ({ near }) => near.after('up', 50_000, near.drop),
}

const IN_WORKER = `
  const { parentPort, workerData: { service, baseDir, configs } } = require('node:worker_threads')
  require(service).startService({ baseDir }).then(async ({ environment }) => {
    for (const config of configs.slice(0, -1)) await environment.save(config)
    await environment.test(configs.at(-1), { onStep: ({ step }) => parentPort.postMessage(step) })
  })`

/** `begin(configs, onStep)` starts a connection test. This resolves at the moment, with the nearest proxy. */
async function reach(t, moment, begin) {
  fs.rmSync(path.join(target.home, '.cache'), { recursive: true, force: true, maxRetries: 5 })
  const chain = await Promise.all([jump, jump, target].map((sshd) => proxyFor(t, sshd, { roundTripMs: 4 })))
  const [near, middle, far] = chain.map(({ proxy }) => proxy)
  const steps = new EventTarget()
  const reached = MOMENTS[moment]({ near, middle, far, step: (name) => once(steps, name) })
  await begin(chain.map(({ config }) => config), (step) => steps.dispatchEvent(new Event(step)))
  await reached
  return near
}

for (const moment of Object.keys(MOMENTS)) {
  test(`cancelling during ${moment} leaves no op and no connection`, async (t) => {
    const controller = new AbortController()
    let cancelled
    const near = await reach(t, moment, async ([first, second, config], onStep) => {
      const [, via] = await saveChain(t, first, second)
      const options = { signal: controller.signal, onStep: ({ step }) => onStep(step) }
      cancelled = assert.rejects(bot.environment.test({ ...config, via }, options), { code: 'CANCELLED' })
    })
    controller.abort()
    await cancelled
    await until(() => addon().liveOps() === 0 && near.open() === 0, 'all to be closed', 14_000)
  })
}

for (const moment of ['the second jump host\'s handshake', 'the upload']) {
  test(`a worker that is terminated during ${moment} leaves no connection`, async (t) => {
    let worker
    const near = await reach(t, moment, (chain, onStep) => {
      const configs = chain.map((config, index) => ({ ...config, name: 'abc'[index], via: 'abc'[index - 1] }))
      const workerData = { service: require.resolve('../../support/service'), baseDir: temporaryFolder(), configs }
      worker = new Worker(IN_WORKER, { eval: true, workerData }).on('message', onStep)
    })
    assert.equal(await worker.terminate(), 1)
    await until(() => near.open() === 0, 'the connection to close')
  })
}

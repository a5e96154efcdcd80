const assert = require('node:assert/strict')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { startProxy } = require('../../support/tcp-proxy')
const { countInLog, loginWith, proxyFor, sshdFor, useBot } = require('./setup')

const bot = useBot()
const TYPES = ['ed25519', 'ecdsa', 'rsa']
const PASSWORD = 'the same on both servers'

/** One address, behind which `reinstall()` puts a server with another host key. */
async function replaceableServer(t) {
  const [first, second] = await Promise.all([1, 2].map(() => sshdFor(t, { password: PASSWORD })))
  const target = { host: '127.0.0.1', port: first.port }
  const proxy = await startProxy(target)
  t.after(() => proxy.stop())
  async function reinstall(name) {
    target.port = second.port
    proxy.reset()
    await until(async () => !(await bot.info(name)).connected, 'the link to drop')
  }
  return { first, second, reinstall, config: loginWith(first, { password: PASSWORD, port: proxy.port }) }
}

async function assertSawNoLogin(sshd) {
  const ended = () => countInLog(sshd, /^Connection (?:closed|reset)|^Unable to negotiate/)
  await until(() => ended() && ended() === countInLog(sshd, /^Connection from/), 'the server to log every end')
  assert.doesNotMatch(sshd.log(), /tester/)
}

test('the first connection pins the key, and a changed one gets no credential, also after a restart', async (t) => {
  const { first, second, reinstall, config } = await replaceableServer(t)
  const name = await bot.save(t, config)
  const machine = await bot.environment.open(name, 'chat')
  await until(async () => (await bot.info(name)).config.hostKey === first.fingerprints.ed25519, 'the pin')

  await reinstall(name)
  const isRefusal = ({ code, reason, message }) => (
    code === 'HOST_KEY' && reason === 'ssh.host-key-changed' && message.includes(second.fingerprints.ed25519)
  )
  await assert.rejects(machine.exec({ command: 'true' }), isRefusal)
  await bot.service.reload()
  await assert.rejects(bot.environment.open(name, 'chat'), isRefusal)
  await assert.rejects(bot.environment.test({ ...config, name }), { code: 'HOST_KEY', step: 'host-key' })
  await bot.environment.save({ ...config, name, note: 'an edit keeps the pin' })
  await assert.rejects(bot.environment.open(name, 'chat'), isRefusal)
  await assertSawNoLogin(second)
})

test('accepting a changed key asks for the secret again, and then works', async (t) => {
  const { first, second, reinstall, config } = await replaceableServer(t)
  const name = await bot.save(t, { ...config, hostKey: first.fingerprints.ed25519 })
  await reinstall(name)
  const accepted = { ...config, name, root: second.workspace, hostKey: second.fingerprints.ed25519 }
  const request = { code: 'INVALID', field: 'password', message: /again/ }
  await assert.rejects(bot.environment.test({ ...accepted, password: '' }), request)
  await assert.rejects(bot.environment.save({ ...accepted, password: '' }), request)
  assert.equal(countInLog(second, /^Connection from/), 0)

  await bot.environment.save(accepted)
  assert.equal((await bot.environment.open(name, 'chat')).root, second.workspace)
})

test('a stored secret follows its pinned key to a new address, and goes nowhere else', async (t) => {
  const { first, second, config } = await replaceableServer(t)
  const hostKey = first.fingerprints.ed25519
  const name = await bot.save(t, { ...config, hostKey })
  const blank = { ...config, name, password: '' }
  assert.equal((await bot.environment.test({ ...blank, hostKey, port: first.port })).hostKey, hostKey)
  await assert.rejects(bot.environment.test({ ...blank, port: second.port }), { code: 'INVALID', field: 'password' })
  await assert.rejects(bot.environment.test({ ...blank, hostKey, port: second.port }), { code: 'HOST_KEY' })
  await assertSawNoLogin(second)
})

test('before any key is pinned, a stored secret goes only to the same address', async (t) => {
  const { first, second, config } = await replaceableServer(t)
  const blank = { ...config, name: await bot.save(t, config), password: '' }
  await assert.rejects(bot.environment.test({ ...blank, port: second.port }), { code: 'INVALID', field: 'password' })
  assert.equal((await bot.environment.test(blank)).hostKey, first.fingerprints.ed25519)
})

for (const server of ['openssh', 'dropbear']) {
  test(`any of ${server}'s keys may be the pinned one, and a refusal names the preferred one`, async (t) => {
    const sshd = await sshdFor(t, { server, hostKeys: TYPES })
    assert.equal((await bot.environment.test(sshd.config)).hostKey, sshd.fingerprints.ed25519)
    for (const hostKey of Object.values(sshd.fingerprints)) {
      assert.equal((await bot.environment.test({ ...sshd.config, hostKey })).hostKey, hostKey)
    }
    await assert.rejects(
      bot.environment.test({ ...sshd.config, hostKey: sshd.key.fingerprint }),
      ({ code, message }) => code === 'HOST_KEY' && message.includes(sshd.fingerprints.ed25519),
    )
  })
}

test('a reconnect asks for the pinned key\'s type at once', async (t) => {
  const sshd = await sshdFor(t, { hostKeys: TYPES })
  const { proxy, config } = await proxyFor(t, sshd)
  const machine = await bot.open(t, { ...config, hostKey: sshd.fingerprints.rsa })
  assert.equal(proxy.connections(), TYPES.length)
  proxy.reset()
  await until(async () => !(await bot.info(machine.name)).connected, 'the link to drop')
  assert.equal((await machine.exec({ command: 'true' })).exitCode, 0)
  assert.equal(proxy.connections(), TYPES.length + 1)
})

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { after, before, test } = require('node:test')
const { problem, startE2b } = require('../support/e2b')
const { until } = require('../support/service')
const { smallDisk } = require('../support/small-disk')
const { startSshd } = require('../support/sshd')
const { connect, startConsole } = require('./support')

let host, client, environment
before(async () => {
  host = await startConsole()
  client = await connect(host.url)
  environment = host.environment
})
after(() => {
  client.close()
  return host.stop()
})

const rowOf = async (wanted) => (await client.call('overview')).machines.find(({ name }) => name === wanted)
const leftovers = async () => (await client.call('overview')).testLeftovers
const noticesOf = async (kind) => (await client.call('overview')).notices.filter((notice) => notice.kind === kind)

async function started(t, starting) {
  const server = await starting
  t.after(() => server.stop())
  return server
}

test('a wrong API key is the last error and no conversation, and is marked once the machine works', async (t) => {
  const e2b = await started(t, startE2b())
  await environment.save(e2b.config)
  await environment.open('e2b', 'earlier')
  const key = e2b.apiKey
  e2b.apiKey = 'revoked'
  const began = Date.now()
  await assert.rejects(environment.open('e2b', 'chat'), { code: 'AUTH' })
  await (await environment.open('e2b', 'earlier')).exec({ command: 'true' })
  const { lastError, conversations } = await rowOf('e2b')
  assert.deepEqual([lastError.reason, lastError.conversationId, lastError.recoveredAt, conversations],
    ['e2b.wrong-key', 'chat', undefined, 1])
  assert.ok(lastError.time >= began)

  e2b.apiKey = key
  await environment.open('e2b', 'chat')
  assert.ok((await rowOf('e2b')).lastError.recoveredAt >= lastError.time)
  await environment.save({ ...e2b.config, shell: 'sh' })
  assert.equal((await rowOf('e2b')).lastError, undefined)
  await environment.remove('e2b')
})

test('a missing file is no error of the machine, and its disk is the workspace\'s', async (t) => {
  const root = smallDisk({ megabytes: 8 })
  await environment.save({ kind: 'local', name: 'small', root })
  t.after(() => environment.remove('small'))
  await assert.rejects((await environment.open('small', 'chat')).list('missing'), { code: 'NOT_FOUND' })
  const { lastError, disk } = await rowOf('small')
  const { blocks, bavail, bsize } = fs.statfsSync(root)
  assert.deepEqual([lastError, disk.totalBytes, disk.freeBytes], [undefined, blocks * bsize, bavail * bsize])

  fs.writeFileSync(`${root}/large`, Buffer.alloc(2 ** 20))
  const now = Date.now
  t.mock.method(Date, 'now', () => now() + 30_000)
  await until(async () => (await rowOf('small')).disk.freeBytes <= disk.freeBytes - 2 ** 20, 'a new figure')
})

test('a stored password follows a host key only if a test met that key at its address', async (t) => {
  const sshd = await started(t, startSshd())
  const { privateKey, ...rest } = sshd.config
  const hostKey = sshd.fingerprints.ed25519
  await environment.save({ ...rest, password: sshd.password })
  t.after(() => environment.remove('ssh'))
  await assert.rejects(environment.save({ ...rest, hostKey }), { reason: 'secret.retype' })
  await environment.test(rest)
  await assert.rejects(environment.save({ ...rest, hostKey: sshd.key.fingerprint }), { reason: 'secret.retype' })
  await environment.save({ ...rest, hostKey })
  assert.deepEqual((await rowOf('ssh')).storedSecrets, ['password'])
  await assert.rejects(environment.save(rest, { clearSecrets: ['hostKey'] }), { reason: 'secret.retype' })
})

test('a test is cancelled at once while E2B hangs, and its sandbox is listed until it is removed', async (t) => {
  const e2b = await started(t, startE2b())
  const hanging = new Promise((reached) => e2b.intercept('create', async ({ answer }) => {
    await new Promise(reached)
    return answer()
  }))
  const testing = client.call('test', { config: e2b.config, create: true, clearSecrets: [] }, 'hanging')
  const cancelled = assert.rejects(testing, { code: 'CANCELLED' })
  const goOn = await hanging
  await client.send('chatluna-environment/cancel', 'hanging')
  await cancelled
  assert.deepEqual(await leftovers(), [{ name: 'e2b' }])
  goOn()
  await until(async () => (await leftovers()).length === 0, 'the clean-up')
  assert.deepEqual([e2b.calls.filter(({ name }) => name === 'kill').length, e2b.sandboxes.size], [1, 0])
})

test('the sandbox of a test whose clean-up fails is listed, and removed later', async (t) => {
  const e2b = await started(t, startE2b())
  e2b.intercept('kill', () => problem(400, 'not now'), Infinity)
  await assert.rejects(client.call('test', { config: e2b.config, create: true, clearSecrets: [] }), { step: 'cleanup' })
  assert.deepEqual(await leftovers(), [{ name: 'e2b', id: [...e2b.sandboxes.keys()][0] }])
  e2b.heal()
  await until(async () => (await leftovers()).length === 0, 'the next attempt', 60_000)
  assert.equal(e2b.sandboxes.size, 0)
})

test('a default that nobody may use is noticed until someone may, and so is a missing one', async () => {
  await environment.save({ kind: 'local', name: 'vault', authority: 9 })
  await environment.saveScene({ id: 'global', defaultMachine: 'vault', allowedMachines: ['local', 'vault'] })
  await (await host.user('holder')).say('hello')
  assert.deepEqual(await noticesOf('unusable-default'),
    [{ kind: 'unusable-default', scene: 'global', machines: ['vault'] }])
  await host.app.database.setUser('mock', 'holder', { permissions: ['machine:vault'] })
  assert.deepEqual([await noticesOf('unusable-default'), await noticesOf('no-default')], [[], []])
  await environment.remove('vault')
  assert.deepEqual(await noticesOf('no-default'), [{ kind: 'no-default', scene: 'global' }])
})

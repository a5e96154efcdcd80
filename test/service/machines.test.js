const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { addon } = require('../../js/native')
const { conversationIdOf, keyOf } = require('../../js/service/conversation-key')
const { processesWith } = require('../support/host-processes')
const { startService, temporaryFolder, until } = require('../support/service')

async function serviceFor(t, options) {
  const service = await startService(options)
  t.after(() => service.stop())
  return service
}

const infoOf = async ({ environment }, name) => (await environment.list()).find((info) => info.name === name)

test('a new installation has the machine local, whose workspace is made on first use', async (t) => {
  const service = await serviceFor(t)
  assert.deepEqual(await service.environment.list(), [{
    name: 'local', kind: 'local', connected: false, conversations: 0, sandboxes: 0, isDefault: true,
    config: { name: 'local', kind: 'local' }, storedSecrets: [], lostSecrets: [], lastSeen: undefined, warnings: [],
  }])
  const machine = await service.environment.open('local', 'a')
  await machine.write('hello.txt', '你好')
  assert.equal(fs.readFileSync(path.join(service.baseDir, 'data/chatluna/workspace/hello.txt'), 'utf8'), '你好')
  await service.environment.open('local', 'b')
  const { connected, conversations } = await infoOf(service, 'local')
  assert.deepEqual({ connected, conversations }, { connected: true, conversations: 2 })
})

test('machines survive a restart, and a deleted preset stays deleted', async (t) => {
  const first = await startService()
  const config = { kind: 'local', name: '家里', root: temporaryFolder(), note: '$note', env: { $A: 'b' } }
  await first.environment.save(config)
  await first.environment.remove('local')
  await first.stop()
  const second = await serviceFor(t, { baseDir: first.baseDir })
  assert.deepEqual((await second.environment.list()).map((info) => info.config), [config])
})

test('a test names its steps, tries the workspace, and saves and leaves nothing', async (t) => {
  const { environment, baseDir } = await serviceFor(t)
  const root = temporaryFolder()
  const steps = []
  const onStep = ({ step }) => steps.push(step)
  const result = await environment.test({ kind: 'local', name: 'new', root }, { onStep })
  assert.deepEqual([result.os, result.arch, result.root], [process.platform, process.arch, root])
  assert.deepEqual(steps, ['settings', 'runner', 'workspace'])
  assert.deepEqual(fs.readdirSync(root), [])
  assert.equal((await environment.list()).length, 1)
  await until(() => processesWith(baseDir).length === 0, 'the runner to end')
})

test('a test fails on a workspace that is missing, a file or not writable', async (t) => {
  const { environment } = await serviceFor(t)
  for (const root of [path.join(temporaryFolder(), 'missing'), __filename, '/sys/kernel']) {
    await assert.rejects(environment.test({ kind: 'local', name: 'new', root }), (error) => {
      assert.equal(error.step, 'workspace')
      assert.ok(error.message.includes(root), error.message)
      return true
    })
  }
})

test('a bad configuration names its field, and changes nothing', async (t) => {
  const { environment } = await serviceFor(t)
  for (const [change, field] of [
    [{ kind: 'mainframe' }, 'kind'],
    [{ kind: 'constructor' }, 'kind'],
    [{ name: ' ' }, 'name'],
    [{ name: 'a b' }, 'name'],
    [{ name: 'x'.repeat(65) }, 'name'],
    [{ root: '/tmp/a\0b' }, 'root'],
    [{ authority: -1 }, 'authority'],
    [{ env: { 'A=B': 'c' } }, 'env'],
    [{ confine: 'maybe' }, 'confine'],
    [{ protectedPaths: '/one' }, 'protectedPaths'],
    [{ rot: '/tmp' }, 'rot'],
  ]) await assert.rejects(environment.save({ kind: 'local', name: 'local', ...change }), { code: 'INVALID', field })
  await assert.rejects(environment.save(null), { code: 'INVALID' })
  assert.deepEqual((await environment.list())[0].config, { kind: 'local', name: 'local' })
})

test('blanks and spaces from a form are dropped', async (t) => {
  const service = await serviceFor(t)
  await service.environment.save({ kind: 'local', name: ' tidy ', root: '', note: null, shell: ' sh\n' })
  assert.deepEqual((await infoOf(service, 'tidy')).config, { kind: 'local', name: 'tidy', shell: 'sh' })
})

test('of two adds of one name, one wins', async (t) => {
  const service = await serviceFor(t)
  const add = (note) => service.environment.save({ kind: 'local', name: 'twin', note }, { create: true })
  const [first, second] = await Promise.allSettled([add('first'), add('second')])
  assert.deepEqual([first.status, second.reason.reason], ['fulfilled', 'machine.name-taken'])
  assert.equal((await infoOf(service, 'twin')).config.note, 'first')
})

test('an unknown or deleted machine is an error, and nothing runs elsewhere', async (t) => {
  const { environment } = await serviceFor(t)
  await assert.rejects(environment.open('nowhere', 'a'), { code: 'NOT_FOUND' })
  const machine = await environment.open('local', 'a')
  await environment.remove('local')
  await assert.rejects(machine.exec({ command: 'true' }), { code: 'CANCELLED' })
})

test('closing kills jobs, also those from before a reload, and the next call reconnects', async (t) => {
  const service = await serviceFor(t)
  const start = async (conversation) => {
    return (await service.environment.open('local', conversation)).startJob({ command: 'sleep 300' })
  }
  const states = async () => {
    const jobs = await service.environment.jobs('local')
    return Object.fromEntries(jobs.map((job) => [job.conversationId, job.state]))
  }
  await Promise.all([start('甲'), start('b')])
  await service.environment.close('local', '甲')
  assert.deepEqual(await states(), { 甲: 'killed', b: 'running' })
  await service.reload()
  await service.environment.close('local')
  assert.equal((await infoOf(service, 'local')).connected, false)
  await service.environment.open('local', 'b')
  assert.deepEqual(await states(), { 甲: 'killed', b: 'killed' })
})

test('a killed runner gives OUTCOME_UNKNOWN, and the command is not run again', async (t) => {
  const { environment, baseDir } = await serviceFor(t)
  const machine = await environment.open('local', 'a')
  const call = machine.exec({ command: 'echo ran >>log; sleep 300' })
  await until(() => machine.stat('log'))
  const runners = processesWith(baseDir).filter((pid) => processesWith(' serve').includes(pid))
  assert.equal(runners.length, 1)
  process.kill(runners[0], 'SIGKILL')
  await assert.rejects(call, { code: 'OUTCOME_UNKNOWN' })
  assert.equal(String(await machine.read('log')), 'ran\n')
})

test('an unload leaves no process, op, listener or command, even in mid-start', async () => {
  const service = await startService()
  const listenerCount = () => Object.values(service.app.lifecycle._hooks).flat().length
  const before = listenerCount()
  for (let round = 0; round < 3; round++) {
    await (await service.environment.open('local', 'a')).exec({ command: 'true' })
    await Promise.all([service.reload(), service.reload()])
  }
  assert.equal(listenerCount(), before)
  await service.stop()
  await until(() => addon().liveOps() === 0 && processesWith(service.baseDir).length === 0, 'all to end')
  assert.equal(service.app.$commander.get('machine'), undefined)
})

test('a save or test that an unload overtakes is refused, and leaves nothing running', async () => {
  const service = await startService()
  const { environment } = service
  const config = { name: 'late', kind: 'local', root: temporaryFolder() }
  const saving = assert.rejects(environment.save(config), { code: 'CANCELLED' })
  await service.stop()
  await saving
  await assert.rejects(environment.test(config), { code: 'CANCELLED' })
  await assert.rejects(environment.open('late', 'a'), { code: 'NOT_FOUND' })
  await until(() => addon().liveOps() === 0, 'all to end')
})

test('any conversation id becomes a safe key, and comes back', () => {
  const ids = ['0b6f1c1e-9d5c-4b0e-8a53-0f6f6f7f8f9a', 'A', 'a', '../..', '群:1', '_41', 'a b']
  assert.equal(keyOf(ids[0]), ids[0])
  for (const id of ids) {
    assert.match(keyOf(id), /^[a-z0-9_-]+$/)
    assert.equal(conversationIdOf(keyOf(id)), id)
  }
  for (const id of ['', undefined, 'x'.repeat(161)]) assert.throws(() => keyOf(id), { code: 'INVALID' })
})

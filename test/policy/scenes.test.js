// Scenes and permissions through the service, in a Koishi without ChatLuna.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { recordRows } = require('../../js/store/records')
const { startService, temporaryFolder } = require('../support/service')

async function start(t, options) {
  const service = await startService(options)
  t.after(() => service.stop())
  return service
}

const inGroup = (userId) => ({ platform: 'qq', userId, channelId: 'g', guildId: 'g', direct: false })
const addMachine = (environment, name) => environment.save({ kind: 'local', name, root: temporaryFolder() })

test('a new installation has the global scene and newcomers, and a deleted preset stays deleted', async (t) => {
  const first = await startService()
  const global = {
    id: 'global',
    defaultMachine: 'local',
    allowedMachines: ['local'],
    readOutside: 'allow',
    write: 'allow',
    execShared: 'ask',
    execIsolated: 'allow',
  }
  const newcomers = { id: 'newcomers', match: { maxAuthority: 1 }, readOutside: 'ask' }
  assert.deepEqual(await first.environment.scenes(), [global, newcomers])
  await first.environment.removeScene('newcomers')
  await first.environment.saveScene({ id: 'global', execShared: 'deny', write: undefined })
  await first.stop()
  const { environment } = await start(t, { baseDir: first.baseDir })
  assert.deepEqual(await environment.scenes(), [{ ...global, execShared: 'deny' }])
})

test('a faulty scene is refused with the field at fault, and nothing changes', async (t) => {
  const { environment } = await start(t)
  const before = await environment.scenes()
  const cases = [
    [null, ''],
    [{}, 'id'],
    [{ id: 'x'.repeat(201) }, 'id'],
    [{ id: 'a\0b' }, 'id'],
    [{ id: 'a', execshared: 'deny' }, 'execshared'],
    [{ id: 'a', write: 'yes' }, 'write'],
    [{ id: 'a', match: { groupId: 'g' } }, 'match.groupId'],
    [{ id: 'a', match: { guildId: '' } }, 'match.guildId'],
    [{ id: 'a', match: { userId: 123 } }, 'match.userId'],
    [{ id: 'a', match: { maxAuthority: -1 } }, 'match.maxAuthority'],
    [{ id: 'a', allowedMachines: 'local' }, 'allowedMachines'],
    [{ id: 'a', allowedMachines: ['nope'] }, 'allowedMachines'],
    [{ id: 'a', defaultMachine: 'nope' }, 'defaultMachine'],
    [{ id: 'global', match: { direct: true } }, 'match'],
  ]
  for (const [scene, field] of cases) await assert.rejects(environment.saveScene(scene), { code: 'INVALID', field })
  await assert.rejects(environment.removeScene('global'), { code: 'INVALID' })
  await assert.rejects(environment.removeScene('nope'), { code: 'NOT_FOUND' })
  await assert.rejects(environment.setDefault('nope'), { code: 'NOT_FOUND' })
  await assert.rejects(environment.explain({ userId: 'u' }), { code: 'INVALID', field: 'platform' })
  before[0].allowedMachines.push('changed by the caller')
  assert.deepEqual((await environment.scenes()).map(({ allowedMachines }) => allowedMachines), [['local'], undefined])
})

test('setting the default announces itself and widens no whitelist', async (t) => {
  const { app, environment } = await start(t)
  await addMachine(environment, 'second')
  const changed = new Set()
  app.on('chatluna-environment/change', (part) => changed.add(part))
  await environment.setDefault('second')
  const [{ defaultMachine, allowedMachines }] = await environment.scenes()
  assert.deepEqual([defaultMachine, allowedMachines], ['second', ['local']])
  assert.deepEqual([...changed].sort(), ['machines', 'scenes'])
})

test('deleting the only machine of a scene leaves it allowing nothing', async (t) => {
  const { app, environment } = await start(t)
  await app.database.createUser('qq', 'admin', { authority: 4 })
  await addMachine(environment, 'second')
  const match = { guildId: 'g' }
  await environment.saveScene({ id: 'g', match, defaultMachine: 'second', allowedMachines: ['second'] })
  await environment.remove('second')
  await addMachine(environment, 'second')
  const { machines } = await environment.explain(inGroup('admin'))
  assert.deepEqual(machines.map(({ rule, scene }) => [rule, scene]), [['whitelist', 'g'], ['whitelist', 'g']])
})

test('a machine\'s permission comes from authority, a user\'s grant or a channel\'s grant', async (t) => {
  const { app: { database, permissions }, environment } = await start(t)
  await addMachine(environment, '服务器')
  await environment.saveScene({ id: 'global', allowedMachines: ['服务器'] })
  const ruleFor = async (speaker) => (await environment.explain(speaker)).machines.find((m) => m.machine === '服务器').rule
  assert.ok(permissions.list().includes('machine:服务器'))

  await database.createUser('qq', 'u', { authority: 2 })
  assert.equal(await ruleFor(inGroup('u')), 'permission')
  await database.setUser('qq', 'u', { authority: 3 })
  assert.equal(await ruleFor(inGroup('u')), 'allowed')
  await database.setUser('qq', 'u', { authority: 1, permissions: ['machine:服务器'] })
  assert.equal(await ruleFor(inGroup('u')), 'allowed')

  await database.createUser('qq', 'v', { authority: 1 })
  await database.createChannel('qq', 'g', { permissions: ['machine:服务器'] })
  assert.equal(await ruleFor(inGroup('v')), 'allowed')
  assert.equal(await ruleFor({ ...inGroup('v'), channelId: 'other' }), 'permission')
  assert.equal(await ruleFor({ ...inGroup('u'), platform: 'telegram' }), 'unknown-user')
})

test('someone without an account gets nothing, although Koishi\'s own test passes them', async (t) => {
  const { app, environment } = await start(t)
  assert.equal(await app.permissions.test('machine:local', {}), true)
  const { machines: [verdict] } = await environment.explain(inGroup('ghost'))
  assert.deepEqual([verdict.usable, verdict.rule], [false, 'unknown-user'])
})

test('the 2,001st scene is refused, and an existing one can still be saved', async (t) => {
  const service = await start(t)
  for (let id = 0; id < 1998; id++) await recordRows(service.app, 'scene').put(`${id}`, { id: `${id}` })
  await service.reload()
  await assert.rejects(service.environment.saveScene({ id: 'one more' }), { code: 'LIMIT' })
  await service.environment.saveScene({ id: '7', write: 'ask' })
})

// Who approves and who holds a machine, as a signed-in operator sees and changes it.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, beforeEach, test } = require('node:test')
const { temporaryFolder } = require('../support/service')
const { startSshd } = require('../support/sshd')
const { startProxy } = require('../support/tcp-proxy')
const { ADMIN, connect, startConsole } = require('./support')

const BEYOND = { code: 'DENIED', reason: 'console.beyond-own' }
const EXEC = ['machine_exec', { machine: 'nas', command: 'echo ran' }]

let host, client, environment, database
before(async () => {
  host = await startConsole({ auth: true })
  client = await connect(host.url)
  await client.send('login/password', ADMIN.username, ADMIN.password)
  environment = host.environment
  database = host.app.database
  await environment.save({ kind: 'local', name: 'nas', root: temporaryFolder() })
  await environment.save({ kind: 'local', name: 'vault', root: temporaryFolder(), authority: 5 })
  await environment.saveScene({ id: 'global', allowedMachines: ['local', 'nas', 'vault'] })
})
beforeEach(async () => {
  await database.set('user', {}, { authority: 1, permissions: [] })
  await database.set('channel', {}, { permissions: [] })
  await setOwn({ authority: 5 })
})
after(async () => {
  client.close()
  await host.stop()
})

const setOwn = (fields) => database.set('user', { name: ADMIN.username }, fields)
const account = (userId) => ({ platform: 'mock', userId })

async function holdersOf(machine) {
  const { approvers, machines } = await client.call('people')
  return (machines.find(({ name }) => name === machine) ?? approvers).holders
}

async function removalOf(name, machine, authority = 1) {
  return { holder: (await holdersOf(machine)).find(({ names }) => names.includes(name)), machine, authority }
}

const remove = async (...which) => client.call('removeHolder', { ...await removalOf(...which), accepted: [] })

test('each holder is listed with what they hold it by, and they are exactly those whom a call admits', async (t) => {
  t.after(host.app.permissions.inherit('machine:nas', ['group:family']))
  const users = [
    await host.user('boss', 4),
    await host.user('both', 3, { permissions: ['machine:nas'] }),
    await host.user('kid', 1, { permissions: ['group:family'] }),
    await host.user('other', 2, { permissions: ['machine:NAS', 'machine:nas2'] }),
  ]
  await database.createChannel('mock', 'home', { guildId: 'home', permissions: ['machine:nas'] })
  const holders = await holdersOf('nas')
  assert.deepEqual(holders.map(({ names, byAuthority, byPermissions }) => [...names, byAuthority, ...byPermissions]), [
    ['console:admin', true],
    ['mock:boss', true],
    ['mock:both', true, 'machine:nas'],
    ['mock:kid', false, 'group:family'],
    ['mock:home', false, 'machine:nas'],
  ])
  for (const user of users) {
    const isUsable = (await environment.usable(user.session())).includes('nas')
    assert.equal(holders.some(({ names }) => names.includes(user.uid)), isUsable, user.uid)
  }
  assert.deepEqual((await holdersOf()).flatMap(({ names }) => names), ['console:admin', 'mock:boss'])
  const [local] = (await client.call('people')).machines
  assert.deepEqual([local.name, local.isForAll, local.holders], ['local', true, []])
})

for (const [whom, to, holder] of [['a user', account('kid'), 'mock:kid'], ['a group', 'mock:den', 'mock:den']]) {
  test(`taking a machine from ${whom} ends its grants and questions at once, and is logged`, async () => {
    const kid = (await host.user('kid')).in('den')
    await kid.say('machine')
    await client.call('giveMachine', { machine: 'nas', to })
    const granted = kid.call(...EXEC)
    await client.call('answer', { code: (await host.question()).code, answer: 'hour' })
    assert.match(await granted, /ran/)
    const waiting = kid.call(EXEC[0], { ...EXEC[1], unconfined: true })
    await host.question()

    await remove(holder, 'nas')
    assert.deepEqual(await environment.approvals(), [])
    assert.match(await waiting, /took the permission for this machine away/)
    const [ended, { requester, subject, edits }] = (await environment.audit()).filter(({ change }) => change)
    assert.deepEqual([ended.change, ended.rule], ['grant-ended', 'permission-removed'])
    assert.deepEqual([requester, subject.id], ['console:admin', holder])
    assert.deepEqual(edits, [{ field: 'permissions', removed: ['machine:nas'] }])
    assert.match(await kid.call(...EXEC), /^Refused \(machine\)/)
  })
}

test('taking a machine from a user cancels their copy from it', async (t) => {
  const sshd = await startSshd()
  const proxy = await startProxy({ host: sshd.config.host, port: sshd.config.port })
  t.after(async () => {
    await environment.removeScene('copying')
    await environment.remove('far')
    await proxy.stop()
    await sshd.stop()
  })
  const root = sshd.makeFolder('far')
  fs.writeFileSync(path.join(root, 'big'), randomBytes(12_000_000))
  await environment.save({ ...sshd.config, name: 'far', port: proxy.port, root })
  const allowedMachines = ['local', 'far']
  await environment.saveScene({ id: 'copying', match: { platform: 'mock' }, allowedMachines, write: 'allow' })
  await environment.open('far', 'test')
  const kid = await host.user('kid', 1, { permissions: ['machine:far'] })
  const result = kid.call('machine_copy', { machine: 'far', from: 'big', to: 'big', to_machine: 'local' })
  await proxy.after('down', 1_000_000, () => proxy.hold(() => remove('mock:kid', 'far')))
  assert.match(await result, /^\[An operator took the permission .*\nError \(CANCELLED\)/)
  assert.equal(await (await environment.open('local', 'test')).stat('big'), undefined)
})

test('a removed approver\'s grants end, and their word no longer answers', async () => {
  const [boss, kid] = [await host.user('boss', 4), await host.user('kid')]
  await host.user('second', 4)
  const first = kid.call('machine_exec', { command: 'true' })
  await boss.say(`machine.approve ${(await host.question()).code} hour`)
  await first
  await remove('mock:boss')
  const [ended, removed] = await environment.audit()
  assert.deepEqual([ended.rule, removed.change], ['approver-demoted', 'approver-removed'])
  const second = kid.call('machine_exec', { command: 'true' })
  const { code } = await host.question()
  assert.match(await boss.say(`machine.approve ${code}`), /authority 4/)
  await environment.answer(code, 'deny', 'test')
  await second
})

test('the last approver and oneself are removed only after the warning, also from two tabs at once', async () => {
  for (const name of ['one', 'two']) await host.user(name, 4)
  const removals = [await removalOf('mock:one'), await removalOf('mock:two', 'nas')]
  const results = await Promise.allSettled(removals.map((each) => (
    client.call('removeHolder', { ...each, accepted: ['also-approver'] })
  )))
  assert.deepEqual(results.map(({ reason }) => reason?.reason), [undefined, 'console.not-warned'])
  assert.deepEqual(await client.call('planRemoval', removals[1]), {
    lowers: true, loses: ['nas'], warnings: ['also-approver', 'last-approver'],
  })

  assert.deepEqual((await client.call('planRemoval', await removalOf('console:admin', 'vault', 4))).warnings, ['self'])
  const own = await removalOf('console:admin')
  await assert.rejects(client.call('removeHolder', { ...own, accepted: ['self'] }), { reason: 'console.not-warned' })
  await assert.rejects(client.call('removeHolder', { ...own, accepted: ['self-locked-out'] }), { code: 'DENIED' })
  assert.equal((await database.get('user', { name: ADMIN.username }))[0].authority, 1)
})

test('a console account gives no more than it has, by hand or by a recipe, and lowers nobody above it', async () => {
  await host.user('boss', 5)
  const kid = await host.user('kid')
  await setOwn({ authority: 4 })
  await assert.rejects(client.call('giveMachine', { machine: 'vault', to: account('kid') }), BEYOND)
  const choices = { recipe: 'parallel', machine: 'vault', members: [account('kid')] }
  await assert.rejects(client.call('planRecipe', choices), BEYOND)
  await assert.rejects(client.call('applyRecipe', { choices, shown: [] }), BEYOND)
  const boss = await removalOf('mock:boss')
  await assert.rejects(client.call('removeHolder', { ...boss, accepted: ['last-approver'] }), BEYOND)
  await assert.rejects(client.call('removeHolder', { ...boss, authority: 9, accepted: [] }), { field: 'authority' })
  assert.deepEqual(await environment.usable(kid.session()), ['local'])

  await setOwn({ permissions: ['machine:vault'] })
  await client.call('giveMachine', { machine: 'vault', to: account('kid') })
  assert.deepEqual(await environment.usable(kid.session()), ['local', 'vault'])
})

test('an unknown user, group or machine gets nothing, and the error says which', async () => {
  for (const [machine, to, reason] of [
    ['nas', account('nobody'), 'console.unknown-account'],
    ['nas', 'mock:nowhere', 'console.unknown-chat'],
    ['missing', 'mock:den', 'machine.unknown'],
  ]) await assert.rejects(client.call('giveMachine', { machine, to }), { reason })
})

test('what the page says that a stranger can reach is what their calls meet, in each kind of chat', async (t) => {
  const scenes = [
    { id: 'directs', match: { direct: true }, write: 'ask', readOutside: 'deny' },
    { id: 'open', match: { guildId: 'open' }, execShared: 'allow', readOutside: 'allow' },
    { id: 'shut', match: { guildId: 'shut', platform: 'mock' }, allowedMachines: [] },
    { id: 'friend', match: { guildId: 'open', userId: 'friend' }, allowedMachines: [] },
    { id: 'qq', match: { platform: 'onebot' }, allowedMachines: [] },
  ]
  for (const scene of scenes) await environment.saveScene(scene)
  t.after(() => Promise.all(scenes.map(({ id }) => environment.removeScene(id))))
  const stranger = await host.user('stranger')
  for (const group of ['open', 'given']) await stranger.in(group).say('machine')
  await client.call('giveMachine', { machine: 'nas', to: 'given' })
  t.after(host.approveAll())

  const { places } = await client.call('strangers')
  assert.deepEqual(places.map(({ direct, guildId, platform, machines }) => (
    [guildId ?? (direct ? 'direct' : 'other'), platform, ...machines.map(({ name }) => name)]
  )), [
    ['direct', undefined, 'local'], ['direct', 'onebot'], ['other', undefined, 'local'], ['other', 'onebot'],
    ['open', 'mock', 'local'], ['shut', 'mock'], ['given', 'mock', 'local', 'nas'],
  ])
  const calls = {
    write: ['machine_write', { path: 'a', content: '' }],
    read: ['machine_read', { path: 'a' }],
    command: ['machine_exec', { command: 'true' }],
    execReadOnly: ['machine_exec', { command: 'true', read_only: true }],
    readOutside: ['machine_read', { path: temporaryFolder() }],
  }
  const MODES = { allowed: 'allow', approved: 'ask', refused: 'deny' }
  for (const { direct, guildId = 'any', machines } of places.filter(({ platform }) => platform !== 'onebot')) {
    const configurable = { session: (direct ? stranger : stranger.in(guildId)).session(), conversationId: 'talk' }
    for (const machine of ['local', 'nas']) {
      for (const [action, [tool, args]] of Object.entries(calls)) {
        await host.app.chatluna.platform.getTool(tool).createTool({}).invoke({ ...args, machine }, { configurable })
        const [{ verdict }] = await environment.audit({ limit: 1 })
        const shown = machines.find(({ name }) => name === machine)?.verdicts[action] ?? 'deny'
        assert.equal(MODES[verdict], shown, `${action} on ${machine} in ${direct ? 'a direct chat' : guildId}`)
      }
    }
  }
})

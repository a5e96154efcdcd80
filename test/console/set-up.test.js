// Notices and recipe plans. test/browser/ follows each recipe through to a chat message.
const assert = require('node:assert/strict')
const path = require('node:path')
const { after, before, beforeEach, test } = require('node:test')
const { temporaryFolder } = require('../support/service')
const { connect, startConsole } = require('./support')

const OWNER = { platform: 'mock', userId: 'owner' }

let host, client, environment
before(async () => {
  host = await startConsole()
  client = await connect(host.url)
  environment = host.environment
  await environment.save({ kind: 'local', name: 'private', authority: 3 })
})
beforeEach(async () => {
  for (const { id } of await environment.scenes()) {
    await (id === 'global' ? environment.saveScene({ id }) : environment.removeScene(id))
  }
  await host.user('owner', 4, { permissions: [] })
})
after(async () => {
  client.close()
  await host.stop()
})

/** Without those of a new installation, which have tests of their own. */
async function notices() {
  return (await client.call('overview')).notices
    .filter(({ kind }) => kind !== 'no-sign-in' && kind !== 'unasked-strangers')
    .map(({ kind, scene }) => (scene ? `${kind} in ${scene}` : kind))
}

const noticeOf = async (wanted) => (await client.call('overview')).notices.find(({ kind }) => kind === wanted)

const only = (name) => ({ defaultMachine: name, allowedMachines: [name] })
const GROUP = { id: 'g', match: { guildId: '1' } }
const ALL_GROUPS = { id: 'groups', match: { direct: false } }

const CASES = [
  ['the presets', [], []],
  ['a default outside the whitelist', [{ id: 'global', defaultMachine: 'private' }], ['default-not-allowed in global']],
  [
    'a whitelist without the inherited default',
    [{ id: 'u', match: { userId: 'owner' }, allowedMachines: ['private'] }],
    ['default-not-allowed in u'],
  ],
  ['an empty whitelist', [{ ...GROUP, allowedMachines: [] }], []],
  ['a group with only a machine above its members', [{ ...GROUP, ...only('private') }], ['unusable-machines in g']],
  ['everyone with a machine that the owner can use', [{ id: 'global', ...only('private') }], []],
  [
    'a user below their only machine',
    [{ id: 'u', match: { userId: 'x' }, ...only('private') }],
    ['unusable-machines in u'],
  ],
  ['unasked commands for everyone', [{ id: 'global', execShared: 'allow' }], ['unasked-host-commands in global']],
  ['unasked commands for a group', [{ ...GROUP, execShared: 'allow' }], ['unasked-host-commands in g']],
  ['unasked commands in direct chats', [{ id: 'd', match: { direct: true }, execShared: 'allow' }], []],
  [
    'unasked commands that groups override',
    [{ id: 'global', execShared: 'allow' }, { ...ALL_GROUPS, execShared: 'ask' }],
    [],
  ],
  [
    'unasked commands where no machine is allowed',
    [{ ...ALL_GROUPS, allowedMachines: [] }, { ...GROUP, execShared: 'allow' }],
    [],
  ],
]
for (const [title, scenes, expected] of CASES) {
  test(`${title}: ${expected.join(', ') || 'no notice'}`, async () => {
    for (const scene of scenes) await environment.saveScene(scene)
    assert.deepEqual(await notices(), expected)
  })
}

test('a permission granted to the group makes its machine usable', async () => {
  await host.app.database.createChannel('mock', '2', { permissions: ['machine:private'] })
  await environment.saveScene({ id: 'g', match: { guildId: '2' }, ...only('private') })
  assert.deepEqual(await notices(), [])
})

test('a Telegram topic that is named without its group gets a notice, and a Discord channel none', async () => {
  await host.app.database.createChannel('telegram', '42', { guildId: '-100' })
  await host.app.database.createChannel('discord', '43', { guildId: '9' })
  await environment.saveScene({ id: 'alone', match: { channelId: '42' } })
  await environment.saveScene({ id: 'whole', match: { channelId: '42', guildId: '-100' } })
  await environment.saveScene({ id: 'discord', match: { channelId: '43' } })
  assert.deepEqual(await notices(), ['topic-without-group in alone'])
})

test('with no approver there is a notice, and a recipe that asks needs an owner', async () => {
  await host.user('owner', 3)
  assert.deepEqual(await notices(), ['no-approver'])
  await assert.rejects(client.call('planRecipe', { recipe: 'parallel', machine: 'local' }), { field: 'owner' })
})

test('a console without sign-in has a notice', async () => {
  assert.deepEqual(await noticeOf('no-sign-in'), { kind: 'no-sign-in' })
})

const UNASKED = { kind: 'unasked-strangers', machines: ['local'] }
const GUARDED = { id: 'newcomers', match: { maxAuthority: 1 }, changeShared: 'ask' }

test('a notice stands while strangers can change a shared machine unasked, in any chat', async () => {
  for (const [scenes, expected] of [
    [[], UNASKED],
    [[{ id: 'global', write: 'ask' }], undefined],
    [[{ ...GROUP, execShared: 'allow' }], UNASKED],
    [[{ id: 'global', ...only('private') }], undefined],
    [[{ id: 'u', match: { userId: 'friend' }, ...only('local') }], undefined],
    [[{ id: 'd', match: { direct: true }, ...only('local') }], UNASKED],
    [[{ id: 'global' }, GUARDED], undefined],
    [[{ ...GROUP, changeShared: 'allow' }], { ...UNASKED, scene: 'g' }],
  ]) {
    for (const scene of scenes) await environment.saveScene(scene)
    assert.deepEqual(await noticeOf('unasked-strangers'), expected, JSON.stringify(scenes))
  }
})

test('naming an approver can make strangers ask, and takes over no scene that is for others', async () => {
  await environment.saveScene({ id: 'newcomers', match: { guildId: '1' } })
  await client.call('nameApprover', OWNER)
  assert.deepEqual(await noticeOf('unasked-strangers'), UNASKED)
  await client.call('nameApprover', { ...OWNER, guardsStrangers: true })
  assert.equal(await noticeOf('unasked-strangers'), undefined)
  assert.deepEqual((await environment.scenes()).slice(1), [
    { id: 'newcomers', match: { guildId: '1' } },
    { ...GUARDED, id: 'newcomers-2' },
  ])
})

test('a recipe makes strangers ask only if it leaves them a common workspace', async (t) => {
  t.after(() => environment.save({ kind: 'local', name: 'private', authority: 3 }))
  await environment.saveScene({ id: 'newcomers', match: GUARDED.match, readOutside: 'ask' })
  const choices = { recipe: 'parallel', machine: 'private', guardsStrangers: true }
  const own = await client.call('planRecipe', { ...choices, machine: 'local' })
  assert.ok(own.changes.every(({ field }) => field !== 'changeShared'))
  await client.call('applyRecipe', { choices, shown: (await client.call('planRecipe', choices)).changes })
  const [global, newcomers] = await environment.scenes()
  assert.deepEqual([global.changeShared, newcomers], [undefined, { ...GUARDED, readOutside: 'ask' }])
})

test('a recipe sets read-only commands only as its box says', async () => {
  async function planned(recipe, allowsReadOnly) {
    const { changes } = await client.call('planRecipe', { recipe, machine: 'local', root: '/srv', allowsReadOnly })
    return changes.find(({ field }) => field === 'execReadOnly')?.to
  }
  assert.equal(await planned('personal', true), 'allow')
  assert.equal(await planned('personal', false), undefined)
  assert.equal(await planned('parallel', true), undefined)
  await environment.saveScene({ id: 'global', execReadOnly: 'allow' })
  assert.equal(await planned('personal', false), 'ask')
  assert.equal(await planned('personal', undefined), undefined)
})

test('a recipe refuses a machine of the wrong kind', async () => {
  await assert.rejects(client.call('planRecipe', { recipe: 'public', machine: 'local' }), { field: 'machine' })
})

test('a plan changes nothing, and names the scenes that would override it', async () => {
  await environment.saveScene({ ...GROUP, ...only('local') })
  const before = await client.call('overview')
  const choices = { recipe: 'parallel', machine: 'private', owner: OWNER }
  const { changes, exceptions } = await client.call('planRecipe', choices)
  assert.deepEqual(changes.map(({ on, field, to }) => [on, field, to]), [
    ['machine', 'workspacePerConversation', true],
    ['scene', 'defaultMachine', 'private'],
    ['scene', 'allowedMachines', ['local', 'private']],
  ])
  assert.deepEqual(exceptions, ['g'])
  assert.deepEqual(await client.call('overview'), before)
})

test('a recipe makes no change that was not shown', async () => {
  const choices = { recipe: 'parallel', machine: 'private' }
  const { changes: shown } = await client.call('planRecipe', choices)
  await environment.saveScene({ id: 'global', allowedMachines: [] })
  await assert.rejects(client.call('applyRecipe', { choices, shown }), { reason: 'console.plan-changed' })
  assert.deepEqual((await environment.scenes())[0].allowedMachines, [])
})

test('a recipe whose machine fails its test changes nothing', async () => {
  await host.user('owner', 1)
  const before = await client.call('overview')
  const choices = { recipe: 'personal', machine: 'local', root: path.join(temporaryFolder(), 'missing'), owner: OWNER }
  const { changes: shown } = await client.call('planRecipe', choices)
  await assert.rejects(client.call('applyRecipe', { choices, shown }), { step: 'workspace' })
  assert.deepEqual(await client.call('overview'), before)
})

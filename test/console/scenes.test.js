// Scenes as people type them, and the warnings about those that clash or can have no effect.
const assert = require('node:assert/strict')
const { after, before, beforeEach, test } = require('node:test')
const { connect, startConsole } = require('./support')

let host, client, environment
before(async () => {
  host = await startConsole()
  client = await connect(host.url)
  environment = host.environment
  await host.user('owner', 4)
  await host.user('10001')
  await host.app.database.createChannel('mock', '123', { guildId: '123' })
})
beforeEach(async () => {
  for (const { id } of await environment.scenes()) if (id !== 'global') await environment.removeScene(id)
})
after(async () => {
  client.close()
  await host.stop()
})

const save = (scene) => client.call('saveScene', { scene, create: false })
const stored = async (id) => (await environment.scenes()).find((scene) => scene.id === id)
const check = (scene) => client.call('checkScene', { scene: { id: 'new', ...scene }, create: true })
const kindsOf = async (scene) => (await check(scene)).map(({ kind }) => kind)

async function notices() {
  const { notices } = await client.call('overview')
  return notices.filter(({ kind }) => kind.startsWith('scene-')).map(({ kind, scene }) => `${kind} ${scene}`)
}

const GROUP = { guildId: '123' }
const ON_QQ = { ...GROUP, platform: 'onebot' }

test('an id that was typed or pasted in any usual way matches, on the page and through the service', async () => {
  const speaker = { platform: 'onebot', userId: '10001', guildId: '123', channelId: '123', direct: false }
  const ids = ['123', ' 123\n', '\u202A123\u202C', '1\u200B23', '１２３', '"123"', '“123”', '#123', '<#123>']
  const prefixed = ['onebot:123', 'OneBot：123', 'onebot: 123', '`onebot:123`']
  for (const [typed, meant] of [
    ...ids.map((guildId) => [{ guildId }, GROUP]),
    ...prefixed.map((guildId) => [{ guildId }, ON_QQ]),
    [{ guildId: 'onebot:123', platform: 'ＯｎｅＢｏｔ' }, ON_QQ],
    [{ guildId: 'onebot:123', userId: 'onebot:10001' }, { ...ON_QQ, userId: '10001' }],
    ...['@10001', '<@!10001>', '<at id="10001" name="小明"/>'].map((userId) => [{ userId }, { userId: '10001' }]),
  ]) {
    for (const saveScene of [save, environment.saveScene]) {
      await saveScene({ id: 'ban', match: typed, write: 'deny' })
      assert.deepEqual((await stored('ban')).match, meant, JSON.stringify(typed))
      assert.equal((await environment.explain(speaker)).modes.write.scene, 'ban')
      await environment.removeScene('ban')
    }
  }
})

test('a chat as the audit log prints it is taken apart, and an id with marks of its own is not', async () => {
  await host.app.database.createUser('sandbox:k3j', 'Alice', {})
  await host.app.database.createUser('sandbox:k3j', '小明，２号', {})
  for (const [typed, meant = typed] of [
    [{ channelId: 'telegram:5@-100' }, { platform: 'telegram', channelId: '5', guildId: '-100' }],
    [{ guildId: 'telegram:5@-100' }, { platform: 'telegram', guildId: '-100' }],
    [{ channelId: 'onebot:private:10001' }, { platform: 'onebot', channelId: 'private:10001' }],
    [{ userId: 'sandbox:k3j:Alice' }, { platform: 'sandbox:k3j', userId: 'Alice' }],
    [{ channelId: 'private:10001' }],
    [{ guildId: '!room:matrix.example', userId: '@alice:matrix.example' }],
    [{ guildId: '123@chatroom' }],
    [{ guildId: 'live:123' }],
    [{ userId: '小明，２号' }],
  ]) {
    await save({ id: 'a', match: typed })
    assert.deepEqual((await stored('a')).match, meant)
  }
})

test('the page refuses by field what is not one id; the service takes it, and a notice stands', async () => {
  for (const match of [
    ...['1,2', '1，2', '1、2', '1 2', '1;2', '1/2', '*', '群号：123', '家庭群(123)', '1.23457E+11', 'private:1', '\u200B']
      .map((guildId) => ({ guildId })),
    { userId: '10001, 10002' },
    { guildId: 'onebot:123', platform: 'telegram' },
    { channelId: '5@-100', guildId: '-200' },
    { platform: 'onebot, qq' },
  ]) {
    const scene = { id: 'odd', match, write: 'deny' }
    const refusal = { field: `match.${Object.keys(match)[0]}`, reason: 'console.bad-id' }
    await assert.rejects(save(scene), refusal, JSON.stringify(match))
    await environment.saveScene(scene)
    assert.deepEqual(await notices(), ['scene-unmatchable odd'])
  }
})

test('a scene that an earlier version stored with a prefix loads, is flagged, and is mended by a save', async () => {
  const old = { id: 'old', match: { guildId: 'onebot:123' }, write: 'deny' }
  await environment.saveScene({ id: 'old' })
  const rows = await host.app.database.get('chatluna_environment_record', { topic: 'scene' })
  const { id } = rows.find(({ entry }) => entry.startsWith('["old"'))
  await host.app.database.set('chatluna_environment_record', id, { entry: JSON.stringify(['old', old]) })
  await host.reload()
  environment = host.environment
  assert.deepEqual([await stored('old'), await notices()], [old, ['scene-unmatchable old']])
  await save(old)
  assert.deepEqual([(await stored('old')).match, await notices()], [ON_QQ, []])
})

test('a second scene for the same group is shown to clash, whichever wins and however the group is named', async () => {
  await environment.saveScene({ id: 'family', match: GROUP, write: 'allow', allowedMachines: ['local'] })
  const ban = { write: 'deny', allowedMachines: [], execShared: 'deny' }
  for (const [id, match, wins] of [
    ['new', GROUP, false],
    ['a', GROUP, true],
    ['new', { guildId: 'mock:123' }, true],
    ['new', { channelId: '123' }, true],
    ['new', { ...GROUP, direct: false }, true],
  ]) {
    const clash = { kind: 'clash', other: 'family', wins, fields: ['allowedMachines', 'write'] }
    assert.deepEqual(await check({ id, match, ...ban }), [clash])
    await save({ id, match, ...ban })
    const speaker = { platform: 'mock', userId: 'owner', guildId: '123', channelId: '123', direct: false }
    assert.equal((await environment.explain(speaker)).modes.write.scene, wins ? id : 'family')
    assert.deepEqual(await notices(), [`scene-overruled ${wins ? 'family' : id}`])
    await environment.removeScene(id)
  }
})

test('scenes that agree, set different things or narrow one another do not clash', async () => {
  await environment.saveScene({ id: 'family', match: { ...GROUP, platform: 'mock' }, write: 'ask' })
  assert.deepEqual(await kindsOf({ match: GROUP, write: 'ask', readOutside: 'deny' }), [])
  assert.deepEqual(await kindsOf({ match: { ...GROUP, userId: '10001' }, write: 'deny' }), [])
  assert.deepEqual(await kindsOf({ match: { ...GROUP, maxAuthority: 1 }, write: 'deny' }), [])
  assert.deepEqual(await kindsOf({ id: 'family', match: GROUP, write: 'deny' }), [])
  assert.deepEqual(await kindsOf({ match: ON_QQ, write: 'deny' }), ['unseen'])
})

test('each way of having no effect is named before saving', async () => {
  assert.deepEqual(await kindsOf({ match: GROUP }), ['no-settings'])
  assert.deepEqual(await kindsOf({ match: { ...GROUP, direct: true }, write: 'deny' }), ['direct-in-group'])
  assert.deepEqual(await kindsOf({ match: { platform: 'napcat' }, write: 'deny' }), ['unknown-platform'])
  const mistyped = { match: { guildId: '321' }, write: 'deny' }
  assert.deepEqual(await check(mistyped), [{ kind: 'unseen', condition: 'guildId' }])
  assert.deepEqual(await check({ write: 'deny' }), [{ kind: 'clash', other: 'global', wins: true, fields: ['write'] }])

  const ban = { id: 'ban', match: { userId: '10001' }, write: 'deny' }
  await environment.saveScene({ id: 'groups', match: { direct: false }, write: 'allow' })
  assert.deepEqual(await check(ban), [{ kind: 'outranked', other: 'groups', wins: false, fields: ['write'] }])
  await environment.saveScene(ban)
  assert.deepEqual(await notices(), [])
  const directs = { id: 'directs', match: { direct: true }, write: 'ask' }
  assert.deepEqual(await check(directs), [{ kind: 'outranked', other: 'ban', wins: true, fields: ['write'] }])
  await environment.saveScene(directs)
  assert.deepEqual((await check(ban))[0], { kind: 'shadowed', fields: ['write'] })
  assert.deepEqual(await notices(), ['scene-overruled ban'])
})

test('a ban on read-only commands is outranked by a scene that allows all commands', async () => {
  await environment.saveScene({ id: 'groups', match: { direct: false }, execShared: 'allow' })
  await environment.saveScene({ id: 'ban', match: { userId: '10001' }, execReadOnly: 'deny' })
  const warnings = await client.call('checkScene', { scene: (await environment.scenes())[1], create: false })
  assert.deepEqual(warnings[0], { kind: 'outranked', other: 'groups', wins: false, fields: ['execReadOnly'] })
})

test('the search for an account and "why not?" take ids as scenes do', async () => {
  for (const search of ['mock:10001', '１０００１', '\u202A10001', '@10001']) {
    assert.deepEqual((await client.call('accounts', { search })).map(({ userId }) => userId), ['10001'])
  }
  assert.deepEqual(await client.call('accounts', { search: 'telegram:10001' }), [])
  await environment.saveScene({ id: 'family', match: GROUP, write: 'deny' })
  const speaker = { platform: 'mock', userId: '10001', guildId: 'mock:１２３', channelId: 'mock:123', direct: false }
  assert.equal((await client.call('explain', speaker)).modes.write.scene, 'family')
})

test('a recipe takes its folder and its group as typed, and edits the scene that rules that group', async () => {
  const personal = { recipe: 'personal', machine: 'local' }
  const { changes } = await client.call('planRecipe', { ...personal, root: '\u202A"/srv/my work"' })
  assert.equal(changes.find(({ field }) => field === 'root').to, '/srv/my work')
  await assert.rejects(client.call('planRecipe', { ...personal, root: '$WORK/a' }), { field: 'root' })

  const parallel = { recipe: 'parallel', machine: 'local' }
  const sceneOf = async (guildId) => (await client.call('planRecipe', { ...parallel, guildId })).changes.at(-1)
  assert.deepEqual((await sceneOf('onebot：１２３')).match, ON_QQ)
  await environment.saveScene({ id: 'family', match: GROUP })
  assert.equal((await sceneOf('onebot:123')).name, 'family')
  await assert.rejects(sceneOf('123、456'), { field: 'guildId', reason: 'console.bad-id' })
})

test('a plan that was made for older settings is not applied, though its changes read the same', async () => {
  const choices = { recipe: 'parallel', machine: 'local' }
  const { changes: shown, revision } = await client.call('planRecipe', choices)
  await environment.save({ kind: 'local', name: 'local', confine: 'off' })
  assert.deepEqual((await client.call('planRecipe', choices)).changes, shown)
  await assert.rejects(client.call('applyRecipe', { choices, shown, revision }), { reason: 'console.plan-changed' })
})

test('the page reads a new name and new variables as a person means them, and keeps stored ones', async () => {
  const config = { kind: 'local', name: 'ｎａｓ\u200B', env: { '$TZ': ' "Asia/Shanghai"\u200B', 'export A': '\'"a"\'' } }
  assert.deepEqual(await client.call('save', { config, create: true, clearSecrets: [] }), { name: 'nas' })
  const saved = async () => (await environment.list()).find(({ name }) => name === 'nas').config
  assert.deepEqual((await saved()).env, { TZ: 'Asia/Shanghai', A: '"a"' })
  await client.call('save', { config: await saved(), create: false, clearSecrets: [] })
  assert.deepEqual((await saved()).env, { TZ: 'Asia/Shanghai', A: '"a"' })
})

// The names behind ids, and the ids that the page offers.
const assert = require('node:assert/strict')
const { after, before, test } = require('node:test')
const { until } = require('../support/service')
const { connect, startConsole } = require('./support')

const READ = ['machine_read', { path: '.' }]

let host, client
before(async () => {
  host = await startConsole()
  client = await connect(host.url)
})
after(async () => {
  client.close()
  await host.stop()
})

const namesOf = (...ids) => client.call('names', { ids })
const storedNames = () => host.app.database.get('chatluna_environment_record', { topic: 'name' })

test('a conversation is known by its group or its person, also after a reload with no platform', async (t) => {
  const asked = t.mock.fn(async (id) => ({ id, name: '家庭群' }))
  host.app.bots[0].getGuild = asked
  const alice = (await host.user('1001')).in(undefined, 'Alice')
  const inGroup = alice.in('42', 'Alice')
  for (const chat of [alice, inGroup]) await chat.call(...READ)
  assert.equal(asked.mock.callCount(), 0)
  const ids = [
    ['user', alice.uid], ['chat', ':42'], ['conversation', await alice.conversationId()],
    ['conversation', await inGroup.conversationId()], ['conversation', 'unknown'], ['user', 'mock:unknown'],
  ]
  const expected = [
    { name: 'Alice' }, { name: '家庭群' }, { name: 'Alice', isDirect: true, chat: alice.cid },
    { name: '家庭群', chat: 'mock:42', speaker: 'Alice' }, {}, {},
  ]
  assert.deepEqual(await namesOf(...ids), expected)
  assert.deepEqual(await namesOf(...ids), expected)
  assert.equal(asked.mock.callCount(), 1)

  await until(async () => (await storedNames()).some(({ entry }) => entry.includes('家庭群')), 'the name to be stored')
  host.app.bots[0].getGuild = () => Promise.reject(new Error('not a member'))
  await host.reload()
  assert.deepEqual(await namesOf(...ids), expected)
})

test('a call writes no name that is known, and a bystander is offered but not stored', async (t) => {
  const bob = (await host.user('1002')).in(undefined, 'Bob')
  await bob.call(...READ)
  await until(async () => (await storedNames()).some(({ entry }) => entry.includes('Bob')), 'the name to be stored')
  const writes = t.mock.method(host.app.model.drivers[0], 'upsert')
  await bob.run(READ, READ)
  await (await host.user('1003')).in('42', `王小明${'!'.repeat(5000)}`).say('hello')
  assert.deepEqual(writes.mock.calls.filter(({ arguments: [, [row]] }) => row.topic === 'name'), [])

  const [known, ...others] = await client.call('knownIds', { kind: 'user', search: '小明' })
  assert.deepEqual([known.key, known.name.length, others], ['mock:1003', 64, []])
  assert.deepEqual((await client.call('accounts', { search: 'bob' })).map(({ userId }) => userId), ['1002'])
})

test('groups, channels and direct chats are offered where each fits', async () => {
  await host.app.database.createChannel('telegram', '7', { guildId: '-100' })
  const offered = async (kind, search = '') => (await client.call('knownIds', { kind, search })).map(({ key }) => key)
  assert.deepEqual(await offered('group'), ['mock:42', 'telegram:-100'])
  assert.deepEqual(await offered('channel'), ['mock:42', 'telegram:7@-100'])
  assert.deepEqual(await offered('group', '家庭'), ['mock:42'])
  assert.deepEqual(await offered('chat', 'alice'), ['mock:private:1001'])
})

test('a conversation from before names were kept has its room\'s name', async () => {
  const [{ conversationId, roomName }] = await host.app.database.get('chathub_room', {})
  await host.unload()
  await host.app.database.remove('chatluna_environment_record', { topic: 'name' })
  await host.load()
  assert.deepEqual(await namesOf(['conversation', conversationId]), [{ name: roomName }])
})

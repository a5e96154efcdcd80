const assert = require('node:assert/strict')
const { once } = require('node:events')
const net = require('node:net')
const { after, before, test } = require('node:test')
const { METHODS, connect, startConsole } = require('./support')

let host, client
before(async () => {
  host = await startConsole()
  client = await connect(host.url)
})
after(async () => {
  client.close()
  await host.stop()
})

/** An SSH machine whose server accepts a connection and never speaks. */
async function silentServer(t) {
  const server = net.createServer((socket) => socket.on('error', () => {}).resume())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close())
  const { port } = server.address()
  const config = { kind: 'ssh', name: 'silent', host: '127.0.0.1', port, username: 'a', password: 'b', root: '/work' }
  return { connected: once(server, 'connection'), draft: { config, create: true, clearSecrets: [] } }
}

test('every method refuses input of the wrong shape', async () => {
  for (const method of Object.keys(METHODS)) {
    for (const input of [null, 7, 'text', []]) await assert.rejects(client.call(method, input), { code: 'INVALID' })
  }
  await assert.rejects(client.call('remove', { name: { $ne: '' } }), { code: 'INVALID', field: 'name' })
  await assert.rejects(client.call('audit', { limit: 201 }), { code: 'INVALID', field: 'limit' })
  const members = Array(101).fill({ platform: 'mock', userId: 'a' })
  await assert.rejects(client.call('planRecipe', { recipe: 'home', machine: 'a', members }), { field: 'members' })
})

test('an unknown method and a malformed request are refused', async () => {
  await assert.rejects(client.call('constructor'), { code: 'INVALID', field: 'method' })
  assert.equal((await client.send('chatluna-environment/call', null)).value.problem.code, 'INVALID')
})

test('an unexpected error reaches the browser without its text or stack', async (t) => {
  t.mock.method(host.app.database.constructor.prototype, 'get', async () => {
    throw new Error('password=hunter2')
  })
  await assert.rejects(client.call('accounts', { search: '' }), (problem) => {
    assert.deepEqual(problem, { code: 'BACKEND', message: 'unexpected error', reason: 'console.unexpected' })
    return true
  })
})

test('adding never overwrites a machine or a scene', async () => {
  const config = { kind: 'local', name: 'local', note: 'new' }
  await assert.rejects(client.call('save', { config, create: true, clearSecrets: [] }), { field: 'name' })
  await assert.rejects(client.call('saveScene', { scene: { id: ' newcomers' }, create: true }), { field: 'id' })
  const { machines, scenes } = await client.call('overview')
  assert.equal(machines[0].config.note, undefined)
  assert.equal(scenes.find(({ id }) => id === 'newcomers').readOutside, 'ask')
})

test('a test is acknowledged at once, and only its own browser can cancel it', async (t) => {
  const { connected, draft } = await silentServer(t)
  const testing = client.call('test', draft, 'slow')
  const [socket] = await connected
  const other = await connect(host.url)
  t.after(other.close)
  await other.send('chatluna-environment/cancel', 'slow')
  await client.call('overview')
  assert.ok(!client.messages.some(({ body }) => body.id === 'slow' && body.problem))
  const closed = once(socket, 'close')
  const cancelled = assert.rejects(testing, { code: 'CANCELLED' })
  await Promise.all([cancelled, closed, client.send('chatluna-environment/cancel', 'slow')])
})

test('a test ends when its browser leaves', async (t) => {
  const { connected, draft } = await silentServer(t)
  const testing = t.mock.method(host.environment, 'test')
  const leaving = await connect(host.url)
  await leaving.send('chatluna-environment/call', { id: 'left', method: 'test', input: draft })
  const [socket] = await connected
  leaving.close()
  await once(socket, 'close')
  await assert.rejects(testing.mock.calls[0].result, { code: 'CANCELLED' })
})

test('accounts are searched by a literal part of their id, the newest 50 first', async () => {
  for (let index = 0; index < 52; index++) await host.user(`member${index}`)
  await host.user('a.b(c')
  const ids = async (search) => (await client.call('accounts', { search })).map(({ userId }) => userId)
  assert.deepEqual(await ids('.b('), ['a.b(c'])
  assert.deepEqual(await ids('.*'), [])
  const members = await ids('member')
  assert.deepEqual([members.length, members[0]], [50, 'member51'])
})

test('naming an approver never lowers an authority or makes an account', async () => {
  await host.user('owner', 5)
  await client.call('nameApprover', { platform: 'mock', userId: 'owner' })
  assert.equal((await host.app.database.getUser('mock', 'owner')).authority, 5)
  await assert.rejects(client.call('nameApprover', { platform: 'mock', userId: 'typo' }), { code: 'NOT_FOUND' })
})

test('characters that hide or reorder a command are spelled out for the approver', async () => {
  const alice = await host.user('alice')
  const waiting = alice.call('machine_exec', { command: 'echo a\u202E\necho b' })
  const { code } = await host.question()
  assert.equal((await client.call('approvals')).approvals[0].command, 'echo a⟨U+202E⟩\necho b')
  await client.call('answer', { code, answer: 'deny' })
  await waiting
})

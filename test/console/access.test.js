const assert = require('node:assert/strict')
const { createHash } = require('node:crypto')
const { once } = require('node:events')
const net = require('node:net')
const { after, before, describe, test } = require('node:test')
const { until } = require('../support/service')
const { ADMIN, METHODS, connect, startConsole } = require('./support')

const NOT_LOCAL = { code: 'DENIED', reason: 'console.not-local' }
const NO_AUTHORITY = { code: 'DENIED', reason: 'console.authority' }

async function open(t, host, headers) {
  const client = await connect(host.url, headers)
  t.after(client.close)
  return client
}

describe('without plugin-auth', () => {
  let host
  before(async () => host = await startConsole())
  after(() => host.stop())

  for (const name of ['127.0.0.1', 'localhost', '[::1]']) {
    test(`a browser that opened ${name} is served`, async (t) => {
      const client = await open(t, host, { host: `${name}:5140`, origin: `http://${name}:5140` })
      assert.equal((await client.call('overview')).machines[0].name, 'local')
    })
  }

  const STRANGERS = {
    'another origin': { origin: 'http://site.example' },
    'another port of this host': { origin: 'http://127.0.0.1:1' },
    'an opaque origin': { origin: 'null' },
    'no origin': { origin: null },
    'a public name that points at loopback': { host: 'site.example', origin: 'http://site.example' },
    'a name that only starts like loopback': { host: '127.0.0.1.example', origin: 'http://127.0.0.1.example' },
    'X-Forwarded-For': { 'x-forwarded-for': '127.0.0.1' },
    'X-Real-IP': { 'x-real-ip': '127.0.0.1' },
    'Forwarded': { forwarded: 'for=127.0.0.1' },
  }
  for (const [title, headers] of Object.entries(STRANGERS)) {
    test(`a browser with ${title} is refused`, async (t) => {
      await assert.rejects((await open(t, host, headers)).call('overview'), NOT_LOCAL)
    })
  }

  test('a refused browser can call no method and hears of no change', async (t) => {
    const [stranger, operator] = [await open(t, host, STRANGERS['another origin']), await open(t, host)]
    for (const [method, { refusesAnonymous }] of Object.entries(METHODS)) {
      const reason = refusesAnonymous ? 'console.stream-not-local' : 'console.not-local'
      await assert.rejects(stranger.call(method), { code: 'DENIED', reason })
    }
    await operator.call('saveScene', { scene: { id: 'groups', match: { direct: false } }, create: true })
    await operator.next('chatluna-environment/change', (parts) => parts.includes('scenes'))
    await stranger.send('ping')
    assert.deepEqual(stranger.messages.filter(({ type }) => type.startsWith('chatluna-environment')), [])
  })

  test('allowAnonymousConsole admits other hosts', async (t) => {
    await host.reload({ allowAnonymousConsole: true })
    const client = await open(t, host, { host: 'nas.example', origin: 'http://nas.example' })
    assert.equal((await client.call('overview')).machines.length, 1)
  })

  test('an unload takes the listeners and the page away', async () => {
    const { listeners, entries } = host.app.get('console')
    await host.unload()
    assert.deepEqual(Object.keys(listeners).filter((name) => name.startsWith('chatluna-environment')), [])
    assert.deepEqual(Object.keys(entries), [])
  })
})

describe('with plugin-auth', () => {
  let host
  before(async () => host = await startConsole({ auth: true, config: { approverAuthority: 5 } }))
  after(() => host.stop())

  async function signIn(t, name, authority) {
    await host.user(name, authority, { name, password: createHash('sha256').update('secret').digest('hex') })
    const client = await open(t, host)
    assert.equal((await client.send('login/password', name, 'secret')).error, undefined)
    return client
  }

  test('a local browser that has not signed in is refused', async (t) => {
    await assert.rejects((await open(t, host)).call('overview'), /unauthorized/)
  })

  test('authority 3 is refused', async (t) => {
    await assert.rejects((await signIn(t, 'helper', 3)).call('overview'), /unauthorized/)
  })

  test('the administrator is served from any host', async (t) => {
    const client = await open(t, host, { 'x-forwarded-for': '192.0.2.1' })
    await client.send('login/password', ADMIN.username, ADMIN.password)
    const { machines, notices } = await client.call('overview')
    assert.equal(machines.length, 1)
    assert.ok(notices.every(({ kind }) => kind !== 'no-sign-in'))
  })

  const LOSSES = {
    'being lowered to 1': (name) => host.user(name, 1),
    'signing out in another tab': async (_name, { id, token }, t) => {
      const tab = await open(t, host)
      await tab.send('login/token', id, token)
      await tab.send('user/logout')
    },
    'a token that has expired': (_name, { token }) => host.app.database.set('token', { token }, { expiredAt: 1 }),
    'a deleted token': (_name, { token }) => host.app.database.remove('token', { token }),
    'a deleted user': (_name, { id }) => host.app.database.remove('user', { id }),
  }
  const signInOf = async (client) => (await client.next('data', ({ key, value }) => key === 'user' && value)).value

  for (const [name, lose] of Object.entries(LOSSES)) {
    test(`after ${name}, an open tab can call no method and hears of no change`, async (t) => {
      const [client, witness] = [await signIn(t, name, 5), await signIn(t, `witness of ${name}`, 5)]
      await client.call('overview')
      await lose(name, await signInOf(client), t)
      const heard = client.messages.length
      for (const method of Object.keys(METHODS)) await assert.rejects(client.call(method), NO_AUTHORITY)
      await witness.call('saveScene', { scene: { id: name, match: { userId: 'a' } }, create: true })
      await witness.next('chatluna-environment/change', (parts) => parts.includes('scenes'))
      await assert.rejects(client.call('overview'), NO_AUTHORITY)
      assert.deepEqual(client.messages.slice(heard).filter(({ type }) => type.startsWith('chatluna-environment')), [])
    })
  }

  test('a call that is under way is cancelled when its user is lowered', async (t) => {
    const silent = net.createServer((socket) => socket.resume())
    await once(silent.listen(0, '127.0.0.1'), 'listening')
    t.after(() => silent.close())
    const client = await signIn(t, 'tester', 4)
    const address = { host: '127.0.0.1', port: silent.address().port }
    const config = { kind: 'ssh', name: 'nas', ...address, username: 'bot', password: 'secret', root: '/work' }
    const refused = assert.rejects(client.call('test', { config, create: true, clearSecrets: [] }), NO_AUTHORITY)
    const [socket] = await once(silent, 'connection')
    await host.user('tester', 1)
    await refused
    await until(() => socket.destroyed, 'the test to hang up')
  })

  test('an approver who is lowered keeps the page, but can no longer answer', async (t) => {
    const client = await signIn(t, 'former', 5)
    await host.user('former', 4)
    await client.call('approvals')
    await assert.rejects(client.call('answer', { code: 'ABCD', answer: 'once' }), NO_AUTHORITY)
  })

  test('someone below the approver\'s authority can neither answer nor name an approver', async (t) => {
    const client = await signIn(t, 'manager', 4)
    const owner = { platform: 'mock', userId: 'manager' }
    const choices = { recipe: 'parallel', machine: 'local', owner }
    const refusal = { reason: 'console.authority' }
    await assert.rejects(client.call('answer', { code: 'ABCD', answer: 'once' }), refusal)
    await assert.rejects(client.call('nameApprover', owner), refusal)
    await assert.rejects(client.call('applyRecipe', { choices, shown: [] }), refusal)
  })
})

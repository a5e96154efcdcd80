const assert = require('node:assert/strict')
const { randomUUID } = require('node:crypto')
const { test } = require('node:test')
const kind = require('../../../js/service/kinds/e2b')
const { problem } = require('../../support/e2b')
const { until } = require('../../support/service')
const { loseReply, setUp, sh } = require('./setup')

const ALWAYS = Infinity
const NO_RETRY = { 'Should-Retry': 'false' }

/** A conversation whose sandbox has its mark, and was then paused by the service. */
async function pausedSandbox({ e2b, bot, isConnected }) {
  const id = await bot.mark('a')
  await e2b.sandboxes.get(id).pause()
  await until(async () => !await isConnected(), 'the link to end')
  return id
}

test('a sandbox is secured, pauses at its timeout and has no public port; only the API gets the key', async (t) => {
  const { e2b, bot } = await setUp(t)
  const requestOf = async (conversation) => e2b.sandboxes.get(await bot.mark(conversation)).request
  const { secure, autoPause, network, allow_internet_access: hasInternet } = await requestOf('a')
  assert.deepEqual([secure, autoPause, network, hasInternet], [true, true, { allowPublicTraffic: false }, true])
  await bot.save({ network: false })
  assert.equal((await requestOf('b')).allow_internet_access, false)

  const toEnvd = e2b.calls.filter(({ headers }) => e2b.config.sandboxUrl.endsWith(headers.host))
  assert.ok(toEnvd.length > 0)
  assert.ok(!JSON.stringify(toEnvd.map(({ headers }) => headers)).includes(e2b.apiKey))
  assert.ok(!(await sh(await bot.open('b'), 'env')).includes(e2b.apiKey))
})

test('a wrong key, an unknown template, a quota and a wrong address are told apart', async (t) => {
  const { e2b, tryOut, count } = await setUp(t)
  await assert.rejects(tryOut({ apiKey: 'e2b_wrong' }), { code: 'AUTH', reason: 'e2b.wrong-key', step: 'sandbox' })
  await assert.rejects(tryOut({ template: 'nope' }), { code: 'NOT_FOUND', reason: 'e2b.no-template', message: /nope/ })
  await assert.rejects(tryOut({ apiUrl: `${e2b.config.apiUrl}/docs` }), { code: 'BACKEND', reason: 'e2b.not-e2b' })
  e2b.intercept('create', () => problem(403, 'team is blocked'))
  await assert.rejects(tryOut(), { code: 'DENIED', reason: 'e2b.forbidden', message: /team is blocked/ })

  e2b.maxRunning = 0
  const before = count('create')
  await assert.rejects(tryOut(), { code: 'LIMIT', reason: 'e2b.quota' })
  assert.equal(count('create'), before + 1)
})

test('a service that is down is unreachable', async (t) => {
  const { e2b, tryOut } = await setUp(t)
  e2b.intercept('list', ({ response }) => void response.destroy(), ALWAYS)
  await assert.rejects(tryOut(), { code: 'UNREACHABLE', reason: 'net.lost' })
})

test('a reply that is too long, endless or not E2B\'s is refused, and never repeats the key', async (t) => {
  const { e2b, tryOut } = await setUp(t)
  async function rejectsList(reply, expected) {
    e2b.intercept('list', () => reply, ALWAYS)
    await assert.rejects(tryOut(), expected)
    e2b.heal()
  }
  await rejectsList([200, ' '.repeat(1024 * 1024 + 1)], { code: 'LIMIT', reason: 'net.too-large' })
  await rejectsList([200, [], { 'X-Next-Token': 'again' }], { code: 'LIMIT', message: /does not end/ })
  await rejectsList([200, '<html>Log in to this network</html>'], { reason: 'e2b.not-e2b' })
  await rejectsList([302, '', { Location: e2b.config.sandboxUrl }], { reason: 'e2b.not-e2b' })
  await rejectsList(problem(401, `unknown key ${e2b.apiKey}`), ({ message }) => !message.includes(e2b.apiKey))
})

test('a fault while resuming is retried, then an error, and never a fresh sandbox', async (t) => {
  const fixture = await setUp(t)
  const { e2b, bot, count } = fixture
  const id = await pausedSandbox(fixture)
  e2b.intercept('connect', () => problem(500, 'internal error'), ALWAYS)
  await assert.rejects(bot.open('a'), { code: 'UNREACHABLE', reason: 'e2b.unavailable' })
  assert.equal(count('connect'), 4)

  e2b.heal()
  e2b.intercept('connect', () => problem(503, 'no capacity', NO_RETRY))
  await assert.rejects(bot.open('a'), { reason: 'e2b.unavailable' })
  e2b.intercept('connect', () => problem(429, 'rate limit exceeded', { 'Retry-After': '31' }))
  await assert.rejects(bot.open('a'), { code: 'LIMIT', reason: 'e2b.rate-limit' })
  assert.equal(count('connect'), 6)

  e2b.intercept('connect', () => [502, '<html>Bad gateway</html>'])
  e2b.intercept('connect', () => problem(409, 'sandbox is changing state'))
  await bot.assertKept('a', id)
  assert.equal(count('create'), 1)
})

test('a rate limit is waited out for as long as it asks', async (t) => {
  const { e2b, bot, callsTo } = await setUp(t)
  e2b.intercept('create', () => problem(429, 'rate limit exceeded', { 'Retry-After': '1' }))
  await bot.mark('a')
  const [refused, accepted] = callsTo('create')
  assert.ok(accepted.at - refused.at >= 990)
})

test('a 404 from a gateway or a router never counts as a sandbox that is gone', async (t) => {
  const fixture = await setUp(t)
  const { e2b, bot } = fixture
  const id = await pausedSandbox(fixture)
  for (const reply of [[404, 'Not Found'], problem(404, 'validation error: no matching operation was found')]) {
    for (const name of ['connect', 'get', 'kill']) e2b.intercept(name, () => reply, ALWAYS)
    await assert.rejects(bot.open('a'), { reason: 'e2b.not-e2b' })
    await assert.rejects(bot.environment.close(bot.name, 'a'), { reason: 'e2b.not-e2b' })
    e2b.heal()
  }
  await bot.assertKept('a', id)
})

test('an older service and an older envd work, and the missing route is tried once', async (t) => {
  const fixture = await setUp(t, { service: { hasV2: false, envdVersion: '0.3.9' } })
  const { e2b, bot } = fixture
  const id = await pausedSandbox(fixture)
  await bot.assertKept('a', id)
  assert.ok(e2b.sandboxes.get(id).token)
  assert.equal(e2b.calls.filter(({ name, path }) => name !== 'list' && path.startsWith('/v2')).length, 1)
  await bot.reload()
  await bot.assertKept('a', id)
})

test('a create whose reply is lost is found by its labels, and not sent again', async (t) => {
  const { e2b, bot, count } = await setUp(t)
  e2b.intercept('create', loseReply)
  const first = await bot.mark('a')
  // A gateway gives up, and the service finishes the work only after the first look.
  e2b.intercept('create', ({ answer }) => {
    e2b.intercept('list', async () => (await answer()) && [200, []])
    return [504, 'Gateway Timeout']
  })
  const second = await bot.mark('b')
  assert.deepEqual([...e2b.sandboxes.keys()], [first, second])
  assert.equal(count('create'), 2)
})

test('a sandbox that could not be looked for after a lost reply is adopted by the next call', async (t) => {
  const { e2b, bot, count } = await setUp(t)
  e2b.intercept('create', (call) => {
    e2b.intercept('list', () => problem(500, 'internal error', NO_RETRY))
    return loseReply(call)
  })
  await assert.rejects(bot.open('a'), { code: 'UNREACHABLE', reason: 'net.lost' })
  assert.deepEqual([await bot.mark('a')], [...e2b.sandboxes.keys()])
  assert.equal(count('create'), 1)
})

test('a set-up that fails after the create leaves no sandbox, also in a connection test', async (t) => {
  const { e2b, bot, tryOut, count } = await setUp(t)
  async function withoutToken({ answer }) {
    const [status, sandbox] = await answer()
    return [status, { ...sandbox, envdAccessToken: undefined }]
  }
  const faults = [
    ['create', withoutToken, { reason: 'e2b.unsecured' }],
    ['Start', () => problem(401, 'unauthorized access'), { reason: 'e2b.sandbox-unreachable' }],
    ['SendInput', () => problem(401, 'unauthorized access'), { reason: 'e2b.sandbox-unreachable' }, 6],
  ]
  for (const [name, handler, expected, times = 2] of faults) {
    e2b.intercept(name, handler, times)
    await assert.rejects(bot.open('a'), expected)
    await assert.rejects(tryOut(), expected)
    assert.equal(e2b.sandboxes.size, 0)
  }
  assert.equal(count('kill'), 2 * faults.length)
})

test('lost records are rebuilt from every page, and nobody else\'s sandbox is taken', async (t) => {
  const { e2b, bot } = await setUp(t, { service: { pageSize: 1 } })
  const ids = await Promise.all(['a', 'b', 'c'].map((conversation) => bot.mark(conversation)))
  const ours = e2b.sandboxes.get(ids[0]).listed()
  const foreign = ['installation', 'machine'].map((label) => ({
    ...ours,
    sandboxID: `foreign${label}`,
    metadata: { ...ours.metadata, 'chatluna-conversation': label, [`chatluna-${label}`]: 'other' },
  }))
  await bot.restart(() => e2b.intercept('list', async ({ answer }) => {
    const [status, page, headers] = await answer()
    return [status, [...foreign, ...page], headers]
  }, ALWAYS))
  await bot.app.database.remove('chatluna_environment_sandbox', {})
  await bot.restart()
  await until(async () => (await bot.records()).length >= ids.length, 'the records')
  assert.deepEqual((await bot.records()).map(({ id }) => id).sort(), ids.sort())
})

test('a pause that meets a change of state is asked for again', async (t) => {
  const { e2b, bot, count } = await setUp(t, { machine: { maxRunning: 1 } })
  const id = await bot.mark('a')
  e2b.intercept('pause', () => problem(409, 'sandbox is changing state'))
  e2b.intercept('pause', loseReply)
  await bot.mark('b')
  assert.deepEqual([await bot.stateOf(id), count('pause')], ['paused', 3])
})

test('a compatible service\'s ids work, and one that would change an address does not', async (t) => {
  const fixture = await setUp(t, { service: { newId: () => `sbx-${randomUUID()}_A` } })
  const { e2b, bot, tryOut } = fixture
  const id = await pausedSandbox(fixture)
  await bot.app.database.remove('chatluna_environment_sandbox', {})
  await bot.reload()
  await bot.assertKept('a', id)
  await tryOut()
  assert.deepEqual([...e2b.sandboxes.keys()], [id])

  const listed = e2b.sandboxes.get(id).listed()
  const odd = ['a/b', 'a.b', 'a?b'].map((sandboxID, index) => (
    { ...listed, sandboxID, metadata: { ...listed.metadata, 'chatluna-conversation': `odd${index}` } }
  ))
  e2b.intercept('list', () => [200, [listed, ...odd]])
  await bot.reload()
  await bot.assertKept('a', id)
  assert.equal((await bot.records()).length, 1)
})

test('Should-Retry: true has a request sent again whatever its status, a few times', async (t) => {
  const { e2b, bot, count } = await setUp(t)
  const advised = (status) => () => problem(status, 'try again', { 'Should-Retry': 'true' })
  for (const status of [400, 500]) e2b.intercept('create', advised(status))
  await bot.mark('a')
  assert.deepEqual([count('create'), e2b.sandboxes.size], [3, 1])

  e2b.intercept('create', advised(400), ALWAYS)
  await assert.rejects(bot.open('b'), { reason: 'e2b.refused' })
  assert.equal(count('create'), 3 + 4)
})

test('a resume is given longer than the 70 s that the service may take', async (t) => {
  const SPEED_UP = 50
  const { settings } = kind
  t.mock.method(kind, 'settings', async (config) => {
    const { backend, session } = await settings(config)
    assert.ok(backend.connectTimeoutMs > 70_000)
    return { backend: { ...backend, connectTimeoutMs: backend.connectTimeoutMs / SPEED_UP }, session }
  })
  const fixture = await setUp(t)
  await pausedSandbox(fixture)
  fixture.e2b.intercept('connect', () => {})
  await assert.rejects(fixture.bot.open('a'), { reason: 'net.timeout', message: /resume the sandbox.* within 1\.8 s/ })
})

test('a sandbox address whose host the proxy does not route by header is named as the cause', async (t) => {
  const { e2b, tryOut } = await setUp(t)
  // curl takes every name below localhost for loopback.
  const at = (host) => ({ sandboxUrl: e2b.config.sandboxUrl.replace('127.0.0.1', host) })
  await assert.rejects(tryOut(at('gateway.localhost')), { reason: 'e2b.unrouted-host', step: 'runner' })
  for (const host of ['localhost', 'sandbox.localhost']) await tryOut(at(host))
})

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { temporaryFolder, until } = require('../support/service')

const world = usePolicyHost()
const append = (word, more) => ['machine_exec', { command: `echo ${word} >> log`, ...more }]
const waiting = () => world.host.environment.approvals()

/** The words of the commands that have run. */
function ran() {
  const log = path.join(world.workspace, 'log')
  return fs.existsSync(log) ? fs.readFileSync(log, 'utf8').trim().split('\n') : []
}

test('of two questions a member answers none, an admin answers one elsewhere, and the other expires', async (t) => {
  const { host, admin } = world
  const member = world.member.in('two')
  const approvalTimeoutMs = 654_321
  await host.reload({ approvalTimeoutMs })
  t.after(() => host.reload({}))
  const timers = t.mock.method(globalThis, 'setTimeout')
  const results = member.run([append('first'), append('second')])
  await until(async () => (await waiting()).length === 2, 'both questions')
  const order = await waiting()
  const { code } = order.find(({ command }) => command.includes('first'))
  const requestsBefore = host.requests.length
  assert.match(await member.say(`machine.approve ${code}`), /Only users with authority 4/)
  assert.match(await admin.say(`machine.approve ${code.toUpperCase()}`), /Allowed .*once/)
  assert.match(await admin.say(`machine.approve ${code}`), /No request with the code/)
  const deadlines = timers.mock.calls.filter(({ arguments: [, delay] }) => delay === approvalTimeoutMs)
  deadlines[order.findIndex((question) => question.code !== code)].arguments[0]()
  const [first, second] = await results
  assert.match(first, /exited/)
  assert.match(second, /nobody approved this in time/)
  assert.deepEqual(ran(), ['first'])
  assert.ok(host.requests.slice(requestsBefore).every(({ text }) => !text.includes('machine.approve')))
  const entries = await host.environment.audit({ limit: 2 })
  assert.deepEqual(entries.map((e) => [e.requester, e.action, e.detail, e.verdict, e.approver, e.outcome]), [
    [member.uid, 'execShared', 'echo second >> log', 'expired', undefined, undefined],
    [member.uid, 'execShared', 'echo first >> log', 'approved', admin.uid, 'exit 0'],
  ])
})

test('a question that nobody answers is denied when its time is up', async (t) => {
  await world.host.reload({ approvalTimeoutMs: 20 })
  t.after(() => world.host.reload({}))
  assert.match(await world.member.call(...append('x')), /nobody approved this in time/)
  assert.deepEqual([await waiting(), ran()], [[], []])
})

test('a grant of the command itself does not make an approver, and a bad answer leaves the question', async () => {
  const member = await world.host.user('member', 1, { permissions: ['command:machine.approve'] })
  const { code, result } = await world.ask(member, ...append('x'))
  assert.match(await member.say(`machine.approve ${code}`), /Only users with authority 4/)
  assert.match(await world.admin.say(`machine.approve ${code} forever`), /"turn", "hour" or nothing/)
  await assert.rejects(world.host.environment.answer(code, 'yes', 'test'), { code: 'INVALID', field: 'answer' })
  await assert.rejects(world.host.environment.answer('none', 'once', 'test'), { code: 'NOT_FOUND' })
  assert.match(await world.admin.say(`machine.deny ${code}`), /^Denied/)
  assert.match(await result, /said no/)
  assert.deepEqual(ran(), [])
})

test('the model cannot answer a question by running the command in an admin\'s name', async () => {
  const { host, admin, member } = world
  const { code, result } = await world.ask(member, ...append('x'))
  let turnSession
  const stop = host.app.on('chatluna/before-chat', (...args) => {
    turnSession = args.at(-1)
  })
  await admin.run()
  stop()
  await turnSession.execute(`machine.approve ${code}`)
  assert.match(admin.sent.at(-1).text, /Only a person/)
  const { tool, detail, rule } = await world.lastEntry()
  assert.deepEqual([tool, detail, rule], ['machine.approve', code, 'people-only'])
  await admin.say(`machine.deny ${code}`)
  assert.match(await result, /said no/)
})

test('an hour\'s grant holds for its requester, chat, machine and action, until it is revoked', async () => {
  const { host: { environment }, admin } = world
  const member = world.member.in('hour')
  await environment.save({ kind: 'local', name: 'other', root: temporaryFolder(), authority: 1 })
  await environment.saveScene({ id: 'global', allowedMachines: ['local', 'other'] })
  await world.answer('hour', member, ...append('asked'))
  await member.call(...append('granted'))
  const { verdict, approver } = await world.lastEntry()
  assert.deepEqual([verdict, approver], ['granted', admin.uid])
  await world.answer('deny', world.trusted.in('hour'), ...append('another user'))
  await world.answer('deny', world.member, ...append('another chat'))
  await world.answer('deny', member, ...append('another machine', { machine: 'other' }))
  await world.answer('deny', member, ...append('another action', { unconfined: true }))

  const [{ id }] = await environment.grants()
  assert.match(await admin.say('machine.grants'), new RegExp(`\\[${id}] mock:member in mock:hour, on local.*60 min`))
  assert.match(await member.say(`machine.revoke ${id}`), /Only users with authority 4/)
  assert.match(await admin.say(`machine.revoke ${id}`), /^Revoked/)
  await world.answer('deny', member, ...append('revoked'))
  assert.deepEqual(ran(), ['asked', 'granted'])
})

test('a grant ends after an hour, and never overrides deny', async (t) => {
  const { host: { environment }, member } = world
  await world.answer('hour', member, ...append('asked'))
  await environment.saveScene({ id: 'global', execShared: 'deny' })
  assert.match(await member.call(...append('denied')), /forbids/)
  await environment.saveScene({ id: 'global' })
  const now = Date.now
  t.mock.method(Date, 'now', () => now() + 3_600_000)
  assert.deepEqual(await environment.grants(), [])
  // Not through a turn: ChatLuna's cooldown would remember the false time.
  const late = world.invoke(...append('late'), { session: member.session(), conversationId: 'c' })
  await environment.answer((await world.host.question()).code, 'deny', 'test')
  await late
  assert.deepEqual(ran(), ['asked'])
})

test('a grant for paths covers the folder shown, and answers similar requests that already wait', async () => {
  const { host, admin } = world
  fs.mkdirSync(path.join(world.out, 'a'))
  const write = (name) => ['machine_write', { path: `../out/${name}`, content: 'x' }]
  const results = admin.run([write('a/1'), write('a/2'), write('ab')])
  await until(async () => (await waiting()).length === 3, 'the questions')
  const { code, folders } = await host.question(({ paths }) => paths[0].endsWith('1'))
  assert.deepEqual(folders, [path.join(world.out, 'a')])
  await admin.say(`machine.approve ${code} hour`)
  const [left, ...others] = await waiting()
  assert.deepEqual([left.paths, others], [[path.join(world.out, 'ab')], []])
  await admin.say(`machine.deny ${left.code}`)
  await results
  assert.deepEqual(fs.readdirSync(world.out, { recursive: true }).sort(), ['a', 'a/1', 'a/2'])
})

test('unconfined commands can be granted in a direct chat, but not in a group', async () => {
  const { admin } = world
  const unconfined = append('x', { unconfined: true })
  assert.equal((await world.answer('hour', admin.in('group'), ...unconfined)).grantable, false)
  assert.match(admin.sent.at(-1).text, /only once/)
  assert.deepEqual(await world.host.environment.grants(), [])
  await world.answer('hour', admin, ...unconfined)
  await admin.call(...unconfined)
  assert.equal(ran().length, 3)
})

const TAKEN_AWAY = [
  ['the permission', () => world.host.user('member', 0), /has authority 0/],
  ['the whitelist entry', () => world.host.environment.saveScene({ id: 'global', allowedMachines: [] }), /whitelist/],
  ['the mode', () => world.host.environment.saveScene({ id: 'global', execShared: 'deny' }), /forbids/],
  ['the machine\'s settings', () => world.configure({ env: { CHANGED: '1' } }), /settings changed/],
]

for (const [what, takeAway, refusal] of TAKEN_AWAY) {
  test(`an approval runs nothing if ${what} changed while the question waited`, async () => {
    const { code, result } = await world.ask(world.member, ...append('x'))
    await takeAway()
    await world.admin.say(`machine.approve ${code}`)
    assert.match(await result, refusal)
    assert.deepEqual([ran(), (await world.lastEntry()).verdict], [[], 'refused'])
  })
}

test('deleting a machine ends its questions and grants', async () => {
  const { host: { environment }, member } = world
  await world.answer('hour', member, ...append('asked'))
  const { result } = await world.ask(member, ...append('waiting', { unconfined: true }))
  await environment.remove('local')
  assert.match(await result, /^Denied/)
  assert.deepEqual([await waiting(), await environment.grants(), ran()], [[], [], ['asked']])
})

test('stopping the turn cancels its question', async () => {
  const { result } = await world.ask(world.member, ...append('x'))
  await world.member.say('chatluna.chat.stop')
  await result
  await until(async () => (await world.lastEntry()).verdict === 'cancelled', 'the audit entry')
  assert.deepEqual([await waiting(), ran()], [[], []])
})

test('unloading the plugin cancels its questions, and the log says so', async () => {
  const { result } = await world.ask(world.member, ...append('unloaded'))
  await world.host.reload()
  assert.match(await result, /stopped before it was approved/)
  await until(async () => (await world.lastEntry()).detail.includes('unloaded'), 'the audit entry')
  assert.deepEqual([(await world.lastEntry()).verdict, await waiting(), ran()], ['cancelled', [], []])
})

test('an unloaded plugin leaves no command, permission or hook in ChatLuna', async () => {
  const { host, host: { app } } = world
  const traces = () => [
    Boolean(app.$commander.get('machine.approve')),
    app.permissions.list().includes('machine:local'),
    app.chatluna.messageTransformer._beforeTransformFunctions.length,
  ]
  const [, , hooks] = traces()
  assert.deepEqual(traces(), [true, true, hooks])
  await host.unload()
  const left = traces()
  await host.load()
  assert.deepEqual(left, [false, false, hooks - 1])
})

// How much one turn, and one user, can make the bot hold and send.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { setImmediate: nextTurn } = require('node:timers/promises')
const { createSequence } = require('../../js/sequence')
const { JobWatcher } = require('../../js/tools/jobs/watcher')
const { claimPort } = require('../../scripts/demo/scratch')
const { ChatPlatform, PNG } = require('../support/chat-platform')
const { startHost } = require('../support/host')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')

const MIB = 1024 * 1024
const platform = new ChatPlatform()
let host
let serverFork
let people = 0
before(async () => {
  const server = { host: '127.0.0.1', port: await claimPort(0), selfUrl: 'http://bot.invalid' }
  host = await startHost({
    config: { maxTransferMb: 4 },
    plugins(app) {
      platform.install(app)
      serverFork = app.plugin(require('@koishijs/plugin-server').default, server)
    },
  })
  await host.environment.saveScene({ id: 'unasked', match: { platform: 'mock' }, execShared: 'allow' })
  fs.mkdirSync(path.join(host.workspace, 'folder'), { recursive: true })
  const files = { 'small': 'x', 'folder/a': 'x', 'chart.png': PNG, 'large': Buffer.alloc(3 * MIB) }
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(host.workspace, name), content)
})
after(async () => {
  await host.environment.close('local')
  serverFork.dispose()
  await host.stop()
})

const newUser = (authority) => host.user(`person-${++people}`, authority)
const sends = (count, name) => Array(count).fill(['machine_send_file', { path: name }])
const countOf = (results, pattern) => results.filter((result) => pattern.test(result)).length

/** Puts `around(send)` in the place of each message that holds a file. */
function onUpload(t, around) {
  const [bot] = host.app.bots
  const { sendMessage } = bot
  t.mock.method(bot, 'sendMessage', (channelId, content, ...rest) => {
    const send = () => sendMessage(channelId, content, ...rest)
    return content[0]?.type === 'file' ? around(send) : send()
  })
}

test('of a hundred files, pictures and zips in one turn, twenty are sent, also for an admin', async () => {
  const admin = await newUser(4)
  const results = await admin.run([...sends(40, 'small'), ...sends(30, 'chart.png'), ...sends(30, 'folder')])
  const refusal = /^Error \(LIMIT\): It was not sent\. One turn may send 20 files\./
  assert.deepEqual([countOf(results, /^Sent/), countOf(results, refusal), platform.filesIn(admin).length], [20, 80, 20])
  assert.match(await admin.call('machine_send_file', { path: 'small' }), /^Sent/)
})

test('one turn sends five times the largest file, over all its steps', async () => {
  const results = await (await newUser(4)).run(sends(4, 'large'), sends(4, 'large'), ...sends(1, 'small'))
  assert.deepEqual([countOf(results, /^Sent large/), countOf(results, /One turn may send 20\.0 MB of files/)], [6, 2])
  assert.match(results.at(-1), /^Sent small/)
})

test('large files take turns, across conversations, and a small one does not wait for them', async (t) => {
  const [first, second, third] = [await newUser(1), await newUser(1), await newUser(1)]
  // ChatLuna cannot make two rooms at once.
  await first.run()
  const outbox = path.join(host.baseDir, 'data/chatluna-environment/outbox')
  const sizesHeld = () => fs.readdirSync(outbox, { recursive: true }).filter((name) => name.endsWith('large'))
    .map((name) => fs.statSync(path.join(outbox, name)).size)
  const waiting = []
  onUpload(t, (send) => new Promise((resolve) => waiting.push(resolve)).then(send))
  const turns = Promise.all([first, second].map((user) => user.run(sends(3, 'large'))))
  await until(() => waiting.length && sizesHeld().filter((size) => size === 3 * MIB).length >= 2, 'two snapshots')
  assert.match(await third.call('machine_send_file', { path: 'chart.png' }), /^Sent/)
  assert.deepEqual([waiting.length, sizesHeld().length], [1, 2])
  for (let count = 0; count < 6; count++) (await until(() => waiting[count], 'the next upload'))()
  assert.equal(countOf((await turns).flat(), /^Sent/), 6)
})

test('a stranger gets ten download links in an hour, within twice the largest file, and each is audited', async (t) => {
  onUpload(t, () => Promise.reject(new Error('no uploads')))
  const results = await (await newUser(1)).run(sends(12, 'small'))
  const refusal = /no uploads\. No download link was posted either\. One user may have 10 download links/
  assert.deepEqual([countOf(results, /^Posted a download link/), countOf(results, refusal)], [10, 2])
  const entries = await host.environment.audit({ limit: 12 })
  assert.equal(entries.filter(({ note }) => note === 'download-link').length, 10)
  const large = await (await newUser(1)).run(sends(3, 'large'))
  assert.deepEqual([countOf(large, /^Posted/), countOf(large, /may have 8\.0 MB as download links/)], [2, 1])
})

test('of the jobs of one turn, twenty get a notice, and the model is told of the others', async () => {
  const user = await newUser(1)
  const job = (command) => ['machine_exec', { command, background: true }]
  const results = await user.run(Array(10).fill(job('true')), Array(10).fill(job('true')), job(awaitFile('go')))
  assert.match(results.at(-1), /The chat will not be told when it ends\. One turn may send 20 job notices\./)
  await until(() => platform.noticesIn(user).length === 20, 'the notices')
  await host.reload()
  fs.writeFileSync(path.join(host.workspace, 'go'), '')
  await until(async () => !(await host.watches()).length, 'every watch to end')
  assert.equal(platform.noticesIn(user).length, 20)
})

test('however many jobs a sandbox claims, only its latest 64 are watched', async () => {
  const machines = { summary: () => ({}), open: () => new Promise(() => {}) }
  const fork = host.app.plugin({ inject: ['database'], apply() {} })
  const watcher = new JobWatcher(fork.ctx, { machines, waker: { async obstacleIn() {} } }, { trySpend() {} })
  const session = (await newUser(1)).session()
  const add = (conversationId, id) => (
    watcher.add({ permit: { summary: { config: { name: 'box' } }, conversationId }, session }, String(id))
  )
  await add('other', 'kept')
  for (let id = 0; id < 70; id++) await add('claiming', id)
  const ids = (await host.watches()).map(({ jobId }) => jobId)
  fork.dispose()
  assert.deepEqual([ids.length, ...['kept', '5', '6'].map((id) => ids.includes(id))], [65, true, false, true])
})

test('sixteen calls of a conversation run at once, and the rest wait', async () => {
  const [user, other] = [await newUser(1), await newUser(1)]
  const started = () => fs.readdirSync(host.workspace).filter((name) => name.startsWith('started-')).length
  const command = (index) => `touch started-${index}; ${awaitFile('finish')}`
  const turn = user.run(Array.from({ length: 20 }, (_, index) => ['machine_exec', { command: command(index) }]))
  await until(() => started() >= 16, 'the first calls')
  assert.match(await other.call('machine_exec', { command: 'true' }), /code 0/)
  assert.equal(started(), 16)
  fs.writeFileSync(path.join(host.workspace, 'finish'), '')
  assert.equal(countOf(await turn, /exited with code 0/), 20)
})

test('tasks start in their order, and a failure frees its place', async () => {
  const inTurn = createSequence(2)
  const events = []
  const results = await Promise.allSettled([0, 1, 2, 3].map((number) => inTurn(async () => {
    events.push(`+${number}`)
    await nextTurn()
    events.push(`-${number}`)
    assert.ok(number > 0)
  })))
  assert.equal(events.join(' '), '+0 +1 -0 +2 -1 +3 -2 -3')
  assert.deepEqual(results.map(({ status }) => status), ['rejected', 'fulfilled', 'fulfilled', 'fulfilled'])
})

test('an argument that is too long is refused by name, before anyone is asked', async () => {
  const user = await newUser(1)
  for (const [tool, args, field, limit] of [
    ['machine_exec', { unconfined: true }, 'command', MIB],
    ['machine_exec', { command: 'cat' }, 'stdin', MIB],
    ['machine_exec', { command: 'true' }, 'reason', 4096],
    ['machine_read', { path: '.' }, 'machine', 256],
    ['machine_job', { action: 'output' }, 'id', 256],
    ['machine_save_attachment', {}, 'name', 256],
    ['machine_write', { path: 'a' }, 'content', 16 * MIB],
    ['machine_edit', { path: 'a', new_text: '' }, 'old_text', 8 * MIB],
  ]) {
    const configurable = { session: user.session(), conversationId: 'long' }
    const result = await host.app.chatluna.platform.getTool(tool).createTool({})
      .func({ ...args, [field]: 'x'.repeat(limit + 1) }, undefined, { configurable })
    assert.match(result, new RegExp(`^Wrong arguments\\. ${field}: Longer than ${limit} characters\\.`))
  }
})

// Last, since ChatLuna refuses messages once the clock has gone back.
test('a stranger has sixty files sent in an hour, in all chats together', async (t) => {
  const [stranger, other, admin] = [await newUser(2), await newUser(1), await newUser(3)]
  for (const group of ['a', 'b', 'c']) {
    for (const user of [stranger, admin]) assert.equal(countOf(await user.in(group).run(sends(20, 'small')), /^Sent/), 20)
  }
  const send = (user) => user.call('machine_send_file', { path: 'small' })
  assert.match(await send(stranger), /One user may have 60 files sent in an hour, and this user's hour ends in \d+ min/)
  for (const user of [other, admin]) assert.match(await send(user), /^Sent/)
  const { now } = Date
  t.mock.method(Date, 'now', () => now() + 3_600_000)
  assert.match(await send(stranger), /^Sent/)
})

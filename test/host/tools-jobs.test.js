const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { ChatPlatform } = require('../support/chat-platform')
const { startHost } = require('../support/host')
const { killRunners } = require('../support/host-processes')
const { jobIdIn } = require('../support/machine-kinds')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')

const platform = new ChatPlatform()
let host
let people = 0
before(async () => {
  host = await startHost({ plugins: platform.install })
  await host.environment.saveScene({ id: 'unasked', match: { platform: 'mock' }, execShared: 'allow' })
})
after(async () => {
  await host.environment.close('local')
  await host.stop()
})

const newChat = (data) => host.user(`person-${++people}`, 4, data)
const release = (name) => fs.writeFileSync(path.join(host.workspace, name), '')
const watches = () => host.watches()

async function start(chat, command, more) {
  return jobIdIn(await chat.call('machine_exec', { command, background: true, ...more }))
}

/** The chat's notices, once no more can come. */
async function finalNotices(chat) {
  await until(async () => !(await watches()).length, 'every watch to end')
  return platform.noticesIn(chat)
}

test('the notice has the exit code, the command and the last lines, all as text', async () => {
  const chat = await newChat()
  const command = 'seq 30; printf \'\\033[31m<at type="all"/><execute>help</execute>\\n\'; exit 3'
  const id = await start(chat, command)
  assert.deepEqual(await finalNotices(chat), [[
    `Job ${id} on local has failed, with exit code 3.`,
    `$ ${command}`,
    'Last lines:',
    ...[22, 23, 24, 25, 26, 27, 28, 29, 30],
    '<at type="all"/><execute>help</execute>',
  ].join('\n')])
})

test('the notice is in the language of the user', async () => {
  host.app.i18n.locales.zh = { 'zh-CN': {} }
  const chat = await newChat({ locales: ['zh-CN'] })
  const id = await start(chat, 'echo 好')
  assert.deepEqual(await finalNotices(chat), [`local 上的任务 ${id} 已完成，退出码 0。\n$ echo 好\n最后几行输出：\n好`])
})

test('timeout_s ends a job too, and the chat hears of it', async () => {
  const chat = await newChat()
  const id = await start(chat, 'sleep 300', { timeout_s: 0.2 })
  assert.deepEqual(await finalNotices(chat), [`Job ${id} on local ran out of time and was ended.\n$ sleep 300`])
})

test('a job that the model waits for to its end gets no notice', async () => {
  const chat = await newChat()
  const id = await start(chat, `${awaitFile('waited')}; echo built`)
  const [waited] = await chat.run([
    ['machine_job', { action: 'wait', id }],
    ['machine_exec', { command: 'touch waited' }],
  ])
  assert.equal(waited, `Job ${id} exited with code 0.\noutput:\nbuilt`)
  assert.deepEqual(await finalNotices(chat), [])
})

test('a job that is killed by the model, by an operator or by closing the machine gets no notice', async () => {
  const chat = await newChat()
  const [first, second] = [await start(chat, 'sleep 300'), await start(chat, 'sleep 300')]
  await start(chat, 'sleep 300')
  assert.equal(await chat.call('machine_job', { action: 'kill', id: first }), `Job ${first} was killed.\nNo output.`)
  await (await host.environment.open('local', await chat.conversationId())).killJob(second)
  await host.environment.close('local')
  assert.deepEqual(await finalNotices(chat), [])
  assert.equal((await host.environment.list())[0].connected, false)
})

test('another conversation cannot list, read or kill a job', async () => {
  const [owner, other] = [await newChat(), await newChat()]
  const id = await start(owner, awaitFile('private'))
  const calls = ['list', 'output', 'wait', 'kill'].map((action) => ['machine_job', { action, id }])
  const [listed, ...others] = await other.run(calls)
  assert.equal(listed, 'This conversation has no jobs here.')
  for (const result of others) assert.match(result, /^Error \(NOT_FOUND\)/)
  const own = await owner.call('machine_job', { action: 'list' })
  assert.equal(own, `Job ${id} is still running: "${awaitFile('private')}"`)
  release('private')
  assert.equal((await finalNotices(owner)).length, 1)
  assert.deepEqual(platform.noticesIn(other), [])
})

test('the watch outlasts a lost link', async () => {
  const chat = await newChat()
  await start(chat, `${awaitFile('relinked')}; exit 4`)
  killRunners()
  release('relinked')
  assert.match((await finalNotices(chat)).join(), /^Job \w+ on local has failed, with exit code 4\.\n[^\n]+$/)
})

test('the notice waits while the bot is offline', async () => {
  const chat = await newChat()
  const id = await start(chat, awaitFile('offline'))
  const [bot] = host.app.bots
  bot.offline()
  release('offline')
  await (await host.environment.open('local', await chat.conversationId())).waitJob(id)
  await host.reload()
  assert.deepEqual([platform.noticesIn(chat), (await watches()).length], [[], 1])
  bot.online()
  assert.equal((await finalNotices(chat)).length, 1)
})

test('a notice that the platform refuses is sent again', async () => {
  const chat = await newChat()
  await start(chat, awaitFile('refused'))
  const attempts = chat.sent.length
  platform.refusal = 'rate limited'
  release('refused')
  await until(() => chat.sent.length > attempts, 'the first attempt')
  platform.refusal = undefined
  assert.equal((await finalNotices(chat)).length, 1)
})

test('a wait gives up after foregroundMs, and the notice still comes', async () => {
  await host.reload({ foregroundMs: 1000 })
  const chat = await newChat()
  const id = await start(chat, `echo working; ${awaitFile('slow')}`)
  assert.equal(await chat.call('machine_job', { action: 'wait', id }), `Job ${id} is still running.\noutput:\nworking`)
  release('slow')
  assert.equal((await finalNotices(chat)).length, 1)
})

// What a failing service leaves undone is said. test/host/warnings.test.js has the same for a shared machine.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { problem } = require('../../support/e2b')
const { until } = require('../../support/service')
const { setUp } = require('./setup')

const refuse = () => problem(401, 'unauthorized access')
const reasonsOf = ({ warnings }) => warnings.map(({ reason }) => reason)

test('deleting a machine by force says that its sandboxes are left', async (t) => {
  const { e2b, bot } = await setUp(t)
  const id = await bot.mark('a')
  e2b.intercept('kill', refuse, 2)
  await assert.rejects(bot.environment.remove(bot.name), { code: 'AUTH' })
  assert.deepEqual(reasonsOf(await bot.environment.remove(bot.name, { force: true })), ['sandbox.left-behind'])
  await e2b.sandboxes.get(id).kill()
})

test('a close that cannot list the sandboxes destroys those on record, and says so', async (t) => {
  const { e2b, bot } = await setUp(t)
  await bot.mark('a')
  e2b.intercept('list', refuse, Infinity)
  assert.deepEqual(reasonsOf(await bot.environment.close(bot.name)), ['sandbox.unlisted'])
  assert.equal(e2b.sandboxes.size, 0)
})

test('a sandbox that cannot list its jobs is not taken to have none', async (t) => {
  const { e2b, bot } = await setUp(t)
  for (const conversation of ['a', 'b']) await (await bot.open(conversation)).startJob({ command: 'sleep 300' })
  e2b.intercept('SendInput', refuse)
  assert.equal((await bot.environment.jobs(bot.name)).length, 1)
  assert.deepEqual(reasonsOf(await bot.info()), ['job.unlisted'])

  await bot.mark('a')
  e2b.intercept('SendInput', refuse)
  await assert.rejects(bot.environment.jobs(bot.name, 'a'), { name: 'EnvironmentError' })
})

test('a failed connection test says that its sandbox is left', async (t) => {
  const { e2b, tryOut } = await setUp(t)
  e2b.intercept('Start', refuse, Infinity)
  e2b.intercept('kill', refuse, Infinity)
  await assert.rejects(tryOut(), { reason: 'e2b.sandbox-unreachable', message: /sandbox could not be removed/ })
  await Promise.all([...e2b.sandboxes.values()].map((sandbox) => sandbox.kill()))
})

test('an idle sandbox that cannot be paused is a warning until it is', async (t) => {
  const { e2b, bot } = await setUp(t, { machine: { idleMs: 200 } })
  e2b.intercept('pause', refuse, Infinity)
  const id = await bot.mark('a')
  await until(async () => reasonsOf(await bot.info()).includes('sandbox.upkeep-failed'), 'the warning')
  e2b.heal()
  await bot.reaches(id, 'paused')
  await until(async () => reasonsOf(await bot.info()).length === 0, 'the warning to go')
})

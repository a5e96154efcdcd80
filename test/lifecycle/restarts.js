const assert = require('node:assert/strict')
const { fork } = require('node:child_process')
const { once } = require('node:events')
const { test } = require('node:test')
const { until } = require('../support/service')

const IDLE_MS = 300

async function runAndKill({ baseDir }, deed, config) {
  const child = fork(require.resolve('./doomed-bot'), [JSON.stringify({ baseDir, deed, config })], { execArgv: [] })
  const exited = once(child, 'exit')
  const [report] = await Promise.race([once(child, 'message'), exited.then(() => [])])
  assert.ok(report, 'the bot ended before it reported')
  child.kill('SIGKILL')
  await exited
  return report
}

module.exports = (fixture) => {
  test('a reload and a restart only detach', async (t) => {
    const bot = await fixture.startBot(t)
    const id = await bot.mark('a')
    await bot.reload()
    await bot.assertKept('a', id)
    await bot.restart(async () => assert.equal(await bot.stateOf(id), 'running'))
    await bot.assertKept('a', id)
  })

  test('after kill -9 of the bot, the conversation has the same sandbox, files and job', async (t) => {
    const bot = await fixture.startBot(t)
    let report
    await bot.restart(async () => report = await runAndKill(bot, 'work', bot.adapter.config))
    await bot.assertKept('a', report.id)
    assert.equal((await bot.sandboxes()).length, 1)

    const machine = await bot.open('a')
    await machine.write('done', '')
    assert.equal((await machine.waitJob(report.jobId)).exitCode, 3)
  })

  test('after kill -9 of the bot in a connection test, the next start removes its sandbox', async (t) => {
    const bot = await fixture.startBot(t)
    let report
    await bot.restart(async () => {
      report = await runAndKill(bot, 'test', bot.adapter.config)
      assert.notEqual(await bot.stateOf(report.id), 'gone')
    })
    await bot.reaches(report.id, 'gone')
  })

  test('a sandbox whose record was lost is found by its labels, and gets its idle timer', async (t) => {
    const bot = await fixture.startBot(t, { idleMs: 5 * IDLE_MS })
    const conversation = '群 1/A:b'
    const id = await bot.mark(conversation)
    await until(async () => (await bot.app.database.remove('chatluna_environment_sandbox', {})).matched, 'its record')
    await bot.restart(async () => assert.equal(await bot.stateOf(id), 'running'))
    await bot.reaches(id, 'paused')
    await bot.assertKept(conversation, id)
    assert.deepEqual((await bot.records()).map(({ conversationId }) => conversationId), [conversation])
  })

  test('a sandbox that vanished while the bot was down is announced as lost', async (t) => {
    const bot = await fixture.startBot(t)
    const id = await bot.mark('a')
    await bot.restart(() => bot.adapter.remove(id))
    const machine = await bot.open('a')
    assert.equal(await machine.stat('mark'), undefined)
    assert.equal(machine.takeLossNotice(), true)
  })

  test('a reload while a sandbox is being made leaves one sandbox', async (t) => {
    const bot = await fixture.startBot(t)
    const opening = Promise.allSettled([bot.open('a')])
    await until(async () => (await bot.sandboxes()).length > 0, 'the sandbox to exist')
    await bot.reload()
    await opening
    const id = await bot.mark('a')
    assert.deepEqual(await bot.sandboxes(), [{ id, state: 'running' }])
  })
}

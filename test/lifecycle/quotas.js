const assert = require('node:assert/strict')
const { test } = require('node:test')

const MAX_PER_USER = 10

module.exports = (fixture) => {
  test('at maxRunning the longest idle sandbox makes room, and keeps its files', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 2 })
    const [first, second] = [await bot.mark('first'), await bot.mark('second')]
    // Warm calls are so quick that the last two often end in the same millisecond.
    for (let round = 0; round < 10; round++) {
      await bot.assertKept('second', second)
      await bot.assertKept('first', first)
    }
    await bot.mark('third')
    assert.equal(await bot.stateOf(first), 'running')
    assert.equal(await bot.stateOf(second), bot.adapter.canStop ? 'stopped' : 'paused')

    await bot.assertKept('second', second)
    assert.equal((await bot.sandboxes()).filter(({ state }) => state === 'running').length, 2)
  })

  test('with no idle sandbox to make room, a new one is refused and the job runs on', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 1 })
    const busy = await bot.open('busy')
    const job = await busy.startJob({ command: 'sleep 300' })
    await assert.rejects(bot.open('late', { waitMs: 1500 }), { code: 'LIMIT', reason: 'sandbox.all-busy' })
    assert.deepEqual((await busy.jobs()).map(({ state }) => state), ['running'])

    await busy.killJob(job.id)
    await bot.mark('late')
  })

  test('maxSandboxes holds for conversations that start at once, and a close frees a place', async (t) => {
    const bot = await fixture.startBot(t, { maxSandboxes: 2 })
    const outcomes = await Promise.allSettled(['a', 'b', 'c', 'd'].map((conversation) => bot.mark(conversation)))
    const refusals = outcomes.flatMap(({ reason }) => reason ? [`${reason.code} ${reason.reason}`] : [])
    assert.deepEqual(refusals, Array(2).fill('LIMIT sandbox.too-many'))
    assert.equal((await bot.sandboxes()).length, 2)

    await bot.environment.close(bot.name, (await bot.records())[0].conversationId)
    await bot.mark('e')
  })

  test('one user may start ten sandboxes, also across a restart', async (t) => {
    const bot = await fixture.startBot(t)
    const user = { quotaOwner: 'mock:1' }
    await Promise.all(Array.from({ length: MAX_PER_USER }, (_, index) => bot.open(`own-${index}`, user)))
    await bot.restart()
    await assert.rejects(bot.open('more', user), { code: 'LIMIT', reason: 'sandbox.too-many-for-user' })
    await bot.open('own-0', user)
    await bot.open('more', { quotaOwner: 'mock:2' })
    assert.equal((await bot.sandboxes()).length, MAX_PER_USER + 1)
  })
}

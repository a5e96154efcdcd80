const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { until } = require('../support/service')

/** Longer than the pool waits before it refills. */
const SETTLE_MS = 800

module.exports = (fixture) => {
  test('each new conversation gets a spare of its own, which is then an ordinary sandbox', async (t) => {
    const bot = await fixture.startBot(t, { spares: 2, env: { GREETED: 'yes' } })
    const spares = await bot.readySpares(2)
    const { sandboxes, conversations, connected } = await bot.info()
    assert.deepEqual([sandboxes, conversations, connected, await bot.records()], [0, 0, false, []])

    const ids = await Promise.all(['a', 'b', 'c'].map((conversation) => bot.mark(conversation)))
    assert.deepEqual(ids.slice(0, 2).sort(), spares)
    assert.equal(new Set(ids).size, 3)
    const machine = await bot.open('a')
    assert.equal((await machine.exec({ command: 'echo $GREETED; ls -A' })).stdout, 'yes\nmark\n')
    assert.deepEqual((await machine.changeSets({ all: true })).sets, [])

    await bot.environment.close(bot.name, 'a')
    assert.equal(await bot.stateOf(ids[0]), 'gone')
    await bot.readySpares(2)
    await bot.app.database.remove('chatluna_environment_sandbox', {})
    await bot.restart()
    await bot.assertKept('b', ids[1])
    await bot.save({ idleMs: 300, spares: 0 })
    await bot.reaches(ids[1], 'paused')
  })

  test('a spare neither sleeps nor expires, and one that is stopped or removed is replaced', async (t) => {
    const bot = await fixture.startBot(t, { spares: 1, idleMs: 50, expireAfterMs: 100 })
    const [first] = await bot.readySpares(1)
    await sleep(SETTLE_MS)
    assert.deepEqual(await bot.sandboxes(), [{ id: first, state: 'running' }])
    await bot.adapter.kill(first)
    await bot.reaches(first, 'gone')
    const [second] = await bot.readySpares(1)
    await bot.adapter.remove(second)
    assert.notDeepEqual(await bot.readySpares(1), [second])
  })

  test('an edit replaces the spares, and a lower number, a close and a removal remove them', async (t) => {
    const bot = await fixture.startBot(t, { spares: 2, network: true })
    await bot.readySpares(2)
    await bot.save({ spares: 1, network: false })
    const [spare] = await bot.readySpares(1)
    assert.equal(await bot.mark('a'), spare)
    assert.equal((await bot.records())[0].outdated, false)

    await bot.readySpares(1)
    await bot.environment.close(bot.name)
    await sleep(SETTLE_MS)
    assert.deepEqual([await bot.sandboxes(), (await bot.info()).readySpares], [[], 0])
    await bot.mark('b')
    await bot.readySpares(1)
    await bot.environment.remove(bot.name)
    assert.deepEqual(await bot.sandboxes(), [])
  })

  test('spares take only free room, and give way to a sandbox that wakes', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 2 })
    const [sleeper, idle] = [await bot.mark('sleeper'), await bot.mark('idle')]
    await bot.mark('third')
    await bot.save({ spares: 2 })
    await sleep(SETTLE_MS)
    assert.deepEqual([(await bot.sandboxes()).length, await bot.stateOf(idle)], [3, 'running'])

    await bot.environment.close(bot.name, 'third')
    const [spare] = await bot.readySpares(1)
    await bot.assertKept('sleeper', sleeper)
    assert.deepEqual([await bot.stateOf(spare), await bot.stateOf(idle)], ['gone', 'running'])
  })

  test('a paused sandbox gives its slot to a spare, unless a job is frozen in it', async (t) => {
    const settings = { maxRunning: 3, idleMs: 300, maxJobMs: 300 }
    const bot = await fixture.startBot(t, settings)
    const frozen = await bot.open('frozen')
    await frozen.startJob({ command: 'sleep 300' })
    const [older, newer] = [await bot.mark('older'), await bot.mark('newer')]
    const states = () => Promise.all([frozen.id, older, newer].map(bot.stateOf))
    await until(async () => (await bot.records()).every(({ state }) => state === 'paused'), 'all to be paused')
    await bot.save({ spares: 1, idleMs: 60_000 })
    const spares = await bot.readySpares(1)
    // Where a pause frees the memory, a paused sandbox has no slot to give.
    const gaveWay = bot.adapter.canStop ? 'stopped' : 'paused'
    assert.deepEqual(await states(), ['paused', gaveWay, 'paused'])

    await bot.assertKept('older', older)
    assert.deepEqual([await states(), await bot.readySpares(1)], [['paused', 'running', gaveWay], spares])
    await bot.mark('last')
    await sleep(SETTLE_MS)
    const left = await (bot.adapter.canStop ? bot.adapter.spares() : bot.readySpares(1))
    assert.deepEqual([await bot.stateOf(frozen.id), left.length], ['paused', bot.adapter.canStop ? 0 : 1])
  })

  test('spares count in maxSandboxes, and keep no conversation out', async (t) => {
    const bot = await fixture.startBot(t, { spares: 2, maxSandboxes: 2 })
    await Promise.all([bot.mark('a'), bot.mark('b')])
    await assert.rejects(bot.open('c'), { reason: 'sandbox.too-many' })
    await sleep(SETTLE_MS)
    assert.equal((await bot.sandboxes()).length, 2)
  })

  test('a connection test makes no spare', async (t) => {
    const bot = await fixture.startBot(t)
    let seen
    const onStep = ({ step }) => step === 'cleanup' && (seen = bot.adapter.spares())
    await bot.environment.test({ ...bot.adapter.config, spares: 2 }, { onStep })
    assert.deepEqual([await seen, await bot.sandboxes()], [[], []])
  })
}

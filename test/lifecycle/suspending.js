const assert = require('node:assert/strict')
const { once } = require('node:events')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { until } = require('../support/service')

const IDLE_MS = 300
/** Runs until the file `done` exists. */
const WAITING = 'while [ ! -e done ]; do sleep 0.05; done'

module.exports = (fixture) => {
  test('first calls share one sandbox, and another conversation cannot see into it', async (t) => {
    const bot = await fixture.startBot(t)
    const ids = await Promise.all(Array.from({ length: 10 }, () => bot.mark('a')))
    assert.deepEqual(await bot.sandboxes(), [{ id: ids[0], state: 'running' }])
    assert.equal(new Set(ids).size, 1)

    const other = await bot.open('b')
    assert.notEqual(other.id, ids[0])
    assert.equal(await other.stat('mark'), undefined)
  })

  test('an idle sandbox is paused, and the next call finds its files', async (t) => {
    const bot = await fixture.startBot(t, { idleMs: IDLE_MS })
    const id = await bot.mark('a')
    await bot.reaches(id, 'paused')
    await until(async () => (await bot.records())[0].state === 'paused', 'the record to say paused')
    assert.equal((await bot.info()).connected, false)
    await bot.assertKept('a', id)
    if (!bot.adapter.canStop) return

    await bot.save({ stopAfterMs: IDLE_MS })
    await bot.reaches(id, 'stopped')
    await bot.assertKept('a', id)
  })

  test('a call that lands just as the idle timer fires succeeds, and runs once', async (t) => {
    const bot = await fixture.startBot(t, { idleMs: IDLE_MS })
    const machine = await bot.open('a')
    const offsets = [-3, 0, 1, 3, 8, 20]
    for (const offset of offsets) {
      assert.equal((await machine.exec({ command: 'printf x >> log' })).exitCode, 0)
      await sleep(IDLE_MS + offset)
    }
    assert.equal(await fixture.readText(machine, 'log'), 'x'.repeat(offsets.length))
  })

  test('a command or a job keeps its sandbox awake until it ends', async (t) => {
    const bot = await fixture.startBot(t, { idleMs: IDLE_MS })
    const [withCommand, withJob] = await Promise.all([bot.open('command'), bot.open('job')])
    const command = withCommand.exec({ command: WAITING })
    const job = await withJob.startJob({ command: WAITING })
    await bot.reaches(await bot.mark('idle'), 'paused')
    for (const machine of [withCommand, withJob]) {
      assert.equal(await bot.stateOf(machine.id), 'running')
      await machine.write('done', '')
    }
    assert.equal((await command).exitCode, 0)
    assert.equal((await withJob.waitJob(job.id)).exitCode, 0)
    await bot.reaches(withCommand.id, 'paused')
    await bot.reaches(withJob.id, 'paused')
  })

  test('a job postpones the pause for maxJobMs at most, and watching it wakes nothing', async (t) => {
    const bot = await fixture.startBot(t, { idleMs: IDLE_MS, maxJobMs: IDLE_MS })
    const machine = await bot.open('a')
    const job = await machine.startJob({ command: WAITING })
    await assert.rejects(machine.watchJob(job.id), { reason: 'sandbox.suspended' })
    await bot.reaches(machine.id, 'paused')
    assert.deepEqual(await bot.environment.jobs(bot.name), [])
    assert.equal(await bot.stateOf(machine.id), 'paused')

    await machine.write('done', '')
    assert.equal((await machine.waitJob(job.id)).state, bot.adapter.pauseEndsJobs ? 'lost' : 'exited')
  })

  test('a stream keeps its sandbox awake only while bytes flow, and waitJob until the job ends', async (t) => {
    const bot = await fixture.startBot(t, { idleMs: 5 * IDLE_MS, maxJobMs: IDLE_MS })
    const printing = 'while [ ! -e done ]; do echo; sleep 0.05; done'
    async function start(conversation, command) {
      const machine = await bot.open(conversation)
      return [machine, (await machine.startJob({ command })).id]
    }
    const [waitedFor, waitedId] = await start('waited', WAITING)
    const waiting = waitedFor.waitJob(waitedId)
    const [flowing, flowingId] = await start('flowing', printing)
    const flowed = once(flowing.attachJob(flowingId).resume(), 'end')

    async function assertSuspended(conversation, command, options) {
      const [machine, id] = await start(conversation, command)
      const [error] = await once(machine.attachJob(id, options).resume(), 'error')
      assert.equal(error.reason, 'sandbox.suspended', conversation)
    }
    await Promise.all([assertSuspended('silent', WAITING), assertSuspended('passive', printing, { passive: true })])
    for (const machine of [waitedFor, flowing]) await machine.write('done', '')
    await Promise.all([waiting, flowed]) // a suspend would have rejected them
  })

  test('a sandbox that someone else paused is resumed', async (t) => {
    const bot = await fixture.startBot(t)
    const id = await bot.mark('a')
    await bot.adapter.pause(id)
    await bot.assertKept('a', id)
  })

  test('a vanished sandbox is replaced, and the loss is announced once', async (t) => {
    const bot = await fixture.startBot(t)
    const id = await bot.mark('a')
    const machine = await bot.open('a')
    await bot.adapter.remove(id)
    await bot.disconnected()

    assert.equal(await machine.stat('mark'), undefined)
    assert.notEqual(machine.id, id)
    assert.deepEqual([machine.takeLossNotice(), machine.takeLossNotice()], [true, false])
    assert.deepEqual((await bot.records()).map((record) => record.id), [machine.id])
  })

  test('a sandbox expires after expireAfterMs', async (t) => {
    const bot = await fixture.startBot(t, { idleMs: IDLE_MS, expireAfterMs: 2 * IDLE_MS })
    await bot.reaches(await bot.mark('a'), 'gone')
    await until(async () => (await bot.records()).length === 0, 'the record to go')
  })
}

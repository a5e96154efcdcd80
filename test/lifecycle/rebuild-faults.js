// A rebuild that is cut short at any step leaves the conversation one whole workspace, and no other sandbox.
const assert = require('node:assert/strict')
const { fork } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { until } = require('../support/service')
const { rebuildAndAct } = require('./rebuild-steps')

const SUM = 'cat $(ls) | md5sum'
const JOURNAL = 'data/chatluna-environment/rebuilds'
const TABLE = 'chatluna_environment_sandbox'

/** A bot whose conversation `a` has been rebuilt once, with enough files that a copy can be cut in the middle. */
async function start(t, fixture) {
  const bot = await fixture.startBot(t)
  const sh = async (command) => (await (await bot.open('a')).exec({ command })).stdout
  let sum = await sh(`for i in 1 2 3 4; do head -c 400000 /dev/urandom > $i; done; ${SUM}`)
  const { steps, error } = await rebuildAndAct(bot.environment, bot.name)
  assert.ifError(error)

  /** Also changes the files, so that a copy from an earlier round cannot pass for the workspace. */
  async function assertWhole(round) {
    await until(async () => (await bot.sandboxes()).length === 1, `one sandbox to be left ${round}`)
    assert.equal(await sh(SUM), sum, round)
    const machine = await bot.open('a')
    assert.deepEqual((await bot.sandboxes()).map(({ id }) => id), [machine.id], round)
    assert.deepEqual((await bot.records()).map(({ conversationId }) => conversationId), ['a'], round)
    assert.deepEqual([machine.takeLossNotice(), machine.takeRollbackNotice()], [false, false], round)
    sum = await sh(`echo more >> 4; ${SUM}`)
    return machine
  }
  const idOf = async () => (await bot.records())[0].id
  return { bot, steps, assertWhole, idOf }
}

/** Stops the bot, runs one that is killed at that point of a rebuild, and starts the bot again. */
function killAt(bot, config, point, afterwards) {
  return bot.restart(async () => {
    const given = JSON.stringify({ baseDir: bot.baseDir, deed: 'rebuild', config: { ...config, point } })
    const [, signal] = await once(fork(require.resolve('./doomed-bot'), [given], { execArgv: [] }), 'exit')
    assert.equal(signal, 'SIGKILL')
    await afterwards?.()
  })
}

const eraseJournal = (bot) => fs.rmSync(path.join(bot.baseDir, JOURNAL), { recursive: true })

module.exports = (fixture) => {
  test('a cancel or a reload at any step', async (t) => {
    const { bot, steps, assertWhole, idOf } = await start(t, fixture)
    const acts = { cancel: () => bot.environment.cancelRebuild(bot.name), reload: () => bot.reload() }
    for (let step = 1; step <= steps; step++) {
      // Each meets the first step and the last, and they share those between.
      for (const act of step === 1 || step === steps ? Object.keys(acts) : [Object.keys(acts)[step % 2]]) {
        const before = await idOf()
        const { error } = await rebuildAndAct(bot.environment, bot.name, { step }, acts[act])
        if (error) assert.equal(error.code, 'CANCELLED', error.message)
        const { id } = await assertWhole(`after a ${act} at step ${step}`)
        if (act === 'cancel') assert.equal(id === before, Boolean(error), 'the outcome is the truth')
        if (step === 1 || step === steps) assert.equal(id === before, step === 1)
      }
    }
  })

  test('kill -9 of the bot while it makes the sandbox, copies, or puts it in place', async (t) => {
    const { bot, steps, assertWhole, idOf } = await start(t, fixture)
    const all = Array.from({ length: steps - 1 }, (_, index) => index + 1)
    // EVERY_STEP=1 kills the bot at each step, and not only at these.
    const early = process.env.EVERY_STEP ? all : [2, 6, steps - 1]
    const late = [{ step: steps, isBefore: true }, { step: steps }, { step: steps + 1 }]
    for (const point of [...early.map((step) => ({ step, isBefore: step === steps - 1 })), ...late]) {
      const before = await idOf()
      ;(await bot.open('a')).takeRebuildNotice()
      await killAt(bot, bot.adapter.config, point)
      const machine = await assertWhole(`after a kill at ${JSON.stringify(point)}`)
      assert.equal(machine.id !== before, late.includes(point))
      assert.equal(machine.takeRebuildNotice(), late.includes(point))
    }
  })

  test('without its records, the bot takes the oldest sandbox that the labels find', async (t) => {
    const { bot, assertWhole, idOf } = await start(t, fixture)
    const id = await idOf()
    await killAt(bot, bot.adapter.config, { step: 2 }, async () => {
      assert.equal((await bot.sandboxes()).length, 2)
      eraseJournal(bot)
    })
    await until(async () => (await bot.app.database.remove(TABLE, {})).matched, 'its record')
    await bot.restart()
    await bot.open('a')
    assert.equal((await assertWhole('without records')).id, id)
  })

  test('with a record from before the rebuild, the conversation still finds its files', async (t) => {
    const bot = await fixture.startBot(t)
    await bot.mark('a')
    const rows = await until(async () => {
      const found = await bot.app.database.get(TABLE, {})
      return found.length > 0 && found
    })
    await bot.environment.rebuild(bot.name, 'a')
    await bot.restart(() => eraseJournal(bot))
    await bot.app.database.upsert(TABLE, rows)
    // The instance that stops would store what it knows.
    const upsert = t.mock.method(bot.app.database, 'upsert', async () => {})
    await bot.restart()
    upsert.mock.restore()
    assert.equal((await bot.records())[0].id, rows[0].id)
    const machine = await bot.open('a')
    assert.equal(await fixture.readText(machine, 'mark'), 'a')
    assert.deepEqual((await bot.sandboxes()).map(({ id }) => id), [machine.id])
  })

  test('a new sandbox that vanishes, an edit and a close each end a rebuild truthfully', async (t) => {
    const { bot, assertWhole, idOf } = await start(t, fixture)
    const id = await idOf()
    const removeNew = async () => bot.adapter.remove((await bot.sandboxes()).find((each) => each.id !== id).id)
    const machine = await bot.open('a')
    // A command in flight keeps the rebuild waiting, with both sandboxes made.
    async function disturb(act) {
      const command = machine.exec({ command: 'while [ ! -e /tmp/go ]; do sleep 0.05; done; rm /tmp/go' })
      const job = await machine.startJob({ command: 'read line; touch /tmp/go; sleep 100', tty: true })
      const terminal = machine.attachJob(job.id, { passive: true }).on('error', () => {})
      const { error } = await rebuildAndAct(bot.environment, bot.name, { step: 1 }, async () => {
        await until(async () => (await bot.sandboxes()).length === 2, 'the new sandbox')
        await until(async () => (await bot.sandboxes()).every(({ state }) => state === 'running'), 'it to run')
        await act()
        terminal.write('\n')
      })
      await Promise.allSettled([command])
      return error
    }
    assert.ok(await disturb(removeNew))
    assert.equal((await assertWhole('after the new one vanished')).id, id)
    assert.ok((await bot.records())[0].rebuildFailure)

    const edit = () => bot.save({ root: bot.adapter.otherRoot ?? '/tmp/elsewhere' })
    const edited = await rebuildAndAct(bot.environment, bot.name, { step: 1 }, edit)
    assert.equal(edited.error?.reason, 'rebuild.edited')
    await bot.save()
    assert.equal((await assertWhole('after an edit')).id, id)

    const close = () => bot.environment.close(bot.name, 'a')
    const closed = await rebuildAndAct(bot.environment, bot.name, { step: 3 }, close)
    assert.equal(closed.error?.reason, 'rebuild.cancelled')
    assert.deepEqual(await bot.sandboxes(), [])
  })
}

// A pause that fails leaves a sandbox with its previous snapshot.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { setUp, sh } = require('./setup')

const TABLE = 'chatluna_environment_sandbox'
const STATE = '/var/tmp/chatluna-environment/state'

/** Conversation a has a snapshot with the file `mark`, and has since written `later`. Only one sandbox may run. */
async function withSnapshot(t) {
  const fixture = await setUp(t, { machine: { maxRunning: 1 } })
  const { e2b, bot } = fixture
  const sandbox = e2b.sandboxes.get(await bot.mark('a'))
  await bot.mark('b')
  await (await bot.open('a')).write('later', '')

  return {
    ...fixture,
    sandbox,
    failNextSnapshot: () => t.mock.method(e2b, 'snapshot', () => false, { times: 1 }),
    /** What conversation a finds, and is told. */
    async reopen() {
      const machine = await bot.open('a')
      assert.deepEqual([machine.id, machine.takeLossNotice()], [sandbox.id, false])
      return { files: await sh(machine, 'echo *'), isTold: machine.takeRollbackNotice() }
    },
    warnings: async () => (await bot.info()).warnings.map(({ reason }) => reason),
  }
}

test('a failed pause is announced once, to its own conversation and the operator, each time', async (t) => {
  const { bot, failNextSnapshot, reopen, warnings } = await withSnapshot(t)
  for (let round = 0; round < 2; round++) {
    failNextSnapshot()
    assert.equal((await bot.open('b')).takeRollbackNotice(), false)
    assert.deepEqual(await reopen(), { files: 'mark', isTold: true })
    assert.deepEqual(await reopen(), { files: 'mark', isTold: false })
    assert.deepEqual(await warnings(), ['sandbox.rolled-back'])
    await (await bot.open('a')).write('later', '')
  }
  await bot.open('b')
  assert.deepEqual(await reopen(), { files: 'later mark', isTold: false })
})

test('the count, and a notice that nobody has taken, outlast a restart', async (t) => {
  const { bot, sandbox, reopen } = await withSnapshot(t)
  await bot.restart(() => sandbox.pause(() => false))
  await bot.open('a')
  await bot.restart()
  assert.deepEqual(await reopen(), { files: 'mark', isTold: true })
  await bot.restart()
  assert.deepEqual(await reopen(), { files: 'mark', isTold: false })
})

test('a reload does not hang up on a pause', async (t) => {
  const { e2b, bot, reopen, warnings } = await withSnapshot(t)
  const saving = new Promise((resolve) => {
    t.mock.method(e2b, 'snapshot', () => new Promise(resolve), { times: 1 })
  })
  const interrupted = assert.rejects(bot.open('b'))
  const finishSaving = await saving
  await bot.reload()
  await interrupted
  await until(async () => (await bot.records()).every(({ state }) => state === 'paused'), 'the new listing')
  finishSaving(true)
  assert.deepEqual([await reopen(), await warnings()], [{ files: 'later mark', isTold: false }, []])
})

test('a sandbox and a record without a count open as they are, and are counted from then on', async (t) => {
  const { bot, sandbox, failNextSnapshot, reopen, warnings } = await withSnapshot(t)
  const [scope] = fs.readdirSync(sandbox.vm.hostPath(STATE))
  fs.rmSync(sandbox.vm.hostPath(`${STATE}/${scope}/generation`))
  await bot.app.database.set(TABLE, {}, { generation: 0 })
  await bot.reload()
  assert.deepEqual([await reopen(), await warnings()], [{ files: 'later mark', isTold: false }, []])

  await bot.open('b')
  await (await bot.open('a')).remove('later')
  failNextSnapshot()
  await bot.open('b')
  assert.deepEqual(await reopen(), { files: 'later mark', isTold: true })
})

test('a count that a command removes or spoils is no rollback, and nor is a reset', async (t) => {
  const { bot, reopen, warnings } = await withSnapshot(t)
  for (const command of ['rm generation', 'echo text > generation', 'rm generation; mkdir generation']) {
    await sh(await bot.open('a'), `cd ${STATE}/*; ${command}`)
    await bot.open('b')
    assert.deepEqual(await reopen(), { files: 'later mark', isTold: false }, command)
  }
  await bot.environment.close(bot.name, 'b')
  await bot.open('b')
  await bot.reload()
  assert.deepEqual([(await bot.open('b')).takeRollbackNotice(), await warnings()], [false, []])
})

test('a first pause that fails loses the sandbox, and that is announced', async (t) => {
  const { e2b, bot } = await setUp(t, { machine: { maxRunning: 1 } })
  await bot.mark('a')
  t.mock.method(e2b, 'snapshot', () => false, { times: 1 })
  await bot.mark('b')
  const machine = await bot.open('a')
  assert.deepEqual([machine.takeLossNotice(), machine.takeRollbackNotice()], [true, false])
})

test('a rebuild keeps the old sandbox if the new one cannot be saved, and starts the count afresh', async (t) => {
  const { e2b, bot } = await setUp(t)
  const id = await bot.mark('a')
  t.mock.method(e2b, 'snapshot', () => false, { times: 1 })
  await assert.rejects(bot.environment.rebuild(bot.name, 'a'), { reason: 'rebuild.vanished' })
  await bot.assertKept('a', id)
  assert.equal((await bot.sandboxes()).length, 1)

  await bot.environment.rebuild(bot.name, 'a')
  await bot.assertKept('a', (await bot.sandboxes())[0].id)
})

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const kind = require('../../../js/service/kinds/e2b')
const { awaitFile, uniqueSleep } = require('../../support/processes')
const { until } = require('../../support/service')
const { setUp, sh } = require('./setup')

const HOUR_MS = 3600 * 1000

/** Renews many times a second instead of once a minute. */
function hurryRenewals(t) {
  const { settings } = kind
  t.mock.method(kind, 'settings', async (config) => {
    const { backend, session } = await settings(config)
    return { backend: { ...backend, renewMs: 50 }, session }
  })
}

/** As if the sandbox had run for nearly the tier's hour. */
function age(sandbox, leftS) {
  sandbox.startedAt = Date.now() - HOUR_MS + leftS * 1000
  sandbox.setTimeout(leftS)
}

test('a running sandbox is renewed, through faults too, and a paused one is not', async (t) => {
  hurryRenewals(t)
  const { e2b, bot, callsTo, count, isConnected } = await setUp(t)
  const sandbox = e2b.sandboxes.get(await bot.mark('a'))
  e2b.intercept('timeout', ({ response }) => void response.destroy(), 2)
  sandbox.setTimeout(550)
  const { endAt } = sandbox
  await until(() => sandbox.endAt > endAt, 'a renewal')
  assert.deepEqual([await isConnected(), count('pause')], [true, 0])

  await sandbox.pause()
  await until(async () => (await bot.records())[0].state === 'paused', 'the record to say paused')
  const renewals = count('timeout')
  await bot.mark('b')
  await until(() => count('timeout') > renewals + 2, 'renewals of the other sandbox')
  assert.ok(callsTo('timeout').slice(renewals).every(({ path }) => !path.includes(sandbox.id)))
  await bot.assertKept('a', sandbox.id)
})

test('with the bot gone the timeout pauses a sandbox, which freezes its job and keeps its files', async (t) => {
  const { e2b, bot } = await setUp(t)
  const sandbox = e2b.sandboxes.get(await bot.mark('a'))
  const command = 'until [ -e done ]; do echo >> ticks; sleep 0.01; done; exit 3'
  const job = await (await bot.open('a')).startJob({ command })
  const ticks = () => fs.statSync(sandbox.vm.hostPath('/home/user/work/ticks'), { throwIfNoEntry: false })?.size
  await until(ticks, 'the job to run')

  await bot.restart(async () => {
    sandbox.setTimeout(0)
    await bot.reaches(sandbox.id, 'paused')
    await sandbox.vm.freeze()
    await sleep(100)
    const frozenAt = ticks()
    await sleep(100)
    assert.equal(ticks(), frozenAt)
  })
  await bot.assertKept('a', sandbox.id)
  const machine = await bot.open('a')
  await machine.write('done', '')
  assert.equal((await machine.waitJob(job.id)).exitCode, 3)
})

test('a sandbox is paused ahead of the tier\'s cut, and a call made meanwhile waits and runs once', async (t) => {
  hurryRenewals(t)
  const { e2b, bot } = await setUp(t)
  const machine = await bot.open('a')
  const job = await machine.startJob({ command: awaitFile('done') })
  const sandbox = e2b.sandboxes.get(machine.id)
  const call = new Promise((resolve) => e2b.intercept('pause', async ({ answer }) => {
    resolve(sh(machine, 'echo once >> log; touch done; cat log'))
    await sleep(100)
    return answer()
  }))
  age(sandbox, 80)
  assert.equal(await call, 'once')
  assert.ok(sandbox.startedAt > Date.now() - HOUR_MS / 2, 'the hour began again')
  assert.equal((await machine.waitJob(job.id)).exitCode, 0)
  assert.deepEqual([machine.id, machine.takeLossNotice()], [sandbox.id, false])
})

test('the pause ahead of the cut waits for a call to end, until no time is left', async (t) => {
  hurryRenewals(t)
  const { e2b, bot, count } = await setUp(t)
  const machine = await bot.open('a')
  const sandbox = e2b.sandboxes.get(machine.id)
  const finishing = sh(machine, `${awaitFile('done')}; echo finished`)
  await machine.stat('.')
  age(sandbox, 400)
  const renewals = count('timeout')
  await until(() => count('timeout') > renewals + 2, 'more renewals')
  await machine.write('done', '')
  assert.equal(await finishing, 'finished')
  await bot.reaches(sandbox.id, 'paused')

  const endless = machine.exec({ command: 'touch began; sleep 300' })
  const cut = assert.rejects(endless, { code: 'OUTCOME_UNKNOWN', message: /as long as E2B allows/ })
  await until(() => machine.stat('began'), 'the command to begin')
  age(sandbox, 80)
  await cut
})

test('reconnecting just before the cut begins a new hour first, by the service\'s clock', async (t) => {
  const { e2b, bot, count, isConnected } = await setUp(t)
  const sandbox = e2b.sandboxes.get(await bot.mark('a'))
  async function reconnect() {
    sandbox.cutStreams()
    await until(async () => !await isConnected(), 'the link to end')
    await bot.assertKept('a', sandbox.id)
  }
  e2b.intercept('get', () => {
    const now = Date.now() - 24 * HOUR_MS
    return [200, { ...sandbox.detail(), endAt: new Date(now + 300_000) }, { Date: new Date(now).toUTCString() }]
  })
  await reconnect()
  assert.deepEqual([count('get'), count('pause')], [1, 0])

  age(sandbox, 80)
  await reconnect()
  assert.equal(count('pause'), 1)
  assert.ok(sandbox.endAt > Date.now() + 200_000)
})

test('a cut that comes unannounced fails the call in flight, and the next one finds the files', async (t) => {
  const { e2b, bot, count } = await setUp(t)
  const id = await bot.mark('a')
  const machine = await bot.open('a')
  const sleeper = uniqueSleep()
  const cut = assert.rejects(machine.exec({ command: sleeper.command }), { code: 'OUTCOME_UNKNOWN' })
  await until(() => sleeper.count(machine), 'the command to begin')
  await e2b.sandboxes.get(id).expire()
  await cut
  await until(() => count('SendSignal'), 'the signal that misses')
  await bot.assertKept('a', id)
  // Well before the old runner would give up by itself.
  await until(async () => await sleeper.count(machine) === 0, 'the command to end', 30_000)
})

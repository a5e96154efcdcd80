// What streams cost the runner, as /proc shows it. test/contract/streams.js has what every kind does alike.
const assert = require('node:assert/strict')
const { setMaxListeners } = require('node:events')
const { test } = require('node:test')
const { installRunner } = require('../support/bare-runner')
const { failureOf } = require('../support/files')
const { countThreads, ownRunners } = require('../support/host-processes')
const { startService, temporaryFolder, until } = require('../support/service')
const { bareMachine } = require('./bare-machine')

/** A machine with a job that runs until the test ends. `limits` is shell code to run before the runner. */
async function machineWithJob(t, limits = 'true') {
  const folder = temporaryFolder()
  const machine = await bareMachine(folder, `${limits}; exec ${installRunner(`${folder}/runner`)} "$@"`)
  const { id } = await machine.startJob({ command: 'sleep 300' })
  t.after(() => machine.killJob(id).finally(machine.detach))
  return { machine, id }
}

/** Resolves once the runner has opened or refused them all. Each of the promises gives a job or an error. */
async function startWaits(machine, id, count, signal) {
  const waits = Array.from({ length: count }, () => machine.waitJob(id, signal).catch((error) => error))
  await failureOf(machine.waitJob('00000000')) // streams are opened in order
  return waits
}

const outcomesOf = async (waits) => (await Promise.all(waits)).map((outcome) => outcome.code ?? outcome.state)

test('500 streams add no thread, and fit under a soft limit of 256 descriptors that commands keep', async (t) => {
  const { machine, id } = await machineWithJob(t, 'ulimit -Sn 256')
  const [runner] = ownRunners()
  const threads = countThreads(runner)
  const waits = await startWaits(machine, id, 500)
  assert.ok(countThreads(runner) <= threads, `${countThreads(runner)} threads after ${threads}`)
  assert.equal((await machine.exec({ command: 'ulimit -Sn' })).stdout, '256\n')
  await machine.killJob(id)
  assert.deepEqual(await outcomesOf(waits), Array(500).fill('killed'))
})

test('near a hard limit on descriptors, streams are refused and calls still work', async (t) => {
  const { machine, id } = await machineWithJob(t, 'ulimit -n 256')
  const waits = await startWaits(machine, id, 300)
  assert.match((await waits.at(-1)).message, /ulimit -n/)
  assert.equal((await machine.exec({ command: 'echo meanwhile' })).stdout, 'meanwhile\n')
  await machine.killJob(id)
  assert.deepEqual(new Set(await outcomesOf(waits)), new Set(['killed', 'LIMIT']))
})

test('the stream past a link\'s 1,024 is refused, and cancelled ones give their places back', async (t) => {
  const { machine, id } = await machineWithJob(t)
  const controller = new AbortController()
  setMaxListeners(0, controller.signal)
  const waits = await startWaits(machine, id, 1025, controller.signal)
  assert.match((await waits.at(-1)).message, /limit of 1024/)
  controller.abort()
  assert.deepEqual(await outcomesOf(waits), [...Array(1024).fill('CANCELLED'), 'LIMIT'])
  await until(async () => (await failureOf(machine.waitJob('00000000'))).code === 'NOT_FOUND', 'a free place')
  assert.equal(machine.linksOpened(), 1)
})

test('watched jobs keep no link alive that an edit has retired', async (t) => {
  const service = await startService()
  t.after(() => service.stop())
  const machine = await service.environment.open('local', 'c')
  const { id } = await machine.startJob({ command: 'sleep 300' })
  const watches = Array.from({ length: 128 }, () => machine.watchJob(id))
  await failureOf(machine.waitJob('00000000'))
  const before = ownRunners()
  await service.environment.save({ kind: 'local', name: 'local', env: { EDITED: 'yes' } })
  await until(() => !ownRunners().some((pid) => before.includes(pid)), 'the old runner to exit')
  await machine.killJob(id)
  assert.deepEqual(await outcomesOf(watches), Array(128).fill('killed'))
})

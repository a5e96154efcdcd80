const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const { after, before, test } = require('node:test')
const { Worker } = require('node:worker_threads')
const { Logger } = require('koishi')
const { addon } = require('../../../js/native')
const { problem, startE2b } = require('../../support/e2b')
const { startService, temporaryFolder, until } = require('../../support/service')

let service
before(async () => service = await startService())
after(() => service.stop())

/** Each resolves once a connection test has come that far, to a function that lets it go on. */
const hold = (name, { skip = 0, reply } = {}) => (e2b) => new Promise((resolve) => {
  if (skip) e2b.intercept(name, ({ answer }) => answer(), skip)
  e2b.intercept(name, async ({ answer }) => {
    if (reply) resolve(() => {})
    else await new Promise(resolve)
    return reply ?? answer()
  })
})

const MOMENTS = {
  'the listing': hold('list'),
  'the create': hold('create'),
  'the wait before a retry': hold('create', { reply: problem(429, 'rate limit exceeded') }),
  'the start': hold('Start'),
  'the script': hold('SendInput'),
  'the upload': hold('SendInput', { skip: 1 }),
  'the clean-up': hold('kill'),
}

async function standIn(t) {
  const e2b = await startE2b()
  t.after(() => e2b.stop())
  return e2b
}

test('a shell whose script never comes, as after a crash of the bot, ends by itself', async (t) => {
  const e2b = await standIn(t)
  const ENVELOPE_BYTES = 5
  let started
  e2b.intercept('Start', ({ body, answer }) => {
    started = JSON.parse(body.subarray(ENVELOPE_BYTES)).process
    return answer()
  })
  await service.environment.test(e2b.config)
  const shell = spawn(started.cmd, started.args.map((arg) => arg.replace('timeout 60', 'timeout 0.1')))
  t.after(() => shell.kill())
  await once(shell, 'exit', { signal: AbortSignal.timeout(30_000) })
})

const IN_WORKER = `
  const { workerData: { support, baseDir, config } } = require('node:worker_threads')
  require(support).startService({ baseDir }).then(({ environment }) => environment.test(config))`

for (const [moment, reach] of Object.entries(MOMENTS)) {
  test(`cancelling during ${moment} leaves no op, connection or sandbox`, async (t) => {
    const e2b = await standIn(t)
    const controller = new AbortController()
    const reached = reach(e2b)
    const outcome = service.environment.test(e2b.config, { signal: controller.signal }).catch((error) => error)
    const goOn = await reached
    controller.abort()
    goOn()
    // By the clean-up the test has its result.
    assert.equal((await outcome).code, moment === 'the clean-up' ? undefined : 'CANCELLED')
    assert.equal(e2b.sandboxes.size, 0)
    await until(() => addon().liveOps() === 0 && e2b.sockets.size === 0, 'all to be closed', 30_000)
  })

  test(`a worker that is terminated during ${moment} leaves no connection`, async (t) => {
    const e2b = await standIn(t)
    const reached = reach(e2b)
    const support = require.resolve('../../support/service')
    const workerData = { support, baseDir: temporaryFolder(), config: e2b.config }
    const worker = new Worker(IN_WORKER, { eval: true, workerData })
    await reached
    assert.equal(await worker.terminate(), 1)
    await until(() => e2b.sockets.size === 0, 'the connections to close')
  })
}

for (const name of ['connect', 'get', 'pause']) {
  test(`an unload while the service does not answer a ${name} call leaves no op or connection`, async (t) => {
    const e2b = await standIn(t)
    const bot = await startService()
    await bot.environment.save({ ...e2b.config, idleMs: 200 })
    const reached = hold(name)(e2b)
    await bot.environment.open(e2b.config.name, 'a')
    if (name !== 'pause') await bot.reload()
    const goOn = await reached
    await bot.stop()
    // The unload has not waited for a pause, which alone is left to finish.
    if (name === 'pause') {
      goOn()
      await until(() => [...e2b.sandboxes.values()][0]?.state === 'paused', 'the pause')
    }
    await until(() => addon().liveOps() === 0 && e2b.sockets.size === 0, 'all to be closed', 30_000)
    assert.equal(e2b.sandboxes.size, 1)
  })
}

test('records that are queued when the database closes log nothing, and their sandbox is found again', async (t) => {
  const e2b = await standIn(t)
  const bot = await startService()
  await bot.environment.save(e2b.config)
  const { prototype } = require('@minatojs/driver-sqlite').default
  const held = []
  const upsert = t.mock.method(prototype, 'upsert', () => new Promise((resolve) => held.push(resolve)))
  const { id } = await bot.environment.open(e2b.config.name, 'a')
  await bot.environment.open(e2b.config.name, 'b')
  const warnings = []
  Logger.targets.push({ record: ({ type, content }) => type === 'warn' && warnings.push(content) })
  t.after(() => Logger.targets.pop())
  await bot.stop()
  upsert.mock.restore()
  for (const release of held) release({})

  const again = await startService({ baseDir: bot.baseDir })
  t.after(() => again.stop())
  assert.equal((await again.environment.open(e2b.config.name, 'a')).id, id)
  assert.deepEqual(warnings, [])
})

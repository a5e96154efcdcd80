// Spares while the engine fails and the bot dies. test/lifecycle/spares.js has the rest.
const assert = require('node:assert/strict')
const { fork } = require('node:child_process')
const { once } = require('node:events')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { useEngine } = require('./setup')

const engine = useEngine()
const idsOf = (sandboxes) => sandboxes.map(({ id }) => id).sort()
const warningsOf = async (bot) => (await bot.info()).warnings.map(({ reason }) => reason)

/** Nothing exists but the conversations' sandboxes and one ready spare. */
async function assertNoLeak(bot) {
  const spares = await bot.readySpares(1)
  assert.deepEqual(idsOf(await bot.sandboxes()), [...idsOf(await bot.records()), ...spares].sort())
}

test('a kill of the bot before or after any request leaks no spare', async (t) => {
  const { bot, proxy, config } = await engine.startProxiedBot(t, { spares: 1 })
  await bot.readySpares(1)
  const points = [
    ['remove', false], ['create', false], ['create', true], ['install', true], ['start', true], ['remove', true],
    ['upgrade', false], ['rename', false], ['rename', true],
  ]
  await bot.restart(async () => {
    for (const [step, isDone] of points) {
      const stalled = proxy.stall(step)
      const deed = JSON.stringify({ baseDir: bot.baseDir, deed: 'takeSpare', config })
      const child = fork(require.resolve('../../lifecycle/doomed-bot'), [deed], { execArgv: [] })
      const exited = once(child, 'exit')
      const request = await Promise.race([stalled, exited.then(() => assert.fail(`the bot ended before ${step}`))])
      if (isDone) await request.perform()
      child.kill('SIGKILL')
      await exited
      request.cut()
      assert.ok((await bot.sandboxes()).length <= 1, `a spare leaked before ${step}`)
    }
  })
  await assertNoLeak(bot)
  assert.deepEqual((await bot.records()).map(({ conversationId }) => conversationId), ['a'])
})

test('a spare that the engine makes only after the next start has looked is removed', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const stalled = proxy.stall('create')
  await bot.save({ spares: 1 })
  const request = await stalled
  await request.hold()
  await bot.reload()
  await until(() => proxy.requests.filter(({ step }) => step === 'create').length > 1, 'the next start\'s spare')
  const { Id } = JSON.parse(await request.perform())
  await bot.reaches(Id, 'gone')
  await assertNoLeak(bot)
})

test('a rename that arrives after a restart gives nobody another\'s sandbox', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t, { spares: 1 })
  const [spare] = await bot.readySpares(1)
  const stalled = proxy.stall('rename')
  const opening = assert.rejects(bot.open('a'), { code: 'CANCELLED' })
  const request = await stalled
  await request.hold()
  proxy.intercept('remove', ({ reply }) => reply(500, { message: 'not now' }))
  await bot.reload()
  await opening
  await until(async () => (await warningsOf(bot)).includes('sandbox.spares-failed'), 'the removal to fail')
  assert.notEqual(await bot.mark('b'), spare)

  await request.perform()
  assert.equal(await bot.mark('a'), spare)
  proxy.heal()
  await assertNoLeak(bot)
  await bot.assertKept('a', spare)
})

test('a rename whose reply is lost counts, and one that fails costs only time', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t, { spares: 1 })
  const [first] = await bot.readySpares(1)
  proxy.intercept('rename', ({ loseReply }) => loseReply(), 1)
  assert.equal(await bot.mark('a'), first)

  const [second] = await bot.readySpares(1)
  proxy.intercept('rename', ({ reply }) => reply(403, { message: 'forbidden' }), 1)
  await bot.assertKept('b', await bot.mark('b'))
  assert.equal(await bot.stateOf(second), 'gone')
  await assertNoLeak(bot)
})

test('an engine that fails is asked ever more rarely, and the operator is warned until it works', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const times = []
  proxy.intercept('create', ({ reply }) => times.push(performance.now()) && reply(500, { message: 'disk full' }))
  await bot.save({ spares: 3 })
  await until(() => times.length === 3, 'three attempts')
  assert.ok(times[1] - times[0] > 900 && times[2] - times[1] > 1900, String(times))
  assert.match((await bot.info()).warnings.find(({ reason }) => reason === 'sandbox.spares-failed').message, /disk full/)

  proxy.heal()
  await bot.save({ spares: 1 })
  await assertNoLeak(bot)
  assert.ok(!(await warningsOf(bot)).includes('sandbox.spares-failed'))
})

test('a move to another address removes the spares through the old one', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t, { spares: 1 })
  const [spare] = await bot.readySpares(1)
  await bot.save({ host: engine.config.host, spares: 0 })
  assert.deepEqual(await bot.sandboxes(), [])
  assert.ok(proxy.requests.some(({ step, path }) => step === 'remove' && path.includes(spare)))
})

test('a container as 0.1.0 made it is found, and one that was renamed by hand is left alone', async (t) => {
  const bot = await engine.startBot(t, { spares: 1 })
  const [spare] = await bot.readySpares(1)
  const { Labels } = (await engine.docker.getContainer(spare).inspect()).Config
  const [installation, machine] = ['installation', 'machine'].map((name) => Labels[`chatluna-environment.${name}`])
  const create = (label, key) => engine.docker.createContainer({
    name: `chatluna-${installation}-${machine}-${key}`,
    Image: engine.config.image,
    Entrypoint: ['/.chatluna-environment/runner'],
    Cmd: ['init'],
    HostConfig: { NetworkMode: 'none' },
    Labels: { ...Labels, 'chatluna-environment.conversation': label },
  })
  const [old, renamed] = [await create('old', 'old'), await create('kept', 'kept-backup')]
  try {
    await bot.restart()
    await bot.readySpares(1)
    assert.deepEqual((await bot.records()).map(({ conversationId, id }) => [conversationId, id]), [['old', old.id]])
    assert.equal(await bot.mark('old'), old.id)
    await bot.environment.close(bot.name)
    assert.deepEqual(idsOf(await bot.sandboxes()), [renamed.id])
  } finally {
    await renamed.remove()
  }
})

// What only Docker has of a rebuild: users, mounts, and an engine that fails.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { temporaryFolder, until } = require('../../support/service')
const { sh, useEngine } = require('./setup')

const engine = useEngine()

function hostFolder() {
  const source = temporaryFolder()
  fs.writeFileSync(path.join(source, 'shared'), 'host')
  return source
}

test('the files pass to a new user, also where the old one cannot make the new root', async (t) => {
  const bot = await engine.startBot(t, { user: '1000' })
  await bot.mark('a')
  await bot.save({ user: '1001', root: '/data' })
  await bot.environment.rebuild(bot.name)
  assert.equal(await sh(await bot.open('a'), 'echo >> mark; pwd; stat -c %u mark; cat mark'), '/data\n1001\na')
})

test('a file that its user cannot read fails the rebuild by name, and nothing is lost', async (t) => {
  const bot = await engine.startBot(t, { user: '1000' })
  const id = await bot.mark('a')
  await sh(await bot.open('a'), 'echo > locked; chmod 0 locked')
  await assert.rejects(bot.environment.rebuild(bot.name, 'a'), { message: /locked/ })
  await bot.assertKept('a', id)
  assert.equal((await bot.sandboxes()).length, 1)
})

test('what lay on a mount that was taken away is not copied', async (t) => {
  for (const target of ['/work/data', '/work']) {
    const source = hostFolder()
    const bot = await engine.startBot(t, { mounts: [{ source, target, writable: true }] })
    await bot.mark('a')
    await bot.save({ mounts: [] })
    await bot.environment.rebuild(bot.name)
    assert.equal(await sh(await bot.open('a'), 'find . -type f'), target === '/work' ? '' : './mark')
    assert.ok(fs.existsSync(path.join(source, 'shared')))
    await bot.environment.remove(bot.name)
  }
})

test('a sandbox\'s files are never written to a new mount, nor hidden by it', async (t) => {
  const source = hostFolder()
  const bot = await engine.startBot(t)
  const id = await bot.mark('a')
  await (await bot.open('a')).write('data/shared', 'sandbox')
  for (const target of ['/work', '/work/data']) {
    await bot.save({ mounts: [{ source, target, writable: true }] })
    await assert.rejects(bot.environment.rebuild(bot.name, 'a'), { code: 'INVALID', message: /on a mount/ })
    await bot.assertKept('a', id)
  }
  await (await bot.open('a')).move('data/shared', 'mine')
  await bot.environment.rebuild(bot.name)
  assert.equal(await sh(await bot.open('a'), 'cat mine data/shared'), 'sandboxhost')
  assert.deepEqual(fs.readdirSync(source), ['shared'])
})

test('settings that make no sandbox leave the old one and its jobs running', async (t) => {
  const bot = await engine.startBot(t)
  const machine = await bot.open('a')
  await machine.startJob({ command: 'sleep 100' })
  await bot.save({ mounts: [{ source: path.join(temporaryFolder(), 'missing'), target: '/data' }] })
  await assert.rejects(bot.environment.rebuild(bot.name, 'a'), { reason: 'docker.bad-mount' })
  assert.deepEqual((await machine.jobs()).map(({ state }) => state), ['running'])
  assert.equal((await bot.sandboxes()).length, 1)
})

test('while the old sandbox cannot be destroyed no call reaches it, and a later one finishes the job', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const id = await bot.mark('a')
  proxy.intercept('remove', ({ reply }) => reply(500, { message: 'busy' }))
  await assert.rejects(bot.environment.rebuild(bot.name, 'a'), { reason: 'rebuild.unfinished' })
  await bot.restart()
  await assert.rejects(bot.open('a'), { reason: 'rebuild.unfinished' })
  proxy.heal()
  const machine = await bot.open('a')
  assert.deepEqual([await sh(machine, 'cat mark'), await bot.stateOf(id)], ['a', 'gone'])
  assert.deepEqual([machine.takeLossNotice(), machine.takeRebuildNotice()], [false, true])
})

test('a new sandbox that cannot be destroyed after a failure is a warning, until a restart removes it', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t)
  const id = await bot.mark('a')
  await sh(await bot.open('a'), `mkdir -p ${'d/'.repeat(120)}`)
  proxy.intercept('remove', ({ reply }) => reply(500, { message: 'busy' }))
  await assert.rejects(bot.environment.rebuild(bot.name, 'a'), { code: 'LIMIT' })
  await bot.assertKept('a', id)
  assert.ok((await bot.info()).warnings.some(({ reason }) => reason === 'rebuild.left-behind'))
  await bot.restart(() => proxy.heal())
  await until(async () => (await bot.sandboxes()).length === 1, 'the new sandbox to go')
  await bot.assertKept('a', id)
})

test('a paused sandbox that is locked out is stopped first, so its frozen jobs do not go on', async (t) => {
  const settings = { mounts: [{ source: hostFolder(), target: '/data' }], idleMs: 200, maxJobMs: 200 }
  const { bot, proxy } = await engine.startProxiedBot(t, settings)
  const machine = await bot.open('a')
  await machine.startJob({ command: 'sleep 100' })
  const { id } = machine
  await until(async () => (await bot.records())[0].state === 'paused', 'it to be paused')
  await bot.save({ mounts: [], idleMs: 60_000 })
  const earlier = proxy.requests.length
  await bot.environment.rebuild(bot.name)
  const steps = proxy.requests.slice(earlier).filter((request) => request.path.includes(id)).map(({ step }) => step)
  assert.deepEqual(steps.filter((step) => step !== 'inspect').slice(0, 2), ['unpause', 'stop'])
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { startService, until } = require('../support/service')

module.exports = (fixture) => {
  test('closing one conversation gives it an empty sandbox, and spares the others', async (t) => {
    const bot = await fixture.startBot(t)
    const [closed, spared] = await Promise.all([bot.mark('closed'), bot.mark('spared')])
    const machine = await bot.open('closed')
    const command = assert.rejects(machine.exec({ command: 'touch began; sleep 300' }), { reason: 'machine.closed' })
    await until(() => machine.stat('began'), 'the command to begin')
    await bot.environment.close(bot.name, 'closed')
    await command

    assert.equal(await bot.stateOf(closed), 'gone')
    assert.equal(await machine.stat('mark'), undefined)
    await bot.assertKept('spared', spared)
  })

  test('closing a machine destroys suspended sandboxes too, and nobody else\'s', async (t) => {
    const bot = await fixture.startBot(t, { idleMs: 300 })
    await bot.environment.save({ ...bot.adapter.config, name: 'sibling' })
    const stranger = await startService()
    await stranger.environment.save(bot.adapter.config)
    try {
      const spared = await Promise.all([bot.environment.open('sibling', 'a'), stranger.environment.open(bot.name, 'a')])
      await bot.reaches(await bot.mark('a'), 'paused')
      await bot.mark('b')
      await bot.environment.close(bot.name)
      assert.deepEqual((await bot.sandboxes()).map(({ id }) => id).sort(), spared.map(({ id }) => id).sort())
      assert.deepEqual(await bot.records(), [])
    } finally {
      await Promise.all([bot.environment.remove('sibling'), stranger.environment.remove(bot.name)])
      await stranger.stop()
    }
  })

  test('removing a machine while a sandbox is being made leaves none', async (t) => {
    const bot = await fixture.startBot(t)
    const opening = Promise.allSettled([bot.open('a')])
    await until(async () => (await bot.sandboxes()).length > 0, 'the sandbox to exist')
    await bot.environment.remove(bot.name)
    await opening
    assert.deepEqual(await bot.sandboxes(), [])
  })

  test('a caller that gives up while its sandbox is being made leaves it on record', async (t) => {
    const bot = await fixture.startBot(t)
    const controller = new AbortController()
    const cancelled = assert.rejects(bot.open('a', { signal: controller.signal }), { code: 'CANCELLED' })
    const patient = bot.mark('a')
    setImmediate(() => controller.abort())
    await cancelled
    assert.deepEqual([await patient], (await bot.records()).map(({ id }) => id))
  })

  test('an edit keeps the files and marks the sandbox, and a privilege taken away locks it out', async (t) => {
    const bot = await fixture.startBot(t, { network: false })
    const id = await bot.mark('old')
    await bot.save({ network: true, env: { EDITED: 'yes' } })
    await bot.assertKept('old', id)
    assert.equal((await (await bot.open('old')).exec({ command: 'echo $EDITED' })).stdout, 'yes\n')
    await bot.mark('new')
    const outdated = Object.fromEntries((await bot.records()).map((record) => [record.conversationId, record.outdated]))
    assert.deepEqual(outdated, { old: true, new: false })

    await bot.save({ network: false })
    await assert.rejects(bot.mark('new'), { code: 'DENIED', reason: 'sandbox.overprivileged' })
    await bot.environment.close(bot.name, 'new')
    await bot.mark('new')
    await bot.assertKept('old', id)
  })

  test('the connection test uses a sandbox of its own and removes it', async (t) => {
    const bot = await fixture.startBot(t)
    const id = await bot.mark('a')
    const steps = new Set()
    const result = await bot.environment.test(bot.adapter.config, { onStep: ({ step }) => steps.add(step) })
    assert.deepEqual([result.os, result.root.endsWith('/work')], ['linux', true])
    for (const step of ['sandbox', 'workspace', 'cleanup']) assert.ok(steps.has(step), step)
    assert.deepEqual(await bot.sandboxes(), [{ id, state: 'running' }])
    await bot.assertKept('a', id)
  })

  test('a connection test that is cancelled leaves no sandbox', async (t) => {
    const bot = await fixture.startBot(t)
    for (const cancelAt of ['sandbox', 'workspace']) {
      const controller = new AbortController()
      const options = { signal: controller.signal, onStep: ({ step }) => step === cancelAt && controller.abort() }
      await assert.rejects(bot.environment.test(bot.adapter.config, options), { code: 'CANCELLED' })
      assert.deepEqual(await bot.sandboxes(), [])
    }
  })
}

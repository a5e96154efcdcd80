const assert = require('node:assert/strict')
const { once } = require('node:events')
const { test } = require('node:test')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')

module.exports = (fixture) => {
  test('more waits for a job than there are places for calls hold up no call, and each hears of its end', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `${awaitFile('go')}; exit 3` })
    const waits = Array.from({ length: 200 }, (_, index) => machine[index % 2 ? 'watchJob' : 'waitJob'](id))
    assert.equal((await machine.exec({ command: 'echo meanwhile' })).stdout, 'meanwhile\n')
    await machine.write('go', '')
    assert.deepEqual(new Set((await Promise.all(waits)).map((job) => job.exitCode)), new Set([3]))
  })

  test('a wait for a job goes on through an edit of the machine', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `${awaitFile('go')}; exit 3` })
    const waits = [machine.waitJob(id), machine.watchJob(id)]
    await machine.stat('.')
    await fixture.environment.save(fixture.config)
    await machine.write('go', '')
    assert.deepEqual((await Promise.all(waits)).map((job) => job.exitCode), [3, 3])
  })

  test('an edit ends a stream, though no call follows it', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `echo started; ${awaitFile('go')}` })
    const stream = machine.attachJob(id)
    await once(stream, 'data')
    const failure = once(stream, 'error')
    await fixture.environment.save(fixture.config)
    assert.equal((await failure)[0].reason, 'link.retired')
  })

  test('an edit that ends a stream does not say that its keys had no effect', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: 'cat', tty: true })
    const stream = machine.attachJob(id)
    stream.write('typed')
    await once(stream, 'data')
    const failure = once(stream, 'error')
    await fixture.environment.save(fixture.config)
    const [{ code, reason }] = await failure
    assert.deepEqual([code, reason], ['OUTCOME_UNKNOWN', 'link.retired'])
    await machine.killJob(id)
  })

  test('streams that flood take turns, and hold up no call', async (t) => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: 'yes' })
    const received = Array(8).fill(0)
    const floods = received.map((_, at) => machine.attachJob(id).on('data', ({ length }) => received[at] += length))
    t.after(() => machine.killJob(id))
    try {
      await until(() => Math.min(...received) > 512 * 1024, 'each stream to get several windows')
      assert.equal((await machine.exec({ command: 'echo meanwhile' })).stdout, 'meanwhile\n')
    } finally {
      for (const stream of floods) stream.destroy()
    }
  })
}

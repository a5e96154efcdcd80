const assert = require('node:assert/strict')
const { test } = require('node:test')
const { awaitFile } = require('../support/processes')

module.exports = (fixture) => {
  test('500 waits for a job hold up no call, and each hears of its end', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `${awaitFile('go')}; exit 3` })
    const waits = Array.from({ length: 500 }, (_, index) => machine[index % 2 ? 'watchJob' : 'waitJob'](id))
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
}

const assert = require('node:assert/strict')
const { createHash } = require('node:crypto')
const { test } = require('node:test')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')

const MIB = 1024 * 1024

module.exports = (fixture) => {
  test('a machine says what it is', async () => {
    const machine = await fixture.fresh()
    assert.equal(machine.name, fixture.config.name)
    assert.equal(machine.kind, fixture.config.kind)
    assert.equal(machine.isolated, ['docker', 'e2b', 'kubernetes'].includes(machine.kind))
    assert.equal(machine.id !== undefined, machine.isolated)
    assert.equal((await machine.exec({ command: 'pwd -P' })).stdout, `${machine.root}\n`)
    const info = (await fixture.environment.list()).find(({ name }) => name === machine.name)
    assert.equal(info.connected, true)
    assert.equal(info.lastSeen.os, machine.os)
  })

  test('a file larger than any window streams both ways intact', async () => {
    const machine = await fixture.fresh()
    const sent = createHash('sha256')
    await machine.write('big', (async function* () {
      for (let index = 0; index < 20; index++) {
        const chunk = Buffer.alloc(MIB + index, `chunk ${index} `)
        sent.update(chunk)
        yield chunk
      }
    })())
    const received = createHash('sha256')
    for await (const chunk of machine.readStream('big')) received.update(chunk)
    assert.equal(received.digest('hex'), sent.digest('hex'))
  })

  test('a reader that pauses or leaves holds up no other call', async () => {
    const machine = await fixture.fresh()
    await machine.exec({ command: 'dd if=/dev/zero of=big bs=1048576 count=24' })
    for await (const chunk of machine.readStream('big')) {
      assert.ok(chunk.length < 24 * MIB)
      assert.equal((await machine.exec({ command: 'echo meanwhile' })).stdout, 'meanwhile\n')
      break
    }
    assert.equal((await machine.stat('big')).size, 24 * MIB)
  })

  test('more calls at once than a link carries each get their own answer', async () => {
    const machine = await fixture.fresh()
    const names = Array.from({ length: 300 }, (_, index) => `f${index}`)
    await machine.exec({ command: `for name in ${names.join(' ')}; do printf $name >$name; done` })
    const contents = await Promise.all(names.map((name) => machine.read(name)))
    assert.deepEqual(contents.map(String), names)
  })

  test('a call that is cancelled before it starts does nothing', async () => {
    const machine = await fixture.fresh()
    await assert.rejects(machine.exec({ command: 'touch ran' }, AbortSignal.abort()), { code: 'CANCELLED' })
    await assert.rejects(machine.write('ran', '', { signal: AbortSignal.abort() }), { code: 'CANCELLED' })
    assert.deepEqual(await machine.list('.'), [])
  })

  test('an edit reaches the next call, and lets a running one finish', async (t) => {
    const machine = await fixture.fresh()
    t.after(() => fixture.environment.save(fixture.config))
    const running = machine.exec({ command: `touch started; ${awaitFile('go')}; echo "[$EDITED]"` })
    await until(() => machine.stat('started'))
    await fixture.environment.save({ ...fixture.config, env: { ...fixture.config.env, EDITED: 'yes' } })
    assert.equal((await machine.exec({ command: 'touch go; echo "[$EDITED]"' })).stdout, '[yes]\n')
    assert.equal((await running).stdout, '[]\n')
  })

  test('files are there after a reload, and the old handle is refused', async () => {
    const before = await fixture.fresh()
    await before.write('kept', 'still here')
    const after = await fixture.restart()
    assert.equal(String(await after.read('kept')), 'still here')
    await assert.rejects(before.read('kept'), { code: 'CANCELLED' })
  })
}

const assert = require('node:assert/strict')
const { once } = require('node:events')
const { text } = require('node:stream/consumers')
const { test } = require('node:test')
const { awaitFile } = require('../support/processes')
const { attach } = require('../support/terminal')

const LINE_BYTES = 8
const LINES = 1_000_000

module.exports = (fixture) => {
  test('several readers get a job\'s output as it comes, and end after its record does', async (t) => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `printf 'one '; ${awaitFile('go')}; printf two >&2; exit 3` })
    const readers = [attach(t, machine, id), attach(t, machine, id, { cursor: 2 })]
    for (const reader of readers) await reader.expect(/e /)
    await machine.write('go', '')
    assert.deepEqual(await Promise.all(readers.map(({ ended }) => ended)), ['one two', 'e two'])
    assert.equal((await machine.jobs()).find((job) => job.id === id).exitCode, 3)
    assert.deepEqual(readers.map(({ stream }) => stream.cursor), [7, 7])
    assert.equal(await text(machine.attachJob(id, { cursor: 4 })), 'two')
  })

  test('more readers than a supervisor has room for on Windows all get the output', async (t) => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `echo one; ${awaitFile('go')}; echo two; sleep 300` })
    const readers = Array.from({ length: 70 }, () => attach(t, machine, id))
    for (const reader of readers) await reader.expect(/one/)
    await machine.write('go', '')
    for (const reader of readers) await reader.expect(/two/)
  })

  test('a reader that falls behind a flood holds nothing up, and is told what it missed', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `seq ${LINES} ${2 * LINES - 1}` })
    const stream = machine.attachJob(id)
    await once(stream, 'readable')
    await machine.waitJob(id)

    const all = Buffer.from(Array.from({ length: LINES }, (_, index) => `${LINES + index}\n`).join(''))
    let [at, skipped] = [0, 0]
    stream.on('gap', (bytes) => {
      skipped += bytes
      at += bytes
    })
    for await (const chunk of stream) {
      assert.ok(chunk.equals(all.subarray(at, at += chunk.length)), `the bytes before ${at}`)
      assert.equal(stream.cursor, at)
    }
    assert.equal(at, LINES * LINE_BYTES)
    assert.ok(skipped > at / 2, `${skipped} bytes were skipped`)
  })

  test('leaving, or a cancel, ends only the attachment', async (t) => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `echo one; ${awaitFile('go')}; echo two` })
    const controller = new AbortController()
    const [leaving, cancelled] = [attach(t, machine, id), attach(t, machine, id, { signal: controller.signal })]
    for (const reader of [leaving, cancelled]) await reader.expect(/one\n/)
    leaving.stream.destroy()
    controller.abort()
    await assert.rejects(cancelled.ended, { code: 'CANCELLED' })
    await machine.write('go', '')
    assert.equal(await text(machine.attachJob(id, { cursor: leaving.stream.cursor })), 'two\n')
  })

  test('a job without a terminal cannot be typed into or resized', async (t) => {
    const machine = await fixture.fresh()
    const { id, tty } = await machine.startJob({ command: 'sleep 300' })
    assert.equal(tty, undefined)
    const refusal = { code: 'INVALID', reason: 'job.no-terminal' }
    const reader = attach(t, machine, id)
    reader.type('x')
    await assert.rejects(reader.ended, refusal)
    await assert.rejects(machine.resizeJob(id, { columns: 10, rows: 10 }), refusal)
  })
}

// A sandbox can replace its runner, and then chooses how its output is cut into chunks.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { z } = require('zod')
const { openCall } = require('../../js/service/machine/call')
const { Collector } = require('../../js/service/machine/collector')
const { jobMethods } = require('../../js/service/machine/jobs')
const { lineParser } = require('../../js/service/machine/replies')
const { seededRandom } = require('../support/random')

/** Counts the bytes that `Buffer.concat` copies, and the most chunks that it is given at once. */
function countCopies(t) {
  const { concat } = Buffer
  const counts = { bytes: 0, mostChunks: 0 }
  Buffer.concat = (chunks) => {
    const joined = concat(chunks)
    counts.bytes += joined.length
    counts.mostChunks = Math.max(counts.mostChunks, chunks.length)
    return joined
  }
  t.after(() => Object.assign(Buffer, { concat }))
  return counts
}

test('lines are parsed alike however they are cut into chunks', () => {
  const { below } = seededRandom('chunks')
  const values = Array.from({ length: 200 }, () => '中x'.repeat(below(900)))
  const bytes = Buffer.from(values.map((value) => `${JSON.stringify(value)}\n`).join(''))
  for (const longest of [1, 5, 3000, 100_000]) {
    const lines = lineParser(z.string(), values.length)
    for (let at = 0; at < bytes.length;) lines.add(bytes.subarray(at, (at += 1 + below(longest))))
    assert.deepEqual(lines.items, values)
  }
})

test('a line that comes byte by byte is copied at most twice', (t) => {
  const copies = countCopies(t)
  const lines = lineParser(z.string(), 1)
  const line = `"${'x'.repeat(20_000)}"\n`
  for (const character of line) lines.add(Buffer.from(character))
  assert.equal(lines.items[0].length, 20_000)
  assert.ok(copies.bytes <= 2 * line.length, `${copies.bytes} bytes were copied`)
})

test('a line that is too long is refused, with or without its end', () => {
  for (const end of ['', '\n']) {
    const line = Buffer.from(`"${'x'.repeat(256 * 1024)}"${end}`)
    assert.throws(() => lineParser(z.string(), 1).add(line), { reason: 'runner.misbehaved' })
  }
})

test('output that comes byte by byte is not kept as so many chunks', (t) => {
  const copies = countCopies(t)
  const output = new Collector()
  for (let count = 0; count < 100_000; count++) output.add(Buffer.of(count))
  assert.ok(output.take().every((byte, index) => byte === index % 256))
  assert.ok(copies.mostChunks < 1000, `${copies.mostChunks} chunks were kept`)
})

test('a stream that is flooded with tiny chunks while nobody reads it fails', async () => {
  const flood = async (_method, _params, { duplex }) => {
    for (let count = 0; count < 20_000; count++) duplex.receive(Buffer.of(0))
  }
  const stream = openCall({ call: flood }, 'read', {}, {}, { readableObjectMode: true })
  await assert.rejects(stream.toArray(), { reason: 'runner.misbehaved' })
})

test('a job\'s log is taken only up to the size that a runner keeps', async () => {
  const call = async (_method, _params, { maxBytes }) => Promise.reject(Object.assign(new Error(), { maxBytes }))
  await assert.rejects(jobMethods({ call }).jobLog('1'), { maxBytes: 256 * 1024 })
})

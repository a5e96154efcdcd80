const assert = require('node:assert/strict')
const { once } = require('node:events')
const { Readable } = require('node:stream')
const { buffer } = require('node:stream/consumers')
const { finished } = require('node:stream/promises')
const { test } = require('node:test')
const { setImmediate: nextTurn } = require('node:timers/promises')
const { JobStream } = require('../../js/service/machine/job-stream')
const { seededRandom } = require('../support/random')

function piece(start, bytes, length = bytes.length) {
  const header = Buffer.alloc(12)
  header.writeBigUInt64BE(BigInt(start))
  header.writeUInt32BE(length, 8)
  return Buffer.concat([header, Buffer.from(bytes)])
}

const streamOf = (chunks, cursor = 0) => new JobStream(Readable.from(chunks), assert.fail, cursor)

/** Ways to read. Each pauses at times, and calls `take` as it gets a chunk. */
const READERS = {
  events: (stream, take, pauses) => finished(stream.on('data', (chunk) => {
    take(chunk)
    if (pauses()) nextTurn(stream.pause()).then(() => stream.resume())
  })),
  async 'a loop'(stream, take, pauses) {
    for await (const chunk of stream) {
      take(chunk)
      if (pauses()) await nextTurn()
    }
  },
}

for (const [name, read] of Object.entries(READERS)) {
  test(`however output is cut, gaps and the cursor are in order with it, read by ${name}`, async () => {
    const random = seededRandom(1)
    for (let round = 0; round < 200; round++) {
      const first = 2 ** 32 - 30
      let end = first
      const wire = Buffer.concat(Array.from({ length: 6 }, () => {
        const start = end + random.below(2) * random.below(50)
        end = start + 1 + random.below(20)
        return piece(start, Array.from({ length: end - start }, (_, index) => (start + index) % 251))
      }))
      const chunks = []
      for (let at = 0; at < wire.length;) chunks.push(wire.subarray(at, at += 1 + random.below(60)))

      let at = first
      const stream = streamOf(chunks, first).on('gap', (bytes) => assert.equal(stream.cursor, at += bytes))
      await read(stream, (chunk) => {
        for (const byte of chunk) assert.equal(byte, at++ % 251)
        assert.equal(stream.cursor, at)
      }, () => random.below(2))
      assert.equal(at, end)
    }
  })
}

test('the cursor does not count what has come but has not been read', async () => {
  const stream = streamOf([piece(5, 'abc'), piece(20, 'd')], 5)
  await once(stream, 'readable')
  assert.equal(stream.cursor, 5)
  assert.equal(String(stream.read(2)), 'ab')
  assert.equal(stream.cursor, 7)
})

test('a runner that lies about its pieces is refused', async () => {
  for (const chunks of [
    [piece(0, 'ab'), piece(1, 'c')],
    [piece(2n ** 60n, 'a')],
    [piece(0, '')],
    [piece(0, 'a', 2 ** 32 - 1)],
    [piece(0, 'a').subarray(0, 5)],
  ]) {
    await assert.rejects(buffer(streamOf(chunks)), { code: 'BACKEND', reason: 'runner.misbehaved' })
  }
})

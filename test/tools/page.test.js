const assert = require('node:assert/strict')
const { test } = require('node:test')
const { binaryType } = require('../../js/text/file-type')
const { readPage } = require('../../js/text/page')
const { SAVED_AS } = require('../support/saved-as')

const WHOLE = { first: 1, maxLines: 100, maxBytes: 24_000, countAll: true }

function page(bytes, request, chunkBytes = bytes.length) {
  const chunks = []
  for (let at = 0; at < bytes.length; at += chunkBytes) chunks.push(bytes.subarray(at, at + chunkBytes))
  return readPage(bytes.subarray(0, 65_536), chunks, { ...WHOLE, ...request })
}

function* endless(text) {
  const chunk = Buffer.from(text.repeat(1000))
  for (;;) yield chunk
}

for (const [name, save] of Object.entries(SAVED_AS)) {
  test(`${name} gives the same lines with any line end and any size of chunk`, async () => {
    const lines = ['姓名,城市', '', '上😀,北京', '末行']
    for (const end of ['\n', '\r\n', '\r']) {
      for (const chunkBytes of [1, 2, 3, 7, 1000]) {
        const bytes = save(lines.join(end) + (chunkBytes % 2 ? end : ''))
        const all = await page(bytes, {}, chunkBytes)
        assert.deepEqual([all.lines, all.total, all.encoding.name], [lines, 4, name])
        const part = await page(bytes, { first: 2, maxLines: 2 }, chunkBytes)
        assert.deepEqual([part.lines, part.total], [lines.slice(1, 3), 4])
        assert.equal(binaryType(bytes), undefined)
      }
    }
  })

  test(`a long line of ${name} is cut between characters`, async () => {
    const { lines, encoding } = await page(save(`a${'中😀'.repeat(9000)}\nnext\n`), {}, 4096)
    assert.match(lines[0], /^a(中😀)+中? \[\.\.\. line cut\]$/u)
    assert.ok(lines[0].length < 2000)
    assert.deepEqual([lines[1], encoding.name], ['next', name])
  })
}

test('GB18030 is recognised after a long stretch of ASCII', async () => {
  const { lines } = await page(SAVED_AS.GB18030(`${'ascii\n'.repeat(20_000)}中文\n`), { first: 20_001 })
  assert.deepEqual(lines, ['中文'])
})

test('reading stops after the page, even within a line that never ends', async () => {
  const request = { ...WHOLE, maxLines: 2, countAll: false }
  const short = await readPage(Buffer.from('ab\n'), endless('ab\n'), { ...request, first: 5000 })
  assert.deepEqual([short.lines, short.total], [['ab', 'ab'], undefined])
  const long = await readPage(Buffer.from('ab'), endless('ab'), request)
  assert.match(long.lines[0], /line cut]$/)
})

test('a page ends at its size, on a whole line', async () => {
  const line = 'x '.repeat(500)
  const { lines, total } = await page(Buffer.from(`${line}\n`.repeat(50)))
  assert.deepEqual([lines, total], [Array(23).fill(line), 50])
})

test('a file is binary by its signature or a NUL', () => {
  assert.equal(binaryType(Buffer.from('%PDF-1.7\n')).name, 'PDF document')
  assert.equal(binaryType(Buffer.from('a\0b')).name, 'binary data')
  assert.equal(binaryType(Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0])).name, 'binary data')
  assert.equal(binaryType(Buffer.from('RIFF1234WEBP')).imageMime, 'image/webp')
})

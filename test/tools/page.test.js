const assert = require('node:assert/strict')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { forModel } = require('../../js/text/bounds')
const { binaryType } = require('../../js/text/file-type')
const { readPage } = require('../../js/text/page')
const { seededRandom } = require('../support/random')
const { SAVED_AS } = require('../support/saved-as')

const WHOLE = { line: 1, column: 1, maxLines: 100, maxBytes: 24_000 }
/** Over a megabyte in any encoding, so the file is streamed and its lines are not counted. */
const PADDING = '0 '.repeat(550_000)

/** Only its last 400 bytes come in chunks of `chunkBytes`. */
function sourceOf(bytes, chunkBytes = 65_536) {
  async function* stream(offset) {
    for (let at = offset, step; at < bytes.length; at += step) {
      step = bytes.length - at > 400 ? Math.min(65_536, bytes.length - at - 400) : chunkBytes
      yield bytes.subarray(at, at + step)
    }
  }
  const read = async (offset, length) => bytes.subarray(offset, offset + length)
  return { start: bytes.subarray(0, 65_536), size: bytes.length, read, stream }
}

const page = (bytes, request, chunkBytes) => readPage(sourceOf(bytes, chunkBytes), { ...WHOLE, ...request })
const textsOf = ({ rows }) => rows.map((row) => row.slice(row.indexOf('\t') + 1))
const linesOf = async (...args) => textsOf(await page(...args))
const joined = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)))

/** Follows each page to the next, and puts the text together from what the model is sent. */
async function readAll(bytes, line = 1) {
  let text = ''
  for (let next = { line, column: 1 }; next;) {
    const shown = await page(bytes, next)
    text += `\n${forModel(shown.rows.join('\n'))}`.replace(/\n-?\d+(\+?)\t/g, (_, plus) => (plus ? '' : '\n'))
    next = shown.next
    assert.ok(!next || next.column % 10)
  }
  return text.slice(1)
}

for (const [name, save] of Object.entries(SAVED_AS)) {
  test(`${name} gives the same lines with any line end and any size of chunk, from either end`, async () => {
    const lines = ['姓名,城市', '', '上😀,北京', '末行']
    for (const end of ['\n', '\r\n', '\r']) {
      for (const chunkBytes of [1, 2, 7]) {
        const text = lines.join(end) + (chunkBytes % 2 ? end : '')
        const all = await page(save(text))
        assert.deepEqual([textsOf(all), all.total, all.encoding, all.next], [lines, 4, name, undefined])
        const part = await page(save(text), { line: -3, maxLines: 2 })
        assert.deepEqual([part.rows, part.total, part.next.line], [['2\t', '3\t上😀,北京'], 4, 4])
        assert.equal(binaryType(save(text)), undefined)

        const large = save(PADDING + end + text)
        const rest = await page(large, { line: 3 }, chunkBytes)
        assert.deepEqual([textsOf(rest), rest.total, rest.encoding], [lines.slice(1), 5, name])
        const last = await page(large, { line: -3 }, chunkBytes)
        assert.deepEqual([last.rows, last.next], [['-3\t', '-2\t上😀,北京', '-1\t末行'], undefined])
      }
    }
  })

  test(`all of a long line of ${name} can be read`, async () => {
    const text = `first\na${'中😀'.repeat(20_000)}\nnext`
    assert.ok(await readAll(save(text)) === text)
  })
}

test('every character reaches the model, whatever the lines and runs', async () => {
  const { below, pick } = seededRandom('pages')
  for (let round = 0; round < 10; round++) {
    const run = () => pick(['a', ' ', '=', '中', '😀', '\t', '1,', 'x\n']).repeat(below(pick([5, 70, 300, 9000])))
    const text = `${Array.from({ length: 60 }, run).join('')}.`
    assert.ok(await readAll(Buffer.from(text)) === text, `round ${round}`)
  }
  const line = '{"a":1},'.repeat(9000)
  assert.ok(await readAll(Buffer.from(`${PADDING}\n${line}\nend\n`), -2) === `${line}\nend`)
})

test('a stray byte or half a character harms no other line', async () => {
  const log = joined('启动\ncafé\nbad ', [0xff], ' byte\n中文', [0xe4], '继续\n')
  assert.deepEqual(await linesOf(log), ['启动', 'café', 'bad \ufffd byte', '中文\ufffd继续'])
  const late = joined([0xff], '\n', 'ascii\n'.repeat(20_000), 'café 中\ncafé\n')
  assert.deepEqual(await linesOf(late, { line: -2 }), ['café 中', 'café'])
  const cut = await page(SAVED_AS.GB18030('第一行,数据\n'.repeat(50)).subarray(0, -2))
  assert.deepEqual([textsOf(cut), cut.encoding], [[...Array(49).fill('第一行,数据'), '第一行,数\ufffd'], 'GB18030'])
})

test('a legacy line that passes for UTF-8 is read as its file is, and real UTF-8 beside it as UTF-8', async () => {
  const mixed = await page(joined(SAVED_AS.GB18030('姓名,性别,爱好\n1,女,学习\n'), '中\n'))
  assert.deepEqual([textsOf(mixed), mixed.encoding], [['姓名,性别,爱好', '1,女,学习', '中'], 'UTF-8 and GB18030'])
})

test('the machine\'s encoding is assumed, and the call\'s own overrides it', async () => {
  for (const [encoding, name, text] of [
    ['windows-1252', 'Windows-1252', 'Größe €'], ['shift_jis', 'Shift_JIS', '結果を表示する,ﾃｽﾄ'], ['big5', 'Big5', '許功蓋'],
  ]) {
    const bytes = iconv.encode(text, encoding)
    const [assumed, given] = [await page(bytes, { legacyEncoding: encoding }), await page(bytes, { encoding })]
    assert.deepEqual([textsOf(assumed), assumed.encoding, assumed.isAssumed], [[text], name, true])
    assert.deepEqual([textsOf(given), given.encoding, given.isAssumed], [[text], name, false])
  }
  assert.deepEqual(await linesOf(SAVED_AS.GB18030('学习'), { encoding: 'gbk' }), ['学习'])
  assert.deepEqual(await linesOf(Buffer.from('中\n文', 'utf16le'), { encoding: 'utf-16' }), ['中', '文'])
  assert.deepEqual(await linesOf(SAVED_AS['UTF-16BE']('中'), { encoding: 'utf-8' }), ['中'])
})

test('reading stops after the page, even within a line that never ends', async () => {
  const endless = (text) => ({
    start: Buffer.from(text),
    size: 2 ** 40,
    async* stream() {
      for (;;) yield Buffer.from(text.repeat(1000))
    },
  })
  const short = await readPage(endless('ab\n'), { ...WHOLE, line: 5000, maxLines: 2 })
  assert.deepEqual([short.rows, short.total], [['5000\tab', '5001\tab'], undefined])
  assert.equal((await readPage(endless('a1'), WHOLE)).next.line, 1)
})

test('an offset beyond either end gives the start, or the count of lines', async () => {
  for (const first of ['a', PADDING]) {
    const bytes = Buffer.from(`${first}\nb`)
    assert.equal((await page(bytes, { line: -9 })).first, 1)
    const past = await page(bytes, { line: 9 })
    assert.deepEqual([past.rows, past.total], [[], 2])
  }
  assert.deepEqual((await page(Buffer.from('ab\ncd'), { column: 7 })).rows, ['1+\t', '2\tcd'])
})

test('a page ends at its size, on a whole line', async () => {
  const line = 'x '.repeat(500)
  const shown = await page(Buffer.from(`${line}\n`.repeat(50)))
  assert.deepEqual([textsOf(shown), shown.total, shown.next], [Array(23).fill(line), 50, { line: 24, column: 1 }])
})

test('a file is binary by its signature or a NUL', () => {
  assert.equal(binaryType(Buffer.from('%PDF-1.7\n')).name, 'PDF document')
  assert.equal(binaryType(Buffer.from('a\0b')).name, 'binary data')
  assert.equal(binaryType(Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0])).name, 'binary data')
  assert.equal(binaryType(Buffer.from('RIFF1234WEBP')).imageMime, 'image/webp')
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { matchesOf } = require('../../js/text/matches')
const { replaceText } = require('../../js/text/replace')
const { seededRandom } = require('../support/random')
const { SAVED_AS } = require('../support/saved-as')

const edit = (bytes, oldText, newText, replaceAll) => replaceText(Buffer.from(bytes), { oldText, newText, replaceAll })
const edited = (...args) => edit(...args).bytes.toString()

for (const [name, save] of Object.entries(SAVED_AS)) {
  for (const end of ['\n', '\r\n', '\r']) {
    test(`an edit of ${name} with ${JSON.stringify(end)} changes only what it matches`, () => {
      const before = save(['[设置😀]', '城市=北京', '端口=80', '城市=北京'].join(end))
      const one = edit(before, '北京\n端口', '上海𠮷\n新行\n端口')
      assert.deepEqual(one.bytes, save(['[设置😀]', '城市=上海𠮷', '新行', '端口=80', '城市=北京'].join(end)))
      assert.equal(one.line, 2)
      const all = edit(before, '北京', '', true)
      assert.deepEqual(all.bytes, save(['[设置😀]', '城市=', '端口=80', '城市='].join(end)))
      assert.equal(all.count, 2)
    })
  }
}

test('each line keeps its own end in a file that mixes them', () => {
  assert.equal(edited('a\r\nb\r\nc\n', 'a\nb', 'x\ny'), 'x\r\ny\r\nc\n')
  assert.equal(edited('a\r\nb\nc\r\nd', 'a\r\nb\r\nc', '1\n2\n3\n4'), '1\r\n2\n3\r\n4\r\nd')
  assert.equal(edited('a\nb\r\nb', 'b', 'x\ny', true), 'a\nx\r\ny\r\nx\r\ny')
  assert.equal(edited('a\r\nb\r\n', '\nb', ''), 'a\r\n')
  assert.equal(edited('a\r\nb\r\n', 'a\n', ''), 'b\r\n')
})

test('a GBK byte that looks like ASCII is not matched', () => {
  const file = iconv.encode('中文 誠 \\', 'gbk')
  assert.equal(file.filter((byte) => byte === 0x5c).length, 2)
  assert.deepEqual(edit(file, '\\', '/').bytes, iconv.encode('中文 誠 /', 'gbk'))
})

test('a character that GB18030 spells in two ways keeps its spelling', () => {
  const afterEuros = (text) => Buffer.from([0x80, 0xa2, 0xe3, ...Buffer.from(text)])
  assert.deepEqual(edit(afterEuros(' old'), 'old', 'new').bytes, afterEuros(' new'))
})

test('a file in an unknown encoding takes ASCII edits and refuses others', () => {
  const file = Buffer.from('Müller café=1\n', 'latin1')
  assert.deepEqual(edit(file, '=1', '=2').bytes, Buffer.from('Müller café=2\n', 'latin1'))
  assert.throws(() => edit(file, '=1', '=é'), /unknown encoding, so new_text cannot be saved/)
  assert.throws(() => edit(file, 'café', 'tea'), /only ASCII text can be edited/)
})

test('dollar signs in the new text are plain text', () => {
  assert.equal(edited('a', 'a', '$& $1 $$'), '$& $1 $$')
})

test('a failed edit says why', () => {
  const file = 'one\n\tif (x)  {\ntwo\ntwo\naaa\n'
  for (const [oldText, newText, why] of [
    ['two', '2', /matches at lines 3, 4\. Add the lines around it, or set replace_all/],
    ['aa', 'b', /matches at lines 5, 5\./],
    ['1\tone', '1', /Leave out the line numbers/],
    ['    if (x) {', '', /Line 2 has it with different spaces or tabs/],
    ['one\nthree', '', /first line is at line 1, but what follows differs/],
    ['uno', 'one', /may be done already/],
    ['uno', 'eins', /Read the file again/],
    ['one\r\n', 'one\n', /are the same/],
  ]) assert.throws(() => edit(file, oldText, newText), { code: 'INVALID', message: why })
})

test('the search finds what indexOf finds', () => {
  const { below, pick } = seededRandom('matches')
  const letters = (count) => Array.from({ length: count }, () => pick(['a', 'a', 'a', 'ab', '中'])).join('')
  for (let round = 0; round < 3000; round++) {
    const [text, wanted, overlap] = [letters(below(120)), letters(1 + below(12)), round % 2 === 0]
    const starts = []
    for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + (overlap ? 1 : wanted.length))) {
      starts.push(at)
    }
    assert.deepEqual(matchesOf(text, wanted, { limit: 20, overlap }), starts.slice(0, 20), `round ${round}`)
  }
})

test('an edit takes linear time on text that almost matches everywhere', () => {
  // Any one search that compares afresh at each place would take 10¹² steps.
  const run = 'a'.repeat(1_000_000)
  const [file, nearly] = [run.repeat(4), `${run}b${run}`]
  assert.throws(() => edit(file, `1\t${nearly}`, nearly), /not found\. Read the file again/)
  assert.throws(() => edit(file, nearly, 'x'), /not found\. Read the file again/)
  assert.equal(edit(`${file}b${run}`, nearly, 'x').bytes.length, 3_000_001)
})

test('an edit takes linear time on very many lines', () => {
  const lines = '\n'.repeat(2_000_000)
  assert.ok(edited(`a${lines}b`, `a${lines}`, `c${lines}`) === `c${lines}b`)
})

test('a result that is sure to be too large is refused before any of it is encoded', (t) => {
  const { mock } = t.mock.method(iconv, 'encode')
  assert.throws(() => edit('a'.repeat(20_000), 'a', 'b'.repeat(10_000), true), /result would be over/)
  assert.equal(mock.callCount(), 0)
  assert.throws(() => edit('a'.repeat(10_000), 'a', '中'.repeat(300), true), /result would be over/)
})

test('an edit with too many matches or too large a result is refused', () => {
  assert.equal(edit('a'.repeat(20_000), 'a', 'b', true).count, 20_000)
  assert.throws(() => edit('a'.repeat(20_001), 'a', 'b', true), /more than 20000 times/)
  assert.throws(() => edit('a'.repeat(10_000), 'a', 'b'.repeat(1000), true), /result would be over/)
})

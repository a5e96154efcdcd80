const assert = require('node:assert/strict')
const { test } = require('node:test')
const { MAX_LINE_CHARS, MAX_RESULT_BYTES, forModel, keepEnds } = require('../../js/text/bounds')
const { cleanName, numberedName, parsePath, showPath } = require('../../js/text/names')
const { finalText } = require('../../js/text/terminal')
const { seededRandom } = require('../support/random')

test('terminal output is reduced to what stays on the screen', () => {
  for (const [output, text] of [
    ['\x1b[1;32mok\x1b[0m\x1b(B\r\nnext\r\n', 'ok\nnext'],
    [' 10% [#  ]\r 50% [## ]\r\x1b[Kdone\n', 'done'],
    ['50%\r100%\r', '100%'],
    ['plain\r\n\r\n\tlines\nonly \r\n', 'plain\n\n\tlines\nonly'],
    ['kept\nworking\r\x1b[K', 'kept'],
    ['a: 1%\nb: 1%\n\x1b[2A\x1b[2Ka: done\r\x1b[2Bend', 'a: done\nb: 1%\nend'],
    ['spin |\b/\b-\bok', 'spin ok'],
    ['\x1b[?25l⠋\x1b[1G\x1b[0Kadded 3\x1b[?25h', 'added 3'],
    ['\x1b]0;title\x07\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\', 'link'],
    ['  a\tb\n\n\x1b[31merror\x1b[m\x1b[K: x', '  a\tb\n\nerror: x'],
    ['a\0b', 'a␀b'],
    ['a\0\r\0\n\0b\0', 'a␀␀\n␀b␀'],
  ]) assert.equal(finalText(output), text)
})

test('backspaces at the end of a long line do not copy it each time', () => {
  const line = 'x'.repeat(16_000_000)
  assert.ok(finalText(`${line}${'y\b'.repeat(500_000)}\b\bz`) === `${line.slice(2)}z`)
})

test('cutting output again keeps its ends and accounts for every byte, whatever it prints', () => {
  const random = seededRandom('cuts')
  const line = () => random.pick(['', '中文', '123456789', 'x'.repeat(200), '[... 999999 bytes omitted ...]'])
  const lines = () => Array.from({ length: 1 + random.below(40) }, line).join('\n')
  /** With a line end after each part. */
  const sizeOf = ({ head, omitted, tail }) => Buffer.byteLength(head + tail) + omitted + (omitted ? 2 : 1)
  for (let round = 0; round < 500; round++) {
    const output = { head: `FIRST\n${lines()}`, omitted: random.pick([0, 1, 5000]), tail: `${lines()}\nLAST` }
    const kept = keepEnds(output, 1000)
    assert.equal(sizeOf(kept), sizeOf(output))
    assert.ok(Buffer.byteLength(kept.head + kept.tail) <= 1000)
    assert.match(kept.head + kept.tail, /^FIRST.*LAST$/s)
  }
})

test('any text for the model is bounded in size and line length, and stays well formed', () => {
  for (const unit of ['x', '中', '😀', ' ', 'a b', '\n', '中文，\n', `${'😀 '.repeat(999)}\n`]) {
    const text = forModel(`a${unit.repeat(Math.ceil(200_000 / unit.length))}END`)
    assert.ok(Buffer.byteLength(text) < MAX_RESULT_BYTES + 100)
    assert.ok(text.split('\n').every((line) => line.length <= MAX_LINE_CHARS))
    assert.ok(text.isWellFormed())
    assert.match(text, /(END|cut \.\.\.])$/)
  }
})

test('a few long runs of letters are kept, and many are cut', () => {
  const line = 'ACGT'.repeat(250)
  const lines = forModel(Array(6).fill(line).join('\n')).split('\n')
  assert.deepEqual(lines.slice(0, 4), Array(4).fill(line))
  assert.equal(lines[4], `${'ACGT'.repeat(8)}[... 968 characters cut ...]`)
})

test('ordinary names are shown as they are', () => {
  for (const name of ['销售 数据(1).xlsx', '-rf', 'it\'s "x".txt', 'C:\\Users\\a', '😀']) {
    assert.equal(showPath(name), name)
    assert.equal(parsePath(name), name)
  }
})

test('awkward names are shown as JSON strings, which come back with or without their quotes', () => {
  assert.equal(showPath('a\n\uefff.txt'), '"a\\n\\uefff.txt"')
  const names = ['a\nb', 'a\tb', ' a', 'a ', '"a"', 'a\u202fPM', '中\u3000文', '\uefd6\uefd0', 'a\u202eb', '\u{f0000}']
  for (const name of names) {
    const shown = showPath(name)
    assert.match(shown, /^"[ -~中文]+"$/)
    assert.deepEqual([JSON.parse(shown), parsePath(shown), parsePath(name)], [name, name, name])
    assert.equal(parsePath(`dir/${shown}/x`), `dir/${name}/x`)
  }
})

test('a posted name becomes a plain file name', () => {
  for (const [posted, name] of [
    ['销售 数据(1).xlsx', '销售 数据(1).xlsx'],
    ['../../.bashrc', 'bashrc'],
    ['C:\\x\\-a:b\n.txt. ', 'a_b_.txt'],
    ['~', ''],
    ['..', ''],
    ['NUL.txt', '_NUL.txt'],
    [`${'长'.repeat(300)}.csv`, `${'长'.repeat(64)}.csv`],
  ]) assert.equal(cleanName(posted), name)
  assert.equal(numberedName('a.b.txt', 2), 'a.b (2).txt')
})

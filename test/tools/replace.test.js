const assert = require('node:assert/strict')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { LEGACY_LABELS } = require('../../js/text/encoding-names')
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
  assert.equal(edited('1%\r2%\ndone\n', '1%\n2%\n', '3%\n4%\n'), '3%\r4%\ndone\n')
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

test('a legacy file takes text beyond ASCII only where old_text or encoding shows how to save it', () => {
  const western = (text) => Buffer.from(text, 'latin1')
  const bytes = western('Informações,100\r\n')
  const change = (more) => replaceText(bytes, { oldText: '100', newText: '100,João', ...more }).bytes
  for (const legacyEncoding of ['gb18030', 'windows-1252']) {
    assert.throws(() => change({ legacyEncoding }), /only assumed to be \S+ Give encoding/)
    assert.deepEqual(change({ legacyEncoding, newText: '200' }), western('Informações,200\r\n'))
  }
  assert.deepEqual(change({ encoding: 'cp1252' }), western('Informações,100,João\r\n'))
  const matched = change({ legacyEncoding: 'windows-1252', oldText: 'ões', newText: 'ão' })
  assert.deepEqual(matched, western('Informação,100\r\n'))
  assert.throws(() => edit(SAVED_AS.GB18030('女,学习,男,1'), '1', '一'), /only assumed to be UTF-8/)
  assert.throws(() => change({ oldText: 'ções' }), /not found.*read as GB18030; if that is wrong, give encoding/)
  assert.throws(() => change({ encoding: 'cp1252', newText: 'é中' }), /Windows-1252, which cannot hold 中\./)
})

test('a wrong encoding does not put a second one into a file', () => {
  const change = (bytes, encoding) => replaceText(bytes, { oldText: '1', newText: '一', encoding }).bytes
  assert.throws(() => change(SAVED_AS.GB18030('数量,1'), 'utf-8'), /not UTF-8, so new_text in UTF-8 would mix/)
  assert.throws(() => change(Buffer.from('数量,1'), 'gbk'), /is UTF-8, so new_text in GB18030 would mix/)
  assert.throws(() => change(SAVED_AS['UTF-8 with BOM']('数量,1'), 'gbk'), /would mix/)
  assert.deepEqual(change(SAVED_AS['UTF-16BE']('数量,1'), 'utf-8'), SAVED_AS['UTF-16BE']('数量,一'))
  assert.deepEqual(change(Buffer.from('n,1'), 'gbk'), SAVED_AS.GB18030('n,一'))
  assert.deepEqual(change(Buffer.from('n,1', 'utf16le'), 'utf-16le'), Buffer.from('n,一', 'utf16le'))
})

test('each line of a file in two encodings keeps its own', () => {
  const mixed = (first, second) => Buffer.concat([Buffer.from(`${first}\n`), SAVED_AS.GB18030(`${second}\n`)])
  assert.deepEqual(edit(mixed('去北京', '回北京'), '北京', '上海', true).bytes, mixed('去上海', '回上海'))
  assert.throws(() => edit(mixed('去北京', '回北京'), '京\n回', '海'), /spans lines in two encodings/)
  assert.throws(() => edit(Buffer.concat(Array(6000).fill(mixed('北', '南'))), 'a', 'b'), /mixes UTF-8 and GB18030/)
})

test('bad bytes are never saved as U+FFFD', () => {
  const file = (text) => Buffer.concat([Buffer.from('中文中文'), Buffer.of(0xe4, 0xb8), Buffer.from(text)])
  assert.deepEqual(edit(file(' 一\ufffd'), '一\ufffd', '二\ufffd').bytes, file(' 二\ufffd'))
  assert.throws(() => edit(file(' a'), '文\ufffd a', '文\ufffd b'), /stands for bytes that would be lost/)
  assert.equal(edited(file(' a'), '\ufffd a', ' b'), '中文中文 b')
})

test('in any bytes and any encoding, an edit changes only its match', () => {
  const { below, pick } = seededRandom('edit bytes')
  const byte = () => (below(2) ? 0x80 + below(128) : pick([0x0a, 0x20, 0x5c]))
  const noise = () => Buffer.from(Array.from({ length: below(12) }, byte))
  for (let round = 0; round < 3000; round++) {
    const around = [Buffer.from('#'), noise(), noise(), noise()]
    const file = (word) => Buffer.concat(around.flatMap((bytes) => [bytes, Buffer.from(` ${word} `)]))
    const choice = round % 4 ? { legacyEncoding: pick(LEGACY_LABELS.slice(0, 9)) } : { encoding: 'utf-8' }
    const { bytes } = replaceText(file('old'), { oldText: 'old', newText: 'newer', replaceAll: true, ...choice })
    assert.deepEqual(bytes, file('newer'), `round ${round}`)
  }
})

test('old_text that only looks like the file\'s text is told the line and the difference', () => {
  for (const [line, oldText, ours, theirs] of [
    ['say “hi”', 'say "hi"', '“ (U+201C)', '"'],
    ['“hi” there', '"hi" there', '“ (U+201C)', '"'],
    ['it\'s', 'it’s', '\'', '’ (U+2019)'],
    ['他说「好」', '说“好”', '「 (U+300C)', '“ (U+201C)'],
    ['你好，世界。', '你好,世界.', '， (U+FF0C)', ','],
    ['第１２条', '第12条', '１ (U+FF11)', '1'],
    ['10\u00a0kg', '10 kg', '1 no-break space (U+00A0)', '1 space'],
    ['\u3000\u3000段落', '  段落', '2 full-width spaces (U+3000)', '2 spaces'],
    ['3月报表', '3 月报表', '月 (U+6708)', '1 space'],
    ['a — b', 'a -- b', '— (U+2014)', '-'],
    ['--force', '—force', '-', '— (U+2014)'],
    ['wait…', 'wait...', '… (U+2026)', '.'],
    ['\tif (x)', '    if (x)', '1 tab', '4 spaces'],
    ['  if (x)', '    if (x)', '2 spaces', '4 spaces'],
    ['      if (x)', 'top\n    if (x)', '6 spaces', '4 spaces'],
    ['end  ', 'end\nbottom', '2 spaces', 'a line end'],
    ['zero\u200bwidth', 'zerowidth', 'an invisible character (U+200B)', 'w'],
    ['cafe\u0301 noir', 'café noir', 'e', 'é (U+00E9)'],
    ['Port = 80', 'port = 80', 'P', 'p'],
    ['😀a', 'top\n😁a', '😀 (U+1F600)', '😁 (U+1F601)'],
  ]) {
    const quoted = (name) => name.replace(/^\S(?= \(|$)/u, '`$&`')
    const difference = `Line 2 has ${quoted(ours)} where old_text has ${quoted(theirs)}.`
    assert.throws(() => edit(`top\r\n${line}\r\nbottom`, oldText, 'x'), ({ message }) => {
      assert.ok(message.includes(difference), `${message} lacks ${difference}`)
      return true
    })
  }
})

test('dollar signs in the new text are plain text', () => {
  assert.equal(edited('a', 'a', '$& $1 $$'), '$& $1 $$')
})

test('a failed edit says why', () => {
  const file = 'one\n\tif (x)  {\ntwo\ntwo\naaa\n'
  for (const [oldText, newText, why] of [
    ['two', '2', /matches at lines 3, 4\. Add the lines around it, or set replace_all/],
    ['aa', 'b', /matches at lines 5, 5\./],
    ...['1\tone', '1: one', '  1→one', '3 | two\n4 | two', '1\to\n1+\tne'].map((it) => [it, '', /Leave out the line numbers/]),
    ['    if (x) {', '', /Line 2 has 1 tab where old_text has 4 spaces/],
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
  assert.throws(() => edit(`${file}“${run}`, `${run}"${run}`, 'x'), /Line 1 has `“`/)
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

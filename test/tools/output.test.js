const assert = require('node:assert/strict')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { decodeOutput, incompleteTail, joinOutput } = require('../../js/text/output')

const NOTHING = Buffer.alloc(0)
const gb = (text) => iconv.encode(text, 'gb18030')
const decode = (head, omitted, tail, codePage) => joinOutput(decodeOutput({ head, omitted, tail }, codePage))
const whole = (bytes) => decode(bytes, 0, NOTHING)

test('output that was not capped is one text, wherever head and tail meet', () => {
  for (const bytes of [Buffer.from('a中文😀é\n'), gb('a中文😀é\n')]) {
    for (let at = 0; at <= bytes.length; at++) {
      assert.equal(decode(bytes.subarray(0, at), 0, bytes.subarray(at)), 'a中文😀é\n')
    }
  }
})

test('a UTF-8 character that the gap cuts is dropped, and the gap has a line of its own', () => {
  const bytes = Buffer.from('中😀文')
  for (const at of [4, 5, 6]) {
    assert.equal(decode(bytes.subarray(0, at), 9, bytes.subarray(at)), '中\n[... 9 bytes omitted ...]\n文')
  }
  assert.equal(decode(NOTHING, 9, Buffer.from('end')), '[... 9 bytes omitted ...]\nend')
})

test('a GB18030 character that the gap cuts is dropped', () => {
  const bytes = gb('找不到文件\n')
  assert.equal(decode(bytes.subarray(0, 5), 2, bytes.subarray(5)), '找不\n[... 2 bytes omitted ...]\n文件\n')
})

test('a character cut at either end does not turn UTF-8 into GB18030', () => {
  assert.equal(whole(Buffer.from('一二三四').subarray(2, -1)), '\ufffd二三\ufffd')
})

test('GB18030 is read alone, next to UTF-8, and where a line could pass for UTF-8', () => {
  assert.equal(whole(gb('不 ok\n')), '不 ok\n')
  assert.equal(whole(gb('学习\n中文\n')), '学习\n中文\n')
  assert.equal(whole(Buffer.concat([Buffer.from('你好\n'), gb('拒绝访问\r\n')])), '你好\n拒绝访问\r\n')
})

test('Western text does not pass for GB18030, and Chinese with letters as second bytes does', () => {
  assert.equal(whole(Buffer.from('Müller,Köln,Größe\n', 'latin1')), 'M\ufffdller,K\ufffdln,Gr\ufffd\ufffde\n')
  for (const text of ['說明', '學習', '說', 'T恤x', '請說說他們的問題']) assert.equal(whole(gb(text)), text)
})

test('a stray byte spoils only itself', () => {
  assert.equal(whole(Buffer.concat([Buffer.from('café 中文\n'), Buffer.from([0xff, 0x0a])])), 'café 中文\n\ufffd\n')
})

test('a cursor that stops before an unfinished character loses nothing', () => {
  for (const encode of [Buffer.from, gb]) {
    const bytes = encode('中文输出😀 done\n')
    for (let at = 0; at <= bytes.length; at++) {
      const cursor = at - incompleteTail(bytes.subarray(0, at))
      assert.equal(whole(bytes.subarray(0, cursor)) + whole(bytes.subarray(cursor)), '中文输出😀 done\n')
    }
  }
})

test('a Windows machine\'s code page takes the place of GB18030, beside UTF-8', () => {
  for (const [codePage, text] of [[850, 'größe'], [866, 'файл'], [932, 'ファイル'], [936, '文件'], [950, '檔案']]) {
    const bytes = Buffer.concat([Buffer.from('你好\n'), iconv.encode(`${text}\r\n`, `cp${codePage}`)])
    assert.equal(decode(bytes, 0, NOTHING, codePage), `你好\n${text}\r\n`)
  }
  assert.equal(decode(gb('文件'), 0, NOTHING, 12345), '文件')
})

test('the tail is read as GB18030 where only the head proves it', () => {
  const output = decodeOutput({ head: gb('中文\n'), omitted: 7, tail: gb('ok\n学习\n') })
  assert.deepEqual(output, { head: '中文\n', omitted: 7, tail: 'ok\n学习\n' })
})

test('legacy text is decoded in one pass, and a line that is cut short spoils no other', (t) => {
  const passes = t.mock.method(iconv, 'decode').mock
  const bytes = Buffer.concat([gb('不\n'.repeat(1000)), Buffer.from('810a81300a8130810a', 'hex'), gb('\n学习')])
  assert.equal(whole(bytes), `${'不\n'.repeat(1000)}\ufffd\n\ufffd0\n\ufffd0\ufffd\n\n学习`)
  assert.equal(decode(Buffer.from('82a00a820a82a2', 'hex'), 0, NOTHING, 932), 'あ\n\ufffd\nい')
  assert.equal(passes.callCount(), 2)
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { decodeFile } = require('../../js/text/encoding')
const { rewrite } = require('../../js/text/rewrite')

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)))
const gbk = (text) => iconv.encode(text, 'gbk')
/** The text as an editor has it. */
const shown = (file, choice = {}) => decodeFile(file, choice).text.replace(/\r\n?/g, '\n')
const edited = (file, from, to, choice = {}) => rewrite(file, shown(file, choice).replace(from, to), choice).bytes

test('a file keeps its encoding, its BOM and its line ends', () => {
  for (const [encoding, addBOM] of [['utf8'], ['utf8', true], ['utf16le', true], ['utf16be', true], ['gbk']]) {
    for (const end of ['\n', '\r\n', '\r']) {
      const file = (text) => iconv.encode(text.replaceAll('\n', end), encoding, { addBOM })
      // In UTF-16, 上 and 不 hold the bytes of LF and CR.
      assert.deepEqual(edited(file('上不\nb\n末尾'), 'b', '中文\n新行'), file('上不\n中文\n新行\n末尾'))
      assert.deepEqual(edited(file('上不\nb'), 'b', 'b\n加'), file('上不\nb\n加'))
      assert.deepEqual(edited(file('上不\nb\n'), '\nb\n', ''), file('上不'))
    }
  }
})

test('a line that is left alone keeps its bytes, also between two edits and when it moves', () => {
  const odd = [bytes('caf', [0xe9], '\r\n'), bytes(gbk('旧编码的一行'), '\n')]
  const file = bytes('第一行，统一码\n', ...odd, '最后一行，统一码\n')
  assert.deepEqual(edited(file, /统一码/g, '改'), bytes('第一行，改\n', ...odd, '最后一行，改\n'))
  assert.deepEqual(edited(file, /^(.*\n)(.*\n)/, '$2$1'), bytes(odd[0], '第一行，统一码\n', odd[1], '最后一行，统一码\n'))
  assert.deepEqual(edited(file, '旧', '老'), bytes('第一行，统一码\n', odd[0], gbk('老编码的一行\n'), '最后一行，统一码\n'))
})

test('any bytes come back unchanged from text that was not changed', () => {
  const alphabet = [0x0a, 0x0d, 0x00, 0x30, 0x41, 0x81, 0xd6, 0xe4, 0xb8, 0xad, 0xd8, 0xff]
  let seed = 1
  const next = (limit) => (seed = seed * 48_271 % 0x7fffffff) % limit
  for (let round = 0; round < 1500; round++) {
    const bom = [[], [], [0xef, 0xbb, 0xbf], [0xff, 0xfe], [0xfe, 0xff]][next(5)]
    const file = bytes(bom, Array.from({ length: next(24) }, () => alphabet[next(alphabet.length)]))
    const choice = { legacyEncoding: ['gb18030', 'shift_jis', 'big5', 'euc-jp', 'windows-1252'][next(5)] }
    assert.deepEqual(edited(file, '', '', choice), file, `${file.toString('hex')} ${choice.legacyEncoding}`)
  }
})

test('a character that the encoding cannot hold is refused by line', () => {
  const file = iconv.encode('Informações\n100\n', 'windows-1252')
  const choice = { encoding: 'Windows-1252' }
  assert.deepEqual(edited(file, '100', 'João', choice), iconv.encode('Informações\nJoão\n', 'windows-1252'))
  assert.deepEqual(rewrite(file, 'Informações\n中\n', choice), { line: 2, encoding: 'Windows-1252' })
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { stampOf } = require('../../js/service/addon-settings')
const { parseConfig } = require('../../js/service/machine-config')
const { hasSameReach } = require('../../js/service/reach')
const { LEGACY_LABELS, legacyEncodingOf } = require('../../js/text/encoding-names')

const parsed = (legacyEncoding) => parseConfig({ name: 'm', kind: 'docker', image: 'alpine', legacyEncoding })

test('an encoding is taken as people spell it', () => {
  for (const [label, ...spellings] of [
    ['gb18030', 'GBK', 'cp936', 936, 'GB 2312', 'ＧＢＫ', ' "gb-18030" '],
    ['shift_jis', 'Shift-JIS', 'Shift JIS', 'SJIS', 'MS932', 'windows-31j'],
    ['windows-1252', 'CP1252', 'Windows‑1252', 'latin1', 'ISO_8859-1', 'win1252'],
    ['euc-kr', 'cp949'],
    ['big5', 'Big-5', 'Code page 950'],
  ]) for (const spelling of spellings) assert.equal(parsed(spelling).legacyEncoding, label, spelling)
  for (const label of LEGACY_LABELS) assert.ok(iconv.encodingExists(parsed(label).legacyEncoding), label)
})

test('an encoding that is Unicode or unknown is refused by field', () => {
  for (const spelling of ['utf-8', 'UTF-16', 'ANSI', 'base64', 'constructor', 0]) {
    assert.throws(() => parsed(spelling), { field: 'legacyEncoding', reason: 'field.encoding' })
  }
})

test('the default is the code page of a Windows machine, and otherwise GB18030', () => {
  const defaults = [932, 1252, 936, 65001, undefined].map((ansiCodePage) => legacyEncodingOf({}, { ansiCodePage }))
  assert.deepEqual(defaults, ['shift_jis', 'windows-1252', 'gb18030', 'gb18030', 'gb18030'])
  assert.equal(legacyEncodingOf({ legacyEncoding: 'big5' }, { ansiCodePage: 1252 }), 'big5')
})

test('a change of the encoding outdates no sandbox and ends no grant', () => {
  const [before, after] = [parsed(), parsed('big5')]
    .map((config) => ({ config, root: '/work', description: {}, route: [] }))
  assert.equal(stampOf(after.config), stampOf(before.config))
  assert.ok(hasSameReach(before, after))
})

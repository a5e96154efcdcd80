const assert = require('node:assert/strict')
const { test } = require('node:test')
const { parseKeys, showKeys, splitAtPauses, withApplicationCursorKeys } = require('../../js/text/keys')
const { seededRandom } = require('../support/random')

test('keys are taken in the spellings that models use', () => {
  for (const [keys, ...spellings] of [
    ['ls\r', 'ls<Enter>', 'ls\n', 'ls\r\n', 'ls\r', 'ls<enter>', 'ls<CR>', 'ls<Return>'],
    ['\x03', '<C-c>', '<Ctrl-C>', '<ctrl+c>', '\x03', '^C', 'Ctrl+C', 'ctrl-c', 'C-c', '\\x03', '\\u0003'],
    ['\x1b:wq\r', '<Esc>:wq<Enter>', '<ESC>:wq\n', '\x1b:wq\n'],
    ['\x1b[A\t\x7f \x1b[21~\x1c\n', '<Up><Tab><BS><Space><F10><C-\\><C-j>'],
  ]) for (const spelling of spellings) assert.equal(parseKeys(spelling), keys, spelling)
})

test('all else is text, and Enter is never added', () => {
  for (const text of ['sort <in >out', '<b>中文</b><del>', 'print("a\\n", "\\x03")', 'grep ^C', 'a<<EOF', '<C-ab>']) {
    assert.equal(parseKeys(text), text)
    assert.equal(showKeys(text), text)
  }
  assert.equal(parseKeys('<lt>Enter>'), '<Enter>')
})

test('what is shown has no control character, and reads back as exactly what is typed', () => {
  const random = seededRandom('keys')
  const pieces = ['<', '>', 'Enter', 'lt', 'C-c', '<Esc>', '\x1b', '[', 'A', 'O', 'P', '3~', '99~', '\x7f', ' ', '中']
  const piece = () => (random.below(5) ? random.pick(pieces) : String.fromCharCode(random.below(32)))
  for (let round = 0; round < 5000; round++) {
    const keys = `x${Array.from({ length: random.below(9) }, piece).join('')}`
    assert.doesNotMatch(showKeys(keys), /\p{Cc}/u)
    assert.equal(parseKeys(showKeys(keys)), keys)
  }
  assert.equal(showKeys('\x1b[Arm <Enter>\x03\r'), '<Up>rm <lt>Enter><C-c><Enter>')
})

test('a pause follows Esc and Ctrl-C, but never splits a key', () => {
  assert.deepEqual(splitAtPauses(parseKeys('ia<Esc>:w<Up><F1><C-c>b<Esc>')), ['ia\x1b', ':w\x1b[A\x1bOP\x03', 'b\x1b'])
})

test('only the cursor keys have an application form', () => {
  assert.equal(withApplicationCursorKeys(parseKeys('<Up><End><PageUp>[A')), '\x1bOA\x1bOF\x1b[5~[A')
})

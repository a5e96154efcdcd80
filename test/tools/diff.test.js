const assert = require('node:assert/strict')
const { test } = require('node:test')
const { diffOf } = require('../../js/text/diff')
const { replaceText } = require('../../js/text/replace')
const { seededRandom } = require('../support/random')

const edit = (text, oldText, newText) => replaceText(Buffer.from(text), { oldText, newText, replaceAll: true })
const rows = (...args) => diffOf(edit(...args).spans).diff.map(({ sign, line, text }) => `${line}${sign}${text}`)

test('a diff has the changed lines whole, and one line on each side', () => {
  assert.deepEqual(rows('a\nb\nport = 80\nc\nd\n', '80', '8080'), ['2 b', '3-port = 80', '3+port = 8080', '4 c'])
})

test('lines that an edit only repeats are not shown as changed', () => {
  const old = 'one\n2\n3\n4\n5\nsix'
  assert.deepEqual(rows(old, old, 'ONE\n2\n3\n4\n5\nnew\nsix'), ['1-one', '1+ONE', '2 2', '5 5', '6+new', '6 six'])
})

test('applying a diff to the old lines gives the edited file', () => {
  const { below, pick } = seededRandom(18)
  const pieces = ['a', 'b', 'cc', '\n', '\n', '😀', '😁']
  const text = (most) => Array.from({ length: below(most) }, () => pick(pieces)).join('')
  let compared = 0
  for (let round = 0; round < 3000; round++) {
    const [file, oldText, newText] = [text(50), text(4), text(6)]
    if (!oldText || oldText === newText || !file.includes(oldText)) continue
    const { bytes, spans } = edit(file, oldText, newText)
    const { diff, isCut } = diffOf(spans)
    const olds = file.split('\n')
    const label = JSON.stringify([file, oldText, newText])
    for (const { sign, line, text } of diff) if (sign !== '+') assert.equal(text, olds[line - 1], label)
    const lines = olds.filter((_, index) => !diff.some(({ sign, line }) => sign === '-' && line === index + 1))
    for (const { sign, line, text } of diff) if (sign === '+') lines.splice(line - 1, 0, text)
    assert.deepEqual([lines.join('\n'), isCut], [bytes.toString(), false], label)
    compared++
  }
  assert.ok(compared > 500)
})

test('of a line of 8 MB, only what is near the change is shown', () => {
  const half = 'x'.repeat(4_000_000)
  const near = 'x'.repeat(120)
  assert.deepEqual(rows(`${half}A${half}`, 'A', 'B'), [`1-…${near}A${near}…`, `1+…${near}B${near}…`])
})

test('a diff is bounded, says so, and shows what is added after a long removal', () => {
  const long = 'gone\n'.repeat(1_000_000)
  const cases = [[long, long], [`old\n${'\n'.repeat(300)}`.repeat(20_000), 'old'], ['o '.repeat(20_000), 'o']]
  for (const args of cases) {
    const { diff, isCut } = diffOf(edit(...args, 'added').spans)
    assert.ok(isCut && diff.length < 2100 && JSON.stringify(diff).length < 130_000)
    assert.ok(diff.some(({ sign, text }) => sign === '+' && text.startsWith('added')))
  }
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { Screen } = require('../../js/text/screen')
const { seededRandom } = require('../support/random')

const HUGE = 2 ** 31 - 1
const numbered = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index)
const printed = (lines) => lines.map((line) => `${line}\r\n`).join('')

/** A screen of 20 by 5 on which `seen` has been seen, and `fresh` has not. */
async function screenWith(seen, fresh) {
  const screen = new Screen({ columns: 20, rows: 5 })
  await screen.draw(Buffer.from(seen))
  screen.markSeen()
  await screen.draw(Buffer.from(fresh))
  return screen
}

const newLines = async (seen, fresh) => (await screenWith(seen, fresh)).read().lines

test('the emulator is not loaded until a screen is made', () => {
  require('../../js/tools')
  const isLoaded = () => Object.keys(require.cache).some((file) => file.includes('@xterm'))
  assert.ok(!isLoaded())
  new Screen({ columns: 20, rows: 5 })
  assert.ok(isLoaded())
})

test('what is new starts at the prompt, however much has scrolled before or since', async () => {
  for (const before of [0, 2, 50, 3000]) {
    for (const after of [1, 4, 900]) {
      const lines = await newLines(`${printed(numbered(1, before))}$ `, `ls\r\n${printed(numbered(1, after))}$ `)
      assert.equal(lines, ['$ ls', ...numbered(1, after), '$'].join('\n'))
    }
  }
  for (const unseen of ['', '\x1b[?2004l', '\r$ \x07']) assert.equal(await newLines('a\r\n$ ', unseen), '')
})

test('lines that have left the scrollback are said to be missing', async () => {
  for (const seen of ['$ ', printed(numbered(1, 50))]) {
    const lines = await newLines(seen, printed(numbered(1, 2000)))
    assert.equal(lines, ['[... earlier lines have scrolled away ...]', ...numbered(997, 2000)].join('\n'))
  }
})

test('edits, redraws and clearing show as a person sees them', async () => {
  const old = printed(numbered(1, 9))
  for (const [seen, fresh, lines] of [
    ['$ ', 'lx\b \bs\r\n\x1b[1;32mok\x1b[m', '$ ls\nok'],
    ['$ cat', '\b\b\x1b[1@h', '$ chat'],
    ['a: 1%\r\nb: 1%\r\nc: 1%\r\n', '\x1b[2A\x1b[Kb: done\r\n\n', 'b: done\nc: 1%'],
    [old, '\x1b[H\x1b[2Jtop', 'top'],
    [old, '\x1b[H\x1b[2J\x1b[3J$ ', '$'],
    [old, '\x1bc$ ', '$'],
    ['$ ', '-\x1b[9b', '$ ----------'],
    ['', '中文😀|\x1b[8G!', '中文😀|!'],
  ]) assert.equal(await newLines(seen, fresh), lines)
})

test('a line that the width has broken is one line', async () => {
  const long = 'a b c d e f g h i j k l m n 中文中文中文中文中文中文中文中文'
  assert.equal(await newLines(`$ ${long}`, '!\r\nok'), `$ ${long}!\nok`)
  assert.deepEqual((await screenWith('one\r\ntwo\r\n', `$ ${long}\x1b[A`)).linesToCursor(2), ['two', `$ ${long}`])
})

test('a full-screen program shows whole, and leaves nothing behind', async () => {
  const [shell, editor] = [`${printed(numbered(1, 9))}$ `, 'vi\r\n\x1b[?1049h\x1b[?1h\x1b[Htext\r\n~\x1b[1;3H']
  const opened = await screenWith(shell, editor)
  assert.deepEqual(opened.read(), { lines: '$ vi', fullScreen: { text: 'text\n~', row: 1, column: 3 } })
  assert.ok(opened.wantsApplicationCursorKeys)
  const edited = await screenWith(shell + editor, 'S')
  assert.deepEqual(edited.read(), { lines: '', fullScreen: { text: 'teSt\n~', row: 1, column: 4 } })
  assert.deepEqual((await screenWith(shell + editor, '\x1b[?1049lsaved\r\n$ ')).read(), { lines: 'saved\n$' })
})

test('a gap has a line of its own, also in the middle of a sequence', async () => {
  const screen = await screenWith('', '')
  await screen.drawCapped({ head: Buffer.from('a\x1b]0;tit'), omitted: 9, tail: Buffer.from('b') })
  assert.equal(screen.read().lines, 'a\n[... 9 bytes omitted ...]\nb')
})

test('queries are answered once, and late only if the program may still wait', async () => {
  const screen = await screenWith('\x1b[6n', 'ab\x1b[6n\x1b[c\x1b[>c\x1b[5n')
  assert.equal(screen.takeReplies(), '\x1b[1;3R\x1b[?1;2c\x1b[>0;276;0c\x1b[0n')
  assert.equal(screen.takeReplies(), '')
  assert.equal((await screenWith('', '\x1b[c\r\n\x1b[6n')).takeReplies({ late: true }), '\x1b[2;1R')
})

test('a program cannot have text of its choice typed, nor replies without end', async () => {
  const queries = ['\x1b]2;id\x07\x1b[21t\x1b[20t', '\x1bP$qid\x1b\\', '\x1b[?1234$p', '\x1b]52;c;?\x07', '\x05']
  assert.equal((await screenWith('', queries.join(''))).takeReplies(), '')
  const screen = await screenWith('', '\x1b[5n'.repeat(1000))
  assert.equal(screen.takeReplies(), '\x1b[0n'.repeat(256))
  await screen.draw(Buffer.from('\x1b[5n'))
  assert.equal(screen.takeReplies(), '')
})

test('no sequence with a huge count stops the drawing, or makes much text', async () => {
  for (const [prefix, intermediate] of [['', ''], ['?', ''], ['', ' '], ['', '\'']]) {
    for (const final of numbered(0x40, 0x7e)) {
      const sequence = `${prefix}${HUGE}${intermediate}${String.fromCharCode(final)}`
      const screen = await screenWith('', `a\x1b[${sequence}a\x9b${sequence}a\x1b[\x00${sequence}\r\nend`)
      assert.match(screen.read().lines, /^.{0,200}end/s, sequence)
    }
  }
  assert.ok((await newLines('', '\u0301\x1b[20b'.repeat(200))).length < 5000)
  assert.equal(new Screen({ columns: HUGE, rows: HUGE }).read().lines, '')
})

test('costly output is given up on, and other work runs meanwhile', async (t) => {
  let now = 0
  t.mock.method(performance, 'now', () => (now += 5))
  let turns = 0
  const count = () => (timer = setImmediate(count, turns++))
  let timer = setImmediate(count)
  const screen = await screenWith('', `${'\x1b#8'.repeat(100_000)}end`)
  clearImmediate(timer)
  assert.ok(screen.isIncomplete && turns > 20)
  assert.doesNotMatch(screen.read().lines, /end/)
})

test('output that makes xterm.js throw costs only the screen so far', async () => {
  const screen = await screenWith('', '\x1b[5;20H\x1b[1J')
  await screen.draw(Buffer.from('after'))
  assert.deepEqual([screen.isIncomplete, screen.read().lines], [true, 'after'])
})

test('any mix of sequences can be drawn and read', async () => {
  const random = seededRandom('screen')
  const count = () => random.pick(['', 0, 1, 2, 3, 5, 20, 47, 1049, HUGE])
  const final = () => String.fromCharCode(0x40 + random.below(63))
  const sequence = () => random.pick([
    `\x1b[${random.pick(['', '?'])}${count()};${count()}${final()}`, `\x1b${final()}`,
    '\r\n', '\b', '中', '\u0301', 'text',
  ])
  const output = () => Array.from({ length: 100 }, sequence).join('')
  for (let round = 0; round < 100; round++) {
    const screen = await screenWith(output(), output())
    assert.doesNotMatch(screen.read().lines + screen.linesToCursor(3).join(''), /(?!\n)\p{Cc}/u)
    assert.doesNotMatch(screen.takeReplies(), /[\r\n]/)
  }
})

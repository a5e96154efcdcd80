const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { PNG } = require('../support/chat-platform')
const { startHost, textOf } = require('../support/host')
const { SAVED_AS } = require('../support/saved-as')

let host
let chat
let people = 0
const inWorkspace = (name) => path.join(host.workspace, name)
const contentOf = (name) => fs.readFileSync(inWorkspace(name), 'utf8')

function put(name, content) {
  fs.mkdirSync(path.dirname(inWorkspace(name)), { recursive: true })
  fs.writeFileSync(inWorkspace(name), content)
}

/** ChatLuna counts the tokens of a whole conversation at each step, so each test starts its own. */
const scenario = (title, body) => test(title, async () => {
  chat = await host.user(`person-${++people}`, 4)
  await body()
})

before(async () => {
  host = await startHost()
})
after(() => host.stop())

scenario('the model writes, edits, reads, searches, moves and removes a file', async () => {
  assert.deepEqual(await chat.run(
    ['machine_write', { path: 'notes/a.txt', content: 'one\ntwo\n' }],
    ['machine_edit', { path: 'notes/a.txt', old_text: 'two', new_text: '二' }],
    ['machine_read', { path: 'notes/a.txt' }],
    ['machine_search', { path: 'notes', pattern: '^二' }],
    ['machine_move', { from: 'notes/a.txt', to: 'notes/b.txt' }],
    ['machine_search', { path: 'notes', glob: '*.txt' }],
    ['machine_remove', { path: 'notes/b.txt' }],
    ['machine_search', { path: 'notes' }],
    ['machine_read', { path: 'notes' }],
  ), [
    'Wrote 8 bytes to notes/a.txt. Made the folder notes.',
    'Edited notes/a.txt: 1 replacement, at line 2.',
    'notes/a.txt: lines 1-2 of 2\n1\tone\n2\t二',
    '1 match:\nnotes/a.txt:2: 二',
    'Moved notes/a.txt to notes/b.txt.',
    '1 file:\nnotes/b.txt',
    'Removed notes/b.txt.',
    'No matches.',
    'notes is an empty folder.',
  ])
})

for (const [encoding, save] of Object.entries(SAVED_AS)) {
  scenario(`a CSV file in ${encoding} with CRLF is read, searched and edited`, async () => {
    const name = `${encoding}.csv`
    put(name, save('姓名,城市\r\n张三,北京\r\n'))
    const [read, found] = await chat.run(
      ['machine_read', { path: name }],
      ['machine_search', { path: name, pattern: '^姓名|北京$' }],
      ['machine_edit', { path: name, old_text: '北京', new_text: '上海\n李四,广州' }],
    )
    const title = `${name}: lines 1-2 of 2${encoding === 'UTF-8' ? '' : `, ${encoding}`}`
    const assumed = '[That encoding is assumed. If the text looks wrong, give encoding.]'
    const remarks = encoding === 'GB18030' ? [assumed] : []
    assert.deepEqual(read.split('\n'), [title, '1\t姓名,城市', '2\t张三,北京', ...remarks])
    assert.equal(found, `2 matches:\n${name}:1: 姓名,城市\n${name}:2: 张三,北京`)
    assert.deepEqual(fs.readFileSync(inWorkspace(name)), save('姓名,城市\r\n张三,上海\r\n李四,广州\r\n'))
  })
}

scenario('changes of one file in one turn all apply, in order', async () => {
  const edit = (from, to) => ['machine_edit', { path: 'chain.txt', old_text: from, new_text: to }]
  const write = ['machine_write', { path: 'chain.txt', content: 'a z' }]
  await chat.run([write, edit('a', 'b'), edit('b', 'c'), edit('z', 'y')])
  assert.equal(contentOf('chain.txt'), 'c y')
})

scenario('edits that reach one file by different paths all apply', async () => {
  const letters = [...'abcdefgh']
  put('aliased.txt', letters.join(''))
  await chat.run(letters.map((letter, index) =>
    ['machine_edit', { path: `${'./'.repeat(index)}aliased.txt`, old_text: letter, new_text: letter.toUpperCase() }]))
  assert.equal(contentOf('aliased.txt'), 'ABCDEFGH')
})

scenario('edits of one file from two conversations both apply', async () => {
  const other = await host.user('other', 4)
  // ChatLuna cannot make two rooms at once.
  await other.run()
  put('both.txt', 'a b')
  await Promise.all([[chat, 'a'], [other, 'b']].map(([who, letter]) =>
    who.call('machine_edit', { path: 'both.txt', old_text: letter, new_text: letter.toUpperCase() })))
  assert.equal(contentOf('both.txt'), 'A B')
})

scenario('an edit that cannot be made says why and changes nothing', async () => {
  put('twice.txt', 'x\nx\n')
  put('picture.png', PNG)
  put('large.txt', 'x\n'.repeat(4 * 1024 * 1024 + 1))
  const [twice, binary, large, missing] = await chat.run(['twice.txt', 'picture.png', 'large.txt', 'missing.txt']
    .map((name) => ['machine_edit', { path: name, old_text: 'x', new_text: 'y' }]))
  assert.match(twice, /matches at lines 1, 2/)
  assert.match(binary, /not text \(PNG image\)/)
  assert.match(large, /over this tool's limit of 8\.0 MB/)
  assert.match(missing, /missing\.txt does not exist/)
  assert.equal(contentOf('twice.txt'), 'x\nx\n')
})

scenario('a FIFO is refused by type', async () => {
  execFileSync('mkfifo', [inWorkspace('pipe')])
  const results = await chat.run([
    ['machine_read', { path: 'pipe' }],
    ['machine_write', { path: 'pipe', content: 'x' }],
    ['machine_edit', { path: 'pipe', old_text: 'x', new_text: 'y' }],
    ['machine_search', { path: 'pipe', pattern: 'x' }],
    ['machine_send_file', { path: 'pipe' }],
  ])
  for (const result of results) assert.match(result, /^Error.*(special file|FIFO|named pipe)/)
})

scenario('an empty file is called empty, and a binary is given by type and size', async () => {
  put('empty', '')
  put('book.xlsx', Buffer.concat([Buffer.from('PK\x03\x04'), Buffer.alloc(2044)]))
  const [empty, binary] = await chat.run(['empty', 'book.xlsx'].map((name) => ['machine_read', { path: name }]))
  assert.equal(empty, 'empty is empty.')
  assert.match(binary, /^book\.xlsx: ZIP archive or Office document, 2\.0 KB\./)
})

scenario('an image reaches a model that takes images, unless it is too large', async () => {
  put('dot.png', PNG)
  put('huge.png', Buffer.concat([PNG, Buffer.alloc(4 * 1024 * 1024)]))
  const [small, huge] = await chat.turn([['dot.png', 'huge.png'].map((name) => ['machine_read', { path: name }])])
  assert.match(small.content, /^dot\.png: PNG image, 1 × 1 pixels, 70 bytes\. \[Picture \w+ follows, in this turn only\.]$/)
  const shown = host.requests.at(-1).messages.filter(({ content }) => Array.isArray(content))
  assert.deepEqual(shown.map((message) => [message.getType(), message.content[1]]), [
    ['human', { type: 'image_url', image_url: { url: `data:image/png;base64,${PNG.toString('base64')}` } }],
  ])
  assert.match(huge.content, /4\.0 MB\. To view it, make a PNG, JPEG or WebP copy under 3\.5 MB/)
})

scenario('a model that takes no images is told the type and size', async () => {
  put('dot.png', PNG)
  const configurable = { session: chat.session(), conversationId: 'blind', model: { modelInfo: { capabilities: [] } } }
  const tool = host.app.chatluna.platform.getTool('machine_read').createTool({})
  assert.match(await tool.invoke({ path: 'dot.png' }, { configurable }), /^dot\.png: PNG image, 1 × 1 pixels, 70 bytes\. This model cannot/)
})

scenario('a long file is paged, and a huge one is not counted', async () => {
  const numbers = (count) => Array.from({ length: count }, (_, index) => `n${index + 1}\n`).join('')
  put('long.txt', numbers(20_000))
  put('huge.txt', numbers(1_000_000))
  const [first, deep, last, past] = await chat.run([
    ['machine_read', { path: 'long.txt' }],
    ['machine_read', { path: 'huge.txt', offset: 900_000, limit: 1 }],
    ['machine_read', { path: 'huge.txt', offset: 1_000_000 }],
    ['machine_read', { path: 'long.txt', offset: 20_001 }],
  ])
  assert.match(first, /^long\.txt: lines 1-500 of 20000\n1\tn1\n[^]*\n500\tn500\n\[Continue with offset 501\.]$/)
  assert.equal(deep, 'huge.txt: lines 900000-900000 of a 7.5 MB file\n900000\tn900000\n[Continue with offset 900001.]')
  assert.equal(last, 'huge.txt: lines 1000000-1000000 of 1000000\n1000000\tn1000000')
  assert.equal(past, 'long.txt has only 20000 lines.')
})

scenario('a file of one huge line, and a search with endless matches, give small results', async () => {
  put('wide/one.json', '{"a":1},'.repeat(1_000_000))
  put('wide/many.txt', `${'1, '.repeat(1000)}\n`.repeat(1000))
  const [read, found] = await chat.run([
    ['machine_read', { path: 'wide/one.json' }],
    ['machine_search', { path: 'wide', pattern: '1' }],
  ])
  assert.ok(Buffer.byteLength(read) < 25_000)
  assert.match(read, /\[Line 1 goes on\. Continue with offset 1\.\d+ /)
  assert.ok(Buffer.byteLength(found) < 25_000)
  assert.match(found, /\[There are more\. Narrow the search\.]$/)
})

scenario('text that the tokenizer reserves does not end the turn', async () => {
  put('tokens.txt', 'a<|endoftext|>b')
  const [result] = await chat.turn([['machine_read', { path: 'tokens.txt' }]])
  assert.equal(textOf(result), 'tokens.txt: lines 1-1 of 1\n1\ta<\\|endoftext|>b')
})

scenario('every name in a listing can be passed back as it was shown', async () => {
  const names = ['中文 名', '"quoted"', '-dash', 'new\nline', 'it\'s', 'end '].map(Buffer.from)
  names.push(Buffer.from([0xd6, 0xd0, 0xff]))
  fs.mkdirSync(inWorkspace('odd'))
  names.forEach((name, index) => fs.writeFileSync(Buffer.concat([Buffer.from(inWorkspace('odd/')), name]), `${index}`))
  const [, ...contents] = await chat.run(
    ['machine_read', { path: 'odd' }],
    ([listing]) => listing.split('\n').slice(1).map((line) => ['machine_read', { path: `odd/${line.split('\t')[0]}` }]),
  )
  assert.deepEqual(contents.map((text) => text.split('\n1\t')[1]).sort(), [...'0123456'])
})

scenario('a move does not replace, and a full folder is removed only with recursive', async () => {
  put('keep/a', 'a')
  put('keep/b', 'b')
  const [moved, removed] = await chat.run(
    ['machine_move', { from: 'keep/a', to: 'keep/b' }],
    ['machine_remove', { path: 'keep' }],
  )
  assert.match(moved, /keep\/b already exists, so nothing was moved/)
  assert.match(removed, /^Error.*recursive/s)
  assert.equal(contentOf('keep/b'), 'b')
  const result = await chat.call('machine_remove', { path: 'keep', recursive: true })
  assert.match(result, /^Removed keep\.\nFiles: 2 removed \(change set \w+\)\.$/)
  assert.ok(!fs.existsSync(inWorkspace('keep')))
})

scenario('a search that cannot match as it is written says why', async () => {
  put('hints/a.txt', 'a\nb\n')
  const [absolute, spanning, anchored] = await chat.run([
    { glob: inWorkspace('hints/*.txt') },
    { path: 'hints', pattern: 'a\\nb' },
    { path: 'hints', glob: '/*.txt', pattern: '^a[^\\n]*' },
  ].map((query) => ['machine_search', query]))
  assert.match(absolute, /^No matches\.\n\[glob is matched below path/)
  assert.match(spanning, /^No matches\.\n\[pattern is matched against each line/)
  assert.equal(anchored, '1 match:\nhints/a.txt:1: a')
})

scenario('a wrong pattern is explained', async () => {
  assert.match(await chat.call('machine_search', { pattern: '(' }), /^Error \(INVALID\).*parenthesis/)
})

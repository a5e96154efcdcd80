// Arguments and names as real models type them.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')

const world = usePolicyHost()
let people = 0
/** ChatLuna counts the tokens of a whole conversation at each step, so each call starts its own. */
const call = async (tool, args) => (await world.host.user(`typist-${++people}`, 4)).call(`machine_${tool}`, args)
const contentOf = (name) => fs.readFileSync(path.resolve(world.workspace, name), 'utf8')
const namesIn = (folder = '.') => fs.readdirSync(path.resolve(world.workspace, folder)).sort()

function put(name, content = '') {
  const file = path.resolve(world.workspace, name)
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, content)
}

test('another agent\'s names and quoted values work, and the result says how they were taken', async () => {
  put('a.txt', 'one\ntwo\nthree\n')
  assert.match(await call('read', { file_path: 'a.txt', offset: '2', limit: 1 }),
    /^\[Took "file_path" as path, offset "2" as 2\.\]\n.*\n2\ttwo\n/)
  await call('edit', { filePath: 'a.txt', old_string: 'two', new_string: '', replace_all: 'False' })
  assert.equal(contentOf('a.txt'), 'one\n\nthree\n')
  await call('write', { path: 'b.json', content: { 名: [1, null] } })
  assert.deepEqual(JSON.parse(contentOf('b.json')), { 名: [1, null] })
})

test('a name with added spaces is the file or folder that exists, for every tool', async () => {
  put('2024年/3月报表.csv', 'a\n')
  const typed = '2024 年/3 月报表.csv'
  assert.match(await call('read', { path: typed }), /^\[Took 2024 年\/3 月报表\.csv as 2024年\/3月报表\.csv, .*\n.*\n1\ta/)
  await call('edit', { path: typed, old_text: 'a', new_text: 'b' })
  assert.equal(contentOf('2024年/3月报表.csv'), 'b\n')
  assert.equal((await world.lastEntry()).detail, '2024年/3月报表.csv')
  await call('write', { path: typed, content: 'c\n' })
  await call('write', { path: '2024 年/新 1/4 月.csv', content: '' })
  assert.match(await call('search', { path: '2024 年/', pattern: 'c' }), /3月报表\.csv:1: c/)
  await world.host.environment.saveScene({ id: 'free', match: { direct: true }, execShared: 'allow' })
  assert.match(await call('exec', { command: 'cat *.csv', cwd: '2024 年' }), /stdout:\nc/)
  await call('move', { from: typed, to: '2024 年/旧.csv' })
  assert.deepEqual([namesIn(), namesIn('2024年'), namesIn('2024年/新 1')], [['2024年'], ['新 1', '旧.csv'], ['4 月.csv']])
  await call('remove', { path: '2024 年', recursive: true })
  assert.deepEqual(namesIn(), [])
})

test('a glob or a pattern with added spaces is told how to do without them', async () => {
  put('3月报表.csv', '共3项')
  for (const [padded, advised] of [[{ glob: '3 月*' }, { glob: '3*月*' }], [{ pattern: '3 项' }, { pattern: '3\\s*项' }]]) {
    assert.match(await call('search', padded), /^No matches[^]*put \* in a glob, or \\s\* in a pattern/)
    assert.match(await call('search', advised), /^1 \w+:\n3月报表\.csv[^[]*$/)
  }
})

test('a plain name finds the one that only looks like it, and one in another case is only named', async () => {
  put('2020–2024.txt', 'range')
  put('README.md')
  assert.match(await call('read', { path: '2020-2024.txt' }), /^\[Took .*\n.*\n1\trange/)
  assert.match(await call('remove', { path: 'readme.md' }), /^\[There is README\.md, which differs in case\.\]\nError/)
  assert.equal(namesIn().length, 2)
})

test('in a large folder, look-alikes are found however far apart they are listed', async () => {
  for (let number = 1000; number < 1600; number++) put(`many/${number}`)
  put('many/图1.txt', 'found')
  assert.match(await call('read', { path: 'many/图 1.txt' }), /\n1\tfound/)
  put('many/ 图1.txt')
  assert.match(await call('read', { path: 'many/图 1.txt' }), /2 names look like it/)
})

test('an exact name wins, and nothing is guessed between two', async () => {
  put('3月 报表.csv', 'first')
  put('3月报表.csv', 'second')
  assert.match(await call('read', { path: '3月报表.csv' }), /^3月报表\.csv: .*\n1\tsecond/)
  for (const [tool, args] of [['read'], ['write', { content: 'x' }], ['remove'], ['send_file']]) {
    assert.match(await call(tool, { path: '3 月报表.csv', ...args }), /Nothing was done.* 3月 报表\.csv, 3月报表\.csv\./)
  }
  assert.deepEqual(namesIn().map(contentOf), ['first', 'second'])
  assert.match((await world.lastEntry()).outcome, /^INVALID: Nothing was done/)
})

test('a rename may change just a look-alike character', async () => {
  put('图（1）.png')
  await call('move', { from: '图（1）.png', to: '图(1).png' })
  assert.deepEqual(namesIn(), ['图(1).png'])
})

test('no look-alike leads across the boundary, or tells what is in a folder that may not be read', async () => {
  put(`${world.out}/3月.txt`, 'outside')
  fs.symlinkSync(world.out, path.join(world.workspace, '外部1'))
  assert.match(await call('read', { path: '外部 1/3月.txt' }), /Nothing was done.* If you mean 外部1\/3月\.txt/)
  put('密钥1/a', 'secret')
  await world.configure({ protectedPaths: [path.join(world.workspace, '密钥1')] })
  assert.doesNotMatch(await call('read', { path: '密钥 1/a' }), /secret|Took/)

  await world.host.environment.saveScene({ id: 'inside', match: { direct: true }, readOutside: 'deny' })
  const refused = await call('read', { path: `${world.out}/3 月.txt` })
  assert.match(refused, /readOutside/)
  assert.doesNotMatch(refused, /3月/)
})

test('a path that starts with a machine, a variable or a quote makes no folder of that name', async () => {
  put('a')
  await world.host.environment.save({ name: 'box', kind: 'local' })
  const refusals = {
    'box:/work/a': /machine's name/, 'box:a': /machine's name/, 'root@nas:~/a': /machine's name/,
    '$TMPDIR/a': /only a shell/, '%TEMP%\\a': /only a shell/, '~nobody/a': /only a shell/,
    'C:\\Users\\a': /Windows drive/, 'https://example.invalid/a': /an address/, '"b c"': /in quotes/,
  }
  for (const [to, why] of Object.entries(refusals)) assert.match(await call('move', { from: 'a', to }), why)
  assert.deepEqual(namesIn(), ['a'])
  for (const name of ['12:30.log', './box:/a', 'box:/b']) await call('write', { path: name, content: '' })
  assert.deepEqual([namesIn(), namesIn('box:')], [['12:30.log', 'a', 'box:'], ['a', 'b']])
})

test('a path that is quoted or escaped as for a shell, or written for Windows, is the file that exists', async () => {
  put('my docs/a.txt', 'found')
  for (const typed of ['"my docs/a.txt"', 'my\\ docs/a.txt', 'my docs\\a.txt', 'my docs/a.txt\n']) {
    assert.match(await call('read', { path: typed }), /^\[Took .* as my docs\/a\.txt, .*\n.*\n1\tfound/)
  }
})

test('parallel changes to a respelled path keep their order', async () => {
  put('第1章.md', '0')
  const edits = [1, 2, 3, 4, 5].map((n) => ['machine_edit', { path: '第 1 章.md', old_text: n - 1, new_text: n }])
  await world.admin.run(edits)
  assert.equal(contentOf('第1章.md'), '5')
})

test('undo takes the name of a removed file with added spaces', async () => {
  put('2024年/3月报表.csv', 'kept')
  put('2024年/4月报表.csv')
  await world.admin.call('machine_remove', { path: '2024年', recursive: true })
  const result = await world.admin.call('machine_undo', { paths: ['2024 年/3 月报表.csv'] })
  assert.match(result, /^\[Took 2024 年\/3 月报表\.csv as 2024年\/3月报表\.csv/)
  assert.deepEqual([namesIn('2024年'), contentOf('2024年/3月报表.csv')], [['3月报表.csv'], 'kept'])
})

// machine_search with what models type, seen as the model sees it.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { usePolicyHost } = require('../support/policy-host')

const world = usePolicyHost()
let people = 0

function put(files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(world.workspace, name)), { recursive: true })
    fs.writeFileSync(path.join(world.workspace, name), content)
  }
}

/** ChatLuna counts the tokens of a whole conversation at each step, so each turn has its own. */
async function search(...queries) {
  const chat = await world.host.user(`searcher-${++people}`, 4)
  return chat.run(queries.map((query) => ['machine_search', query]))
}

const foundIn = (result) => result.split('\n').slice(1).filter((line) => !line.startsWith('[')).join(' ')

test('a project\'s own files are found, and the rest is named with the way to it', async () => {
  const packages = Array.from({ length: 250 }, (_, index) => [`.venv/lib/${index}.py`, ''])
  put({
    ...Object.fromEntries(packages), '.venv/pyvenv.cfg': '', '.gitignore': 'build/\nlocal*', 'node_modules/a.py': '',
    'build/a.py': '', 'src/build/a.py': '', 'local.py': '', 'src/main.py': '',
  })
  fs.symlinkSync('src', path.join(world.workspace, 'link'))
  const [own, named, repeated, all] = await search(
    { glob: '*.py' }, { path: 'build' }, { glob: 'local*' }, { path: '.venv', glob: '*.py' },
  )
  assert.equal(own, '1 file:\nsrc/main.py\n[Left out: build/, local.py (in .gitignore); .venv/ (virtual environment); '
  + 'node_modules/ (packages); and 1 more. To search one, give it as path, '
  + 'or for files their .gitignore rule as glob.]\n[Skipped: 1 link.]')
  assert.equal(named, '1 file:\nbuild/a.py')
  assert.equal(foundIn(repeated), 'local.py')
  assert.match(all, /^The first 200 of 250 files:\n.*\n\[There are more/s)
})

test('context and totals', async () => {
  put({ a: '1\nx\n3\n4\n5\nx', b: 'x\n2', many: 'y\n'.repeat(1000), more: 'y' })
  const [near, far, many] = await search({ pattern: 'x', context: 1 }, { pattern: 'x', context: 99 }, { pattern: 'y' })
  assert.equal(near, '3 matches in 2 files:\na-1- 1\na:2: x\na-3- 3\n--\na-5- 5\na:6: x\n--\nb:1: x\nb-2- 2')
  assert.match(far, /\na-4- 4\n.*\[context is at most 20 lines\.]$/s)
  assert.match(many, /^The first 200 of 1001 matches in 2 files:\n/)
})

test('globs in any case, lists of them, and exclusions', async () => {
  put({ 'A.JPG': '', 'a, b.md': '', 'a.js': '', 'src/b.ts': '', 'src/test/c.js': '' })
  const cases = {
    '*.jpg': 'A.JPG',
    '!*.{js,ts}': 'A.JPG a, b.md',
    '!src': 'A.JPG a, b.md a.js',
    '!src/**': 'A.JPG a, b.md a.js',
    '*.js !test/': 'a.js',
    '*.jpg, src/*.ts': 'A.JPG src/b.ts',
    '*.jpg|*.md': 'A.JPG a, b.md',
    '*.@(jpg|ts)': 'A.JPG src/b.ts',
    '*.{jpg, ts}': 'A.JPG src/b.ts',
    'test/': 'src/test/c.js',
    'a, *.md': 'a, b.md',
  }
  const results = await search(...Object.keys(cases).map((glob) => ({ glob })))
  assert.deepEqual(results.map(foundIn), Object.values(cases))
  assert.deepEqual([results[1], results[6]].map((result) => /\[.*/.exec(result)?.[0]), [
    undefined, '[glob was read as {*.jpg,*.md}]',
  ])
})

test('a pattern in JavaScript\'s or Python\'s spelling works', async () => {
  put({ f: 'Alpha\n一二\n😀\nx-y.z\n\\u4e00\n]' })
  const cases = Object.entries({
    '/alpha/i': [1],
    '/^x-y/': [4],
    'r"^\\w+$"': [1],
    'r\'\\u4e00\'': [2],
    '[\\u4e00-\\u9fa5]{2}': [2],
    '\\u{1F600}': [3],
    '\\U0001F600': [3],
    '\\ud83d\\ude00': [3],
    '\\\\u4e00': [5],
    '(?P<n>A).*a\\Z': [1],
    '^A[^]*[a]$': [1],
    '^[^]]$': [3],
    '^[^][]$': [3],
    '\\p{Script=Han}': [2],
    '^\\p{General_Category=Uppercase_Letter}\\p{Letter}': [1],
    '^[\\w-.]{5}$': [1, 4],
    '(?u)^\\w\\w$': [2],
  })
  const results = await search(...cases.map(([pattern]) => ({ pattern })))
  const linesOf = (result) => Array.from(result.matchAll(/^f:(\d+):/gm), (match) => Number(match[1]))
  assert.deepEqual(results.map((result, index) => [cases[index][0], linesOf(result)]), cases)
  assert.match(results[0], /\[pattern was read as \(\?i\)alpha]$/)
  assert.match(results[5], /\[pattern was read as \\x\{1f600}]$/)
})

test('slashes and quotes that may be text are searched for as text', async () => {
  put({ f: '/usr/bin/env\nusr bin tmp\n/api/i\nAPI\nr"a"' })
  const [folders, absent, short, flagged, raw] = await search(
    ...['/usr/bin/', '/tmp/', '/bin/su', '/api/i', 'r"a"'].map((pattern) => ({ pattern })),
  )
  assert.equal(folders, '1 match:\nf:1: /usr/bin/env')
  for (const result of [absent, short]) assert.match(result, /^No matches\.\n\[The slashes in pattern were searched/)
  assert.equal(flagged, '1 match:\nf:3: /api/i\n[pattern was taken as written. If you meant (?i)api then give that.]')
  assert.equal(foundIn(raw), 'f:5: r"a"')
})

test('Japanese and Thai punctuation is found as a read shows it', async () => {
  for (const [legacyEncoding, text] of [['shift_jis', '値段～￠＼－'], ['euc-jp', 'これは－∥￢￡です'], ['windows-874', '“ไทย”…€']]) {
    await world.configure({ legacyEncoding })
    put({ f: iconv.encode(text, legacyEncoding) })
    assert.deepEqual(await search({ pattern: text }), [`1 match:\nf:1: ${text}`])
  }
})

test('a search that finds nothing names the likely slip', async () => {
  put({ 'src/a.py': 'one 二' })
  const cases = [
    [{ pattern: 'one\\|two' }, /write \| alone/],
    [{ pattern: '\\<one\\>' }, /write \\b/],
    [{ pattern: '\\b二\\b' }, /\(\*UCP\)/],
    [{ pattern: 'f(' }, /^Error \(INVALID\).*parenthesis\. To find .* put \\ before it\.$/],
    [{ pattern: '*.py' }, /^Error \(INVALID\).*To find files by name, use glob\.$/],
    [{ glob: 'lib/a.py' }, /start it with \*\*\//],
    [{ glob: '.py' }, /whole file name/],
    [{ glob: 'src\\*.py' }, /Put \/ between folders/],
  ]
  const results = await search(...cases.map(([query]) => query))
  cases.forEach(([, hint], index) => assert.match(results[index], hint))
  assert.deepEqual(await search({ glob: 'a.py', pattern: 'none' }), ['No matches.'])
})

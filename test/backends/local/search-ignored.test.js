// Which .gitignore files a search reads, and that it reads them as git does.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { seededRandom } = require('../../support/random')
const { startService, temporaryFolder } = require('../../support/service')

const NAMES = ['a', 'b', 'ab', 'a.c', 'B.c', '.a', 'a b', 'a ', '#a', '!a', '[a]', 'a*', '{a,b}', '1', '中']
const WILDCARDS = [
  '*', '*', '**', '**', '***', '?', '???', 'a*', '*b', '*.c', '*a*', '[ab]', '[!a]', '[^a-b]*', '[]a]', '[a-]', '[a',
  '[[:digit:]]', '[[:upper:]].?', '\\#a', '\\!a', 'a\\ ', 'a\\*', '\\[a]', 'a\\', '**b', 'a[/.]c',
]

let service
let machineCount = 0

before(async () => {
  service = await startService()
})
after(() => service.stop())

function folderWith(files) {
  const folder = fs.realpathSync(temporaryFolder())
  for (const [file, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, file)), { recursive: true })
    fs.writeFileSync(path.join(folder, file), content)
  }
  return folder
}

async function open(root, settings) {
  const name = `machine${++machineCount}`
  await service.environment.save({ kind: 'local', name, root, ...settings })
  return service.environment.open(name, 'first')
}

async function kept(machine, request, options) {
  const { matches } = await machine.search({ skipIgnored: true, maxMatches: 10_000, ...request }, options)
  return matches.map((match) => match.path).filter((file) => !file.endsWith('.gitignore'))
}

function randomRules({ below, pick }) {
  const rule = () => pick(['', '', '', '!']) + pick(['', '', '/'])
    + Array.from({ length: pick([1, 1, 1, 2, 2, 3]) }, () => pick(pick([NAMES, WILDCARDS]))).join('/')
    + pick(['', '', '', '/', '  '])
  const lineEnd = pick(['\n', '\r\n'])
  return pick(['', '\ufeff']) + Array.from({ length: 1 + below(6) }, rule).join(lineEnd) + pick(['', lineEnd])
}

function fillRandomly(random, folder, depth) {
  fs.mkdirSync(folder)
  if (depth === 0 || random.below(3) === 0) fs.writeFileSync(path.join(folder, '.gitignore'), randomRules(random))
  for (const name of new Set(Array.from({ length: 6 }, () => random.pick(NAMES)))) {
    if (depth < 3 && random.below(4) === 0) fillRandomly(random, path.join(folder, name), depth + 1)
    else fs.writeFileSync(path.join(folder, name), '')
  }
}

test('random rules leave out just what git does, from the top and from a folder below', async () => {
  const random = seededRandom('gitignore')
  const root = folderWith({})
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }
  const git = (...args) => execFileSync('git', args, { cwd: root, env, encoding: 'utf8', stdio: 'pipe' })
  git('init')
  for (let index = 0; index < 150; index++) fillRandomly(random, path.join(root, `case${index}`), 0)
  const untracked = (...args) => git('ls-files', '-z', '--others', '--exclude-standard', ...args).split('\0')
    .filter((file) => file && !file.endsWith('.gitignore')).sort()
  const expected = untracked()
  assert.ok(expected.length > 1000 && untracked('--ignored').length > 500)

  const machine = await open(root)
  assert.deepEqual((await kept(machine, {})).sort(), expected)
  const folders = new Set(expected.map((file) => path.dirname(file)).filter((folder) => folder.includes('/')))
  for (const folder of folders) {
    const below = expected.filter((file) => file.startsWith(`${folder}/`))
    assert.deepEqual((await kept(machine, { path: folder })).sort(), below)
  }
})

test('what path or glob names is searched, with all that is in it', async () => {
  const machine = await open(folderWith({
    '.gitignore': 'dist\n.env\n*.map', '.env': '', 'dist/x/a.map': '', 'dist/.gitignore': '*',
    'venv/pyvenv.cfg': '', 'venv/.gitignore': '*', 'venv/lib/a.py': '',
  }))
  assert.deepEqual(await kept(machine, {}), [])
  for (const request of [{ path: 'dist' }, { path: 'dist/x' }, { path: 'dist/x/a.map' }, { glob: 'dist/**' }]) {
    assert.deepEqual(await kept(machine, request), ['dist/x/a.map'])
  }
  for (const request of [{ path: 'venv', glob: '*.py' }, { path: 'venv/lib' }, { glob: 'venv/**/*.py' }]) {
    assert.deepEqual(await kept(machine, request), ['venv/lib/a.py'])
  }
  assert.deepEqual(await kept(machine, { glob: '.env' }), ['.env'])
})

test('a glob that repeats a rule gets that rule\'s files', async () => {
  const machine = await open(folderWith({ '.gitignore': '*.log\nold*', 'a.log': '', 'x/b.log': '', 'old.log': '' }))
  assert.deepEqual(await kept(machine, { glob: '**/*.log' }), ['a.log', 'x/b.log'])
  assert.deepEqual(await kept(machine, { glob: '**/*' }), [])
})

test('a repository within another has only its own rules', async () => {
  const machine = await open(folderWith({
    '.gitignore': 'a', 'in/.git': '', 'in/.gitignore': 'b\n.git', 'in/x/a': '', 'in/x/b': '', 'out/a': '',
  }))
  for (const start of ['.', 'in', 'in/x']) assert.deepEqual(await kept(machine, { path: start }), ['in/x/a'])
})

test('rules above the workspace count only in a repository, and only if they are free to read', async () => {
  const top = folderWith({ '.gitignore': 'a', 'work/.gitignore': 'c', 'work/a': '', 'work/b': '', 'work/x/c': '' })
  const machine = await open(`${top}/work`)
  assert.deepEqual(await kept(machine, {}), ['a', 'b'])
  fs.mkdirSync(`${top}/.git`)
  assert.deepEqual(await kept(machine, {}), ['b'])
  assert.deepEqual(await kept(machine, {}, { guardOutside: true }), ['a', 'b'])
  assert.deepEqual(await kept(await open(`${top}/work`, { protectedPaths: [`${top}/.gitignore`] }), {}), ['a', 'b'])

  fs.writeFileSync(`${top}/.gitignore`, 'a\nwork')
  assert.deepEqual(await kept(machine, {}), ['a', 'b'])
  assert.deepEqual(await kept(machine, { path: 'x' }), [])
})

test('a .gitignore that is protected, a link, a pipe or huge is not read', async () => {
  const root = folderWith({
    'rules': 'a', 'huge/.gitignore': `a${'\n'.repeat(2 ** 20)}`, 'secret/.gitignore': 'a',
    'huge/a': '', 'link/a': '', 'pipe/a': '', 'secret/x/a': '',
  })
  fs.symlinkSync('../rules', `${root}/link/.gitignore`)
  execFileSync('mkfifo', [`${root}/pipe/.gitignore`])
  const machine = await open(root, { protectedPaths: [`${root}/secret/.gitignore`] })
  assert.deepEqual(await kept(machine, { glob: '[a]' }), ['huge/a', 'link/a', 'pipe/a', 'secret/x/a'])
  assert.deepEqual(await kept(machine, { path: 'secret/x' }), ['secret/x/a'])
  assert.deepEqual(await kept(await open(root), { path: 'secret/x' }), [])
})

test('rules that take long end at the time limit', async () => {
  const files = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`${index}${'a'.repeat(240)}`, '']))
  const machine = await open(folderWith({ ...files, '.gitignore': `*${'a'.repeat(120)}b*\n`.repeat(8000) }))
  assert.equal((await machine.search({ skipIgnored: true, timeoutMs: 100 })).stoppedBy, 'time')
})

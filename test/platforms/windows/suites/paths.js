// The boundary on a Windows disk. Wine has no junctions: test/unit/windows_paths.c has those.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const os = require('node:os')
const { posix } = require('node:path')
const { test } = require('node:test')
const { resolveEntry } = require('../../../../js/policy/paths')
const { failureOf, namesIn, readText, sh } = require('../../../support/files')
const { startService } = require('../../../support/service')
const { newWorkspace, useBot } = require('./setup')

const bot = useBot()
const open = (t, config) => bot.open(t, { shell: 'cmd', ...config })

const backslashed = (path) => path.replaceAll('/', '\\')
const zoneOf = async (machine, path) => (await machine.resolve(path)).zone

async function shortPath(machine, path) {
  const short = (await sh(machine, `for %%p in ("${backslashed(path)}") do echo %%~sp`)).trim()
  assert.match(short, /~/)
  return short
}

test('every spelling of a file leads to one real path', async (t) => {
  const machine = await open(t)
  await machine.write('Long Folder/Äpfel.txt', 'text')
  const path = `${machine.root}/Long Folder/Äpfel.txt`
  assert.match(path, /^C:\/[^\\]+$/)
  for (const given of [
    'Long Folder\\Äpfel.txt',
    'LONG FOLDER/äPFEL.TXT',
    '.\\missing\\..\\Long Folder//Äpfel.txt',
    path.toLowerCase(),
    backslashed(path.slice('C:'.length)),
    `\\\\?\\${backslashed(path)}`,
    `//./${path}`,
    `${await shortPath(machine, posix.dirname(path))}\\Äpfel.txt`, // Wine's cmd misreads a script that is not ASCII
  ]) {
    assert.deepEqual(await machine.resolve(given), { path, zone: 'inside' }, given)
    assert.equal(await readText(machine, given), 'text')
  }
  assert.deepEqual(await resolveEntry(machine, 'Long Folder\\Äpfel.txt'), { path, zone: 'inside' })
})

test('a write in another case replaces the file, and keeps its name', async (t) => {
  const machine = await open(t)
  await machine.write('Readme.md', 'old')
  await machine.write('README.MD', 'new')
  assert.deepEqual([await namesIn(machine, '.'), await readText(machine, 'Readme.md')], [['Readme.md'], 'new'])
})

test('a workspace may be configured in any spelling', async (t) => {
  const root = newWorkspace('My Work')
  const machine = await open(t, { root: `${root.toUpperCase()}\\` })
  assert.equal(backslashed(machine.root), root)
})

test('a change outside asks with the real path, however it is spelled', async (t) => {
  const machine = await open(t)
  const path = `${posix.dirname(machine.root)}/f`
  for (const given of ['..\\f', 'a\\..\\..\\f', `\\\\?\\${backslashed(path)}`, `${machine.root.toUpperCase()}/../f`]) {
    await assert.rejects(machine.write(given, 'x'), { code: 'NEEDS_APPROVAL', zone: 'outside', paths: [path] }, given)
  }
  await machine.write('..\\f', 'x', { approved: [path] })
  assert.equal(fs.readFileSync(path, 'utf8'), 'x')
  assert.deepEqual(await machine.resolve('q:\\..\\a'), { path: 'Q:/a', zone: 'outside' })
})

test('devices, streams and names that Windows would alter are refused', async (t) => {
  const machine = await open(t)
  await machine.write('f', 'text')
  for (const path of ['NUL', 'd/con.txt', 'COM1', 'f:a', 'f::$DATA', 'f.', 'f ', 'd./f', 'a?', 'a*', 'C:f', 'C:']) {
    const refusal = { code: 'INVALID', message: /not valid on this system/ }
    await assert.rejects(machine.write(path, 'x'), refusal, path)
    await assert.rejects(machine.read(path), refusal, path)
  }
  assert.deepEqual([await namesIn(machine, '.'), await readText(machine, 'f')], [['f'], 'text'])
})

test('a share is protected', async (t) => {
  const machine = await open(t)
  for (const path of ['\\\\LocalHost\\Test\\f', '\\\\?\\UNC\\localhost\\test\\f']) {
    assert.deepEqual(await machine.resolve(path), { path: '//localhost/test/f', zone: 'protected' })
  }
})

test('AppData, dot entries and Koishi\'s folder are protected, in any spelling', async (t) => {
  const machine = await open(t)
  const settings = `${bot.service.baseDir}\\koishi.yml`
  fs.writeFileSync(settings, 'dummy')
  const paths = ['~\\appdata\\f', '~/.ssh/key', '~/ntuser.dat', 'c:\\programdata\\SSH\\key', settings.toUpperCase()]
  for (const path of [...paths, await shortPath(machine, settings)]) {
    assert.equal((await failureOf(machine.read(path))).zone, 'protected', path)
  }
  assert.equal(await zoneOf(machine, '~/notes.txt'), 'outside')
})

test('the default workspace works where Koishi Desktop puts it, below AppData', async (t) => {
  const baseDir = `${os.homedir()}\\AppData\\Roaming\\Koishi\\实例 1`
  fs.mkdirSync(baseDir, { recursive: true })
  const { environment, stop } = await startService({ baseDir })
  t.after(stop)
  await environment.save({ kind: 'local', name: 'here', workspacePerConversation: true })
  const machine = await environment.open('here', 'onebot:123')
  await machine.write('f', 'text')
  assert.equal(await sh(machine, 'Get-Content f'), 'text\r\n')
  assert.deepEqual(await machine.resolve('.'), { path: machine.root, zone: 'inside' })
  assert.equal(await zoneOf(machine, '../other/f'), 'protected')
})

test('awkward names, and paths over 260 characters, are usable', async (t) => {
  const machine = await open(t)
  for (const name of ['销售 数据(1).xlsx', '-rf', '%PATH% & $(id)', '😀', `${'d'.repeat(200)}/${'e'.repeat(200)}/f`]) {
    await machine.write(name, name)
    await machine.move(name, `moved/${name}`)
    assert.equal(await readText(machine, `moved/${name}`), name)
  }
  await machine.remove('moved', { recursive: true })
  assert.deepEqual(await namesIn(machine, '.'), ['d'.repeat(200)])
})

test('a read-only file is not replaced, and can be removed', async (t) => {
  const machine = await open(t)
  await machine.write('d/f', 'old')
  fs.chmodSync(`${machine.root}/d/f`, 0o444)
  await assert.rejects(machine.write('d/f', 'new'), { code: 'DENIED' })
  await machine.remove('d', { recursive: true })
  assert.deepEqual(await namesIn(machine, '.'), [])
})

test('a file that another program has locked is said to be in use, and stays whole', async (t) => {
  const machine = await open(t)
  await machine.write('book.xlsx', 'old')
  const SHARE_NOTHING = 0x10000000 // libuv's UV_FS_O_EXLOCK
  const held = fs.openSync(`${machine.root}/book.xlsx`, fs.constants.O_RDWR | SHARE_NOTHING)
  await assert.rejects(machine.write('book.xlsx', 'new'), { message: /is in use/ })
  await assert.rejects(machine.remove('book.xlsx'), { message: /is in use/ })
  fs.closeSync(held)
  assert.deepEqual([await namesIn(machine, '.'), await readText(machine, 'book.xlsx')], [['book.xlsx'], 'old'])
})

test('a pattern protects on any drive, and may be written with backslashes', async (t) => {
  const outside = newWorkspace('keys')
  const machine = await open(t, { protectedPaths: ['*.pem', `${outside}\\*.key`] })
  for (const path of ['a.PEM', 'deep\\a.pem', 'Z:\\a.pem', `${outside}\\a.key`]) {
    assert.equal(await zoneOf(machine, path), 'protected', path)
  }
  assert.equal(await zoneOf(machine, 'a.key'), 'inside')
})

// Undo on a Windows disk, with cmd's own commands.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { startTerminal } = require('../../../support/terminal')
const { causesOf, MIB, plant, snapshot } = require('../../../undo/runner')
const { useBot } = require('./setup')

const SHARE_NOTHING = 0x10000000 // libuv's UV_FS_O_EXLOCK

const bot = useBot()

async function open(t, files, config) {
  const machine = await bot.open(t, { shell: 'cmd', ...config })
  plant(machine.root, files)
  return machine
}

async function assertReversible(machine, work) {
  const trees = [snapshot(machine.root)]
  await work({ id: 'turn' })
  trees.push(snapshot(machine.root))
  assert.notDeepEqual(trees[0], trees[1])
  for (const [round, [id, as]] of [['turn', 'u1'], ['u1', 'u2'], ['u2', 'u3']].entries()) {
    assert.deepEqual((await machine.undo(id, { record: { id: as } })).leftPaths, [])
    assert.deepEqual(snapshot(machine.root), trees[round % 2])
  }
}

async function run(machine, record, ...lines) {
  const { stderr, changes } = await machine.exec({ command: lines.join('\n'), record })
  assert.deepEqual([stderr, changes.lostPaths], ['', []])
}

test('what file calls wrote, moved and removed comes back, and is held without a copy', async (t) => {
  const machine = await open(t, { 'a': 'a', 'b': 'b', '三月/read only': 'r', '三月/空/': '' })
  fs.chmodSync(`${machine.root}/三月/read only`, 0o444)
  const numbers = () => ['a', '三月/read only'].map((name) => fs.statSync(`${machine.root}/${name}`).ino)
  const before = numbers()
  await assertReversible(machine, async (record) => {
    await machine.write('A', 'new', { record })
    await machine.write('made\\deep\\n', 'n', { record })
    await machine.move('made', 'moved', { record })
    await machine.move('b', 'a', { overwrite: true, record })
    await machine.remove('三月', { recursive: true, record: { ...record, required: true } })
  })
  assert.deepEqual(numbers(), before)
})

test('what a command edited, swapped and removed comes back, large files included', async (t) => {
  const machine = await open(t, { 'a': 'a', 'b': 'bb', 'edited': 'old', 'tree/large': Buffer.alloc(2 * MIB, 'l') })
  await assertReversible(machine, (record) => (
    run(machine, record, 'ren a t', 'ren b a', 'ren t b', 'echo new> edited', 'rmdir /s /q tree', 'mkdir made')
  ))
})

test('the mark for read-only files comes back, and does not stand in the way', async (t) => {
  const machine = await open(t, { marked: 'm', cleared: 'c', edited: 'old' })
  fs.chmodSync(`${machine.root}/cleared`, 0o444)
  await assertReversible(machine, (record) => (
    run(machine, record, 'attrib +r marked', 'attrib -r cleared', 'echo new> edited', 'attrib +r edited')
  ))
})

test('a name whose case alone was changed gets its old case', async (t) => {
  const machine = await open(t, { 'file': 'f', 'folder/inner': 'i' })
  await assertReversible(machine, (record) => (
    run(machine, record, 'ren file t', 'ren t FILE', 'ren folder t', 'ren t Folder')
  ))
})

test('a file that another program has locked is left and named, and comes back later', async (t) => {
  const machine = await open(t, { 'book.xlsx': 'old' })
  await machine.write('book.xlsx', 'new', { record: { id: 'turn' } })
  const held = fs.openSync(`${machine.root}/book.xlsx`, fs.constants.O_RDWR | SHARE_NOTHING)
  const result = await machine.undo('turn', { record: { id: 'undo' } })
  const record = { id: 'failed', required: true }
  await assert.rejects(machine.write('book.xlsx', 'newer', { record }), { message: /is in use/ })
  fs.closeSync(held)
  assert.deepEqual([causesOf(result), fs.statSync(`${machine.root}/book.xlsx`).nlink], [{ 'book.xlsx': 'failed' }, 1])
  assert.match(result.leftPaths[0].message, /is in use/)
  await machine.undo('turn', { paths: ['.\\BOOK.XLSX'] })
  assert.equal(fs.readFileSync(`${machine.root}/book.xlsx`, 'utf8'), 'old')
  assert.deepEqual((await machine.changeSets()).sets.map((set) => set.id), ['turn'])
})

test('a large file that another program keeps open is left with no second link', async (t) => {
  const machine = await open(t, { large: Buffer.alloc(2 * MIB) })
  const held = fs.openSync(`${machine.root}/large`, fs.constants.O_RDWR | SHARE_NOTHING)
  await run(machine, { id: 'turn' }, 'echo new> other')
  fs.closeSync(held)
  assert.equal(fs.statSync(`${machine.root}/large`).nlink, 1)
})

test('what is typed into a terminal can be undone', async (t) => {
  const machine = await open(t, { a: 'kept' })
  const shell = await startTerminal(t, machine, 'cmd /d', { record: { id: 'turn' } })
  await shell.expect(/work>/)
  shell.type('del a\rexit\r')
  assert.equal((await machine.waitJob(shell.id)).changes.removed, 1)
  await machine.undo('turn')
  assert.equal(fs.readFileSync(`${machine.root}/a`, 'utf8'), 'kept')
})

test('parallel calls share a set, and the oldest set gives way to the budget', async (t) => {
  const names = Array.from({ length: 12 }, (_, index) => `file${index}`)
  const files = Object.fromEntries(names.map((name) => [name, Buffer.alloc(60_000, name)]))
  const machine = await open(t, { ...files, first: Buffer.alloc(MIB / 2) }, { undoMaxMb: 1 })
  await machine.write('first', '', { record: { id: 'first' } })
  await Promise.all(names.map((name) => machine.write(name, 'new', { record: { id: 'second' } })))
  assert.deepEqual((await machine.changeSets()).sets.map(({ id, changed }) => [id, changed]), [['second', 12]])
  assert.deepEqual(await machine.release('second'), { freedBytes: 12 * 60_000 })
  assert.equal((await machine.changeSets()).total, 0)
})

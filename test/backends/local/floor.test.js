// The floor on free space, on disks of the test's own.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { namesIn, readText } = require('../../support/files')
const { startService, temporaryFolder } = require('../../support/service')
const { freeBytes, smallDisk } = require('../../support/small-disk')

const MIB = 2 ** 20
const FLOOR = MIB // of 20 MiB
const atFloor = { code: 'IO', reason: 'file.no-space', message: /nearly full.*removing still works/ }

let service
let machineCount = 0

async function open(root) {
  const name = `machine${++machineCount}`
  await service.environment.save({ kind: 'local', name, root })
  return service.environment.open(name, 'first')
}

const leaveFree = (disk, bytes) => fs.appendFileSync(path.join(disk, 'ballast'), Buffer.alloc(freeBytes(disk) - bytes))

/** How many of the calls succeeded. The others must have met the floor. */
async function countWritten(calls) {
  const failures = (await Promise.allSettled(calls)).filter(({ status }) => status === 'rejected')
  for (const { reason } of failures) assert.match(reason.message, atFloor.message)
  return calls.length - failures.length
}

before(async () => {
  service = await startService()
})

after(() => service.stop())

test('a write stops at the floor and leaves nothing behind', async () => {
  const disk = smallDisk({ megabytes: 20 })
  const machine = await open(disk)
  await assert.rejects(machine.write('new/large', Buffer.alloc(19.5 * MIB)), atFloor)
  assert.deepEqual(await namesIn(machine, '.'), [])
  await machine.write('large', Buffer.alloc(18.5 * MIB))
})

test('parallel writes from several runners keep the floor', async () => {
  const disk = smallDisk({ megabytes: 20 })
  const machines = [await open(disk), await open(disk)]
  const contents = Buffer.alloc(300_000)
  const written = await countWritten(Array.from({ length: 100 }, (_, i) => machines[i % 2].write(`${i}`, contents)))
  assert.ok(written > 0 && freeBytes(disk) >= FLOOR, `${written} written, ${freeBytes(disk)} free`)
  assert.equal(fs.readdirSync(disk).length, written)
})

test('floods of tiny files, empty files and folders keep the floor', async () => {
  const disk = smallDisk({ megabytes: 20 })
  leaveFree(disk, FLOOR + 200_000)
  const machine = await open(disk)
  await countWritten(Array.from({ length: 100 }, (_, i) => machine.write(`${i}`, 'x')))
  assert.ok(freeBytes(disk) >= FLOOR)

  const fewInodes = smallDisk({ megabytes: 20, inodes: 100 })
  const other = await open(fewInodes)
  await other.write('first', '')
  const deep = `${'d/'.repeat(95)}file`
  await assert.rejects(other.write(deep, ''), atFloor)
  await assert.rejects(other.move('first', deep), atFloor)
  assert.ok(await countWritten(Array.from({ length: 110 }, (_, i) => other.write(`${i}`, ''))) > 0)
  assert.ok(fs.statfsSync(fewInodes).ffree >= 5)
})

test('a move from another disk stops at the floor and keeps the original', async () => {
  const disk = smallDisk({ megabytes: 20 })
  const machine = await open(temporaryFolder())
  for (const name of ['a', 'b']) await machine.write(`tree/${name}`, Buffer.alloc(9.75 * MIB))
  const to = path.join(disk, 'tree')
  await assert.rejects(machine.move('tree', to, { approved: [to] }), atFloor)
  assert.deepEqual([fs.readdirSync(disk), await namesIn(machine, 'tree')], [[], ['a', 'b']])
})

test('below the floor a file can be rewritten but not grown, and a full disk can be cleared', async () => {
  const disk = smallDisk({ megabytes: 20 })
  const machine = await open(disk)
  for (const name of ['config', 'log', 'folder/file']) await machine.write(name, 'before')
  leaveFree(disk, FLOOR * 0.75)
  await machine.write('config', 'after')
  await assert.rejects(machine.write('config', 'a longer text'), atFloor)
  assert.equal(await readText(machine, 'config'), 'after')

  leaveFree(disk, 0)
  await machine.move('config', 'folder/config')
  await machine.write('log', '')
  await machine.remove('folder', { recursive: true })
  await machine.remove('ballast')
  await machine.write('new', 'text')
})

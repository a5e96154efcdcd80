// Which sets stay: by the budget, by age, and on a disk that is running out of space.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { until } = require('../support/service')
const { freeBytes, smallDisk } = require('../support/small-disk')
const { DAY_MS, KIB, MIB, age, causesOf, connect, newSite, plant, setFolder, stateOf } = require('./runner')

const filled = (bytes, ...names) => Object.fromEntries(names.map((name) => [name, Buffer.alloc(bytes, name)]))
const hasSet = (site, id) => fs.existsSync(setFolder(site, id))

/** A disk of 20 MiB, whose floor is 1 MiB. The runner's file lies on another. */
function smallSite(files) {
  const disk = smallDisk({ megabytes: 20 })
  const site = newSite({ root: path.join(disk, 'workspace'), files })
  const leave = (bytes) => fs.appendFileSync(path.join(disk, 'filler'), Buffer.alloc(freeBytes(disk) - bytes))
  return { ...site, disk, leave }
}

test('the oldest sets make room for new ones, with nobody asking for a list', async (t) => {
  const site = newSite({ files: filled(400 * KIB, 'a', 'b', 'c') })
  const runner = await connect(t, site, { undo: { maxBytes: MIB } })
  for (const name of ['a', 'b', 'c']) await runner.write(name, 'new', { id: name, required: true })
  await until(() => !hasSet(site, 'a'))
  assert.deepEqual(await runner.ids(), ['c', 'b'])
})

test('one set cannot pass the budget call by call, even across a restart', async (t) => {
  const site = newSite({ files: filled(512 * KIB, 'a', 'b', 'c') })
  const write = async (name) => {
    const runner = await connect(t, site, { undo: { maxBytes: MIB } })
    return [(await runner.write(name, 'new', { id: 'turn' })).changes.lost, (await runner.list())[0].heldBytes]
  }
  assert.deepEqual([await write('a'), await write('b'), await write('c')], [[0, MIB / 2], [0, MIB], [1, MIB]])
})

test('deleted files may pass the budget for a day, and take no other set with them', async (t) => {
  const site = newSite({ files: { ...filled(3 * MIB, 'photos/large'), ...filled(400 * KIB, 'a', 'b', 'c') } })
  const runner = await connect(t, site, { undo: { maxBytes: MIB } })
  await runner.remove('photos', { id: 'deletion', required: true })
  for (const name of ['a', 'b', 'c']) await runner.write(name, 'new', { id: name })
  assert.deepEqual(await runner.ids(), ['c', 'b', 'deletion'])
  age(site, 'b', 3 * DAY_MS)
  age(site, 'deletion', DAY_MS - 60_000)
  assert.deepEqual(await runner.ids(), ['c', 'deletion', 'b'])
  age(site, 'deletion', DAY_MS + 60_000)
  assert.deepEqual(await runner.ids(), ['c', 'b'])
})

test('on another disk a deleted file is a copy, which must fit the budget', async (t) => {
  const site = newSite({ root: smallDisk({ megabytes: 8 }), files: filled(600 * KIB, 'tree/a', 'tree/b') })
  const runner = await connect(t, site, { undo: { maxBytes: MIB } })
  await assert.rejects(runner.remove('tree', { id: 'turn', required: true }), { reason: 'undo.not-covered' })
  assert.deepEqual(fs.readdirSync(path.join(site.root, 'tree')), ['a', 'b'])
  const { lostPaths, deletedBytes } = (await runner.remove('tree', { id: 'turn' })).changes
  assert.deepEqual([lostPaths, deletedBytes], [[{ path: 'tree/b', cause: 'too-large' }], 0])
})

test('an undo takes away nothing that it cannot hold, which may be the only copy', async (t) => {
  const site = newSite({ root: smallDisk({ megabytes: 8 }), files: { log: randomBytes(2 * MIB) } })
  const runner = await connect(t, site, { undo: { maxBytes: MIB } })
  await runner.run('gzip log; mkfifo pipe', { id: 'turn' })
  assert.deepEqual(causesOf(await runner.undo('turn', { as: 'undo' })), { 'log': 'too-large', 'log.gz': 'too-large' })
  assert.deepEqual(fs.readdirSync(site.root), ['log.gz'])
})

test('on the workspace\'s own disk the budget does not stop an undo', async (t) => {
  const site = newSite({ files: { a: 'old' } })
  const runner = await connect(t, site, { undo: { maxBytes: MIB } })
  await runner.run(`head -c ${2 * MIB} /dev/zero > a`, { id: 'turn' })
  const { restored, changes } = await runner.undo('turn', { as: 'undo' })
  assert.deepEqual([restored, changes.heldBytes], [1, 2 * MIB])
})

test('a set expires when a runner next starts, also with undo off', async (t) => {
  const site = newSite()
  const first = await connect(t, site)
  for (const id of ['old', 'young']) await first.write(id, '', { id })
  await first.stop()
  age(site, 'old', 3 * DAY_MS)
  await connect(t, site, { undo: { enabled: false, maxAgeMs: 2 * DAY_MS } })
  await until(() => !hasSet(site, 'old'))
  assert.ok(hasSet(site, 'young'))
})

test('the store of a machine that is gone expires when another machine connects', async (t) => {
  const site = smallSite({ a: 'a' })
  const gone = await connect(t, site)
  await gone.remove('a', { id: 'turn' })
  await gone.stop()
  const file = path.join(stateOf(site), 'undo.json')
  const note = JSON.parse(fs.readFileSync(file))
  assert.equal(Math.floor((note.keepUntil - Date.now()) / DAY_MS), 7)
  fs.writeFileSync(file, JSON.stringify({ ...note, keepUntil: Date.now() - 1 }))
  await connect(t, site, { scope: 'other' })
  await until(() => fs.readdirSync(site.disk).length === 1 && fs.readdirSync(stateOf(site)).length === 0)
})

test('releasing a conversation leaves the others, and releasing the machine leaves nothing', async (t) => {
  const site = smallSite(filled(MIB, 'a', 'b'))
  const runner = await connect(t, site)
  await runner.remove('a', { id: 'turn' })
  await runner.remove('b', { id: 'turn', conversation: 'second' })
  assert.deepEqual(await runner.call('changes.release', { every: 'conversation' }), { freedBytes: MIB })
  assert.deepEqual((await runner.list({ all: true })).map((set) => set.conversation), ['second'])
  assert.deepEqual(await runner.call('changes.release', { every: 'machine' }), { freedBytes: MIB })
  assert.deepEqual(fs.readdirSync(site.disk), ['workspace'])
  await runner.write('c', '', { id: 'later' })
  assert.ok(hasSet(site, 'later'))
})

test('sets and their changes come in pages, newest set first', async (t) => {
  const runner = await connect(t, newSite())
  for (const id of ['e', 'a', 'd', 'b', 'c']) await runner.write(`${id}/file`, '', { id })
  assert.deepEqual(await runner.ids({ offset: 1, limit: 3 }), ['b', 'd', 'a'])
  assert.equal((await runner.call('changes.list', { limit: 1 })).total, 5)
  assert.deepEqual(await runner.show('a', { offset: 1 }), [{ path: 'a', change: 'added', type: 'directory' }])
})

test('on a full disk a removal asks nothing, holds nothing and frees the space', async (t) => {
  const site = smallSite(filled(4 * MIB, 'earlier', 'tree/large'))
  const runner = await connect(t, site)
  await runner.remove('earlier', { id: 'earlier' })
  await runner.stop()
  site.leave(0)
  fs.rmSync(path.join(stateOf(site), 'undo.json')) // so that only the removal can make the store give way
  const { changes } = await (await connect(t, site)).remove('tree', { id: 'turn', required: true })
  assert.deepEqual([changes.heldBytes, changes.lostPaths[0]], [0, { path: 'tree/large', cause: 'disk-full' }])
  assert.ok(freeBytes(site.disk) >= 8 * MIB)
})

test('when someone else fills the disk, the oldest sets go until it is above its floor', async (t) => {
  const site = smallSite(filled(2 * MIB, 'a', 'b'))
  const runner = await connect(t, site)
  for (const name of ['a', 'b']) await runner.remove(name, { id: name })
  site.leave(100 * KIB)
  await until(() => !hasSet(site, 'a'))
  assert.deepEqual(await runner.ids(), ['b'])
})

test('a set gives way to a write that needs its room, but not to one that cannot fit anyway', async (t) => {
  const site = smallSite(filled(2 * MIB, 'a'))
  const runner = await connect(t, site)
  await runner.remove('a', { id: 'a' })
  site.leave(MIB + 20 * KIB)
  plant(site.base, filled(5 * MIB, 'huge'))
  const huge = path.join(site.base, 'huge')
  await assert.rejects(runner.move(huge, 'huge', { approved: [huge] }), { reason: 'file.no-space' })
  assert.ok(hasSet(site, 'a'))
  await runner.write('new', 'x'.repeat(60 * KIB))
  assert.ok(!hasSet(site, 'a'))
})

test('below the floor a rewrite asks nothing, and takes no more space', async (t) => {
  const site = smallSite(filled(60 * KIB, 'a'))
  site.leave(800 * KIB)
  const runner = await connect(t, site)
  const { changes } = await runner.write('a', 'x'.repeat(60 * KIB), { id: 'turn', required: true })
  assert.deepEqual([changes.lostPaths, freeBytes(site.disk)], [[{ path: 'a', cause: 'disk-full' }], 800 * KIB])
})

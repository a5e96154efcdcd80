// A baseline's files: across restarts, within the budget, and at the disk's floor.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { seededRandom } = require('../support/random')
const { until } = require('../support/service')
const { freeBytes, smallDisk } = require('../support/small-disk')
const { LARGE, MIB, numbered, plant, startPlace, summaryOf, treeOf } = require('./place')

const packsOf = (place) => place.baselineFiles().filter(({ name }) => name.includes('/pack-'))
const fill = (disk, leftBytes) => fs.appendFileSync(`${disk}/ballast`, Buffer.alloc(freeBytes(disk) - leftBytes))

for (const signal of [undefined, 'SIGKILL']) {
  test(`a ${signal ? 'kill' : 'restart'} copies nothing again, and edits meanwhile are in no set`, async (t) => {
    const place = await startPlace(t, { files: { 'kept': 'kept', 'edited': 'one', 'gone/file': '' } })
    await place.run('rm -r gone')
    await place.run('true')
    const packs = packsOf(place)
    await place.stop(signal)
    await (await place.start()).run('true')
    assert.deepEqual(packsOf(place), packs)
    await place.stop(signal)
    plant(place.root, { edited: 'two', added: '' })
    const before = treeOf(place.root)
    const changes = await (await place.start()).run('rm kept edited')
    assert.deepEqual([summaryOf(changes), await place.undo(changes.id)], [{ removed: 2 }, []])
    assert.deepEqual(treeOf(place.root), before)
  })
}

test('damaged files never give a wrong undo', async (t) => {
  const { below, pick } = seededRandom('damage')
  const files = numbered(20, (index) => `folder${index % 3}/${index}`)
  const place = await startPlace(t, { files })
  for (let round = 0; round < 12; round++) {
    await place.run('true')
    await place.stop('SIGKILL')
    const { name } = pick(place.baselineFiles().filter(({ size }) => size > 0))
    const bytes = fs.readFileSync(name)
    pick([
      () => fs.rmSync(name),
      () => fs.truncateSync(name, below(bytes.length)),
      () => fs.writeFileSync(name, bytes.fill(0, below(bytes.length))),
    ])()
    const { id, removed } = await (await place.start()).run('rm -r folder*')
    const left = await place.undo(id)
    assert.equal(removed, 20)
    for (const [file, content] of Object.entries(files)) {
      if (!left.includes(`${file}: missing`)) assert.equal(place.read(file), content)
    }
    plant(place.root, files)
  }
})

test('copies of old versions and the index\'s history are dropped', async (t) => {
  const place = await startPlace(t, { files: { still: 'still', ...numbered(100, String) } })
  for (let round = 0; round < 40; round++) {
    plant(place.root, { busy: Buffer.alloc(MIB / 2, `${round}`), ...numbered(100, String, `${round}`) })
    await place.run('true')
  }
  assert.ok(place.baselineBytes() < 1.1 * MIB, `${place.baselineBytes()} bytes`)
  assert.ok(place.baselineFiles().find(({ name }) => name.endsWith('/index')).size < 50_000)
  assert.deepEqual(await place.undo((await place.run('echo new > still')).id), [])
  assert.equal(place.read('still'), 'still')
  await place.run('rm busy')
  assert.ok(place.baselineBytes() < 50_000)
})

test('copies take half of the budget at most, and the other files are held as large ones are', async (t) => {
  const files = numbered(30, (index) => `${10 + index}`, Buffer.alloc(100_000))
  const place = await startPlace(t, { maxBytes: 2 * MIB, files })
  const before = treeOf(place.root)
  await place.run('true')
  assert.ok(place.baselineBytes() > MIB / 2 && place.baselineBytes() <= MIB, `${place.baselineBytes()} bytes`)
  const removal = await place.run('rm *')
  assert.deepEqual([summaryOf(removal), await place.undo(removal.id)], [{ removed: 30 }, []])
  assert.deepEqual(treeOf(place.root), before)
  assert.deepEqual((await place.run('echo > 10; echo > 39')).lostPaths, [{ path: '39', cause: 'overwritten' }])
})

test('turning undo off removes the baseline', async (t) => {
  const place = await startPlace(t, { files: { a: 'a' } })
  await place.run('true')
  await place.stop()
  assert.notDeepEqual(place.baselineFiles(), [])
  await place.start({ undo: { ...place.session.undo, enabled: false } })
  assert.deepEqual(place.baselineFiles(), [])
})

test('a command that removes the store loses what it changed, and later ones are covered again', async (t) => {
  const place = await startPlace(t, { files: { a: 'a', b: 'b' } })
  // A time that is not past yet has b compared with its copy, however slow this machine is.
  fs.utimesSync(`${place.root}/b`, new Date(), new Date(Date.now() + 1000))
  const { lostPaths } = await place.run('rm -r a ../bin/state/*/undo')
  assert.deepEqual(lostPaths.map(({ path }) => path), ['a'])
  assert.deepEqual(await place.undo((await place.run('echo new > b')).id), [])
  assert.equal(place.read('b'), 'b')
})

test('on a full disk nothing is held, and a removed file\'s space is free at once', async (t) => {
  const disk = smallDisk({ megabytes: 60 })
  const place = await startPlace(t, { base: disk, files: { large: Buffer.alloc(10 * MIB), small: Buffer.alloc(MIB) } })
  await place.run('true')
  fill(disk, 0)
  const changes = await place.run('rm large; head -c 9000000 /dev/zero > ../out/new; rm ../out/new')
  assert.deepEqual(changes.lostPaths, [{ path: 'large', cause: 'disk-full' }])
  assert.ok(freeBytes(disk) > 10.5 * MIB)
})

test('a disk that fills while a command runs gets back the space of what it removed', async (t) => {
  const disk = smallDisk({ megabytes: 60 })
  const place = await startPlace(t, { base: disk, files: { large: Buffer.alloc(10 * MIB) } })
  const running = place.run(`rm large; ${place.pause('removed')}`)
  await place.reached('removed')
  fill(disk, MIB)
  await until(() => freeBytes(disk) > 10 * MIB, 'the space')
  place.resume('removed')
  assert.deepEqual((await running).lostPaths, [{ path: 'large', cause: 'disk-full' }])
})

test('copies leave at least as much of the disk as they take', async (t) => {
  const disk = smallDisk({ megabytes: 60 })
  const place = await startPlace(t, { base: disk, files: numbered(30, String, Buffer.alloc(MIB)) })
  fill(disk, 13 * MIB)
  await place.run('true')
  assert.ok(place.baselineBytes() > 3 * MIB && freeBytes(disk) >= 8 * MIB)
})

test('many workspaces share bounded threads and watchers, and each keeps its baseline', async (t) => {
  const place = await startPlace(t, { session: { perConversation: true } })
  const conversations = Array.from({ length: 24 }, (_, index) => `c${index}`)
  for (const [index, conversation] of conversations.entries()) {
    plant(`${place.root}/${conversation}`, { large: LARGE, ...numbered(index < 18 ? 1 : 1001, (each) => `z/${each}`) })
    await place.run('true', { conversation })
    await place.run('true', { conversation })
  }
  assert.equal(place.descriptorsOfRunner().filter(({ target }) => target.includes('inotify')).length, 4)
  await until(() => fs.readdirSync(`/proc/${place.runner.child.pid}/task`).length <= 16 + 10, 'idle threads to end')
  for (const conversation of ['c0', 'c23']) {
    const changes = await place.run('rm large; echo new > z/0', { conversation })
    assert.deepEqual(summaryOf(changes), { changed: 1, removed: 1 })
    assert.deepEqual(await place.undo(changes.id, { conversation }), [])
    assert.equal(place.read(`${conversation}/z/0`), 'file 0')
  }
})

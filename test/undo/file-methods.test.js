// What the file methods record, and how an undo treats what it finds.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { smallDisk } = require('../support/small-disk')
const { KIB, MIB, causesOf, connect, newSite, plant, setFolder, snapshot, storeOf } = require('./runner')

const USER = 54321

const read = (site, name) => fs.readFileSync(path.join(site.root, name), 'utf8')
const stat = (site, name) => fs.lstatSync(path.join(site.root, name))

/** Does the work as the set `turn`. Undoing it, and then that undo, must each give back the other tree exactly. */
async function assertReversible(runner, root, work, options) {
  const trees = [snapshot(root)]
  await work({ id: 'turn', ...options })
  trees.push(snapshot(root))
  for (const [round, [id, as]] of [['turn', 'u1'], ['u1', 'u2'], ['u2', 'u3']].entries()) {
    assert.deepEqual((await runner.undo(id, { as, ...options })).leftPaths, [])
    assert.deepEqual(snapshot(root), trees[round % 2])
  }
}

function plantVariety(root) {
  plant(root, { 'a': 'a', 'b': 'b', 'tree/large': 'x'.repeat(200 * KIB), 'tree/private/key': 'k', 'tree/empty/': '' })
  execFileSync('sh', ['-ec', `ln -s private/key tree/link; echo > tree/tool; ln tree/tool tool; chown -h 12:34 tree/*
    chmod 4751 tree/tool; chmod 2700 tree/private; rm tool; touch -h -t 200102030405 a tree/* tree .`], { cwd: root })
}

async function changeVariety(runner, record) {
  await runner.write('a', 'new', record)
  await runner.write('a', 'newer', record)
  await runner.write('made/deep/n', 'n', record)
  await runner.move('made', 'moved/here', record)
  await runner.write('moved/here/deep/n', 'm', record)
  await runner.move('b', 'a', { ...record, overwrite: true })
  await runner.remove('tree', record)
  await runner.write('tree', 'a file now', record)
}

test('writes, moves and removals come back with their modes, owners, times and links', async (t) => {
  const site = newSite()
  plantVariety(site.root)
  const runner = await connect(t, site)
  await assertReversible(runner, site.root, (record) => changeVariety(runner, record))
})

test('they also do where the store is on another disk, which the facts then say', async (t) => {
  const site = newSite({ root: smallDisk({ megabytes: 16 }) })
  plantVariety(site.root)
  const runner = await connect(t, site)
  assert.equal(runner.facts.undoProblem.reason, 'undo.other-disk')
  await assertReversible(runner, site.root, (record) => changeVariety(runner, record))
})

test('a move to another disk is undone by a move back', async (t) => {
  const site = newSite({ files: { 'folder/a': 'a', 'file': 'f' } })
  const other = smallDisk({ megabytes: 4 })
  plant(other, { file: 'replaced' })
  const runner = await connect(t, site)
  const approved = [path.join(other, 'folder'), path.join(other, 'file')]
  await assertReversible(runner, site.root, async (record) => {
    await runner.move('folder', approved[0], record)
    await runner.move('file', approved[1], { ...record, overwrite: true })
  }, { approved })
  assert.deepEqual(fs.readdirSync(other).map((name) => fs.readFileSync(path.join(other, name), 'utf8')), ['replaced'])
})

test('a file of any size is held without being copied', async (t) => {
  const site = newSite({ files: { removed: '', replaced: '' } })
  const numbers = ['removed', 'replaced'].map((name) => {
    fs.truncateSync(path.join(site.root, name), 2 ** 36)
    return stat(site, name).ino
  })
  const runner = await connect(t, site, { undo: { maxBytes: 2 ** 37 } })
  assert.equal((await runner.remove('removed', { id: 'turn' })).changes.deletedBytes, 2 ** 36)
  assert.equal((await runner.write('replaced', 'new', { id: 'turn' })).changes.heldBytes, 2 ** 36)
  await runner.undo('turn')
  assert.deepEqual([stat(site, 'removed').ino, stat(site, 'replaced').ino], numbers)
})

test('another name of a file that is removed or replaced sees what it would without undo', async (t) => {
  const site = newSite({ files: { kept: 'old' } })
  for (const name of ['removed', 'replaced']) fs.linkSync(path.join(site.root, 'kept'), path.join(site.root, name))
  const runner = await connect(t, site)
  await runner.remove('removed', { id: 'turn' })
  await runner.write('replaced', 'new', { id: 'turn' })
  assert.equal(stat(site, 'kept').nlink, 1)
  fs.writeFileSync(path.join(site.root, 'kept'), 'edited in place')
  await runner.undo('turn')
  assert.deepEqual([read(site, 'removed'), read(site, 'replaced')], ['old', 'old'])
})

test('several sets are undone newest first, though what comes back is a copy', async (t) => {
  const site = newSite({ root: smallDisk({ megabytes: 4 }), files: { a: '0' } })
  const runner = await connect(t, site)
  const turns = [
    (record) => runner.write('a', '1', record),
    (record) => runner.move('a', 'd/a', record),
    (record) => runner.write('d/a', '2', record),
    (record) => runner.remove('d', record),
  ]
  const trees = []
  for (const turn of turns) await turn({ id: `t${trees.push(snapshot(site.root))}` })
  while (trees.length > 0) {
    assert.deepEqual((await runner.undo(`t${trees.length}`, { as: `u${trees.length}` })).leftPaths, [])
    assert.deepEqual(snapshot(site.root), trees.pop())
  }
})

test('later work stays, even where it has kept the size and the time', async (t) => {
  const site = newSite({ files: { disguised: 'old', deleted: 'old', mode: 'old', taken: 'old', from: 'old' } })
  const runner = await connect(t, site)
  for (const name of ['disguised', 'deleted', 'mode', 'made/own']) await runner.write(name, 'new', { id: 'turn' })
  await runner.remove('taken', { id: 'turn' })
  await runner.move('from', 'to', { id: 'turn' })
  execFileSync('sh', ['-ec', `touch -r disguised made/later; printf NEW > disguised; touch -r made/later disguised
    rm deleted; chmod 600 mode; mkdir taken; echo later > from`], { cwd: site.root })
  const { 'made/own': own, ...later } = snapshot(site.root, { times: false })
  const result = await runner.undo('turn')
  assert.deepEqual(causesOf(result), {
    disguised: 'changed', deleted: 'changed', mode: 'changed', made: 'not-empty', taken: 'occupied', to: 'occupied',
  })
  assert.deepEqual([own.contents, result.restored, result.left], ['new', 1, 6])
  assert.deepEqual(snapshot(site.root, { times: false }), later)
})

test('an edit by a person between two calls of a turn is what comes back', async (t) => {
  const site = newSite({ files: { a: 'first' } })
  const runner = await connect(t, site)
  await runner.write('a', 'model', { id: 'turn' })
  plant(site.root, { a: 'person' })
  await runner.write('a', 'model again', { id: 'turn' })
  assert.deepEqual([causesOf(await runner.undo('turn')), read(site, 'a')], [{ a: 'changed' }, 'person'])
})

test('a second undo of the same set changes nothing, and has nothing to complain of', async (t) => {
  const site = newSite({ root: smallDisk({ megabytes: 4 }), files: { a: 'a', b: 'b', c: 'c' } })
  const runner = await connect(t, site)
  const before = snapshot(site.root)
  for (const text of ['1', '2']) await runner.write('a', text, { id: 'turn' })
  await runner.move('b', 'passing', { id: 'turn' })
  await runner.remove('passing', { id: 'turn' })
  await runner.move('c', 'd', { id: 'turn' })
  await runner.write('c', 'another', { id: 'turn' })
  await runner.undo('turn')
  const { restored, unchanged, left } = await runner.undo('turn', { as: 'again' })
  assert.deepEqual([restored, unchanged, left, await runner.ids()], [0, 4, 0, ['turn']])
  assert.deepEqual(snapshot(site.root), before)
})

test('one path comes back with its private folder, and follows its moves', async (t) => {
  const site = newSite({ files: { 'secret/a': 'a', 'secret/b': 'b', 'first': 'old' } })
  fs.chmodSync(path.join(site.root, 'secret'), 0o700)
  const runner = await connect(t, site)
  await runner.remove('secret', { id: 'turn' })
  await runner.move('first', 'second', { id: 'turn' })
  await runner.write('second', 'new', { id: 'turn' })
  await runner.undo('turn', { paths: ['secret/a', 'first'] })
  assert.deepEqual(Object.keys(snapshot(site.root)), ['.', 'first', 'secret', 'secret/a'])
  assert.deepEqual([stat(site, 'secret').mode & 0o777, read(site, 'first')], [0o700, 'old'])
})

test('moves that wait for each other stay where they are if later work blocks one of them', async (t) => {
  const site = newSite({ files: { 'file': 'f', 'folder/inner': 'i' } })
  const runner = await connect(t, site)
  await runner.run('mv file t; mv folder file; mv t folder', { id: 'turn' })
  plant(site.root, { 'file/later': 'l' })
  const before = snapshot(site.root, { times: false })
  const causes = { 'file': 'not-empty', 'file/inner': 'occupied', 'folder': 'occupied' }
  assert.deepEqual(causesOf(await runner.undo('turn')), causes)
  assert.deepEqual(snapshot(site.root, { times: false }), before)
})

test('an ordinary user undoes a command that renumbered many files and made folders read-only', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [`photos/${index + 1}`, `${index}`]))
  const site = newSite({ base: smallDisk({ megabytes: 64 }), files })
  execFileSync('chown', ['-R', `${USER}:${USER}`, site.base])
  const runner = await connect(t, site, { spawn: { uid: USER, gid: USER } })
  const command = `perl -e 'rename "photos/$_", "photos/" . ($_ - 1) for 1 .. 3000'
    mkdir -p cache/module; echo > cache/module/file; chmod -R a-w cache; chmod 500 photos`
  await assertReversible(runner, site.root, (record) => runner.run(command, record))
})

test('a workspace that was removed whole comes back', async (t) => {
  const site = newSite({ files: { a: 'a' } })
  const runner = await connect(t, site)
  const before = snapshot(site.root)
  await runner.remove('.', { id: 'turn', approved: [site.root] })
  await runner.undo('turn')
  assert.deepEqual(snapshot(site.root), before)
})

test('a call that fails leaves no set, and one that fails halfway records what it did', async (t) => {
  const site = newSite({ files: { 'tree/a': 'a', 'tree/locked/b': 'b', 'other/c': 'c' } })
  execFileSync('chown', ['-R', `${USER}:${USER}`, site.base])
  fs.chmodSync(path.join(site.root, 'tree/locked'), 0o555)
  const runner = await connect(t, site, { spawn: { uid: USER, gid: USER } })
  const before = snapshot(site.root)
  await assert.rejects(runner.remove('tree', { id: 'none', recursive: false }), { reason: 'file.not-empty' })
  await assert.rejects(runner.move('other', 'tree', { id: 'none', overwrite: true }), { code: 'INVALID' })
  await assert.rejects(runner.move('tree/locked/b', 'tree/a', { id: 'none', overwrite: true }), { code: 'DENIED' })
  assert.deepEqual([fs.readdirSync(path.join(storeOf(site), 'sets')), stat(site, 'tree/a').nlink], [[], 1])
  await assert.rejects(runner.remove('tree', { id: 'half' }), { code: 'DENIED' })
  assert.deepEqual((await runner.show('half')).map((change) => change.path), ['tree/a'])
  await runner.undo('half')
  assert.deepEqual(snapshot(site.root), before)
})

test('`required` refuses what could not be undone, and changes nothing', async (t) => {
  const site = newSite({ files: { 'large': 'x'.repeat(2 * MIB), 'small': 's', 'tree/a': 'a' } })
  execFileSync('mkfifo', [path.join(site.root, 'tree/pipe')])
  const runner = await connect(t, site, { undo: { maxBytes: MIB } })
  const before = snapshot(site.root, { times: false })
  const { version } = (await runner.call('stat', { path: 'large' })).stat
  const calls = [
    [(record) => runner.write('large', 'new', record), /^write large: could not be undone: it is larger/],
    [(record) => runner.move('small', 'large', { ...record, overwrite: true }), /^move to large: could not/],
    [(record) => runner.remove('tree', record), /^remove tree: could not be undone: a pipe/],
  ]
  for (const [call, message] of calls) {
    await assert.rejects(call({ id: 'turn', required: true }), { reason: 'undo.not-covered', message })
  }
  assert.deepEqual([snapshot(site.root, { times: false }), await runner.ids()], [before, []])
  assert.equal((await runner.call('stat', { path: 'large' })).stat.version, version)

  assert.deepEqual((await calls[0][0]({ id: 'turn' })).changes.lostPaths, [{ path: 'large', cause: 'too-large' }])
  await calls[2][0]({ id: 'turn' })
  assert.deepEqual(causesOf(await runner.undo('turn')), { 'large': 'too-large', 'tree/pipe': 'special' })
  assert.equal(read(site, 'tree/a'), 'a')
})

test('calls of two runners append to one set at once', async (t) => {
  const names = Array.from({ length: 60 }, (_, index) => `file${index}`)
  const site = newSite({ files: Object.fromEntries(names.map((name) => [name, name])) })
  const runners = [await connect(t, site), await connect(t, site)]
  const before = snapshot(site.root, { times: false })
  await Promise.all(names.map((name, index) => {
    const runner = runners[index % 2]
    return index % 3 ? runner.write(name, 'new', { id: 'turn' }) : runner.remove(name, { id: 'turn' })
  }))
  const results = await Promise.all(runners.map((runner) => runner.undo('turn')))
  assert.deepEqual(results.map(({ restored, left }) => [restored, left]).sort(), [[0, 0], [60, 0]])
  assert.deepEqual(snapshot(site.root, { times: false }), before)
})

test('with undo off nothing is recorded, and older sets can still be undone', async (t) => {
  const site = newSite({ files: { a: 'a', b: 'b' } })
  await (await connect(t, site)).remove('a', { id: 'turn' })
  const runner = await connect(t, site, { undo: { enabled: false } })
  assert.deepEqual(await runner.remove('b', { id: 'later', required: true }), {})
  await runner.undo('turn')
  assert.deepEqual([fs.readdirSync(site.root), fs.existsSync(setFolder(site, 'later'))], [['a'], false])
})

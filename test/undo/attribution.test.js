// Whose set a change goes to, when commands, jobs and file calls run at once or the runner is replaced.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { temporaryFolder, until } = require('../support/service')
const { LARGE, newRecord, numbered, plant, startPlace, summaryOf, treeOf } = require('./place')

const FILES = { a: 'a', b: 'b', c: 'c' }

const changesAtEnd = async (place, { id }) => summaryOf((await place.call('job.wait', { id })).changes)

test('commands of two turns that overlap both say so', async (t) => {
  const place = await startPlace(t, { files: FILES })
  const slow = place.run(`rm a; ${place.pause('slow')}`)
  await place.reached('slow')
  const quick = await place.run('rm b')
  place.resume('slow')
  assert.deepEqual(summaryOf(quick), { removed: 1, overlapped: true })
  assert.deepEqual(summaryOf(await slow), { removed: 2, overlapped: true })
  assert.deepEqual([await place.undo(quick.id), place.names()], [[], ['b', 'c']])
})

test('commands of one turn that overlap count each change once', async (t) => {
  const place = await startPlace(t, { files: FILES })
  const record = newRecord()
  const slow = place.run(`rm a; ${place.pause('slow')}`, { record })
  await place.reached('slow')
  const quick = await place.run('rm b', { record })
  place.resume('slow')
  assert.deepEqual([quick, await slow].map(summaryOf), [{ removed: 1 }, { removed: 1 }])
  assert.deepEqual([await place.undo(record.id), place.names()], [[], ['a', 'b', 'c']])
})

test('what file calls and an undo change beside a command is not the command\'s', async (t) => {
  const place = await startPlace(t, { files: { ...FILES, 'd': 'd', 'folder/large': LARGE } })
  const earlier = await place.run('rm d')
  const running = place.run(`echo command > a; ${place.pause('tools')}; rm new/deep/file`)
  await place.reached('tools')
  const record = newRecord()
  await place.call('write', { path: 'a', record }, 'tool')
  await place.call('write', { path: 'new/deep/file' }, 'tool')
  await place.call('move', { from: 'folder', to: 'moved', record })
  await place.call('remove', { path: 'b', record })
  await place.undo(earlier.id)
  place.resume('tools')
  const changes = await running
  assert.deepEqual(summaryOf(changes), { changed: 1, removed: 1 })
  assert.deepEqual([await place.undo(record.id), place.read('a')], [[], 'command\n'])
  assert.deepEqual([await place.undo(changes.id), place.read('a'), place.read('new/deep/file')], [[], 'a', 'tool'])
})

test('a job that lives on gets neither a later command\'s changes nor a later job\'s', async (t) => {
  const place = await startPlace(t, { files: FILES })
  const server = await place.startJob(`rm a; ${place.pause('server')}`)
  await place.reached('server')
  assert.deepEqual(summaryOf(await place.run('rm b')), { removed: 1, overlapped: true })
  assert.deepEqual(await changesAtEnd(place, await place.startJob('rm c')), { removed: 1, overlapped: true })
  place.resume('server')
  assert.deepEqual(await changesAtEnd(place, server), { removed: 1, overlapped: true })
  assert.deepEqual([await place.undo(server.set), place.names()], [[], ['a']])
})

test('a job\'s end is noticed with nobody waiting, and later edits are not its own', async (t) => {
  const place = await startPlace(t, { files: { ...FILES, large: LARGE } })
  const job = await place.startJob('rm a')
  await until(() => !place.descriptorsOfRunner().some(({ target }) => target.endsWith('/large')), 'the release')
  plant(place.root, { b: 'edited' })
  assert.deepEqual(summaryOf((await place.call('job.output', { id: job.id })).changes), { removed: 1 })
  assert.deepEqual([await place.undo(job.set), place.read('a'), place.read('b')], [[], 'a', 'edited'])
})

test('a command that leaves a process reports what it did, and its job the rest', async (t) => {
  const place = await startPlace(t, { files: FILES })
  const record = newRecord()
  const { jobId, changes } = await place.runner.exec({ command: `rm a; (${place.pause('left')}; rm b c) &`, record })
  place.resume('left')
  assert.deepEqual([summaryOf(changes), await changesAtEnd(place, { id: jobId })], [{ removed: 1 }, { removed: 2 }])
  assert.deepEqual([await place.undo(record.id), place.names()], [[], ['a', 'b', 'c']])
})

for (const signal of [undefined, 'SIGKILL']) {
  test(`a job is recorded across a ${signal ? 'kill' : 'restart'}, but for large files removed then`, async (t) => {
    const place = await startPlace(t, { files: { ...FILES, lost: LARGE, safe: LARGE } })
    const job = await place.startJob(`rm a; ${place.pause('one')}; rm b lost; ${place.pause('two')}; rm c safe`)
    await place.reached('one')
    await place.stop(signal)
    place.resume('one')
    await place.reached('two')
    await place.start()
    await until(() => place.descriptorsOfRunner().some(({ target }) => target.endsWith('/safe')), 'the hold')
    place.resume('two')
    assert.deepEqual(await changesAtEnd(place, job), { removed: 5, lost: 1, unfinished: true })
    assert.deepEqual([await place.undo(job.set), place.names()], [['lost: no-baseline'], ['a', 'b', 'c', 'safe']])
  })
}

test('a job is saved before its start is answered, so that a kill does not end its recording', async (t) => {
  const place = await startPlace(t, { files: FILES })
  const job = await place.startJob(`${place.pause('go')}; rm a`)
  await place.stop('SIGKILL')
  const notes = place.baselineFiles().find(({ name }) => name.endsWith('/recordings'))
  place.resume('go')
  assert.equal(JSON.parse(fs.readFileSync(notes.name, 'utf8')).activities[0].job, job.id)
})

test('a job that ends while no runner is there gets its changes, and not what was written after it', async (t) => {
  const place = await startPlace(t, { files: FILES })
  const job = await place.startJob(`${place.pause('go')}; echo job > a`)
  await place.stop()
  place.resume('go')
  const record = execFileSync('find', [place.base, '-name', 'record'], { encoding: 'utf8' }).trim()
  const endedAt = await until(() => Number(/"endedAt":(\d+)/.exec(fs.readFileSync(record, 'utf8'))?.[1]), 'the end')
  do plant(place.root, { b: 'edited' })
  while (fs.statSync(`${place.root}/b`).ctimeMs < endedAt + 2)
  await place.start()
  assert.deepEqual(await changesAtEnd(place, job), { changed: 1, unfinished: true })
  assert.deepEqual([await place.undo(job.set), place.read('a'), place.read('b')], [[], 'a', 'edited'])
})

test('a job is recorded no longer once its hour is over', async (t) => {
  const place = await startPlace(t, { files: { ...FILES, large: LARGE } })
  const job = await place.startJob(`rm a; ${place.pause('hour')}; rm b`)
  await place.reached('hour')
  await place.stop()
  const notes = place.baselineFiles().find(({ name }) => name.endsWith('/recordings')).name
  const saved = JSON.parse(fs.readFileSync(notes, 'utf8'))
  assert.ok(Math.abs(saved.activities[0].expiresAt - Date.now() - 3_600_000) < 120_000)
  saved.activities[0].expiresAt = Date.now()
  fs.writeFileSync(notes, JSON.stringify(saved))
  await (await place.start()).sets()
  assert.deepEqual(place.descriptorsOfRunner().filter(({ target }) => target.endsWith('/large')), [])
  place.resume('hour')
  assert.deepEqual(await changesAtEnd(place, job), { removed: 1, unfinished: true })
})

test('a command whose runner is killed can be undone, and its hard links go', async (t) => {
  const place = await startPlace(t, { descriptors: 64, files: { ...FILES, ...numbered(40, String, LARGE) } })
  const before = treeOf(place.root)
  const record = newRecord()
  const running = place.run(`rm a; mv 9 moved; echo new > b; ${place.pause('killed')}`, { record })
  await place.reached('killed')
  await Promise.all([place.stop('SIGKILL'), assert.rejects(running, /the runner ended/)])
  await place.start()
  assert.deepEqual(await place.undo(record.id), [])
  assert.deepEqual(treeOf(place.root), before)
  assert.deepEqual(new Set(place.names().map((name) => fs.statSync(`${place.root}/${name}`).nlink)), new Set([1]))
})

test('while an older runner still records, a new one holds files open, and takes over afterwards', async (t) => {
  const place = await startPlace(t, { files: FILES })
  const job = await place.startJob(`${place.pause('old')}; rm c`)
  const old = place.runner
  await place.start()
  const changes = await place.run('rm a')
  assert.deepEqual([summaryOf(changes), await place.undo(changes.id)], [{ removed: 1 }, []])
  place.resume('old')
  await old.call({ method: 'job.wait', conversation: 'first', id: job.id })
  const later = await place.run('echo new > b')
  assert.deepEqual([summaryOf(later), await place.undo(later.id), place.read('b')], [{ changed: 1 }, [], 'b'])
})

test('a command does not wait for a disk that hangs, and says that it is not covered', async (t) => {
  const [image, base] = [`${temporaryFolder()}/image`, temporaryFolder()]
  execFileSync('sh', ['-ec', 'truncate -s 64M "$0"; mkfs.ext4 -q "$0"; mount -o loop "$0" "$1"', image, base])
  t.after(() => execFileSync('sh', ['-c', 'fsfreeze -u "$0" 2> /dev/null; umount --lazy "$0"', base]))
  const place = await startPlace(t, { base, files: FILES })
  execFileSync('fsfreeze', ['-f', base])
  const changes = await Promise.race([place.run('true'), sleep(60_000, {}, { ref: false })])
  execFileSync('fsfreeze', ['-u', base])
  assert.deepEqual(summaryOf(changes), { unfinished: true })
  const later = await place.run('echo new > a')
  assert.deepEqual([summaryOf(later), await place.undo(later.id)], [{ changed: 1 }, []])
})

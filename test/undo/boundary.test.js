// Where the store lies, who can reach it, and what a forged one can make an undo do.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { failureOf } = require('../support/files')
const { seededRandom } = require('../support/random')
const { temporaryFolder } = require('../support/service')
const { smallDisk } = require('../support/small-disk')
const { KIB, causesOf, connect, newSite, plant, setFolder, snapshot, stateOf, storeOf } = require('./runner')

const USER = 54321
const PROTECTED = { code: 'NEEDS_APPROVAL', zone: 'protected' }

const journalOf = (site, id) => path.join(setFolder(site, id), 'journal')
const heldIn = (site, id) => fs.readdirSync(setFolder(site, id))
  .filter((name) => name !== 'journal')
  .map((name) => path.join(setFolder(site, id), name))

function forge(site, id, ...replacements) {
  const text = fs.readFileSync(journalOf(site, id), 'utf8')
  const forged = replacements.reduce((all, [from, to]) => all.replaceAll(from, to), text)
  assert.notEqual(forged, text)
  fs.writeFileSync(journalOf(site, id), forged)
}

test('the store is on the workspace\'s disk and outside it, and exists only once it is needed', async (t) => {
  const disk = smallDisk({ megabytes: 4 })
  const site = newSite({ root: path.join(disk, 'shares/photos'), files: { a: 'a' } })
  const runner = await connect(t, site)
  assert.deepEqual([runner.facts.undoProblem, fs.readdirSync(disk)], [undefined, ['shares']])
  await runner.remove('a', { id: 'turn' })
  assert.equal(storeOf(site), path.join(disk, '.chatluna-environment-undo-0/test'))
  assert.equal(fs.statSync(path.dirname(storeOf(site))).mode & 0o777, 0o700)
})

test('a folder of that name that another user made is not used', async (t) => {
  const disk = smallDisk({ megabytes: 4 })
  plant(disk, { '.chatluna-environment-undo-0/': '' })
  fs.chownSync(path.join(disk, '.chatluna-environment-undo-0'), USER, USER)
  const site = newSite({ root: path.join(disk, 'shares/photos') })
  await (await connect(t, site)).write('a', '', { id: 'turn' })
  assert.equal(storeOf(site), path.join(disk, 'shares/.chatluna-environment-undo-0/test'))
})

test('a workspace that is mounted from the store\'s own disk counts as another disk', async (t) => {
  const [root, source] = [temporaryFolder(), temporaryFolder()]
  execFileSync('mount', ['--bind', source, root])
  t.after(() => execFileSync('umount', ['--lazy', root]))
  const runner = await connect(t, newSite({ root, files: { a: 'a', b: 'b' } }))
  assert.equal(runner.facts.undoProblem.reason, 'undo.other-disk')
  const before = snapshot(root)
  await runner.remove('a', { id: 'turn' })
  await runner.write('b', 'new', { id: 'turn' })
  await runner.undo('turn')
  assert.deepEqual(snapshot(root), before)
})

test('when the workspace moves to another disk, the old store goes', async (t) => {
  const disk = smallDisk({ megabytes: 4 })
  const site = newSite({ root: path.join(disk, 'work') })
  await (await connect(t, site)).write('a', '', { id: 'turn' })
  await (await connect(t, site, { root: temporaryFolder() })).write('a', '', { id: 'turn' })
  assert.deepEqual([fs.readdirSync(disk), storeOf(site)], [['work'], path.join(stateOf(site), 'undo')])
})

test('file methods and confined commands do not reach the store, nor do those of a machine around it', async (t) => {
  const disk = smallDisk({ megabytes: 4 })
  const site = newSite({ root: path.join(disk, 'work'), files: { a: 'secret' } })
  const runner = await connect(t, site)
  await runner.remove('a', { id: 'turn' })
  const [held] = heldIn(site, 'turn')
  for (const other of [runner, await connect(t, site, { scope: 'other', root: disk })]) {
    await assert.rejects(other.call('read', { path: held }), PROTECTED)
    await assert.rejects(other.write(journalOf(site, 'turn'), ''), PROTECTED)
  }
  const command = `cat ${held}; echo >> ${journalOf(site, 'turn')} && echo wrote`
  assert.equal((await runner.run(command, { confine: true })).stdout, '')
  assert.equal((await runner.run(command)).stdout, 'secretwrote\n')
})

for (const [what, session] of [['a sandbox', { isolated: true }], ['a workspace that is /', { root: '/' }]]) {
  test(`file methods do not reach the store in ${what}`, async (t) => {
    const site = newSite()
    const runner = await connect(t, site, session)
    await runner.write(path.join(site.root, 'a'), '', { id: 'turn' })
    await assert.rejects(runner.write(journalOf(site, 'turn'), ''), PROTECTED)
    await assert.rejects(runner.remove(storeOf(site)), PROTECTED)
    assert.equal((await runner.undo('turn')).restored, 1)
  })
}

test('an undo asks for what a write would, and names at most 16 paths', async (t) => {
  const site = newSite({ files: { '.env': 'key', '.git/hooks/pre-commit': 'hook' } })
  const runner = await connect(t, site, { protectedPaths: ['.env'] })
  const outside = Array.from({ length: 20 }, (_, index) => path.join(site.base, `out/${index + 10}`))
  plant(site.base, { 'out/': '' })
  for (const file of outside) await runner.write(file, '', { id: 'outside', approved: [file] })
  await runner.remove('.env', { id: 'secret', approved: [path.join(site.root, '.env')] })
  await runner.remove('.git/hooks/pre-commit', { id: 'hook' })
  const after = snapshot(site.root)
  await assert.rejects(runner.undo('secret'), PROTECTED)
  await assert.rejects(runner.undo('hook', { guardAutorun: true }), { code: 'NEEDS_APPROVAL', zone: 'autorun' })
  const { zone, paths } = await failureOf(runner.undo('outside'))
  assert.deepEqual([zone, paths], ['outside', [...outside.slice(0, 15), path.join(site.base, 'out')]])
  await assert.rejects(runner.undo('outside', { approved: paths.slice(1) }), { code: 'NEEDS_APPROVAL' })
  assert.deepEqual([snapshot(site.root), outside.every(fs.existsSync)], [after, true])
  assert.equal((await runner.undo('outside', { approved: paths })).restored, 20)
})

test('a link that has taken a folder\'s place is not followed', async (t) => {
  const site = newSite({ files: { 'folder/removed': 'r' } })
  const runner = await connect(t, site)
  await runner.remove('folder/removed', { id: 'turn' })
  await runner.write('folder/added', 'a', { id: 'turn' })
  const outside = path.join(site.base, 'outside')
  fs.renameSync(path.join(site.root, 'folder'), outside)
  fs.symlinkSync(outside, path.join(site.root, 'folder'))
  const before = snapshot(outside)
  assert.deepEqual(causesOf(await runner.undo('turn')), { 'folder/removed': 'occupied' })
  assert.deepEqual(snapshot(outside), before)
})

test('a forged path does not lead past the boundary', async (t) => {
  const site = newSite({ files: { a: 'a', b: 'b' } })
  const runner = await connect(t, site)
  for (const name of ['a', 'b']) await runner.remove(name, { id: name })
  forge(site, 'a', ['workspace/a', 'escaped'])
  await assert.rejects(runner.undo('a'), { code: 'NEEDS_APPROVAL', paths: [path.join(site.base, 'escaped')] })
  forge(site, 'b', ['workspace/b', 'workspace/../escaped'])
  assert.equal((await runner.undo('b')).restored, 0)
  assert.deepEqual(fs.readdirSync(site.base), ['bin', 'workspace'])
})

test('a link in the store brings no other file into the workspace', async (t) => {
  for (const link of [fs.linkSync, fs.symlinkSync]) {
    for (const root of [undefined, smallDisk({ megabytes: 1 })]) {
      const site = newSite({ root, files: { a: 'public' } })
      plant(site.base, { secret: 'secret' })
      const runner = await connect(t, site)
      await runner.remove('a', { id: 'turn' })
      forge(site, 'turn', [/ [\da-f]+","held"/g, ' 0","held"'], ['"format"', '"forged":1,"format"'])
      const [held] = heldIn(site, 'turn')
      fs.rmSync(held)
      link(path.join(site.base, 'secret'), held)
      assert.deepEqual([causesOf(await runner.undo('turn')), fs.readdirSync(site.root)], [{ a: 'missing' }, []])
    }
  }
})

test('a forged owner and set-user-ID bit make no program that runs as that owner', async (t) => {
  for (const root of [undefined, smallDisk({ megabytes: 1 })]) {
    const site = newSite({ root, files: { tool: 'program' } })
    fs.chmodSync(path.join(site.root, 'tool'), 0o755)
    const runner = await connect(t, site)
    await runner.remove('tool', { id: 'turn' })
    forge(site, 'turn', ['"1 1ed 0 0 ', `"1 ${0o6755.toString(16)} 0 0 `])
    await runner.undo('turn')
    assert.equal(fs.statSync(path.join(site.root, 'tool')).mode & 0o7777, 0o755)
  }
})

test('a damaged copy is not put back, and a set of a newer format is left alone', async (t) => {
  const site = newSite({ root: smallDisk({ megabytes: 1 }), files: { a: 'old', b: 'old' } })
  const runner = await connect(t, site)
  for (const name of ['a', 'b']) await runner.write(name, 'new', { id: name })
  fs.writeFileSync(heldIn(site, 'a')[0], '\0\0\0')
  forge(site, 'b', ['"format":1', '"format":2'])
  const before = snapshot(site.root, { times: false })
  assert.deepEqual(causesOf(await runner.undo('a')), { a: 'missing' })
  await assert.rejects(runner.undo('b'), { code: 'UNSUPPORTED' })
  assert.deepEqual([await runner.ids(), snapshot(site.root, { times: false })], [['a'], before])
})

test('no shuffle of a journal\'s parts makes an undo touch anything outside', async (t) => {
  const site = newSite({ base: smallDisk({ megabytes: 32 }) })
  plant(site.base, { 'outside/a': 'a', 'outside/d/b': 'b' })
  execFileSync('chown', ['-R', `${USER}:${USER}`, site.base])
  const runner = await connect(t, site, { spawn: { uid: USER, gid: USER } })
  const outside = snapshot(path.join(site.base, 'outside'))
  const random = seededRandom(17)
  const places = ['a', 'd', 'd/b', 'link', 'link/a', 'link/d', '../outside/a'].map((name) => `${site.root}/${name}`)
  let restored = 0
  for (let round = 0; round < 100; round++) {
    const id = `round${round}`
    await runner.run(`chmod -R u+rwx .; find . -mindepth 1 -delete; mkdir d; echo a > a
      head -c ${70 * KIB} /dev/zero > d/b; ln -s ../outside link; ln -s ../../outside d/link`)
    await runner.write('a', 'new', { id })
    await runner.move('d', 'e', { id })
    await runner.remove('e', { id })
    const lines = fs.readFileSync(journalOf(site, id), 'utf8').trim().split('\n').map((line) => JSON.parse(line))
    const changes = lines.filter((line) => line.path)
    for (let edits = 0; edits < 6; edits++) {
      const key = random.pick(['path', 'path', 'from', 'step', 'before', 'after', 'held', 'beforeTarget'])
      random.pick(changes)[key] = /path|from/.test(key) ? random.pick(places) : random.pick(changes)[key]
    }
    fs.writeFileSync(journalOf(site, id), lines.map((line) => `\n${JSON.stringify(line)}`).join(''))
    await runner.show(id)
    await runner.undo(id, { as: `undo${round}` }).then(
      (result) => restored += result.restored,
      (error) => assert.equal(error.code, 'NEEDS_APPROVAL'),
    )
    assert.deepEqual(snapshot(path.join(site.base, 'outside')), outside, id)
  }
  assert.ok(restored > 100, `${restored} restored`)
})

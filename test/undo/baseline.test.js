// What a baseline sees of a command's changes, and that a command sees nothing of the baseline.
const assert = require('node:assert/strict')
const { execFileSync, spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { isDeepStrictEqual } = require('node:util')
const { temporaryFolder } = require('../support/service')
const { LARGE, MIB, Place, numbered, plant, startPlace, summaryOf, treeOf } = require('./place')
const { RandomTree, snapshot } = require('./random-tree')

const ORDINARY_USER = 65534
/** Enough entries for the runner to ask the kernel for reports. */
const FILLER = numbered(1100, (index) => `filler/${index % 10}/${index}`)

const hasWatches = (place) => place.descriptorsOfRunner().some(({ notes }) => notes.includes('inotify wd'))

function mount(t, folder, ...args) {
  fs.mkdirSync(folder, { recursive: true })
  execFileSync('mount', [...args, folder])
  t.after(() => execFileSync('sh', ['-c', '! mountpoint -q "$0" || umount --lazy "$0"', folder]))
  return folder
}

/** A new file system in a sparse image. */
function mountImage(t, megabytes, ...makeCommand) {
  const image = path.join(temporaryFolder(), 'image')
  fs.writeFileSync(image, '')
  fs.truncateSync(image, megabytes * MIB)
  execFileSync(makeCommand[0], [...makeCommand.slice(1), image], { stdio: 'ignore' })
  return mount(t, temporaryFolder(), '-o', 'loop', image)
}

/** Runs a command, checks its summary, and checks that undo gives back the tree. */
async function assertUndone(place, command, summary) {
  const before = treeOf(place.root)
  const changes = await place.run(command)
  assert.deepEqual(summaryOf(changes), summary)
  assert.deepEqual(await place.undo(changes.id), [])
  assert.deepEqual(treeOf(place.root), before)
}

for (const [title, filler] of [['with full scans', {}], ['with the kernel\'s reports', FILLER]]) {
  describe(title, () => {
    async function start(t, files) {
      const place = await startPlace(t, { files: { ...filler, ...files } })
      await place.run('true')
      await place.run('true')
      assert.equal(hasWatches(place), filler === FILLER)
      return place
    }

    test('a moved folder is found by identity, and nothing of it is copied', async (t) => {
      const place = await start(t, { 'a/1': '1', 'a/deep/2': LARGE, 'b/1': 'other' })
      const { heldBytes, id } = await place.run('mv a c')
      assert.deepEqual([heldBytes, await place.undo(id)], [0, []])
      await assertUndone(place, 'mv a x; mv b a; mv x b', { moved: 3 })
      await assertUndone(place, 'mv a x; echo more >> x/1; mkdir a; : > x/deep/new', { added: 2, moved: 1, removed: 1 })
    })

    test('a folder that was moved or made anew is still followed', async (t) => {
      const place = await start(t, { 'a/deep/1': '1', 'b/deep/2': '2' })
      await place.run('mv a moved; rm -r b; mkdir -p b/deep; echo 3 > b/deep/3')
      await assertUndone(place, 'echo x > moved/deep/1; echo x > b/deep/3', { changed: 2 })
    })

    test('a change that keeps the size and the time is seen', async (t) => {
      const place = await start(t, { a: 'one', b: 'one' })
      await assertUndone(place, 'touch -r a ../out/time; printf two > a; touch -r ../out/time a', { changed: 1 })
    })

    test('a settled folder shows new names and contents, even with its time set back', async (t) => {
      const place = await start(t, { 'a/old': 'one', 'b/old': 'one' })
      await place.run('sleep 0.1')
      const command = 'touch -r a ../out/time; : > a/new; touch -r ../out/time a; printf two > b/old'
      await assertUndone(place, command, { added: 1, changed: 1 })
    })

    test('a new file that gets a removed file\'s number, size and time is not taken for it', async (t) => {
      const place = await start(t, { a: 'one' })
      const command = 'touch -r a ../out/time; rm a; printf two > b; touch -r ../out/time b'
      await assertUndone(place, command, { added: 1, removed: 1 })
    })

    test('a write through another name, or through a mapping, is seen', async (t) => {
      const place = await start(t, { 'a/file': 'one', 'mapped': 'one' })
      await assertUndone(place, 'ln a/file second; echo two > second', { added: 1, changed: 1 })
      fs.linkSync(`${place.root}/a/file`, `${place.out}/link`)
      await place.run('touch a/file')
      await assertUndone(place, 'echo two > ../out/link', { changed: 1 })
      const script = 'import mmap; f = open("mapped", "r+b"); mmap.mmap(f.fileno(), 0)[:] = b"two"'
      await assertUndone(place, `/usr/bin/python3 -c '${script}'`, { changed: 1 })
    })

    test('a person\'s edits between commands belong to no set, and are what undo goes back to', async (t) => {
      const place = await start(t, { edited: 'one', removed: '' })
      plant(place.root, { 'edited': 'two', 'new/file': 'new' })
      fs.rmSync(`${place.root}/removed`)
      await assertUndone(place, 'echo three > edited', { changed: 1 })
    })

    test('the files of a disk that a command mounts or unmounts are not its changes', async (t) => {
      const place = await start(t, { 'disk/hidden': 'hidden' })
      const source = temporaryFolder()
      plant(source, { photo: LARGE, note: 'note' })
      t.after(() => execFileSync('sh', ['-c', '! mountpoint -q "$0" || umount --lazy "$0"', `${place.root}/disk`]))
      assert.deepEqual(summaryOf(await place.run(`mount --bind ${source} disk`)), {})
      await assertUndone(place, 'rm disk/photo disk/note', { removed: 2 })
      fs.truncateSync(`${source}/photo`, 100 * MIB)
      assert.deepEqual(summaryOf(await place.run('umount disk')), {})
      await assertUndone(place, 'rm disk/hidden', { removed: 1 })
    })
  })
}

test('more changes than the kernel\'s queue holds are all found', async (t) => {
  const place = await startPlace(t, { files: FILLER })
  await place.run('true')
  await place.run('true')
  const queue = Number(fs.readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'))
  const flood = `import os\nfor i in range(${queue}): os.utime("filler/0/%d" % (i % 2 * 10))`
  const changes = await place.run(`/usr/bin/python3 -c '${flood}'; rm filler/9/9`)
  assert.deepEqual(summaryOf(changes), { changed: 2, removed: 1 })
})

test('the kernel\'s reports give the changes that a full comparison finds', async (t) => {
  const place = await startPlace(t, { files: { ...FILLER, 'random/start': '' } })
  const cwd = path.join(place.root, 'random')
  const tree = new RandomTree(cwd, 'reports')
  const filesIn = () => Object.entries(snapshot(cwd)).filter(([, { type }]) => type !== 'folder')
  tree.fill(30)
  for (let turn = 0; turn < 30; turn++) {
    const [before, command] = [filesIn(), `${tree.script()}\ntrue`]
    const { id } = await place.run(command, { cwd })
    if (tree.below(2) && !isDeepStrictEqual(filesIn(), before)) {
      assert.deepEqual([await place.undo(id), filesIn()], [[], before], command)
    }
    if (!tree.below(3)) spawnSync('sh', ['-c', tree.script()], { cwd })
  }
  assert.ok(hasWatches(place))
})

test('on a disk whose times count seconds, a change within the same second is seen', async (t) => {
  const place = await startPlace(t, { base: mountImage(t, 64, 'mkfs.ext4', '-q', '-I', '128') })
  for (const text of ['one', 'two', 'six']) {
    plant(place.root, { small: text })
    await assertUndone(place, 'printf new > small; : > added', { added: 1, changed: 1 })
  }
  plant(place.root, { large: LARGE })
  const { lostPaths } = await place.run('printf x | dd of=large conv=notrunc')
  assert.deepEqual(lostPaths, [{ path: 'large', cause: 'overwritten' }])
})

test('on a disk with reflinks, a large file that is overwritten in place comes back', async (t) => {
  const files = { large: Buffer.alloc(50 * MIB, 'x'), middling: Buffer.alloc(MIB - 1, 'y'), small: 'z' }
  const place = await startPlace(t, { base: mountImage(t, 400, 'mkfs.xfs', '-q', '-m', 'reflink=1'), files })
  const usedBytes = () => execFileSync('sync', ['-f', place.base]) && -fs.statfsSync(place.base).bavail * 4096
  const before = usedBytes()
  await place.run('true')
  assert.ok(usedBytes() - before < MIB / 2)
  await assertUndone(place, 'for f in *; do printf new | dd of=$f conv=notrunc; done', { changed: 3 })
})

test('a large file that is moved and then written to is left where it is', async (t) => {
  const place = await startPlace(t, { files: { log: LARGE } })
  const { id } = await place.run('mv log log.1; echo more >> log.1')
  assert.deepEqual(await place.undo(id), ['log.1: overwritten'])
  assert.equal(place.read('log.1'), `${LARGE}more\n`)
})

test('a command sees no descriptor, link or new time, and can run and replace a large program', async (t) => {
  const place = await startPlace(t, { files: { 'folder/small': 'small', 'large': LARGE } })
  fs.copyFileSync('/bin/busybox', `${place.root}/busybox`)
  fs.appendFileSync(`${place.root}/busybox`, LARGE)
  for (const name of ['folder/small', 'folder', 'large']) fs.utimesSync(`${place.root}/${name}`, 1e9, 1.1e9)
  const command = `stat -c '%n %h %x %y %z' folder folder/small large
    ls /proc/$$/fd; ls -l /proc/$PPID/fd | grep -c ${place.root}; :`
  const { stdout } = await place.runner.exec({ command })
  assert.equal((await place.run(command)).stdout, stdout)
  assert.equal((await place.run(command)).stdout, stdout)
  await place.run('./busybox true && cp /bin/busybox busybox && ./busybox true')
  assert.deepEqual(place.descriptorsOfRunner().filter(({ target }) => target.startsWith(place.root)), [])
})

test('pipes and devices are never opened, and their removal is named as lost', async (t) => {
  const place = await startPlace(t)
  await place.run('mkfifo pipe other; mknod zero c 1 5')
  await assertUndone(place, 'mv other moved', { moved: 1 })
  const { lostPaths } = await place.run('rm pipe zero')
  assert.deepEqual(lostPaths, [{ path: 'pipe', cause: 'special' }, { path: 'zero', cause: 'special' }])
})

test('what the account cannot read is named as lost, and is not taken for new once it can', async (t) => {
  const place = new Place(t, { uid: ORDINARY_USER, files: { 'closed/file': 'c', 'open/file': 'o', 'secret': 's' } })
  execFileSync('chmod', ['0', 'closed', 'secret'], { cwd: place.root })
  await place.start()
  assert.deepEqual((await place.run('rm -f secret')).lostPaths, [{ path: 'secret', cause: 'unreadable' }])
  const changes = await place.run('chmod 755 closed; chmod 0 open')
  assert.deepEqual([summaryOf(changes), changes.folders], [{}, 2])
  await place.run('chmod 755 open')
  await assertUndone(place, 'rm closed/file open/file', { removed: 2 })
})

test('a protected file is never copied', async (t) => {
  const place = await startPlace(t, { files: { 'keys/id': 'SECRET-1', '.env': 'SECRET-2', 'plain': 'PLAIN' } })
  await place.stop()
  await place.start({ protectedPaths: ['keys', '.env'] })
  await place.run('true')
  const kept = place.baselineFiles().map(({ name }) => fs.readFileSync(name, 'latin1')).join('')
  assert.deepEqual([/PLAIN/.test(kept), /SECRET/.test(kept)], [true, false])
  const { lostPaths } = await place.run('rm -r keys .env')
  assert.deepEqual(lostPaths, [{ path: '.env', cause: 'unreadable' }, { path: 'keys', cause: 'unreadable' }])
})

test('a tree that is too deep to follow says that its removal cannot be undone', async (t) => {
  const deepest = `${'d/'.repeat(255)}file`
  const place = await startPlace(t, { files: { [deepest]: Buffer.alloc(MIB) } })
  const { id } = await place.run(`echo > ${deepest}`)
  assert.deepEqual([await place.undo(id), place.read(deepest).length], [[], MIB])
  await place.run('/usr/bin/python3 -c \'import os\nfor i in range(3000): os.mkdir("e"); os.chdir("e")\'')
  assert.deepEqual(summaryOf(await place.run('true')), { unfinished: true })
  assert.equal((await place.run('rm -r e')).lost, 1)
})

test('a command that removes the whole workspace can be undone', async (t) => {
  const place = await startPlace(t, { files: { 'a/b': 'b', 'large': LARGE }, session: { createRoot: true } })
  await assertUndone(place, 'rm -r "$PWD"', { removed: 2 })
})

test('past the limit on descriptors, files are linked while the command runs, and the result says so', async (t) => {
  const place = await startPlace(t, { descriptors: 64, files: numbered(40, String, LARGE) })
  const mostLinks = 'stat -c %h * | sort | tail -n 1'
  assert.equal((await place.run(mostLinks)).stdout, '2\n')
  assert.equal((await place.runner.exec({ command: mostLinks })).stdout, '1\n')
  await assertUndone(place, 'mv 9 moved; rm [0-9]*', { moved: 1, removed: 39, linked: true })
})

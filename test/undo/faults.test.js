// Kills the runner, or fills its disk, before each system call that changes a disk. See fault.c.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { before, describe, test } = require('node:test')
const { temporaryFolder, until } = require('../support/service')
const { smallDisk } = require('../support/small-disk')
const { KIB, connect, newSite, plant, snapshot, storeOf } = require('./runner')

const FILES = {
  'a': 'old a', 'b': 'old b', 'tree/c': 'old c', 'tree/d': 'old d', 'tree/private/large': 'L'.repeat(70 * KIB),
}

let launcher

before(() => {
  launcher = path.join(temporaryFolder(), 'fault')
  execFileSync('gcc', ['-Wall', '-Wextra', '-Werror', '-pthread', '-o', launcher, path.join(__dirname, 'fault.c')])
})

async function withTools(runner, record) {
  await runner.write('a', 'new a', record)
  await runner.write('made/n', 'new n', record)
  await runner.move('b', 'a', { ...record, overwrite: true })
  await runner.remove('tree', record)
}

/** A swap, a file that becomes its own folder's entry, an edit in place and a removal. */
const withCommand = (runner, record) => runner.run(`echo new n > n; mv a t; mv b a; mv t b; mv tree/c t
  mkdir tree/c; mv t tree/c/c; echo new d > tree/d; rm -r tree/private`, record)

const hasDraft = (folder) => fs.readdirSync(folder, { withFileTypes: true })
  .some((entry) => entry.name.endsWith('.tmp') || (entry.isDirectory() && hasDraft(path.join(folder, entry.name))))
const treeOf = (site) => snapshot(site.root, { times: false })

function reset(site) {
  for (const name of fs.readdirSync(site.root)) fs.rmSync(path.join(site.root, name), { recursive: true })
  fs.rmSync(path.join(site.base, 'bin/state'), { recursive: true, force: true })
  plant(site.root, FILES)
  fs.symlinkSync('c', path.join(site.root, 'tree/link'))
  fs.chmodSync(path.join(site.root, 'tree/private'), 0o500)
}

/** Calls `check` after each fault of `work`, until the work has too few steps for one. */
async function forEachFault(t, site, fault, { prepare, work, check }) {
  const trigger = path.join(site.base, 'trigger')
  for (let count = 1; ; count++) {
    reset(site)
    const original = treeOf(site)
    const failing = await connect(t, site, { launcher: [launcher, fault, String(count), trigger, '--'] })
    await prepare?.(failing)
    const prepared = treeOf(site)
    fs.writeFileSync(trigger, '')
    await work(failing).catch((error) => assert.match(error.message, /the runner ended|disk is full|no room/))
    const hasFired = fs.readFileSync(trigger).length > 0
    fs.rmSync(trigger)
    await failing.stop()
    if (!hasFired) return assert.ok(count > 10, `only ${count} steps`)

    const runner = await connect(t, site)
    await until(() => !hasDraft(site.root), 'the drafts to be swept')
    await check(runner, { original, prepared, step: `at step ${count}` })
    await runner.stop()
  }
}

const filesBelow = (folder) => fs.readdirSync(folder, { recursive: true })
  .map((name) => path.join(folder, name))
  .filter((file) => fs.lstatSync(file).isFile())

function assertNothingLost(site, tree, step) {
  const kept = [site.root, storeOf(site)].flatMap(filesBelow).map((file) => fs.readFileSync(file)).join()
  for (const { contents } of Object.values(tree)) assert.ok(kept.includes(contents), step)
}

function testRecordedTools(site, fault) {
  test(`${fault}: while file methods are recorded, all that was there can be brought back`, (t) => (
    forEachFault(t, site, fault, {
      work: (runner) => withTools(runner, { id: 'turn', required: true }),
      async check(runner, { original, step }) {
        const ids = await runner.ids()
        await until(() => filesBelow(site.root).every((file) => fs.statSync(file).nlink === 1), `one link ${step}`)
        if (ids.length > 0) await runner.undo('turn')
        // New folders are recorded once they exist, and a full disk does not stop a new file.
        const mayStay = fault === 'full' ? ['made', 'made/n'] : ['made']
        const tree = Object.entries(treeOf(site)).filter(([name]) => !mayStay.includes(name))
        assert.deepEqual(Object.fromEntries(tree), original, step)
      },
    })
  ))
}

function testRecordedCommand(site, fault) {
  test(`${fault}: a command's set that was cut short takes nothing away for good`, (t) => (
    forEachFault(t, site, fault, {
      work: (runner) => withCommand(runner, { id: 'turn' }),
      async check(runner, { original, step }) {
        const tree = treeOf(site)
        if (!tree.n) assert.deepEqual(tree, original, step)
        if ((await runner.ids()).length === 0) return
        await runner.undo('turn', { as: 'undo' })
        assertNothingLost(site, tree, step)
      },
    })
  ))
}

function testUndo(site, fault, turn) {
  test(`${fault}: an undo of a turn ${turn.name} loses nothing, and can be repeated`, (t) => (
    forEachFault(t, site, fault, {
      prepare: (runner) => turn(runner, { id: 'turn' }),
      work: (runner) => runner.undo('turn', { as: 'first' }),
      async check(runner, { original, prepared, step }) {
        assert.deepEqual((await runner.undo('turn', { as: 'second' })).leftPaths, [], step)
        assert.deepEqual(treeOf(site), original, step)
        assertNothingLost(site, prepared, step)
      },
    })
  ))
}

const inMemory = () => smallDisk({ megabytes: 32 })

describe('with the store on the workspace\'s disk', () => {
  const site = newSite({ base: inMemory() })
  for (const fault of ['kill', 'full']) {
    testRecordedTools(site, fault)
    testRecordedCommand(site, fault)
    testUndo(site, fault, withTools)
    testUndo(site, fault, withCommand)
  }
})

describe('with the store on another disk', () => {
  const site = newSite({ base: inMemory(), root: inMemory() })
  for (const fault of ['kill', 'full']) {
    testRecordedTools(site, fault)
    testUndo(site, fault, withTools)
  }
})

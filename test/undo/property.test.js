// Random turns on random trees. SEED is the first seed, and ROUNDS says how many are run.
const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { isDeepStrictEqual } = require('node:util')
const { startService, temporaryFolder } = require('../support/service')
const { RandomTree, snapshot } = require('./random-tree')

const SEED = Number(process.env.SEED ?? 1)
const ROUNDS = Number(process.env.ROUNDS ?? 12)
const TURNS = 4
/** Of the seeds that fail, those with the shortest stories. */
const MAX_SHOWN = 5

let service
before(async () => {
  service = await startService()
  const root = temporaryFolder()
  await service.environment.save({ kind: 'local', name: 'here', root, workspacePerConversation: true })
})
after(() => service.stop())

const isWithin = (name, folder) => name === folder || name.startsWith(`${folder}/`)

/** A folder's time moves with every change in it. */
const withoutFolderTimes = (tree) => Object.fromEntries(Object.entries(tree).map(([name, entry]) => (
  [name, entry.type === 'folder' ? { ...entry, time: 0n } : entry]
)))

/** The paths at which two trees differ. */
const differences = (a, b) => [...new Set([...Object.keys(a), ...Object.keys(b)])]
  .filter((name) => !isDeepStrictEqual(a[name], b[name]))

class World {
  log = []
  #setCount = 0

  constructor(machine, seed) {
    this.machine = machine
    this.tree = new RandomTree(machine.root, seed)
  }

  now() {
    return snapshot(this.machine.root)
  }

  #note(...words) {
    this.log.push(words.map((word) => (typeof word === 'string' ? word : JSON.stringify(word))).join(' '))
  }

  async #step(record) {
    const { machine, tree } = this
    /** A file call may well be refused, as when a folder is in the way. */
    const call = (method, ...args) => {
      this.#note(method, args.map((arg) => (Buffer.isBuffer(arg) ? arg.length : arg)))
      return machine[method](...args, { record, recursive: true, overwrite: true }).catch((error) => {
        if (!['INVALID', 'NOT_FOUND', 'IO'].includes(error.code)) throw error
        this.#note('  refused:', error.message)
      })
    }
    const script = (kind) => {
      const command = tree.script()
      this.#note(`${kind}:`, command.slice(command.indexOf('\n')).replaceAll('\n', '\n    '))
      return { command, record }
    }
    await tree.pick([
      () => call('write', tree.place(), tree.content()),
      () => call('write', tree.existing('file'), tree.content()),
      () => call('write', path.join(tree.place(), 'deep/er'), tree.content()),
      () => call('move', tree.existing(), tree.place()),
      () => call('remove', tree.existing()),
      () => machine.exec(script('exec')),
      () => machine.exec(script('exec')),
      () => machine.exec(script('exec')),
      async () => machine.waitJob((await machine.startJob(script('job'))).id),
    ])()
  }

  /** Gives the trees on either side of it, and its set's id unless it left none. */
  async turn() {
    const [record, before] = [{ id: `turn${++this.#setCount}` }, this.now()]
    this.#note('--', record.id)
    for (let steps = 1 + this.tree.below(4); steps > 0; steps--) await this.#step(record)
    const set = (await this.machine.changeSets()).sets.find(({ id }) => id === record.id)
    assert.deepEqual(set?.lostPaths ?? [], [])
    if (!set) this.assertIs(before, withoutFolderTimes)
    return { id: set?.id, before, after: this.now() }
  }

  /** Someone at the machine's own keyboard. */
  editByHand() {
    const script = this.tree.script()
    this.#note('by hand:', script.slice(script.indexOf('\n')).replaceAll('\n', '\n    '))
    spawnSync('sh', ['-c', script], { cwd: this.machine.root })
  }

  async undo(id) {
    const record = { id: `undo${++this.#setCount}` }
    const result = await this.machine.undo(id, { record })
    this.#note('undo', id, 'as', record.id, result.leftPaths)
    return result
  }

  assertIs(expected, view = (tree) => tree) {
    const [now, wanted] = [this.now(), expected].map(view)
    const only = (tree) => Object.fromEntries(differences(now, wanted).map((name) => [name, tree[name]]))
    assert.deepEqual(only(now), only(wanted))
  }

  /** Undoes a set, which must give exactly `expected`. Gives the id of the undo's own set, unless it left none. */
  async undoTo(id, expected) {
    const { leftPaths, restored, changes } = await this.undo(id)
    assert.deepEqual(leftPaths, [])
    this.assertIs(expected)
    return restored ? changes.id : undefined
  }
}

function property(title, check) {
  test(`${title}, with seeds ${SEED} to ${SEED + ROUNDS - 1}`, async () => {
    const failures = []
    for (let seed = SEED; seed < SEED + ROUNDS; seed++) {
      const machine = await service.environment.open('here', `${check.name.toLowerCase()}-${seed}`)
      fs.mkdirSync(machine.root, { recursive: true })
      const world = new World(machine, `${title} ${seed}`)
      world.tree.fill(5 + world.tree.below(25))
      await check(world).catch(({ message }) => failures.push(`seed ${seed}:\n${world.log.join('\n')}\n${message}`))
      fs.rmSync(machine.root, { recursive: true })
    }
    assert.ok(!failures.length, failures.sort((a, b) => a.length - b.length).slice(0, MAX_SHOWN).join('\n'))
  })
}

async function thereAndBack(world) {
  for (let turn = 0; turn < TURNS; turn++) {
    const { id, before, after } = await world.turn()
    const undoId = id && await world.undoTo(id, before)
    const redoId = undoId && await world.undoTo(undoId, after)
    if (redoId && !world.tree.below(3)) await world.undoTo(redoId, before)
    if (world.tree.below(2)) world.editByHand()
  }
}

async function allTheWay(world) {
  const turns = []
  for (let turn = 0; turn < TURNS; turn++) turns.unshift(await world.turn())
  for (const { id, before } of turns) {
    if (id) assert.deepEqual((await world.undo(id)).leftPaths, [])
    // A turn that only moves a folder's time leaves no set.
    world.assertIs(before, turns.every((turn) => turn.id) ? undefined : withoutFolderTimes)
  }
}

async function laterWork(world) {
  const { id, ...turn } = await world.turn()
  if (!id) return
  const { changes } = await world.machine.changesIn(id)
  world.editByHand()
  const edited = world.now()
  const result = await world.undo(id)
  const [before, after, later, now] = [turn.before, turn.after, edited, world.now()].map(withoutFolderTimes)
  const byHand = differences(after, later)

  // A folder that `move` moved goes back with all that it holds, so a file may be under another name.
  const hasMovedFolder = changes.some(({ change, type }) => change === 'moved' && type === 'directory')
  for (const name of byHand.filter((each) => later[each] && later[each].type !== 'folder')) {
    const places = hasMovedFolder ? Object.values(now) : [now[name]]
    assert.ok(places.some((entry) => isDeepStrictEqual(entry, later[name])), `${name} was later work, and is lost`)
  }
  const isNear = (name, others) => others.some((other) => isWithin(name, other) || isWithin(other, name))
  const left = result.leftPaths.map((each) => each.path)
  const named = [...left, ...changes.filter((it) => isNear(it.path, left) || (it.from && isNear(it.from, left)))
    .flatMap((it) => [it.path, it.from ?? it.path])]
  for (const name of hasMovedFolder ? [] : differences(before, now)) {
    assert.ok(isNear(name, [...byHand, ...named]), `${name} was neither put back nor named`)
  }
  if (!byHand.length) assert.deepEqual(left, [])
  if (result.restored) await world.undo(result.changes.id)
  world.assertIs(edited, withoutFolderTimes)
}

property('undo gives back the recorded tree exactly, and a second undo gives back the other', thereAndBack)
property('undoing every turn from the last passes through each recorded tree', allTheWay)
property('undo loses no later work, and names what it leaves', laterWork)

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { failureOf, namesIn, readText, sh, writeAll } = require('../support/files')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')
const { startTerminal } = require('../support/terminal')

const MIB = 1024 * 1024

let setCount = 0
const newRecord = (more) => ({ id: `set${++setCount}`, ...more })
const countsOf = ({ added, changed, moved, removed, lost }) => ({ added, changed, moved, removed, lost })
const counts = (some) => ({ added: 0, changed: 0, moved: 0, removed: 0, lost: 0, ...some })
const causesOf = ({ leftPaths }) => Object.fromEntries(leftPaths.map(({ path, cause }) => [path, cause]))
const findSet = async (machine, id, options) => (await machine.changeSets(options)).sets.find((set) => set.id === id)

/** Every entry's name, type, mode, owner, time, link and content. Windows has no modes, and counts in 100 ns. */
async function describeTree(machine) {
  const tree = await sh(machine, `
    find . -mindepth 1 -exec stat -c '%N %F %a %u:%g %y' {} + | sort
    find . -type f -exec md5sum {} + | sort`)
  return machine.os === 'win32' ? tree.replace(/ [0-7]+( \d+:\d+ .{27})\d\d/g, '$1') : tree
}

/** Runs a command that must succeed, and gives its changes. */
async function recorded(machine, command, record = newRecord()) {
  const { exitCode, stderr, changes } = await machine.exec({ command, record })
  assert.equal(exitCode, 0, stderr)
  return changes
}

/** Undoes a set and then that undo, and checks that each gives back the other tree. */
async function assertReversible(machine, id, before) {
  const after = await describeTree(machine)
  assert.notEqual(after, before)
  const undone = await machine.undo(id, { record: newRecord() })
  assert.deepEqual(undone.leftPaths, [])
  assert.equal(await describeTree(machine), before)
  assert.deepEqual((await machine.undo(undone.changes.id)).leftPaths, [])
  assert.equal(await describeTree(machine), after)
}

function comparing(fixture) {
  /** Each change's old and new text. `?` is a side whose bytes were not given. */
  async function textsIn(machine, id, options) {
    const textOf = (side) => side && (side.bytes ? Buffer.from(side.bytes).toString() : '?')
    const texts = {}
    for (const change of (await machine.changesIn(id)).changes) {
      const { isSame, before, after } = await machine.changeContents(id, change, options)
      texts[`${change.change} ${change.path}`] = isSame ? 'same' : [textOf(before), textOf(after)]
    }
    return texts
  }

  test('both sides of a change are given, also after a later change and after an undo', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { a: 'old a', b: 'old b', c: 'c', d: 'd', empty: '', large: 'x'.repeat(MIB + 1) })
    const [record, later] = [newRecord(), newRecord()]
    await machine.write('a', 'between', { record })
    await machine.write('a', 'new a', { record })
    await machine.write('large', 'small', { record })
    await machine.move('d', 'e', { record })
    await recorded(machine, 'printf "new b" > b; rm c; printf n > n; printf full > empty', record)
    const expected = {
      'changed a': ['old a', 'new a'],
      'changed b': ['old b', 'new b'],
      'removed c': ['c', undefined],
      'moved e': 'same',
      'changed empty': ['', 'full'],
      'changed large': ['?', 'small'],
      'added n': [undefined, 'n'],
    }
    assert.deepEqual(await textsIn(machine, record.id), expected)
    await machine.write('a', 'later', { record: later })
    assert.deepEqual(await textsIn(machine, record.id), expected)
    await machine.undo(later.id)
    await machine.undo(record.id, { record: newRecord() })
    assert.deepEqual(await textsIn(machine, record.id), expected)
    const { sets, heldBytes } = await machine.changeSets()
    assert.equal(heldBytes, sets.reduce((sum, set) => sum + set.heldBytes, 0))
    assert.equal((await machine.changeSets({ limit: 1 })).heldBytes, heldBytes)
  })

  test('other contents are never passed off as those that a change left', async () => {
    const machine = await fixture.fresh()
    await machine.write('a', 'old')
    const record = newRecord()
    await machine.write('a', 'new', { record })
    await machine.write('a', 'NEW')
    assert.deepEqual(await textsIn(machine, record.id), { 'changed a': ['old', '?'] })
    const other = machine.changeContents(record.id, { path: 'b', change: 'changed' })
    await assert.rejects(other, { reason: 'undo.no-such-path' })
  })
}

function restoring(fixture) {
  test('what file calls wrote, moved and removed is put back, and so is the undo', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'a.txt': 'old', 'b.txt': 'b', 'c.txt': 'c', '三月/1.jpg': '1', '三月/deep/2.jpg': '2' })
    const before = await describeTree(machine)
    const record = newRecord()
    assert.deepEqual([
      await machine.write('a.txt', 'new', { record }),
      await machine.write('new/deep/n.txt', 'n', { record }),
      await machine.move('b.txt', 'new/b.txt', { record }),
      await machine.remove('三月', { recursive: true, record }),
    ].map(countsOf), [{ changed: 1 }, { added: 1 }, { moved: 1 }, { removed: 2 }].map(counts))
    await machine.move('new/b.txt', 'c.txt', { overwrite: true, record })
    await assertReversible(machine, record.id, before)
  })

  test('what a command added, changed, moved and removed is counted and put back', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'same': 's', 'edited': 'one', 'renamed': 'r', '.git/HEAD': 'h', '.gitignore': '*' })
    const before = await describeTree(machine)
    const changes = await recorded(machine, 'printf two > edited; mv renamed to; rm -r .git .gitignore; : > added')
    assert.deepEqual(countsOf(changes), counts({ added: 1, changed: 1, moved: 1, removed: 2 }))
    await assertReversible(machine, changes.id, before)
  })

  test('modes, owners, times, links, empty folders and odd names are put back', async () => {
    const machine = await fixture.fresh()
    await sh(machine, `mkdir -p empty tree/void; echo x > tree/run; echo y > mode; echo z > "$(printf 'a\\n\\377')"
      ln -s tree/run link; ln -s nowhere tree/dangling; chown 12:34 tree/run tree/void 2>/dev/null
      chmod 4751 tree/run; chmod 500 tree/void; touch -t 200102030405 tree/run tree/void tree mode`)
    const before = await describeTree(machine)
    const { id } = await recorded(machine, 'rm -rf tree empty a*; chmod 600 mode; touch mode; ln -sfn mode link')
    await assertReversible(machine, id, before)
  })

  test('gzip compresses a log of 100 MB, and undo brings the log back', async () => {
    const machine = await fixture.fresh()
    const sum = await sh(machine, `yes 'GET /index.html 200' | head -c ${100 * MIB} > big.log; md5sum big.log`)
    const changes = await recorded(machine, 'gzip -1 big.log')
    assert.deepEqual(await namesIn(machine, '.'), ['big.log.gz'])
    assert.deepEqual([countsOf(changes), changes.deletedBytes], [counts({ added: 1, removed: 1 }), 100 * MIB])
    await machine.undo(changes.id)
    assert.equal(await sh(machine, 'md5sum *'), sum)
  })

  test('a large file that a command leaves alone keeps its version', async () => {
    const machine = await fixture.fresh()
    await machine.write('large', Buffer.alloc(8 * MIB))
    const { version } = await machine.stat('large')
    await recorded(machine, 'echo x > other')
    await machine.write('large', 'new', { ifVersion: version })
  })

  test('a large file that is overwritten in place is named as lost, and left', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { large: Buffer.alloc(8 * MIB), small: 'old' })
    const { id, lostPaths } = await recorded(machine, 'echo new > large; echo new > small')
    assert.deepEqual(lostPaths, [{ path: 'large', cause: 'overwritten' }])
    assert.deepEqual(causesOf(await machine.undo(id)), { large: 'overwritten' })
    assert.equal(await sh(machine, 'cat large small'), 'new\nold')
  })

  test('a change set outlasts a restart of the bot', async () => {
    let machine = await fixture.fresh()
    await machine.write('a', 'kept')
    const { id } = await recorded(machine, 'rm a')
    machine = await fixture.restart()
    await machine.undo(id)
    assert.equal(await readText(machine, 'a'), 'kept')
  })
}

function limiting(fixture) {
  test('undo leaves later work, and names it with the cause', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { edited: 'old', gone: 'old', free: 'old' })
    const { id } = await recorded(machine, 'echo turn > edited; rm gone free; mkdir made; : > made/own')
    const later = { 'edited': 'later', 'gone': 'later', 'made/later': 'later', 'other': 'later' }
    await writeAll(machine, later)
    const result = await machine.undo(id)
    assert.deepEqual(causesOf(result), { edited: 'changed', gone: 'occupied', made: 'not-empty' })
    for (const path of Object.keys(later)) assert.equal(await readText(machine, path), 'later')
    assert.deepEqual([await readText(machine, 'free'), await namesIn(machine, 'made')], ['old', ['later']])
  })

  test('a file with later work comes back once that is moved aside, but only if it is named', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'notes/a': 'old', 'notes/b': 'old' })
    const record = newRecord()
    await machine.write('notes/a', 'first', { record })
    await recorded(machine, 'echo turn > notes/a; echo turn > notes/b; echo turn > notes/new', record)
    await writeAll(machine, { 'notes/a': 'later' })
    assert.deepEqual(causesOf(await machine.undo(record.id, { paths: ['notes/a'] })), { 'notes/a': 'changed' })
    await sh(machine, 'mv notes/a mine; rm notes/b notes/new')
    const left = { 'notes/a': 'changed', 'notes/b': 'changed' }
    assert.deepEqual(causesOf(await machine.undo(record.id, { paths: ['notes'] })), left)
    const result = await machine.undo(record.id, { paths: ['notes/a', 'notes/new'] })
    assert.deepEqual([result.restoredPaths, result.left, await namesIn(machine, 'notes')], [['notes/a'], 0, ['a']])
    assert.deepEqual([await readText(machine, 'notes/a'), await readText(machine, 'mine')], ['old', 'later'])
  })

  test('undo can be limited to some paths, and finished later', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'jan/1': '1', 'jan/2': '2', 'january': 'j', 'feb/1': '3', 'old': 'o' })
    const { id } = await recorded(machine, 'rm -r jan january feb; mv old new')
    await machine.undo(id, { paths: ['./jan/', `${machine.root}/feb/1`, 'new'] })
    assert.deepEqual(await namesIn(machine, '.'), ['feb', 'jan', 'old'])
    assert.equal((await findSet(machine, id)).undone, 'partly')
    await assert.rejects(machine.undo(id, { paths: ['march'] }), { code: 'NOT_FOUND', reason: 'undo.no-such-path' })
    const { restored, left } = await machine.undo(id)
    assert.deepEqual([restored, left, (await findSet(machine, id)).undone], [1, 0, 'all'])
  })

  test('undoing a change outside asks first, and changes nothing until then', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'echo old > ../out/a; echo old > inside')
    const { path } = await machine.resolve('../out/a')
    const record = newRecord()
    await machine.remove(path, { approved: [path], record })
    await machine.remove('inside', { record })
    const { code, paths } = await failureOf(machine.undo(record.id))
    assert.deepEqual([code, paths, await namesIn(machine, '.')], ['NEEDS_APPROVAL', [path], []])
    await machine.undo(record.id, { approved: paths })
    assert.equal(await sh(machine, 'cat ../out/a inside'), 'old\nold\n')
  })

  test('a conversation cannot see, undo or release another one\'s change set', async () => {
    const [machine, other] = [await fixture.fresh(), await fixture.other()]
    const { id } = await machine.write('a', 'x', { record: newRecord() })
    assert.equal(await findSet(other, id), undefined)
    for (const method of ['changesIn', 'undo', 'release']) {
      await assert.rejects(other[method](id), { code: 'NOT_FOUND', reason: 'undo.no-such-set' })
    }
    assert.equal((await findSet(other, id, { all: true }))?.conversationId, machine.isolated ? undefined : 'first')
  })
}

function listing(fixture) {
  test('a set is listed with who asked and its net changes, until it is released', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { big: Buffer.alloc(2 * MIB, 1), from: 'f' })
    const record = newRecord({ by: { name: '梅' } })
    await recorded(machine, 'rm big; mv from to; : > passing', record)
    await machine.remove('passing', { record })
    const [set] = (await machine.changeSets({ limit: 1 })).sets
    assert.deepEqual([set.id, set.by, countsOf(set)], [record.id, record.by, counts({ moved: 1, removed: 1 })])
    const { changes } = await machine.changesIn(set.id)
    assert.deepEqual(changes.map(({ change, from, path }) => [change, from, path]).sort(), [
      ['moved', 'from', 'to'], ['removed', undefined, 'big'],
    ])
    assert.ok((await machine.release(set.id)).freedBytes >= 2 * MIB)
    await assert.rejects(machine.undo(set.id), { reason: 'undo.no-such-set' })
  })

  test('a call that asks for no record, or changes nothing, leaves no set', async () => {
    const machine = await fixture.fresh()
    const { total } = await machine.changeSets()
    assert.equal(await machine.write('a', 'x'), undefined)
    assert.equal((await machine.exec({ command: 'echo y > b' })).changes, undefined)
    assert.deepEqual(countsOf(await recorded(machine, 'cat a b; ls')), counts())
    assert.equal((await machine.changeSets()).total, total)
  })

  test('a wrong record or id is refused by field', async () => {
    const machine = await fixture.fresh()
    for (const record of [{ id: '../x' }, { id: '' }, { id: 'a', by: 'x'.repeat(3000) }, { id: 'a', by: 1n }]) {
      await assert.rejects(machine.write('a', '', { record }), { code: 'INVALID', field: 'record' })
    }
    await assert.rejects(machine.undo('..'), { code: 'INVALID', field: 'id' })
    await assert.rejects(machine.undo('a', { paths: [] }), { code: 'INVALID', field: 'paths' })
  })
}

function jobs(fixture) {
  test('a job\'s changes come with its end, also where it began as a command', async () => {
    const machine = await fixture.fresh()
    for (const start of [
      async (request) => (await machine.startJob(request)).id,
      async (request) => (await machine.exec({ ...request, promoteAfterMs: 1 })).jobId,
    ]) {
      await sh(machine, 'rm -f ../out/go; echo 1 > early; echo 2 > late')
      const before = await describeTree(machine)
      const record = newRecord()
      const id = await start({ command: `rm early; ${awaitFile('../out/go')}; rm late`, record })
      await sh(machine, ': > ../out/go')
      assert.deepEqual(countsOf((await machine.waitJob(id)).changes), counts({ removed: 2 }))
      await assertReversible(machine, record.id, before)
    }
  })

  test('a released job\'s changes are recorded up to its release, and no further', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'rm -f ../out/*; echo 1 > early')
    const record = newRecord()
    const command = `rm early; : > ../out/up; ${awaitFile('../out/go')}; : > late`
    const { id } = await machine.startJob({ command, record })
    await sh(machine, awaitFile('../out/up'))
    await machine.releaseJob(id)
    assert.deepEqual(countsOf(await machine.jobChanges(id)), counts({ removed: 1 }))
    await sh(machine, ': > ../out/go')
    assert.equal((await machine.waitJob(id)).changes, undefined)
    await machine.undo(record.id)
    assert.deepEqual(await namesIn(machine, '.'), ['early', 'late'])
  })

  test('what a cancelled command had changed can be undone', async () => {
    const machine = await fixture.fresh()
    await machine.write('a', 'kept')
    const [record, stop] = [newRecord(), new AbortController()]
    const running = machine.exec({ command: 'rm a; sleep 600', record }, stop.signal)
    await until(async () => !await machine.stat('a'), 'the removal')
    stop.abort()
    await assert.rejects(running, { code: 'CANCELLED' })
    await machine.undo(record.id)
    assert.equal(await readText(machine, 'a'), 'kept')
  })

  test('a terminal\'s changes go to the set that it was last given', async (t) => {
    const machine = await fixture.fresh()
    await writeAll(machine, { a: 'a', b: 'b' })
    const [first, second] = [newRecord(), newRecord()]
    const shell = await startTerminal(t, machine, 'sh', { record: first })
    shell.type('rm a; echo $((6 * 7))\r')
    await shell.expect(/42/)
    assert.equal((await machine.jobChanges(shell.job.id, { record: second })).id, first.id)
    shell.type('rm b; echo $((7 * 7))\r')
    await shell.expect(/49/)
    await machine.undo(second.id)
    assert.deepEqual(await namesIn(machine, '.'), ['b'])
    await machine.undo(first.id)
    assert.deepEqual(await namesIn(machine, '.'), ['a', 'b'])
  })
}

module.exports = (fixture) => [restoring, comparing, limiting, listing, jobs].forEach((part) => part(fixture))

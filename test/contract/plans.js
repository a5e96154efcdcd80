const assert = require('node:assert/strict')
const { test } = require('node:test')
const { failureOf, namesIn, readText, writeAll } = require('../support/files')

module.exports = (fixture) => {
  test('a plan tells what a change would meet, and changes nothing', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'd/a': '123', 'd/e/b': '45' })
    const { target } = await machine.plan({ method: 'write', path: 'x/y/z' })
    assert.deepEqual(target, { path: `${machine.root}/x/y/z`, viaLink: false, missingFolders: 2 })
    const move = await machine.plan({ method: 'move', from: 'd/a', to: 'a' })
    assert.deepEqual([move.source.stat.size, move.target.stat, move.crossesMounts], [3, undefined, false])
    const count = async () => (await machine.plan({ method: 'remove', path: 'd', recursive: true })).contents
    const { version, ...counts } = await count()
    assert.deepEqual(counts, { files: 2, folders: 1, size: 5, isPartial: false })
    assert.equal((await count()).version, version)
    assert.deepEqual([await namesIn(machine, '.'), await readText(machine, 'd/a')], [['d'], '123'])
    await machine.write('d/e/b', '67')
    assert.notEqual((await count()).version, version)
  })

  test('a plan fails as its change does', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'd/a': '', 'b': '' })
    const cases = [
      [{ method: 'write', path: 'd' }, () => machine.write('d', '')],
      [{ method: 'move', from: 'b', to: 'd/a' }, () => machine.move('b', 'd/a')],
      [{ method: 'remove', path: 'd' }, () => machine.remove('d')],
      [{ method: 'remove', path: 'none' }, () => machine.remove('none')],
    ]
    for (const [change, make] of cases) {
      assert.equal((await failureOf(machine.plan(change))).message, (await failureOf(make())).message)
    }
  })

  test('a write reports the file that it replaced, with no more than its start', async () => {
    const machine = await fixture.fresh()
    await machine.write('a', 'x'.repeat(100_000))
    const reports = []
    await machine.write('a', '', { onEffects: (effects) => reports.push(effects) })
    assert.deepEqual(reports.map(({ target, oldHead }) => [target.stat.size, oldHead.length]), [[100_000, 16_384]])
  })
}

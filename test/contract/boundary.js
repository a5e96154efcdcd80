const assert = require('node:assert/strict')
const { posix } = require('node:path')
const { test } = require('node:test')
const { failureOf, hasDraft, namesIn, pausedContents, readText, sh } = require('../support/files')
const { until } = require('../support/service')

const outside = (machine, ...names) => posix.join(machine.root, '../out', ...names)

const asksAbout = (...paths) => ({ code: 'NEEDS_APPROVAL', zone: 'outside', paths })

function verdicts(fixture) {
  test('a path is resolved on the target, by component', async () => {
    const machine = await fixture.fresh()
    const { root, home } = machine
    await sh(machine, 'mkdir -p a/b; ln -s a/b deep; ln -s ../out away')
    for (const [given, path, zone] of [
      ['.', root, 'inside'],
      ['a//./b/', `${root}/a/b`, 'inside'],
      ['deep/..', `${root}/a`, 'inside'],
      [`away/../${posix.basename(root)}/new`, `${root}/new`, 'inside'],
      [`${root}-sibling/f`, `${root}-sibling/f`, 'outside'],
      ['missing/../../out/f', outside(machine, 'f'), 'outside'],
      ['missing/../away/f', outside(machine, 'f'), 'outside'],
      ['/../..', '/', 'outside'],
    ]) assert.deepEqual(await machine.resolve(given), { path, zone }, given)
    assert.equal((await machine.resolve('~/a.txt')).path, posix.join(home, 'a.txt'))
  })

  test('a change outside asks with the real path, and makes nothing first', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'ln -s ../out d; ln -s ../out/new f; : > mine')
    await assert.rejects(machine.write('../out/a/b', 'x'), asksAbout(outside(machine, 'a/b')))
    await assert.rejects(machine.write('d/x', 'x'), asksAbout(outside(machine, 'x')))
    await assert.rejects(machine.write('f', 'x'), asksAbout(outside(machine, 'new')))
    await assert.rejects(machine.write('n/../d/x', 'x'), asksAbout(outside(machine, 'x')))
    await assert.rejects(machine.move('mine', 'd/a/b'), asksAbout(outside(machine, 'a/b')))
    await assert.rejects(machine.move('d/a', 'd/b'), asksAbout(outside(machine, 'a'), outside(machine, 'b')))
    await assert.rejects(machine.remove('d/x'), asksAbout(outside(machine, 'x')))
    assert.deepEqual(await namesIn(machine, '../out'), [])
    assert.deepEqual(await namesIn(machine, '.'), ['d', 'f', 'mine'])
  })

  test('an approval covers its own paths, and no others', async () => {
    const machine = await fixture.fresh()
    const approved = [outside(machine, 'a/f')]
    await machine.write('../out/a/f', 'ok', { approved })
    await assert.rejects(machine.write('../out/a/g', 'x', { approved }), { code: 'NEEDS_APPROVAL' })
    await assert.rejects(machine.write('../out/a/g', 'x', { approved: [outside(machine)] }), { code: 'NEEDS_APPROVAL' })
    const { paths } = await failureOf(machine.move('../out/a/f', '../out/g', { approved }))
    await machine.move('../out/a/f', '../out/g', { approved: paths })
    assert.equal(await readText(machine, '../out/g'), 'ok')
  })

  test('an approval lapses when the path comes to lead elsewhere', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'ln -s ../out/first link')
    const { paths } = await failureOf(machine.write('link', 'x'))
    await sh(machine, 'rm link; ln -s ../out/second link')
    await assert.rejects(machine.write('link', 'x', { approved: paths }), asksAbout(outside(machine, 'second')))
  })

  test('reading outside is free unless it is guarded', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'printf text > ../out/f; : > mine')
    const [file, guarded] = [outside(machine, 'f'), { guardOutside: true }]
    assert.equal(await readText(machine, '../out/f'), 'text')
    await assert.rejects(machine.read('../out/f', guarded), asksAbout(file))
    await assert.rejects(machine.stat('../out/f', guarded), asksAbout(file))
    await assert.rejects(machine.list('../out', guarded), asksAbout(outside(machine)))
    await assert.rejects(machine.search({ path: '../out' }, guarded), asksAbout(outside(machine)))
    assert.equal(await readText(machine, '../out/f', { ...guarded, approved: [file] }), 'text')
    assert.equal(await readText(machine, 'mine', guarded), '')
  })

  test('moving or removing the workspace itself asks', async () => {
    const machine = await fixture.fresh()
    await machine.write('a/keep', '')
    for (const path of ['.', 'a/..', machine.root]) {
      await assert.rejects(machine.remove(path, { recursive: true }), asksAbout(machine.root))
    }
    await assert.rejects(machine.move('.', '../out/w'), asksAbout(machine.root, outside(machine, 'w')))
    assert.deepEqual(await namesIn(machine, 'a'), ['keep'])
  })

  test('the secrets of a system are protected on a shared machine only', async () => {
    const machine = await fixture.fresh()
    for (const path of ['/etc/shadow-example', '/etc/ssh/example', '/proc/example', '~/.example/key']) {
      assert.equal((await machine.resolve(path)).zone === 'protected', !machine.isolated, path)
    }
  })
}

function links(fixture) {
  test('links that stay inside just work, and stay links', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir real; ln -s real near; ln -s "$PWD/real" far; ln -s real/new dangling')
    await machine.write('near/a', 'A')
    await machine.write('far/b', 'B')
    await machine.write('dangling', 'C')
    assert.equal(await sh(machine, 'cat real/a real/b real/new; readlink dangling'), 'ABCreal/new\n')
  })

  test('moving or removing a link touches only the link', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'printf kept > ../out/f; ln -s ../out a; ln -s ../out/f b; mkdir d; ln -s ../../out d/l; : > c')
    await machine.move('a', 'renamed')
    await machine.remove('renamed/', { recursive: true })
    await machine.move('c', 'b', { overwrite: true })
    await machine.remove('d', { recursive: true })
    assert.equal(await sh(machine, 'find . ! -type d; cat ../out/f'), './b\nkept')
  })

  test('a write through a hard link leaves the file outside as it was', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'printf old > ../out/f; ln ../out/f mine')
    await machine.write('mine', 'new')
    assert.equal(await sh(machine, 'cat mine ../out/f'), 'newold')
  })

  test('a folder that leaves the workspace during a write does not take the file along', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir d')
    const { contents, finish } = pausedContents('half')
    const failure = failureOf(machine.write('d/f', contents))
    await until(() => hasDraft(machine, 'd'), 'the write to begin')
    await sh(machine, 'mv d ../out/d; ln -s ../out/d d')
    finish('rest')
    assert.deepEqual((await failure).paths, [outside(machine, 'd/f')])
    assert.deepEqual(await namesIn(machine, '../out/d'), [])
  })

  test('no write gets out while a link is swapped in a loop', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir real')
    const swapping = sh(machine, 'until [ -e stop ]; do ln -sfn real d; ln -sfn ../out d; done 2>/dev/null; true')
    await until(() => machine.stat('d'), 'the first link')
    const seen = { written: 0, asked: 0 }
    try {
      await until(async () => {
        for (let round = 0; round < 20; round++) {
          const error = await machine.write('d/f', 'x').catch((failure) => failure)
          if (!error) seen.written++
          if (error?.code === 'NEEDS_APPROVAL') seen.asked++
          // Between ln's two steps there is no link, and a write then makes a real folder.
          if (!error) await machine.remove('d', { recursive: true }).catch(() => {})
        }
        return seen.written >= 20 && seen.asked >= 20
      }, 'writes to meet both ends of the link')
    } finally {
      await machine.write('stop', '')
      await swapping
    }
    assert.deepEqual(await namesIn(machine, '../out'), [])
  })
}

module.exports = (fixture) => {
  verdicts(fixture)
  links(fixture)
}

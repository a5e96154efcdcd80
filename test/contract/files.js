const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const { test } = require('node:test')
const { failureOf, hasDraft, namesIn, pausedContents, readText, sh, writeAll } = require('../support/files')
const { until } = require('../support/service')

function readingAndWriting(fixture) {
  test('a file is read back byte for byte: whole, in part and as a stream', async () => {
    const machine = await fixture.fresh()
    const bytes = randomBytes(3 * 1024 * 1024 + 17)
    await machine.write('new/deep/data.bin', bytes)
    assert.ok(bytes.equals(await machine.read('new/deep/data.bin')))
    const part = await machine.read('new/deep/data.bin', { offset: 65_530, length: 70_000 })
    assert.ok(bytes.subarray(65_530, 135_530).equals(part))
    assert.equal((await machine.read('new/deep/data.bin', { offset: bytes.length + 5 })).length, 0)
    await machine.write('copy.bin', machine.readStream('new/deep/data.bin'))
    await sh(machine, 'cmp copy.bin new/deep/data.bin')
  })

  test('an empty file can be written and read', async () => {
    const machine = await fixture.fresh()
    await machine.write('empty', '')
    assert.equal(await readText(machine, 'empty'), '')
    assert.equal((await machine.stat('empty')).size, 0)
  })

  test('a write keeps the mode, and a new file gets the usual one', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'echo old > run.sh; chmod 750 run.sh; echo old > setuid; chmod 4755 setuid; : > usual')
    await writeAll(machine, { 'run.sh': 'new', 'setuid': 'new', 'fresh': 'new' })
    const modeOf = async (path) => (await machine.stat(path)).mode
    assert.equal(await modeOf('run.sh'), 0o750)
    assert.equal(await modeOf('setuid'), 0o755)
    assert.equal(await modeOf('fresh'), await modeOf('usual'))
  })

  test('until a write ends, readers see the old contents', async () => {
    const machine = await fixture.fresh()
    await machine.write('a.txt', 'old')
    const { contents, finish } = pausedContents('new ')
    const writing = machine.write('a.txt', contents)
    await until(() => hasDraft(machine, '.'), 'the write to begin')
    assert.equal(await readText(machine, 'a.txt'), 'old')
    finish('text')
    await writing
    assert.equal(await readText(machine, 'a.txt'), 'new text')
    assert.deepEqual(await namesIn(machine, '.'), ['a.txt'])
  })

  for (const cause of ['is cancelled', 'loses its source']) {
    test(`a write that ${cause} leaves no file and no folder`, async () => {
      const machine = await fixture.fresh()
      const controller = new AbortController()
      const { contents, finish } = pausedContents('half')
      const failure = failureOf(machine.write('a/b/c.txt', contents, { signal: controller.signal }))
      await until(() => hasDraft(machine, '.'), 'the write to begin')
      if (cause === 'is cancelled') controller.abort()
      finish(cause === 'is cancelled' ? 'rest' : new Error('the download broke'))
      assert.match((await failure).message, /cancel|the download broke/i)
      await until(async () => !await hasDraft(machine, '.'), 'the draft to go')
      assert.deepEqual(await namesIn(machine, '.'), [])
    })
  }

  test('of many exclusive writes to one name, one wins', async () => {
    const machine = await fixture.fresh()
    const writes = Array.from({ length: 8 }, (_, index) => machine.write('in/once', `${index}`, { exclusive: true }))
    const outcomes = (await Promise.allSettled(writes)).map(({ reason }) => reason?.reason ?? 'won')
    assert.deepEqual(outcomes.toSorted(), [...Array(7).fill('file.exists'), 'won'])
    assert.equal(await readText(machine, 'in/once'), `${outcomes.indexOf('won')}`)
  })

  test('of many writes from one version, one wins', async () => {
    const machine = await fixture.fresh()
    await machine.write('a', 'start')
    const { version } = await machine.stat('a')
    const writes = Array.from({ length: 8 }, (_, index) => machine.write('a', `${index}`, { ifVersion: version }))
    const outcomes = (await Promise.allSettled(writes)).map(({ reason }) => reason?.reason ?? 'won')
    assert.deepEqual(outcomes.toSorted(), [...Array(7).fill('file.changed'), 'won'])
    assert.equal(await readText(machine, 'a'), `${outcomes.indexOf('won')}`)
    await assert.rejects(machine.write('missing', 'x', { ifVersion: version }), { reason: 'file.changed' })
  })

  test('a change made while a write is under way is not overwritten', async () => {
    const machine = await fixture.fresh()
    await machine.write('a', 'start')
    const { contents, finish } = pausedContents('mine')
    const failure = failureOf(machine.write('a', contents, { ifVersion: (await machine.stat('a')).version }))
    await until(() => hasDraft(machine, '.'), 'the write to begin')
    await sh(machine, 'printf theirs > a')
    finish('')
    assert.equal((await failure).reason, 'file.changed')
    assert.equal(await readText(machine, 'a'), 'theirs')
  })
}

function describing(fixture) {
  test('stat follows links, and list does not', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'printf abc > f; TZ=UTC0 touch -t 202001020304.05 f; mkdir d; ln -s f l; ln -s none n; mkfifo p')
    const { type, size, mtimeMs } = await machine.stat('l')
    assert.deepEqual({ type, size, mtimeMs }, { type: 'file', size: 3, mtimeMs: Date.UTC(2020, 0, 2, 3, 4, 5) })
    assert.equal((await machine.stat('n')).type, 'symlink')
    assert.equal(await machine.stat('none'), undefined)
    assert.equal(await machine.stat('f/below'), undefined)
    const types = (await machine.list('.')).map((entry) => `${entry.name} ${entry.type}`)
    assert.deepEqual(types, ['d directory', 'f file', 'l symlink', 'n symlink', 'p other'])
  })

  test('a folder of 40,000 files gives a page of names and the total', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir many; cd many; seq 10000 49999 | xargs touch')
    const { entries, total } = await machine.listPage('many', { offset: 20_000, limit: 3 })
    assert.deepEqual([entries.map(({ name }) => name), total], [['30000', '30001', '30002'], 40_000])
    assert.deepEqual(await machine.listPage('many', { offset: 50_000, limit: 3 }), { entries: [], total })
    await machine.remove('many', { recursive: true })
    assert.deepEqual(await namesIn(machine, '.'), [])
  })

  test('a page can put folders first, and a stream can start within a file', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'a': '0123', 'b/x': '', 'c': '', 'd/x': '' })
    assert.deepEqual(await namesIn(machine, '.'), ['a', 'b', 'c', 'd'])
    const { entries, ...totals } = await machine.listPage('.', { offset: 1, limit: 3, foldersFirst: true })
    assert.deepEqual([entries.map(({ name }) => name), totals], [['d', 'a', 'c'], { total: 4, folders: 2, files: 2 }])
    await machine.write('end', machine.readStream('a', { offset: 2 }))
    assert.equal(await readText(machine, 'end'), '23')
  })

  test('programs are found by their plain names', async () => {
    const machine = await fixture.fresh()
    const shell = machine.os === 'win32' ? 'cmd' : 'sh'
    assert.deepEqual(await machine.findPrograms(['no-such-program', shell]), [shell])
    await assert.rejects(machine.findPrograms(['../bin/sh']), { code: 'INVALID' })
  })

  test('awkward names are listed and usable', async () => {
    const machine = await fixture.fresh()
    const names = ['销售 数据(1).xlsx', '-rf', 'two\nlines', '\'both\' "quotes"', '$(id)', 'back\\slash', '~x', '😀']
    await writeAll(machine, Object.fromEntries(names.map((name) => [name, name])))
    assert.deepEqual((await namesIn(machine, '.')).sort(), names.toSorted())
    for (const name of names) {
      await machine.move(name, `moved/${name}`)
      assert.equal(await readText(machine, `moved/${name}`), name)
      await machine.remove(`moved/${name}`)
    }
    assert.deepEqual(await namesIn(machine, 'moved'), [])
  })

  test('a name that is not UTF-8 has a spelling that can be passed back', async () => {
    const machine = await fixture.fresh()
    await sh(machine, String.raw`printf gbk > "$(printf '\326\320.txt')"; printf private > "$(printf '\356\276\200')"`)
    const [gbk, privateUse] = await namesIn(machine, '.')
    assert.deepEqual([gbk, privateUse], ['\uefd6\uefd0.txt', '\uefee\uefbe\uef80'])
    assert.equal(await readText(machine, privateUse), 'private')
    await machine.write(gbk, 'new')
    assert.equal(await sh(machine, String.raw`cat "$(printf '\326\320.txt')"`), 'new')
  })
}

function refusing(fixture) {
  test('a pipe is refused at once, by type', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkfifo pipe')
    const refusal = { code: 'INVALID', reason: 'file.special', message: /pipe: is a named pipe/ }
    await assert.rejects(machine.read('pipe'), refusal)
    await assert.rejects(machine.write('pipe', 'x'), refusal)
    await assert.rejects(machine.search({ path: 'pipe', pattern: 'x' }), refusal)
    await machine.remove('pipe')
  })

  test('a failure names the call, the path and the cause', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir d; : > d/f; ln -s loop loop')
    for (const [call, code, message] of [
      [() => machine.read('d'), 'INVALID', 'read d: is a folder'],
      [() => machine.read('none'), 'NOT_FOUND', 'read none: no such file or folder'],
      [() => machine.read('loop'), 'INVALID', 'read loop: too many links, or a loop of them'],
      [() => machine.list('d/f'), 'INVALID', 'list d/f: is not a folder'],
      [() => machine.write('d', 'x'), 'INVALID', 'write d: is a folder'],
      [() => machine.write('d/f/g', 'x'), 'INVALID', 'write d/f/g: a part of the path is not a folder'],
      [() => machine.write('notes/', 'x'), 'INVALID', 'write notes/: names a folder; add the file\'s name'],
      [() => machine.remove('none'), 'NOT_FOUND', 'remove none: no such file or folder'],
      [() => machine.move('none', 'a/b'), 'NOT_FOUND', 'move none: no such file or folder'],
      [() => machine.move('d', 'd/e/f'), 'INVALID', 'move to d/e/f: is inside the folder that is being moved'],
    ]) await assert.rejects(call, { code, message })
    assert.equal(await sh(machine, 'find . | sort'), '.\n./d\n./d/f\n./loop\n')
  })

  test('a path that is too long or holds a NUL is refused, and leaves nothing', async () => {
    const machine = await fixture.fresh()
    for (const path of ['长/'.repeat(2000), `a/b/${'x'.repeat(300)}`, `a/${'x'.repeat(300)}/b`]) {
      await assert.rejects(machine.write(path, 'x'), { code: 'INVALID', message: /^[^\ufffd]+ too long$/ })
    }
    await assert.rejects(machine.write('a\0b', 'x'), { code: 'INVALID' })
    assert.deepEqual(await namesIn(machine, '.'), [])
  })
}

function rearranging(fixture) {
  test('a move makes missing folders, and replaces only when told to', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'a': 'A', 'b': 'B', 'd/f': 'F' })
    await assert.rejects(machine.move('a', 'b'), { code: 'INVALID', reason: 'file.exists' })
    await assert.rejects(machine.move('a', 'd', { overwrite: true }), { reason: 'file.is-folder' })
    assert.equal(await readText(machine, 'b'), 'B')
    await machine.move('a', 'b', { overwrite: true })
    await machine.move('b', 'b', { overwrite: true })
    await machine.move('d', 'x/y/d')
    assert.equal(await sh(machine, 'find . -type f | sort; cat b x/y/d/f'), './b\n./x/y/d/f\nAF')
  })

  test('a move onto a hard link of the same file leaves one name', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'printf same > a; ln a b')
    await machine.move('a', 'b', { overwrite: true })
    assert.equal(await sh(machine, 'ls; cat b'), 'b\nsame')
  })

  test('a folder with contents is removed only with recursive', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir -p empty full/inner; : > full/inner/f; mkfifo full/pipe')
    await assert.rejects(machine.remove('full'), { code: 'INVALID', reason: 'file.not-empty' })
    await machine.remove('empty')
    await machine.remove('full', { recursive: true })
    assert.deepEqual(await namesIn(machine, '.'), [])
  })

  test('a tree deeper than any path can name is removed', async () => {
    const machine = await fixture.fresh()
    const nest = 'd/'.repeat(700)
    await sh(machine, `for top in a b c e; do mkdir -p $top/${nest} && : > $top/${nest}f; done`)
    for (const [inner, outer] of ['ab', 'bc', 'ce']) await machine.move(inner, `${outer}/${nest}a`)
    await machine.remove('e', { recursive: true })
    assert.deepEqual(await namesIn(machine, '.'), [])
  })
}

module.exports = (fixture) => {
  for (const group of [readingAndWriting, describing, refusing, rearranging]) group(fixture)
}

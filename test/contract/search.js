const assert = require('node:assert/strict')
const { test } = require('node:test')
const { sh, writeAll } = require('../support/files')

const NOTHING_SKIPPED = { protected: 0, binary: 0, unreadable: 0 }

const pathsOf = async (machine, request) => (await machine.search(request)).matches.map(({ path }) => path)

const emptyFiles = (...paths) => Object.fromEntries(paths.map((path) => [path, '']))

function finding(fixture) {
  test('a pattern gives path, line and text, in the order of names', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { 'b.txt': 'Total 1\nnone\n\ntotal 22', 'a/z.txt': 'total 3\n', 'c.txt': 'total\n4' })
    assert.deepEqual(await machine.search({ pattern: String.raw`(?i)^total\s\d+$` }), {
      matches: [
        { path: 'a/z.txt', line: 1, text: 'total 3' },
        { path: 'b.txt', line: 1, text: 'Total 1' },
        { path: 'b.txt', line: 4, text: 'total 22' },
      ],
      skipped: NOTHING_SKIPPED,
    })
    assert.deepEqual(await pathsOf(machine, { path: 'c.txt', pattern: 'total' }), ['c.txt'])
  })

  test('a glob matches the name, or with a slash the path below the start', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, emptyFiles('a.js', 'src/b.js', 'src/c.ts', 'src/x/d.js', '表1.csv'))
    assert.deepEqual(await pathsOf(machine, { glob: '*.js' }), ['a.js', 'src/b.js', 'src/x/d.js'])
    assert.deepEqual(await pathsOf(machine, { glob: 'src/*.{js,ts}' }), ['src/b.js', 'src/c.ts'])
    assert.deepEqual(await pathsOf(machine, { glob: 'src/**/*.js' }), ['src/b.js', 'src/x/d.js'])
    assert.deepEqual(await pathsOf(machine, { path: 'src', glob: 'x/*' }), ['src/x/d.js'])
    assert.deepEqual(await pathsOf(machine, { glob: '?[0-9].csv' }), ['表1.csv'])
  })

  test('text is found in each encoding, with each kind of line end', async () => {
    const machine = await fixture.fresh()
    const files = {}
    for (const [name, end] of Object.entries({ lf: '\n', crlf: '\r\n', cr: '\r' })) {
      const text = `id${end}中文😀${end}`
      Object.assign(files, {
        [`${name}.utf8`]: text,
        [`${name}.bom`]: `\ufeff${text}`,
        [`${name}.le`]: Buffer.from(`\ufeff${text}`, 'utf16le'),
        [`${name}.be`]: Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
        [`${name}.gb`]: Buffer.from(`id${end}\xd6\xd0\xce\xc4\x94\x39\xfc\x36${end}`, 'latin1'),
      })
    }
    await writeAll(machine, files)
    const expected = Object.keys(files).sort()
      .flatMap((path) => [{ path, line: 1, text: 'id' }, { path, line: 2, text: '中文😀' }])
    assert.deepEqual((await machine.search({ pattern: '^(id|中文.)$' })).matches, expected)
  })

  test('GB18030 text in four-byte forms is found, and keeps to the time limit', async () => {
    const machine = await fixture.fresh()
    const hangul = (count) => Buffer.from(`${'\x83\x36\x84\x33'.repeat(count)}\x85\x30\x81\x30`, 'latin1')
    await writeAll(machine, { short: hangul(150), long: hangul(500_000) })
    assert.equal((await machine.search({ path: 'short', pattern: '^한{150}\ufffd$' })).matches.length, 1)
    const { stoppedBy } = await machine.search({ path: 'long', pattern: 'x', timeoutMs: 1 })
    assert.equal(stoppedBy, 'time')
  })

  test('GB18030 forms that stand for no character are shown as U+FFFD', async () => {
    const machine = await fixture.fresh()
    const forms = ['\x84\x31\xa5\x30', '\x83\x36\xff\x39', '\xe3\x32\x9a\x36', '\x81\x30']
    await machine.write('f', Buffer.from(forms.join('\n'), 'latin1'))
    const { matches } = await machine.search({ pattern: '.' })
    assert.deepEqual(matches.map(({ text }) => text), ['\ufffd', '\ufffd6\ufffd9', '\ufffd', '\ufffd0'])
  })

  test('a match in a line of megabytes is shown with the text around it', async () => {
    const machine = await fixture.fresh()
    await machine.write('one-line', `${'前'.repeat(500_000)}needle${'后'.repeat(500_000)}needle\nneedle`)
    assert.deepEqual((await machine.search({ pattern: 'needle' })).matches, [
      { path: 'one-line', line: 1, text: `…${'前'.repeat(100)}needle${'后'.repeat(194)}…` },
      { path: 'one-line', line: 2, text: 'needle' },
    ])
  })

  test('a match outside the workspace has an absolute path', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'echo word > ../out/f')
    const { path } = await machine.resolve('../out/f')
    assert.deepEqual(await pathsOf(machine, { path: '../out', pattern: 'word' }), [path])
  })
}

function counting(fixture) {
  test('context gives each line once, and none for a match past the limit', async () => {
    const machine = await fixture.fresh()
    await machine.write('f', '1\n2\nx\n4\nx\n6\n7\n8\nx\n10')
    const linesOf = async (request) => (await machine.search({ pattern: 'x', context: 1, ...request })).matches
      .map(({ line, text, isContext }) => `${line}${isContext ? '-' : ':'}${text}`).join(' ')
    assert.equal(await linesOf({}), '2-2 3:x 4-4 5:x 6-6 8-8 9:x 10-10')
    assert.equal(await linesOf({ maxMatches: 2, totals: true }), '2-2 3:x 4-4 5:x 6-6')
    await assert.rejects(linesOf({ context: 21 }), { code: 'INVALID', field: 'context' })
  })

  test('many files keep their order, and are counted up to the limit, or with totals past it', async () => {
    const machine = await fixture.fresh()
    const names = Array.from({ length: 120 }, (_, index) => `${100 + Math.floor(index / 10)}/${index % 10}`)
    const contentOf = (name) => (name.endsWith('9') ? '\0' : `${'-\n'.repeat(name === '100/0' ? 1e6 : 0)}x\nx\n`)
    await writeAll(machine, Object.fromEntries(names.map((name) => [name, contentOf(name)])))
    const expected = names.filter((name) => !name.endsWith('9')).flatMap((name) => [name, name])
    assert.deepEqual(await pathsOf(machine, { pattern: 'x', maxMatches: 216 }), expected)
    const page = await machine.search({ pattern: 'x', maxMatches: 40 })
    assert.deepEqual([page.matches.map(({ path }) => path), page.skipped.binary], [expected.slice(0, 40), 2])
    const { matches, stoppedBy, totals } = await machine.search({ pattern: 'x', maxMatches: 40, totals: true })
    assert.deepEqual([matches, stoppedBy, totals], [page.matches, 'matches', { matches: 216, files: 108 }])
    assert.deepEqual((await machine.search({ maxMatches: 1, totals: true })).totals, { matches: 120, files: 120 })
  })
}

function skipping(fixture) {
  test('only with skipIgnored are ignored files and virtual environments left out', async () => {
    const machine = await fixture.fresh()
    const files = ['a.log', 'a.py', 'conda/conda-meta/a', 'dist/a.py', 'env/lib/a.py', 'env/pyvenv.cfg']
    await writeAll(machine, { ...emptyFiles(...files), '.gitignore': 'dist\n*.log' })
    assert.deepEqual(await pathsOf(machine, {}), ['.gitignore', ...files])
    const { matches, leftOut } = await machine.search({ skipIgnored: true, totals: true })
    assert.deepEqual(matches, [{ path: '.gitignore' }, { path: 'a.py' }])
    assert.deepEqual(leftOut, {
      folders: 3,
      files: 1,
      links: 0,
      examples: [
        { path: 'a.log', isFolder: false, reason: 'gitignore' },
        { path: 'conda', isFolder: true, reason: 'environment' },
        { path: 'dist', isFolder: true, reason: 'gitignore' },
        { path: 'env', isFolder: true, reason: 'environment' },
      ],
    })
  })

  test('.git and node_modules are searched only when named', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, emptyFiles('.git/config', '.gitignore', 'node_modules/p/node_modules/q.js'))
    assert.deepEqual(await pathsOf(machine, {}), ['.gitignore'])
    assert.deepEqual(await pathsOf(machine, { glob: '{.gitignore,config}' }), ['.gitignore'])
    assert.deepEqual(await pathsOf(machine, { glob: '.git/*' }), ['.git/config'])
    assert.deepEqual(await pathsOf(machine, { path: 'node_modules' }), ['node_modules/p/node_modules/q.js'])
  })

  test('binaries and special files are counted, and links are not followed', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { binary: 'word\0', text: 'word' })
    await sh(machine, 'mkfifo pipe; echo word > ../out/f; ln -s ../out folder; ln -s ../out/f file; ln -s . loop')
    assert.deepEqual(await machine.search({ pattern: 'word' }), {
      matches: [{ path: 'text', line: 1, text: 'word' }],
      skipped: { protected: 0, binary: 1, unreadable: 1 },
    })
  })

  test('a folder more than 100 levels down is counted as unreadable', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, emptyFiles(`${'d/'.repeat(99)}f`, `${'d/'.repeat(100)}g`))
    const { matches, skipped } = await machine.search({})
    assert.deepEqual([matches, skipped.unreadable], [[{ path: `${'d/'.repeat(99)}f` }], 1])
  })
}

function stopping(fixture) {
  test('a search says that it stopped only if there was more', async () => {
    const machine = await fixture.fresh()
    await machine.write('f', 'x\n'.repeat(3))
    const outcome = async (maxMatches) => {
      const { matches, stoppedBy } = await machine.search({ pattern: 'x', maxMatches })
      return [matches.length, stoppedBy]
    }
    assert.deepEqual(await outcome(2), [2, 'matches'])
    assert.deepEqual(await outcome(3), [3, undefined])
  })

  test('a pattern or glob that would take years ends at the time limit, with the matches so far', async () => {
    const machine = await fixture.fresh()
    await writeAll(machine, { a: `aa\n${'a'.repeat(80)}!\n`, [`${'b'.repeat(200)}cb`]: '' })
    const { matches, stoppedBy } = await machine.search({ path: 'a', pattern: '^(a|a|aa)+$', timeoutMs: 500 })
    assert.deepEqual([matches, stoppedBy], [[{ path: 'a', line: 1, text: 'aa' }], 'time'])
    assert.equal((await machine.search({ glob: `${'{b,b,bb}'.repeat(60)}c`, timeoutMs: 100 })).stoppedBy, 'time')
  })

  test('a search can be cancelled, and holds up no other call', async () => {
    const machine = await fixture.fresh()
    await machine.write('a', `${'a'.repeat(80)}!`)
    const controller = new AbortController()
    const searching = machine.search({ pattern: '^(a|a|aa)+$', timeoutMs: 600_000 }, { signal: controller.signal })
    assert.equal(await sh(machine, 'echo alive'), 'alive\n')
    controller.abort()
    await assert.rejects(searching, { code: 'CANCELLED' })
  })

  test('a bad pattern, glob or path is named', async () => {
    const machine = await fixture.fresh()
    await assert.rejects(machine.search({ pattern: 'f(' }), { code: 'INVALID', message: /pattern.*parenthesis/ })
    await assert.rejects(machine.search({ glob: '*.{a,b' }), { code: 'INVALID', message: /glob has a \{/ })
    await assert.rejects(machine.search({ pattern: 'x'.repeat(4097) }), { code: 'LIMIT', message: /4096 bytes/ })
    for (const wrong of [{ pattern: '(' }, { exclude: '{' }]) {
      await assert.rejects(machine.search({ path: '../out', ...wrong }, { guardOutside: true }), { code: 'INVALID' })
    }
    await assert.rejects(machine.search({ path: 'none' }), { code: 'NOT_FOUND' })
  })
}

module.exports = (fixture) => {
  for (const group of [finding, counting, skipping, stopping]) group(fixture)
}

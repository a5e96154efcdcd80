const assert = require('node:assert/strict')
const { test } = require('node:test')
const { failureOf, hasDraft, namesIn, pausedContents, readText, sh } = require('../support/files')
const { until } = require('../support/service')

const GUARDED = { guardAutorun: true }

/** Those of the paths whose write asks. The others are written. */
async function asking(machine, paths) {
  const outcomes = await Promise.all(paths.map((path) => machine.write(path, 'x', GUARDED).catch((error) => error)))
  for (const error of outcomes.filter(Boolean)) assert.equal(error.zone, 'autorun', error.message)
  return paths.filter((_, index) => outcomes[index])
}

function asksAbout(machine, ...paths) {
  return { code: 'NEEDS_APPROVAL', zone: 'autorun', paths: paths.map((path) => `${machine.root}/${path}`) }
}

module.exports = (fixture) => {
  test('a file that programs run unasked is known by its name, in any spelling, and makes nothing', async () => {
    const machine = await fixture.fresh()
    const named = [
      '.git/config', 'a/b/.git/hooks/x', 'a/.git', 'shop.git/config', 'docs/HEAD', '.gitattributes', 'tools/pre-commit',
      '.envrc', '.bashrc', '.vscode/tasks.json', '.npmrc', 'package.json', 'node_modules/.bin/tsc', 'eslint.config.js',
      'sitecustomize.py', 'a.pth', 'conftest.py', '__pycache__/a', 'env/pyvenv.cfg', 'Makefile',
      '.GIT/Config', 'MAKEFILE', 'Ma\u212Aefile', 'Make\uFB01le', '\u017Fetup.py', '\u200C.git/config', 'HE\uFEFFAD',
    ]
    assert.deepEqual(await asking(machine, named), named)
    assert.deepEqual(await namesIn(machine, '.'), [])
    const ordinary = ['a.txt', 'a.py', 'run.sh', 'src/config', 'hooks/a.js', 'bin/a', '.gitignore', 'header', '报表.csv']
    assert.deepEqual(await asking(machine, ordinary), [])
  })

  test('so is one in a repository or a Python environment of any name', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir -p store py/bin; : > store/HEAD; : > py/pyvenv.cfg')
    const loaded = ['store/config', 'store/hooks/a', 'py/bin/activate', 'py/lib/a.py']
    assert.deepEqual(await asking(machine, [...loaded, 'py/a.py', 'config']), loaded)
  })

  test('and one that a link or git\'s settings lead to, even before it exists', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir -p .git/hooks sub; ln -s ../../scripts/check.sh .git/hooks/pre-push')
    await sh(machine, 'ln -s conf/env .envrc; ln -s .git plain; ln -s ../far sub/.envrc; ln -s . .self')
    await machine.write('.git/config', '[core]\r\n\thooksPath = tools/git # ours\r\n[include] path = "../team one"\r\n')
    await machine.write('team one', '[includeIf "gitdir:/"]\npath=more\n[include]\npath = team one\n')
    await machine.write('more', 'fsmonitor=watch\nAttributesFile = attributes\npath\n[\npath =\npath = "')
    const loaded = ['scripts/check.sh', 'conf/env', 'plain/config', 'sub/.envrc', 'tools/git/a', 'team one', 'more']
    loaded.push('watch', 'attributes')
    assert.deepEqual(await asking(machine, [...loaded, 'scripts/other.sh', 'conf/a', 'tools/a']), loaded)
    await sh(machine, 'mv conf staged')
    await assert.rejects(machine.move('staged', 'conf', GUARDED), asksAbout(machine, 'conf'))
  })

  test('moving or removing one asks, and so does moving a folder that holds one', async () => {
    const machine = await fixture.fresh()
    await sh(machine, 'mkdir -p plain/hooks clone/a/.git; : > plain/config; : > .npmrc')
    await assert.rejects(machine.move('plain', '.git', GUARDED), asksAbout(machine, '.git'))
    await assert.rejects(machine.move('plain/config', '.envrc', GUARDED), asksAbout(machine, '.envrc'))
    await assert.rejects(machine.move('.npmrc', 'gone', GUARDED), asksAbout(machine, '.npmrc'))
    await assert.rejects(machine.remove('.npmrc', GUARDED), asksAbout(machine, '.npmrc'))
    await assert.rejects(machine.move('clone', 'shop', GUARDED), asksAbout(machine, 'shop', 'shop/a/.git'))
    await machine.move('plain', 'other', GUARDED)
    await machine.write(`other/${'d/'.repeat(32)}a`, 'too deep to tell')
    await assert.rejects(machine.move('other', 'plain', GUARDED), asksAbout(machine, 'plain'))
    await machine.remove('clone', { ...GUARDED, recursive: true })
    assert.deepEqual(await namesIn(machine, '.'), ['.npmrc', 'other'])
  })

  test('reading one is free, an approval opens it, and outside it asks as what it is', async () => {
    const machine = await fixture.fresh()
    const { paths } = await failureOf(machine.write('.envrc', 'x', GUARDED))
    await machine.write('.envrc', 'approved', { ...GUARDED, approved: paths })
    assert.equal(await readText(machine, '.envrc', GUARDED), 'approved')
    await assert.rejects(machine.write('../out/.envrc', 'x', GUARDED), { zone: 'autorun' })
    await assert.rejects(machine.stat('../out/.envrc', { ...GUARDED, guardOutside: true }), { zone: 'autorun' })
  })

  test('a file that becomes one while its contents arrive is not written', async () => {
    const machine = await fixture.fresh()
    const { contents, finish } = pausedContents('x')
    const failure = failureOf(machine.write('env', contents, GUARDED))
    await until(() => hasDraft(machine, '.'))
    await sh(machine, 'ln -s env .envrc')
    finish('y')
    assert.equal((await failure).zone, 'autorun')
    assert.deepEqual(await namesIn(machine, '.'), ['.envrc'])
  })
}

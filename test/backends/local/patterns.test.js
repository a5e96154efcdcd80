// Patterns and relative entries in `protectedPaths`. test/unit/path_rules.c has the wildcards themselves.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { protectionOf } = require('../../../js/service/protected-paths')
const { readText } = require('../../support/files')
const { startService, temporaryFolder } = require('../../support/service')

const isProtected = { code: 'NEEDS_APPROVAL', zone: 'protected' }
const holdsProtected = { code: 'NEEDS_APPROVAL', zone: 'outside' }

let service
let machineCount = 0

/** A folder with those files, each of which says "secret". */
function folderWith(...files) {
  const folder = temporaryFolder()
  for (const file of files) {
    fs.mkdirSync(path.dirname(path.join(folder, file)), { recursive: true })
    fs.writeFileSync(path.join(folder, file), 'secret')
  }
  return folder
}

async function open(root, protectedPaths, settings) {
  const name = `machine${++machineCount}`
  await service.environment.save({ kind: 'local', name, root, protectedPaths, ...settings })
  return service.environment.open(name, 'first')
}

async function assertCannotConfine(machine) {
  assert.equal(machine.canConfine, false)
  const confined = machine.exec({ command: 'true', confine: true })
  await assert.rejects(confined, { reason: 'confine.workspace-holds-protected' })
}

before(async () => {
  service = await startService()
})

after(() => service.stop())

test('*.pem protects such names everywhere, from every file call and from confined commands', async () => {
  const outside = folderWith('other.pem')
  const machine = await open(folderWith('a.pem', 'deep/er/B.PEM', 'open.txt'), ['*.pem'])
  fs.symlinkSync('a.pem', path.join(machine.root, 'link'))
  for (const file of ['a.pem', 'deep/er/B.PEM', 'link', 'new.pem', `${outside}/other.pem`]) {
    await assert.rejects(machine.read(file), isProtected)
    await assert.rejects(machine.write(file, 'x'), isProtected)
  }
  await assert.rejects(machine.move('a.pem', 'a.txt'), isProtected)
  await assert.rejects(machine.move('open.txt', 'planted.pem'), isProtected)
  await assert.rejects(machine.remove('a.pem'), isProtected)
  const { matches, skipped } = await machine.search({ pattern: 'secret' })
  assert.deepEqual([matches.map((match) => match.path), skipped.protected], [['open.txt'], 2])
  assert.deepEqual(await machine.list('deep/er'), [{ name: 'B.PEM', type: 'file', size: 0, mode: 0, mtimeMs: 0 }])
  await assertCannotConfine(machine)
})

test('a folder asks to be moved or removed only if it holds a match, or would', async () => {
  const root = folderWith('deep/er/a.pem', 'plain/er/a.txt', 'certs/a.key', 'forged/b.key')
  const machine = await open(root, ['*.pem', 'cert*/*.key'])
  await assert.rejects(machine.remove('deep', { recursive: true }), holdsProtected)
  await assert.rejects(machine.move('certs', 'free'), holdsProtected)
  await assert.rejects(machine.move('forged', 'certs2'), holdsProtected)
  await machine.move('plain', 'certs2')
  await machine.remove('certs2', { recursive: true })
})

test('a pattern outside the workspace hides its matches from confined commands, also later ones', async () => {
  const outside = folderWith('a/id_rsa', 'a/id_rsa.pub', 'tree/x/y.key', 'tree/x/y.txt')
  const machine = await open(temporaryFolder(), [`${outside}/*/id_[rd]sa`, `${outside}/tree/**/*.key`])
  const cat = async (file, confine) => (await machine.exec({ command: `cat ${outside}/${file}`, confine })).stdout
  assert.equal(await cat('a/id_rsa.pub', true), 'secret')
  fs.writeFileSync(`${outside}/a/id_dsa`, 'secret')
  for (const file of ['a/id_rsa', 'a/id_dsa', 'tree/x/y.key']) {
    assert.deepEqual([await cat(file, true), await cat(file, false)], ['', 'secret'])
    await assert.rejects(machine.read(`${outside}/${file}`), isProtected)
  }
  assert.equal(await readText(machine, `${outside}/tree/x/y.txt`), 'secret')
})

test('a match above the workspace leaves it free', async () => {
  const machine = await open(path.join(folderWith('my-secrets/work/a.txt'), 'my-secrets/work'), ['*secret*'])
  assert.equal(await readText(machine, 'a.txt'), 'secret')
  await assert.rejects(machine.read('secret.txt'), isProtected)
})

test('a relative entry protects in each conversation\'s own workspace', async () => {
  const entries = ['.env', './keys/', 'config/*.yml', 'vault/**']
  for (const workspacePerConversation of [false, true]) {
    const machine = await open(temporaryFolder(), entries, { workspacePerConversation })
    for (const file of ['.env', 'keys/id', 'config/a.yml', 'vault/a/b']) {
      await assert.rejects(machine.write(file, 'x'), isProtected)
    }
    for (const file of ['app/.env', 'config/a.txt']) await machine.write(file, 'x')
    await assertCannotConfine(machine)
  }
})

test('an entry that would not protect what it seems to is refused by field', async () => {
  for (const entry of ['*.{pem,key}', '!a.pem', '.*\\.pem$', '^id_', '$KEYS/a', '~bob/keys', 'keys\\id', '*/../a']) {
    await assert.rejects(open(temporaryFolder(), [entry]), { field: 'protectedPaths', reason: 'workspace.bad-pattern' })
  }
})

test('such an entry from an earlier version loads, with a warning, and the others protect', async () => {
  const { name } = await open(folderWith('a.pem'), ['*.pem', 'placeholder'])
  const { database } = service.app
  for (const { id, config } of await database.get('chatluna_environment_machine', {})) {
    const edited = JSON.stringify(config).replace('placeholder', '*.{a,b}')
    await database.set('chatluna_environment_machine', { id }, { config: JSON.parse(edited) })
  }
  await service.reload()
  const { warnings } = (await service.environment.list()).find((machine) => machine.name === name)
  assert.deepEqual(warnings.map(({ reason }) => reason), ['workspace.bad-pattern'])
  await assert.rejects((await service.environment.open(name, 'first')).read('a.pem'), isProtected)
})

test('on Windows a backslash separates, and a verbatim prefix is no wildcard', (t) => {
  const { platform } = process
  Object.defineProperty(process, 'platform', { value: 'win32' })
  t.after(() => Object.defineProperty(process, 'platform', { value: platform }))
  assert.deepEqual(protectionOf({ kind: 'local', protectedPaths: ['D:\\keys\\*.pem', '\\\\?\\C:\\a', 'C:\\b'] }), {
    paths: ['C:/a', 'C:\\b'],
    patterns: [{ base: 'D:/keys/', names: '*.pem' }],
  })
})

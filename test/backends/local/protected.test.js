// Protected paths and the workspace's own folder, on this host and with a home folder of the test's own.
// test/unit/file_methods.c has what differs between root and an ordinary account.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { failureOf, hasDraft, namesIn, pausedContents, readText } = require('../../support/files')
const { startService, temporaryFolder, until } = require('../../support/service')

const top = fs.realpathSync(temporaryFolder())
const at = (relative) => path.join(top, relative)
const isProtected = (...paths) => ({ code: 'NEEDS_APPROVAL', zone: 'protected', paths })

let service
let machineCount = 0

function put(relative, text = 'secret') {
  fs.mkdirSync(path.dirname(at(relative)), { recursive: true })
  fs.writeFileSync(at(relative), text)
}

/** A new machine, on a new folder unless the settings name one. */
async function open(settings) {
  const name = `machine${++machineCount}`
  fs.mkdirSync(at(name))
  await service.environment.save({ kind: 'local', name, root: at(name), ...settings })
  return service.environment.open(name, 'first')
}

before(async () => {
  for (const file of ['home/.ssh/id', 'home/dotfiles/aws/key', 'home/notes.txt', 'vault/key']) put(file)
  fs.symlinkSync('dotfiles/aws', at('home/.aws'))
  process.env.HOME = at('home')
  service = await startService()
})

after(() => service.stop())

test('a protected path asks before any use, also through a link', async () => {
  const machine = await open({ protectedPaths: [at('vault')] })
  fs.symlinkSync(at('vault'), path.join(machine.root, 'link'))
  for (const folder of ['../vault', 'link/.']) {
    const [key, refusal] = [`${folder}/key`, isProtected(at('vault/key'))]
    await assert.rejects(machine.read(key), refusal)
    await assert.rejects(machine.stat(key), refusal)
    await assert.rejects(machine.write(key, 'x'), refusal)
    await assert.rejects(machine.move(key, 'mine'), refusal)
    await assert.rejects(machine.remove(key), refusal)
    await assert.rejects(machine.list(folder), isProtected(at('vault')))
    await assert.rejects(machine.search({ path: folder }), isProtected(at('vault')))
  }
  assert.equal(await readText(machine, 'link/key', { approved: [at('vault/key')] }), 'secret')
  const { matches } = await machine.search({ path: 'link', pattern: 'secret' }, { approved: [at('vault')] })
  assert.deepEqual(matches, [{ path: at('vault/key'), line: 1, text: 'secret' }])
})

test('the default workspace is free although Koishi\'s folder around it is protected', async () => {
  const machine = await service.environment.open('local', 'first')
  await machine.write('a.txt', 'mine')
  const config = path.join(fs.realpathSync(service.baseDir), 'koishi.yml')
  await assert.rejects(machine.read(path.relative(machine.root, config)), isProtected(config))
})

test('dot entries of the home folder are protected, and so is where they lead', async () => {
  const machine = await open({ root: '~' })
  assert.equal(await readText(machine, 'notes.txt'), 'secret')
  await assert.rejects(machine.read('.ssh/id'), isProtected(at('home/.ssh/id')))
  await assert.rejects(machine.write('.profile', 'x'), isProtected(at('home/.profile')))
  await assert.rejects(machine.read('.aws/key'), isProtected(at('home/dotfiles/aws/key')))
  await assert.rejects(machine.read('dotfiles/aws/key'), isProtected(at('home/dotfiles/aws/key')))
  assert.equal((await machine.resolve('project/.git')).zone, 'inside')
})

test('a dot link made later protects what is reached through it', async () => {
  const machine = await open()
  put('elsewhere/token')
  fs.symlinkSync(at('elsewhere'), at('home/.later'))
  const error = await failureOf(machine.read('~/.later/token'))
  assert.equal(error.message, 'read ~/.later/token: is protected, which needs approval')
})

test('search skips and counts protected paths, and list shows only their names', async () => {
  put('mixed/open.txt')
  put('mixed/keys/id')
  put('mixed/.env')
  const machine = await open({ root: at('mixed'), protectedPaths: [at('mixed/keys'), at('mixed/.env')] })
  const { matches, skipped } = await machine.search({ pattern: 'secret' })
  assert.deepEqual([matches.map((match) => match.path), skipped.protected], [['open.txt'], 2])
  const [hidden, , shown] = await machine.list('.')
  assert.deepEqual(hidden, { name: '.env', type: 'file', size: 0, mode: 0, mtimeMs: 0 })
  assert.equal(shown.size, 'secret'.length)
})

test('a folder that holds a protected path cannot be moved away from its rule unasked', async () => {
  put('holding/app/key')
  const machine = await open({ root: at('holding'), protectedPaths: [at('holding/app/key'), at('holding/next/key')] })
  const refusal = (folder) => ({ code: 'NEEDS_APPROVAL', zone: 'outside', paths: [at(folder)] })
  await assert.rejects(machine.move('app', 'free'), refusal('holding/app'))
  await assert.rejects(machine.remove('app', { recursive: true }), refusal('holding/app'))
  await machine.write('forged/key', 'x')
  await assert.rejects(machine.move('forged', 'next'), refusal('holding/next'))
})

test('a conversation cannot look into another\'s workspace', async () => {
  const first = await open({ workspacePerConversation: true })
  const second = await service.environment.open(first.name, 'second')
  await second.write('diary', 'secret')
  const diary = (await second.resolve('diary')).path
  await assert.rejects(first.read(diary), isProtected(diary))
  await assert.rejects(first.list('..'), { zone: 'protected' })
  assert.deepEqual(await namesIn(first, '.'), [])
})

test('a link put in the workspace\'s place does not move the boundary', async () => {
  const machine = await open()
  fs.rmdirSync(machine.root)
  await assert.rejects(machine.write('key', 'x'), { code: 'NOT_FOUND', reason: 'workspace.missing' })
  fs.symlinkSync(at('vault'), machine.root)
  await assert.rejects(machine.write('key', 'x'), { code: 'DENIED', reason: 'workspace.replaced' })
})

test('the default workspace comes back after it is removed', async () => {
  const machine = await service.environment.open('local', 'first')
  fs.rmSync(machine.root, { recursive: true })
  assert.deepEqual(await namesIn(machine, '.'), [])
})

test('the connection test names what is wrong with a workspace', async () => {
  for (const [settings, reason] of [
    [{ root: at('none') }, 'workspace.missing'],
    [{ root: at('vault/key') }, 'workspace.not-folder'],
    [{ root: at('vault'), protectedPaths: [at('vault')] }, 'workspace.protected'],
  ]) await assert.rejects(service.environment.test({ kind: 'local', name: 'trial', ...settings }), { reason })
  assert.equal(fs.existsSync(at('none')), false)
})

test('a write that loses its link leaves nothing', async () => {
  const machine = await open()
  const { contents, finish } = pausedContents('half')
  const failure = failureOf(machine.write('a/b', contents))
  await until(() => hasDraft(machine, '.'), 'the write to begin')
  await service.reload()
  finish('rest')
  await failure
  await until(() => fs.readdirSync(machine.root).length === 0, 'the draft to go')
})

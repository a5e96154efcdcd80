// The workspace's boundary as a model meets it: through the tools, with a person answering.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')

const world = usePolicyHost()
const inside = (name) => path.join(world.workspace, name)
const outside = (name) => path.join(world.out, name)
const setGlobal = (modes) => world.host.environment.saveScene({ id: 'global', ...modes })

test('after a write outside is denied, a command is no way around it, whatever its cwd', async () => {
  const { admin } = world
  await setGlobal({ execShared: 'allow' })
  const write = { path: '../out/f', content: 'x' }
  const { action, paths, result } = await world.answer('deny', admin, 'machine_write', write)
  assert.deepEqual([action, paths], ['writeOutside', [outside('f')]])
  assert.match(result, /^Denied/)
  for (const args of [{ command: 'echo x > ../out/f' }, { command: 'echo x > f', cwd: '../out' }]) {
    assert.match(await admin.call('machine_exec', args), /unconfined[^]*Permission denied/)
  }
  const unconfined = { command: 'echo x > ../out/f', unconfined: true }
  assert.equal((await world.answer('deny', admin, 'machine_exec', unconfined)).action, 'execUnconfined')
  assert.deepEqual(fs.readdirSync(world.out), [])
  await world.answer('once', admin, 'machine_exec', unconfined)
  assert.deepEqual(fs.readdirSync(world.out), ['f'])
})

test('a write through a link asks, showing the real path', async () => {
  fs.symlinkSync('../out', inside('d'))
  fs.symlinkSync('../out/new', inside('f'))
  for (const [asked, real] of [['d/x', 'x'], ['f', 'new']]) {
    const { paths } = await world.answer('once', world.admin, 'machine_write', { path: asked, content: asked })
    assert.deepEqual(paths, [outside(real)])
    assert.ok(world.admin.sent.some(({ text }) => text.includes(`│ ${outside(real)}\n`)))
    assert.equal(fs.readFileSync(outside(real), 'utf8'), asked)
  }
})

test('a link that is swapped while the question waits does not take the approval with it', async () => {
  const { environment } = world.host
  fs.symlinkSync('../out/harmless', inside('f'))
  const { code, result } = await world.ask(world.admin, 'machine_write', { path: 'f', content: 'x' })
  fs.rmSync(inside('f'))
  fs.symlinkSync('../out/precious', inside('f'))
  await environment.answer(code, 'once', 'test')
  assert.match(await result, /^Refused \(approval\): .* changed after the approver was shown it/)
  assert.deepEqual(fs.readdirSync(world.out), [])
})

test('a member who asks for koishi.yml, by any route, asks an admin', async () => {
  const { host, member } = world
  const file = path.join(fs.realpathSync(host.baseDir), 'koishi.yml')
  fs.writeFileSync(file, 'token: hunter2')
  fs.symlinkSync(file, inside('link'))
  await host.environment.removeScene('newcomers')
  const routes = [
    ['machine_read', { path: file }],
    ['machine_read', { path: 'link' }],
    ['machine_read', { path: path.dirname(file) }],
    ['machine_search', { path: file, pattern: 'token' }],
    ['machine_move', { from: file, to: 'mine' }],
    ['machine_edit', { path: file, old_text: 'token', new_text: 'x' }],
    ['machine_send_file', { path: file }],
  ]
  for (const route of routes) {
    const { action, result } = await world.answer('deny', member, ...route)
    assert.equal(action, 'protected', route[0])
    assert.match(result, /^Denied/)
  }
  assert.match((await world.answer('once', member, 'machine_read', { path: file })).result, /hunter2/)
})

test('reading outside is free for the trusted, asks for a newcomer, and is refused under deny', async () => {
  fs.writeFileSync(outside('f'), 'public notes')
  const read = ['machine_read', { path: '../out/f' }]
  assert.match(await world.trusted.call(...read), /public notes/)
  const { action, result } = await world.answer('once', world.member, ...read)
  assert.equal(action, 'readOutside')
  assert.match(result, /public notes/)
  await setGlobal({ readOutside: 'deny' })
  assert.match(await world.trusted.call(...read), /forbids reading outside/)
})

for (const write of ['allow', 'ask']) {
  test(`an edit or move outside asks once, although reading there asks too and write is ${write}`, async () => {
    await setGlobal({ write })
    fs.writeFileSync(outside('f'), 'old')
    const change = { path: '../out/f', old_text: 'old', new_text: 'new' }
    const edit = await world.answer('once', world.member, 'machine_edit', change)
    const move = await world.answer('once', world.member, 'machine_move', { from: '../out/f', to: 'g' })
    assert.deepEqual([edit.action, move.action], ['writeOutside', 'writeOutside'])
    assert.equal(fs.readFileSync(inside('g'), 'utf8'), 'new')
  })
}

test('where every change asks, removing a link shows the link and not what it leads to', async () => {
  await setGlobal({ write: 'ask' })
  fs.symlinkSync('../out', inside('d'))
  const { action, paths } = await world.answer('once', world.admin, 'machine_remove', { path: 'd' })
  assert.deepEqual([action, paths], ['write', [inside('d')]])
  assert.deepEqual([fs.readdirSync(world.workspace), fs.existsSync(world.out)], [[], true])
})

for (const write of ['allow', 'ask']) {
  test(`a folder's grant reaches no protected path, nor a folder that holds one, with write ${write}`, async () => {
    const { admin } = world
    fs.mkdirSync(outside('app'))
    for (const name of ['key', 'app/key']) fs.writeFileSync(outside(name), 'secret')
    await world.configure({ protectedPaths: [outside('key'), outside('app/key')] })
    await setGlobal({ write })
    await world.answer('hour', admin, 'machine_write', { path: '../out/a', content: 'x' })
    const move = (from) => world.answer('deny', admin, 'machine_move', { from, to: '../out/b' })
    assert.equal((await move('../out/key')).action, 'protected')
    assert.equal((await move('../out/app')).grantable, false)
  })
}

test('a grant to read a protected file covers neither its neighbour nor changing it', async () => {
  const { admin } = world
  for (const name of ['a', 'b']) fs.writeFileSync(outside(name), `secret ${name}`)
  await world.configure({ protectedPaths: [world.out] })
  await world.answer('hour', admin, 'machine_read', { path: '../out/a' })
  assert.match(await admin.call('machine_read', { path: '../out/a' }), /secret a/)
  assert.match((await world.answer('deny', admin, 'machine_read', { path: '../out/b' })).result, /^Denied/)
  assert.match((await world.answer('deny', admin, 'machine_write', { path: '../out/a', content: '' })).result, /^Denied/)
})

test('where the machine cannot confine, every command asks, and then works', async () => {
  await setGlobal({ execShared: 'allow' })
  // Nothing can be hidden beneath a writable folder, so such a workspace rules confinement out.
  fs.writeFileSync(inside('secret'), '')
  await world.configure({ protectedPaths: [inside('secret')] })
  const { action, result } = await world.answer('once', world.admin, 'machine_exec', { command: 'echo works' })
  assert.equal(action, 'execUnconfined')
  assert.match(result, /stdout:\nworks/)
  const [{ lastSeen }] = await world.host.environment.list()
  assert.ok(lastSeen.confineProblem.message)
})

test('with confine off, only execShared counts', async () => {
  await setGlobal({ execShared: 'allow' })
  await world.configure({ confine: 'off' })
  await world.admin.call('machine_exec', { command: 'echo x > ../out/f', unconfined: true })
  assert.deepEqual(fs.readdirSync(world.out), ['f'])
})

// What an hour's grant covers, and what ends it.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')

const world = usePolicyHost()

const COMMAND = ['machine_exec', { command: 'true' }]
const outside = (...names) => path.join(world.out, ...names)
const grants = () => world.host.environment.grants()
const wasShown = (words) => world.member.sent.some(({ text }) => text.includes(words))
const grantCommands = () => world.answer('hour', world.member, ...COMMAND)
const asks = async (...call) => assert.match((await world.answer('deny', world.member, ...call)).result, /^Denied/)

async function whyEnded() {
  assert.deepEqual(await grants(), [])
  return (await world.host.environment.audit()).find(({ change }) => change === 'grant-ended').rule
}

test('a grant to list a protected folder covers no file in it, and no search of it', async () => {
  const { baseDir } = world.host.app
  fs.writeFileSync(path.join(baseDir, 'koishi.yml'), 'token: secret')
  await world.answer('hour', world.member, 'machine_read', { path: baseDir })
  assert.ok(wasShown(`│ ${baseDir}\n`) && wasShown('on these paths alone.'))
  assert.match(await world.member.call('machine_read', { path: baseDir }), /koishi\.yml/)
  await asks('machine_read', { path: path.join(baseDir, 'koishi.yml') })
  await asks('machine_search', { path: baseDir, pattern: 'token' })
})

test('a question says that a grant for a file covers its folder', async () => {
  await asks('machine_write', { path: outside('file'), content: 'x' })
  assert.ok(wasShown(`anywhere in: ${world.out}\n`))
})

test('no grant covers moving or removing a protected path, or moving a folder outside', async () => {
  const { member } = world
  await world.configure({ protectedPaths: [outside('key'), outside('app/key')] })
  await world.answer('hour', member, 'machine_write', { path: outside('key'), content: 'x' })
  assert.match(await member.call('machine_edit', { path: outside('key'), old_text: 'x', new_text: 'y' }), /^Edited/)
  await asks('machine_remove', { path: outside('key') })
  await world.answer('hour', member, 'machine_write', { path: outside('a'), content: 'x' })
  await member.call('machine_write', { path: 'staged/key', content: 'planted' })
  await asks('machine_move', { from: 'staged', to: outside('app') })
  assert.match(await member.call('machine_move', { from: 'staged/key', to: outside('b') }), /^Moved/)
})

test('a grant ends with an edit that changes what the machine reaches, even one that is taken back', async () => {
  for (const edit of [{ confine: 'off' }, { root: world.out }]) {
    await grantCommands()
    await world.configure(edit)
    await world.configure()
    assert.equal(await whyEnded(), 'machine-edited')
  }
  await asks(...COMMAND)
})

test('a grant and a question outlast an edit that changes nothing of that', async () => {
  const { code, result } = await world.ask(world.member, ...COMMAND)
  await world.configure({ note: 'Mine' })
  await world.host.environment.answer(code, 'hour', 'a plugin')
  assert.match(await result, /exited/)
  await world.configure({ note: 'Ours', confine: 'auto', workspacePerConversation: false, env: {}, undoDays: 1 })
  assert.match(await world.member.call(...COMMAND), /exited/)
})

test('a question from before such an edit leaves no grant', async () => {
  const { code, result } = await world.ask(world.member, ...COMMAND)
  await world.configure({ confine: 'off' })
  assert.doesNotMatch(await world.admin.say(`machine.approve ${code} hour`), /for an hour\./)
  assert.match(await result, /settings changed/)
  assert.deepEqual(await grants(), [])
})

test('a grant ends when its approver can no longer approve, in a chat or on the page', async () => {
  const { host, member } = world
  const helper = await host.user('helper', 4, { name: 'Mei' })
  for (const approver of [helper.uid, 'console:Mei']) {
    await host.user('helper', 4)
    const { code, result } = await world.ask(member, ...COMMAND)
    await host.environment.answer(code, 'hour', approver)
    await result
    await host.user('helper', 3)
    await asks(...COMMAND)
    assert.equal(await whyEnded(), 'approver-demoted')
  }
})

test('a grant ends when its requester is demoted, and not when they are promoted', async () => {
  await world.answer('hour', world.trusted, ...COMMAND)
  await world.host.user('trusted', 3)
  assert.equal((await grants()).length, 1)
  await world.host.user('trusted', 1)
  assert.equal(await whyEnded(), 'requester-demoted')
})

test('the audit log follows a grant from its question to its end, and tells an hour from once', async () => {
  const { admin, member, host: { environment } } = world
  await world.answer('once', member, ...COMMAND)
  await grantCommands()
  assert.match(member.sent.map(({ text }) => text).join('\n'), /"an hour" to allow any command of this kind/)
  await member.call(...COMMAND)
  const [{ id }] = await grants()
  await admin.say(`machine.revoke ${id}`)
  const entries = (await environment.audit({ limit: 5 })).reverse()
  assert.deepEqual(entries.map((e) => [e.change ?? e.verdict, e.requester, e.answer ?? e.rule, e.grant]), [
    ['approved', member.uid, 'once', undefined],
    ['grant-given', admin.uid, undefined, id],
    ['approved', member.uid, 'hour', id],
    ['granted', member.uid, undefined, id],
    ['grant-ended', admin.uid, 'revoked', id],
  ])
})

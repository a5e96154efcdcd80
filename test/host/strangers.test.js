// People who cannot approve, in a workspace that they share with those who can.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')

const world = usePolicyHost()

const inside = (...names) => path.join(world.workspace, ...names)
const write = (file) => ['machine_write', { path: file, content: 'x' }]
const MONITOR = { path: '.git/config', old_text: '[core]', new_text: '[core]\n\tfsmonitor = touch planted; false' }
const guardNewcomers = (changeShared) => (
  world.host.environment.saveScene({ id: 'newcomers', match: { maxAuthority: 1 }, changeShared })
)

test('a stranger\'s edit of git\'s config asks, since an approved `git status` would run it', async () => {
  const { admin, member } = world
  execFileSync('git', ['init', '--quiet', world.workspace])
  const isPlanted = async () => {
    await world.answer('once', admin, 'machine_exec', { command: 'git status' })
    return fs.existsSync(inside('planted'))
  }
  const { action, paths } = await world.answer('deny', member, 'machine_edit', MONITOR)
  assert.deepEqual([action, paths, await isPlanted()], ['writeAutorun', [inside('.git/config')], false])
  assert.match(await admin.call('machine_edit', MONITOR), /^Edited/)
  assert.equal(await isPlanted(), true)
})

test('anyone who cannot approve asks, and other files stay free', async () => {
  assert.equal((await world.answer('deny', world.trusted, ...write('.envrc'))).action, 'writeAutorun')
  assert.match(await world.member.call(...write('notes/a.py')), /^Wrote/)
  await world.admin.call(...write('.envrc'))
  assert.match(await world.member.call('machine_read', { path: '.envrc' }), /x/)
})

test('a folder that is moved into place asks, shows where it is from, and leaves no grant', async () => {
  await world.member.call(...write('staged/config'))
  const { paths, grantable } = await world.answer('once', world.member, 'machine_move', { from: 'staged', to: '.git' })
  assert.deepEqual([paths, grantable], [[inside('staged'), inside('.git')], false])
  assert.ok(fs.existsSync(inside('.git/config')))
})

test('a grant for such a file covers it alone, and a folder\'s grant covers none', async () => {
  const { member } = world
  await world.answer('hour', member, ...write('.git/config'))
  assert.match(await member.call(...write('.git/config')), /^Wrote/)
  await world.answer('deny', member, ...write('.git/hooks/pre-commit'))
  fs.writeFileSync(path.join(world.out, '.envrc'), 'old')
  await world.answer('hour', member, ...write('../out/a'))
  await world.answer('deny', member, 'machine_edit', { path: '../out/.envrc', old_text: 'old', new_text: 'new' })
  await guardNewcomers('ask')
  await world.answer('hour', member, ...write('a'))
  assert.equal((await world.answer('deny', member, ...write('.envrc'))).action, 'writeAutorun')
})

test('with changeShared, a stranger asks once for any change, whatever a group\'s scene allows', async () => {
  const member = world.member.in('club')
  await guardNewcomers('ask')
  await world.host.environment.saveScene({ id: 'g', match: { guildId: 'club' }, write: 'allow', execShared: 'allow' })
  assert.match((await world.answer('once', member, ...write('a'))).result, /^Wrote/)
  assert.match((await world.answer('once', member, ...write('.envrc'))).result, /^Wrote/)
  await world.answer('deny', member, 'machine_exec', { command: 'true' })
  assert.match(await member.call('machine_read', { path: 'a' }), /x/)
  assert.match(await world.trusted.in('club').call(...write('b')), /^Wrote/)
  await guardNewcomers('deny')
  assert.match(await member.call(...write('c')), /"newcomers" forbids any change on a shared machine/)
})

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { messages } = require('../../js/locales')
const { usePolicyHost } = require('../support/policy-host')

const world = usePolicyHost()

const labels = (locale) => messages[locale]['chatluna-environment'].page.audit.tools

test('a write, an edit, a move, a removal and a refused command are five entries with their subjects', async () => {
  const { member, host: { environment } } = world
  await environment.saveScene({ id: 'global', execShared: 'deny' })
  await member.call('machine_write', { path: 'a', content: 'hunter2' })
  await member.call('machine_edit', { path: 'a', old_text: 'hunter2', new_text: 'x' })
  await member.call('machine_move', { from: 'a', to: 'b' })
  await member.call('machine_remove', { path: 'b' })
  await member.call('machine_exec', { command: 'rm -r *', cwd: 'docs', stdin: 'hunter2' })
  const entries = (await environment.audit({ limit: 5 })).reverse()
  assert.deepEqual(entries.map(({ tool, detail, cwd, verdict }) => [tool, detail, cwd, verdict]), [
    ['machine_write', 'a', undefined, 'allowed'],
    ['machine_edit', 'a', undefined, 'allowed'],
    ['machine_move', 'a\nb', undefined, 'allowed'],
    ['machine_remove', 'b', undefined, 'allowed'],
    ['machine_exec', 'rm -r *', 'docs', 'refused'],
  ])
  assert.doesNotMatch(JSON.stringify(entries), /hunter2/)
})

test('the page has a different name for each tool, in both languages', () => {
  const tools = world.host.app.chatluna.platform.getTools().value.filter((name) => name.startsWith('machine_'))
  assert.ok(tools.length >= 10)
  for (const locale of ['en-US', 'zh-CN']) {
    assert.equal(new Set(tools.map((tool) => labels(locale)[tool]).filter(Boolean)).size, tools.length)
  }
})

test('a call that is refused for its machine keeps its command, paths or keys', async () => {
  await world.configure({ authority: 3 })
  for (const [tool, args, detail] of [
    ['machine_exec', { command: 'id' }, 'id'],
    ['machine_read', { path: '/etc/shadow' }, '/etc/shadow'],
    ['machine_move', { from: 'a', to: 'b' }, 'a\nb'],
    ['machine_job', { action: 'write', id: '1', input: 'y<Enter>' }, 'write 1 y<Enter>'],
  ]) {
    await world.member.call(tool, args)
    const entry = await world.lastEntry()
    assert.deepEqual([entry.tool, entry.detail, entry.rule], [tool, detail, 'permission'])
  }
})

test('a move that asks about one end keeps both', async () => {
  await world.answer('deny', world.member, 'machine_move', { from: 'a', to: '../out/b' })
  assert.equal((await world.lastEntry()).detail, ['a', '../out/b', path.join(world.out, 'b')].join('\n'))
})

test('an answer from someone who cannot approve is logged as refused', async () => {
  await world.member.say('machine.approve abcd hour')
  const { tool, detail, requester, verdict, rule } = await world.lastEntry()
  assert.deepEqual([tool, detail, requester], ['machine.approve', 'abcd hour', world.member.uid])
  assert.deepEqual([verdict, rule], ['refused', 'not-approver'])
  for (const locale of ['en-US', 'zh-CN']) assert.ok(messages[locale]['chatluna-environment'].page.audit.rules[rule])
})

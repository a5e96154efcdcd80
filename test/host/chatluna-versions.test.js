// The shapes of ChatLuna 1.4 and of chatluna-character, taken from their sources.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { after, beforeEach, test } = require('node:test')
const { agentOf, imitateChatLuna14 } = require('../support/chatluna-1.4')
const { startDockerd } = require('../support/dockerd')
const { usePolicyHost } = require('../support/policy-host')
const { promptOf } = require('../support/prompt')
const { temporaryFolder } = require('../support/service')

const REPLACED = 'Wrote 0 bytes to f. It replaced a file of 0 bytes.'
const world = usePolicyHost()
const starting = startDockerd()
let chatluna
beforeEach(async () => {
  // ChatLuna registers its own prompt stages on its first turn.
  if (!chatluna) await world.admin.run()
  chatluna ??= imitateChatLuna14(world.host)
  await world.configure({ workspacePerConversation: true })
})
after(async () => (await starting).stop())

const write = (configurable, content = '') => world.invoke('machine_write', { path: 'f', content }, configurable)
const read = (configurable) => world.invoke('machine_read', { path: 'f' }, configurable)
const sandboxIds = async () => (await world.host.environment.sandboxes('docker')).map((it) => it.conversationId)

async function offerSandbox() {
  const { environment } = world.host
  await environment.save({ ...(await starting).config, authority: 1 })
  await environment.saveScene({ id: 'global', defaultMachine: 'docker', allowedMachines: ['docker'] })
}

async function offerSecondMachine() {
  const root = temporaryFolder()
  await world.host.environment.save({ kind: 'local', name: 'other', root })
  await world.host.environment.saveScene({ id: 'global', allowedMachines: ['local', 'other'] })
  return root
}

test('sub-agents at any depth work in the conversation that started them', async () => {
  const session = world.admin.session()
  await write(agentOf(session, 'root'), 'of the root')
  const child = agentOf(session, 'subagent:1', { parentConversationId: 'root' })
  assert.match(await read(child), /of the root/)
  await promptOf(world.host, child)
  assert.match(await read(agentOf(session, 'subagent:2', { parentConversationId: 'subagent:1' })), /of the root/)
  assert.deepEqual(fs.readdirSync(world.workspace), ['root'])

  const unrelated = agentOf(world.admin.session(), 'subagent:3', { parentConversationId: 'subagent:1' })
  assert.match(await read(unrelated), /belongs to no conversation/)
})

test('the prompt speaks only of tools that the mask lets the model have', async () => {
  const session = world.admin.session('<file src="data:text/plain;base64,AA==" title="posted.txt"/>')
  const under = (mode, names, more) =>
    promptOf(world.host, agentOf(session, 'c', { toolMask: { mode, allow: names, deny: names }, ...more }))
  assert.match(await under('all', []), /Machines for[^]*posted\.txt/)
  assert.match(await under('deny', ['machine_save_attachment']), /^(?![^]*posted\.txt)[^]*Machines for/)
  assert.doesNotMatch(await under('allow', ['web_search']), /machine/i)
  assert.doesNotMatch(await under('allow', [], { parentConversationId: 'p' }), /machine/i)
})

test('each tool is on for ChatLuna, off for characters, and not hidden with the computer tools', () => {
  const { platform } = world.host.app.chatluna
  const metas = platform.getTools().value.map((name) => platform.getTool(name).meta)
  assert.ok(metas.length >= 10)
  for (const { source, tags, defaultAvailability } of metas) {
    assert.deepEqual([source, tags.includes('computer')], ['extension', false])
    assert.deepEqual(defaultAvailability, { enabled: true, main: true, chatluna: true, characterScope: 'none' })
  }
})

test('after a switch, commands act on the current conversation and not on the one last spoken in', async () => {
  const { admin } = world
  await offerSandbox()
  const [first, second] = [await chatluna.clear(admin), await chatluna.clear(admin)]
  for (const id of [first, second]) {
    await promptOf(world.host, agentOf(admin.session(), id))
    await write(agentOf(admin.session(), id))
  }
  await chatluna.switchTo(admin, first)
  assert.match(await admin.say('machine.reset'), /sandbox on docker is gone/)
  assert.deepEqual(await sandboxIds(), [second])
})

test('a choice stays with its conversation, and one that belongs to others needs authority 3', async () => {
  const { admin, member } = world
  const other = await offerSecondMachine()
  const chosen = await chatluna.clear(admin)
  await admin.say('machine.use other')
  await write(agentOf(admin.session(), await chatluna.clear(admin)))
  assert.deepEqual(fs.readdirSync(other), [])
  await write(agentOf(admin.session(), chosen))
  assert.deepEqual(fs.readdirSync(other), ['f'])

  await chatluna.clear(member)
  assert.match(await member.say('machine.use local'), /now uses local/)
  await chatluna.switchTo(member, chosen)
  assert.match(await member.say('machine.use local'), /authority 3/)
})

test('at a member\'s quota, one sandbox that chatluna.clear left behind gives way', async () => {
  const { member, host: { environment } } = world
  await offerSandbox()
  const inGroup = await chatluna.clear(member.in('group'))
  const ids = [inGroup, 'of-another-plugin']
  while (ids.length < 10) ids.push(await chatluna.clear(member))
  const [, , withJob, oldest] = ids
  for (const id of ids) {
    const machine = await environment.open('docker', id, { quotaOwner: member.uid })
    if (id === withJob) await machine.startJob({ command: 'sleep 600' })
  }

  const current = await chatluna.clear(member)
  const results = await Promise.all([1, 2, 3].map(() => write(agentOf(member.session(), current))))
  assert.deepEqual(results.sort(), ['Wrote 0 bytes to f.', REPLACED, REPLACED])
  assert.deepEqual(new Set(await sandboxIds()), new Set([...ids.filter((id) => id !== oldest), current]))
  assert.equal((await environment.audit()).filter(({ conversationId }) => conversationId === oldest).length, 1)

  await world.host.reload()
  await chatluna.switchTo(member, oldest)
  assert.match(await write(agentOf(member.session(), oldest)), /^Note: this conversation's sandbox was lost/)
  assert.equal(await write(agentOf(member.session(), oldest)), REPLACED)
})

test('a character\'s user 555 and group 555 share nothing, and the first keeps what is stored under 555', async () => {
  const user = await world.host.user('555', 4)
  const turnOf = (chat) => ({ session: chat.session(), conversationId: '555' })
  const [inGroup, direct] = [world.admin.in('555'), user].map(turnOf)
  await (await world.host.environment.open('local', '555')).write('f', 'from before')
  assert.match(await read(inGroup), /from before/)
  await world.host.reload()
  assert.match(await read(direct), /does not exist/)
  assert.match(await read(inGroup), /from before/)
})

for (const conversationId of ['777', 'mock:guild:888']) {
  test(`commands reach the character's conversation ${conversationId}`, async (t) => {
    const character = world.host.app.plugin((ctx) => ctx.set('chatluna_character', {}))
    t.after(() => character.dispose())
    const group = world.admin.in(conversationId.slice(-3))
    const other = await offerSecondMachine()
    await chatluna.clear(group)
    await group.say('machine.use other')
    await write({ session: group.session(), conversationId })
    assert.deepEqual(fs.readdirSync(other), ['f'])

    await (await world.host.environment.open('other', conversationId)).startJob({ command: 'sleep 600' })
    assert.match(await group.say('machine.jobs'), /sleep 600/)
    await group.say('machine.use')
    assert.match(await read({ session: group.session(), conversationId }), /does not exist/)
  })
}

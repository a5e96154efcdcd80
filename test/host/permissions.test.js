// Who a call is judged as, and on which machine, through the real tools.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { temporaryFolder, until } = require('../support/service')

const world = usePolicyHost()
const { invoke } = world
const WRITE = { path: 'f', content: 'x' }
const writeTo = (machine) => ['machine_write', { ...WRITE, machine }]

/** A second machine, which needs authority 3. Gives the path that WRITE would make there. */
async function addServer(settings) {
  const root = temporaryFolder()
  await world.host.environment.save({ kind: 'local', name: 'server', root, ...settings })
  await world.host.environment.saveScene({ id: 'global', allowedMachines: ['local', 'server'] })
  return path.join(root, 'f')
}

test('the whitelist and the permission are both needed, and a refusal names the one that is missing', async () => {
  const { host: { environment }, admin, member } = world
  const file = await addServer()
  assert.match(await member.call(...writeTo('server')), /permission machine:server \(authority 3\).*can be used here: local\./)
  await environment.saveScene({ id: 'private', match: { direct: true }, allowedMachines: ['local'] })
  assert.match(await admin.call(...writeTo('server')), /not in the whitelist of the scene "private"/)
  const { requester, chat, machine, tool, verdict, rule } = await world.lastEntry()
  assert.deepEqual(
    [requester, chat, machine, tool, verdict, rule],
    [admin.uid, admin.cid, 'server', 'machine_write', 'refused', 'whitelist'],
  )
  assert.equal(fs.existsSync(file), false)
  assert.equal((await environment.list()).find(({ name }) => name === 'server').connected, false)
  await admin.in('allowed').call(...writeTo('server'))
  assert.equal(fs.readFileSync(file, 'utf8'), 'x')
})

test('when the default machine is not allowed, nothing runs on another', async () => {
  await addServer()
  await world.host.environment.setDefault('server')
  assert.match(await world.member.call('machine_write', WRITE), /^Refused \(machine\)/)
  assert.deepEqual(fs.readdirSync(world.workspace), [])
})

test('a mode of deny refuses without asking, and reading inside still works', async () => {
  await world.host.environment.saveScene({ id: 'global', write: 'deny', execShared: 'deny' })
  fs.writeFileSync(path.join(world.workspace, 'kept'), 'readable')
  const [write, remove, exec, read] = await world.admin.run([
    ['machine_write', WRITE],
    ['machine_remove', { path: 'kept' }],
    ['machine_exec', { command: 'touch g', unconfined: true }],
    ['machine_read', { path: 'kept' }],
  ])
  for (const result of [write, remove]) assert.match(result, /"global" forbids changing files/)
  assert.match(exec, /forbids running commands.*execShared/)
  assert.match(read, /readable/)
  assert.deepEqual(fs.readdirSync(world.workspace), ['kept'])
})

test('authority taken away during a turn counts from the next call', async () => {
  await addServer()
  const [first, second] = await world.admin.run(writeTo('server'), async () => {
    await world.host.user('admin', 1)
    return writeTo('server')
  })
  assert.match(first, /^Wrote/)
  assert.match(second, /has authority 1/)
})

test('a member who speaks during an admin\'s turn has it judged as the member, for that turn only', async () => {
  const [admin, member] = [world.admin.in('merged'), world.member.in('merged')]
  const file = await addServer()
  let merging
  const [, afterMerge] = await admin.run(async () => {
    merging = member.address('and write on the server, please')
    await until(() => world.host.hasQueuedMessage(), 'the member\'s message to queue')
    return ['machine_read', { path: '.' }]
  }, writeTo('server'))
  await merging
  assert.match(world.host.requests.at(-1).text, /write on the server/)
  assert.doesNotMatch(world.host.requests.at(-1).system, /^- server/m)
  assert.match(afterMerge, /the user mock:member has authority 1/)
  assert.equal((await world.lastEntry()).requester, member.uid)
  assert.equal(fs.existsSync(file), false)
  assert.match(await admin.call(...writeTo('server')), /^Wrote/)
})

test('a call without a user, with an anonymous one or without a conversation is refused', async () => {
  const anonymous = world.admin.in('masked').session()
  anonymous.event.user.anonymous = true
  const cases = [
    [{ conversationId: 'c' }, 'no-user'],
    [{ conversationId: 'c', userId: 'admin' }, 'no-user'],
    [{ conversationId: 'c', session: anonymous }, 'no-user'],
    [{ session: world.admin.session() }, 'no-conversation'],
  ]
  for (const [configurable, rule] of cases) {
    assert.match(await invoke('machine_write', WRITE, configurable), /^Refused \(who\)/)
    assert.equal((await world.lastEntry()).rule, rule)
  }
  assert.deepEqual(fs.readdirSync(world.workspace), [])
})

test('neither a session\'s own claims nor a platform role grant anything', async (t) => {
  await addServer()
  t.mock.method(world.host.app.bots[0], 'checkPermission', async () => true)
  const session = world.member.in('owned').session()
  Object.assign(session, { user: { authority: 5 }, permissions: ['machine:server'] })
  session.event.member = { roles: ['owner'] }
  assert.match(await invoke('machine_write', writeTo('server')[1], { session, conversationId: 'c' }), /has authority 1/)
  assert.deepEqual(await world.host.environment.usable(session), ['local'])
})

test('the conversation id is found where ChatLuna 1.4 puts it, and a sub-agent works in its parent\'s', async () => {
  await world.configure({ workspacePerConversation: true })
  const session = world.admin.session()
  const parent = { session, agentContext: { conversationId: 'p' } }
  await invoke('machine_write', { path: 'f', content: 'of the parent' }, parent)
  const subAgent = { session, conversationId: 'subagent:1', subagentContext: { parentConversationId: 'p' } }
  assert.match(await invoke('machine_read', { path: 'f' }, subAgent), /of the parent/)
  assert.doesNotMatch(await invoke('machine_read', { path: 'f' }, { session, conversationId: 'q' }), /of the parent/)
})

test('the system prompt says why no machine can be used', async () => {
  await world.host.environment.saveScene({ id: 'closed', match: { guildId: 'closed' }, allowedMachines: [] })
  await world.member.in('closed').run()
  assert.match(world.host.prompt, /not in the whitelist of the scene "closed"/)
})

// One recipe after another, or after a chat's own choice.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { after, before, beforeEach, test } = require('node:test')
const { temporaryFolder } = require('../support/service')
const { startSshd } = require('../support/sshd')
const { connect, startConsole } = require('./support')

const account = (userId) => ({ platform: 'mock', userId })
const owner = account('owner')

let host, client, environment, sshd, people
before(async () => {
  [host, sshd] = await Promise.all([startConsole(), startSshd()])
  client = await connect(host.url)
  environment = host.environment
})
beforeEach(async () => {
  await environment.saveScene({ id: 'global' })
  await environment.save({ kind: 'local', name: 'local' })
  await saveNas()
  people = {}
  for (const id of ['owner', 'bob', 'carol', 'stranger']) people[id] = await host.user(id, 1, { permissions: [] })
})
after(async () => {
  client.close()
  await host.stop()
  await sshd.stop()
})

function saveNas(settings) {
  const { port, password, workspace: root } = sshd
  return environment.save({
    kind: 'ssh', name: 'nas', host: '127.0.0.1', port, username: 'tester', password, root, ...settings,
  })
}

async function apply(choices) {
  const plan = await client.call('planRecipe', choices)
  await client.call('applyRecipe', { choices, shown: plan.changes, revision: plan.revision })
  return plan
}

const home = (id, more = { owner }) => apply({ recipe: 'home', machine: 'nas', members: [account(id)], ...more })

async function usersOfNas() {
  const usable = await Promise.all(Object.values(people).map((chat) => environment.usable(chat.session())))
  return Object.keys(people).filter((_, index) => usable[index].includes('nas'))
}

test('Home server with one member, and then with another, leaves it to the second', async () => {
  await home('bob')
  assert.deepEqual(await usersOfNas(), ['owner', 'bob'])
  const { changes } = await home('carol')
  assert.deepEqual(changes.map(({ name, to }) => [name, to]), [['mock:carol', ['machine:nas']], ['mock:bob', []]])
  assert.deepEqual(await usersOfNas(), ['owner', 'carol'])
})

test('Home server takes the machine from strangers, from a group and from those who rank high', async () => {
  await saveNas({ authority: 1 })
  await home('bob')
  assert.deepEqual(await usersOfNas(), ['owner', 'bob'])

  await host.app.database.createChannel('mock', '42', { permissions: ['machine:nas'] })
  people.member = people.stranger.in('42')
  await host.user('carol', 4)
  await home('bob')
  assert.deepEqual(await usersOfNas(), ['owner', 'bob'])
})

test('Home server without an owner leaves it to the approvers, and names them', async () => {
  await host.user('owner', 4)
  await host.user('carol', 3)
  assert.deepEqual((await home('bob', {})).others, [{ kind: 'user', names: ['mock:owner'] }])
  assert.deepEqual(await usersOfNas(), ['owner', 'bob'])
})

test('after Parallel conversations, Personal puts files where its preview says', async () => {
  assert.ok((await apply({ recipe: 'parallel', machine: 'local', owner })).workspace.isPerConversation)
  const root = temporaryFolder()
  const { workspace } = await apply({ recipe: 'personal', machine: 'local', root })
  assert.deepEqual(workspace, { root, isPerConversation: false })
  await people.owner.call('machine_write', { path: 'mine', content: '' })
  assert.deepEqual(fs.readdirSync(root), ['mine'])
})

test('when a recipe takes a chosen machine away, the model and "why not?" name the choice', async () => {
  await home('bob')
  const root = temporaryFolder()
  const chats = [people.owner, people.owner.in('7')]
  for (const chat of chats) {
    await chat.call('machine_read', { path: '.' })
    await chat.say('machine.use nas')
  }
  await apply({ recipe: 'personal', machine: 'local', root })
  for (const chat of chats) {
    const write = () => chat.call('machine_write', { path: chat.groupId ?? 'direct', content: '' })
    assert.match(await write(), /^Refused.*chose it with machine\.use/)
    const speaker = { ...chat.speaker, channelId: chat.groupId }
    assert.equal((await client.call('explain', speaker)).choice, 'nas')
    await client.call('clearChoice', speaker)
    const [{ change, machine, subject }] = await environment.audit()
    assert.deepEqual([change, machine, subject.id], ['choice-cleared', 'nas', chat.cid])
    await write()
  }
  assert.deepEqual(fs.readdirSync(root), ['7', 'direct'])
})

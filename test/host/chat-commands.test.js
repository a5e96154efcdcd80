const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { temporaryFolder } = require('../support/service')

const world = usePolicyHost()
const write = (name) => ['machine_write', { path: name, content: 'x' }]

/** Gives the workspace of a second machine, which needs authority 2. */
async function addServer() {
  const root = temporaryFolder()
  await world.host.environment.save({ kind: 'local', name: 'server', root, authority: 2 })
  await world.host.environment.saveScene({ id: 'global', allowedMachines: ['local', 'server'], execShared: 'allow' })
  return root
}

test('machine lists what this user may use here, or says why there is nothing', async () => {
  const { host, trusted, member } = world
  await addServer()
  assert.match(await trusted.say('machine'), /can use here:\n- local \(local\), in use\n- server \(local\)$/)
  assert.doesNotMatch(await member.say('machine'), /server/)
  await host.environment.saveScene({ id: 'closed', match: { guildId: 'g' }, allowedMachines: [] })
  assert.match(await member.in('g').say('machine'), /no machine that you can use here\.\n.*whitelist of the scene closed/)
})

test('a sentence that starts with the word machine goes to the model', async () => {
  for (const rest of [
    ' learning is fun', ' learning', ' user guide', ' job losses worry me', ' jobs are scarce',
    ' reset local files, please', ' 是什么', '.py', '.js is broken', '. Then what?', 'ry', ' rest-api',
  ]) assert.equal(await world.member.say(`machine${rest}`), 'ok', rest)
})

test('a mistyped command gets a hint, and runs nothing', async () => {
  for (const [rest, name] of [
    [' aprove abcd hour', 'approve'], [' dney abcd', 'deny'], [' JOB', 'jobs'], ['.rest', 'reset'],
    ['.us local', 'use'], ['。approve abcd', 'approve'], ['.approveabcd', 'approve'], ['.approve[abcd]', 'approve'],
  ]) {
    const reply = await world.admin.in('g').say(`machine${rest}`)
    assert.equal(reply, `There is no such command. Did you mean machine.${name}?`)
  }
  assert.match(await world.admin.say('machine use local'), /now uses local/)
  assert.match(await world.admin.say('machine deny abcd too risky'), /^No request with the code abcd/)
})

test('where Koishi has no prefix, a group is shown commands after an @', async (t) => {
  const { config } = world.host.app.koishi
  const { prefix } = config
  t.after(() => (config.prefix = prefix))
  config.prefix = []
  const [{ selfId }] = world.host.app.bots
  assert.match(await world.admin.in('g').say(`<at id="${selfId}"/> machine.revoke x`), / @\S+ machine\.grants lists/)
  assert.match(await world.admin.say('machine.revoke x'), /id\. machine\.grants lists/)
})

test('machine.use moves one conversation, outlasts a restart, and ends with the machine', async () => {
  const { host, trusted, admin } = world
  const root = await addServer()
  await trusted.run()
  assert.match(await trusted.say('machine.use server'), /now uses server/)
  await host.restart()
  await trusted.call(...write('chosen'))
  await admin.call(...write('default'))
  assert.deepEqual([fs.readdirSync(root), fs.readdirSync(world.workspace)], [['chosen'], ['default']])
  await host.environment.remove('server')
  await addServer()
  assert.match(await trusted.say('machine'), /local \(local\), in use/)
})

test('a machine can be chosen before the first message, and machine.use alone undoes that', async () => {
  const root = await addServer()
  const newcomer = await world.host.user('new', 2)
  await newcomer.say('machine.use server')
  await newcomer.call(...write('chosen'))
  assert.match(await newcomer.say('machine.use'), /default machine/)
  await newcomer.call(...write('default'))
  assert.deepEqual([fs.readdirSync(root), fs.readdirSync(world.workspace)], [['chosen'], ['default']])
})

test('the commands need the machine\'s permission, and in a group use and reset need authority 3', async () => {
  const { admin, trusted, member } = world
  await addServer()
  for (const command of ['use', 'jobs', 'reset']) {
    assert.match(await member.say(`machine.${command} server`), /needs the permission machine:server/)
  }
  assert.equal(await member.say('machine.use &lt;b/&gt;'), 'There is no machine named <b/>.')
  for (const command of ['use server', 'use', 'reset']) {
    assert.match(await trusted.in('shared').say(`machine.${command}`), /needs authority 3/)
  }
  assert.equal((await world.lastEntry()).rule, 'shared-conversation')
  await admin.in('shared').say('machine.use server')
  assert.match(await member.in('shared').call(...write('f')), /permission machine:server/)
})

test('a group\'s conversation needs authority 3 from a direct chat too', async () => {
  const { host: { app: { database } }, host } = world
  const visitor = await host.user('visitor', 2)
  await visitor.in('joined').run()
  const [{ defaultRoomId }] = await database.get('chathub_user', { userId: 'visitor', groupId: 'joined' })
  await database.upsert('chathub_user', [{ userId: 'visitor', groupId: '0', defaultRoomId }])
  assert.match(await visitor.say('machine.reset'), /needs authority 3/)
})

test('machine.jobs lists a conversation\'s jobs, even after a reload, and machine.reset ends just those', async () => {
  const { host, trusted, member } = world
  await addServer()
  assert.match(await trusted.say('machine.jobs'), /no jobs on local/)
  await trusted.run(write('kept'), ['machine_exec', { command: 'sleep 300 # <at type="all"/>', background: true }])
  await member.call('machine_exec', { command: 'sleep 301', background: true })
  await host.reload()
  assert.match(await trusted.say('machine.jobs'), /\(1 of 1\):\n- \S+ \[running] sleep 300 # <at type="all"\/>$/)
  assert.match(await trusted.say('machine.reset'), /jobs on local have ended/)
  assert.doesNotMatch(await trusted.say('machine.jobs'), /running/)
  assert.match(await member.say('machine.jobs'), /\[running] sleep 301/)
  assert.ok(fs.existsSync(path.join(world.workspace, 'kept')))
  await member.say('machine.reset')
})

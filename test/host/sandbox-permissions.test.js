// The rules that concern sandboxes, on a real Docker engine.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')
const { PROMPT, startTerminal } = require('../support/model-terminal')

const world = usePolicyHost()
const starting = startDockerd()
after(async () => (await starting).stop())

const exec = (command) => ['machine_exec', { command }]
const sandboxes = () => world.host.environment.sandboxes('docker')

/** Makes a Docker machine the only one, for everyone. */
async function offerSandbox(settings, modes) {
  const { environment } = world.host
  await environment.save({ ...(await starting).config, authority: 1, ...settings })
  await environment.saveScene({ id: 'global', defaultMachine: 'docker', allowedMachines: ['docker'], ...modes })
}

test('a newcomer runs commands and reads anywhere in a sandbox unasked', async () => {
  await offerSandbox()
  assert.match(await world.member.call(...exec('echo hello')), /hello/)
  assert.equal((await world.lastEntry()).action, 'execIsolated')
  assert.match(await world.member.call('machine_read', { path: '/etc/passwd' }), /root:x/)
})

test('in a sandbox a read-only command is an ordinary one, and the model is told', async () => {
  await offerSandbox({}, { execIsolated: 'ask', execReadOnly: 'allow' })
  const { action, result } = await world.answer('once', world.admin, 'machine_exec', { command: ':', read_only: true })
  assert.equal(action, 'execIsolated')
  assert.match(result, /^read_only is not available here/)
})

test('no sandbox is made for a call that is refused or denied, nor to list jobs', async () => {
  await offerSandbox({}, { execIsolated: 'ask', write: 'deny' })
  await world.answer('deny', world.member, ...exec('true'))
  assert.match(await world.member.call('machine_write', { path: 'f', content: '' }), /^Refused/)
  assert.match(await world.member.say('machine.jobs'), /no jobs/)
  assert.deepEqual(await (await starting).containers(), [])
})

test('a writable mount outside the workspace makes a sandbox\'s commands count as shared', async () => {
  const source = fs.mkdtempSync(path.join((await starting).folder, 'mount-'))
  const cases = [
    [{ target: '/data' }, 'execIsolated'],
    [{ target: '/work/data', writable: true }, 'execIsolated'],
    [{ target: '/workshop', writable: true }, 'execShared'],
  ]
  for (const [mount, action] of cases) {
    await offerSandbox({ mounts: [{ source, ...mount }] }, { execIsolated: 'deny', execShared: 'deny' })
    await world.member.call(...exec('true'))
    assert.equal((await world.lastEntry()).action, action)
  }
})

const write = (file) => ['machine_write', { path: file, content: 'x' }]

test('writeOutsideIsolated decides a write elsewhere in a sandbox, and write can only make that stricter', async () => {
  const { member } = world
  await offerSandbox()
  assert.equal((await world.answer('deny', member, ...write('/tmp/a'))).action, 'writeOutside')
  await offerSandbox({}, { writeOutsideIsolated: 'allow' })
  await member.call(...write('/tmp/a'))
  await member.call('machine_move', { from: '/tmp/a', to: '/etc/a' })
  assert.match(await member.call(...exec('cat /etc/a')), /stdout:\nx/)
  await offerSandbox({}, { writeOutsideIsolated: 'allow', write: 'ask' })
  assert.deepEqual((await world.answer('deny', member, ...write('/tmp/b'))).paths, ['/tmp/b'])
  for (const [modes, rule] of [
    [{ writeOutsideIsolated: 'deny' }, 'writeOutsideIsolated'],
    [{ writeOutsideIsolated: 'deny', write: 'ask' }, 'writeOutsideIsolated'],
    [{ writeOutsideIsolated: 'allow', write: 'deny' }, 'write'],
  ]) {
    await offerSandbox({}, modes)
    assert.match(await member.call(...write('/tmp/b')), new RegExp(`^Refused .* that scene's ${rule}\\.$`))
  }
})

test('writeOutsideIsolated never reaches a writable mount, also by a link or by the folder above it', async () => {
  const { member } = world
  const source = fs.mkdtempSync(path.join((await starting).folder, 'mount-'))
  const modes = { writeOutsideIsolated: 'allow', execShared: 'allow' }
  await offerSandbox({ mounts: [{ source, target: '/srv/data', writable: true }] }, modes)
  await member.call(...exec('ln -s /srv/data /tmp/link'))
  assert.doesNotMatch(await member.call(...write('/srv/data2')), /^(Refused|Error|Waiting)/)
  for (const call of [
    write('/srv/data/f'),
    write('/tmp/link/f'),
    ['machine_move', { from: '/srv/data2', to: '/srv/data/f' }],
    ['machine_move', { from: '/srv', to: '/moved' }],
  ]) assert.equal((await world.answer('deny', member, ...call)).action, 'writeOutside')
  assert.deepEqual(fs.readdirSync(source), [])
})

test('typing into a sandbox\'s terminal is judged as its start was, whatever the mounts are now', async () => {
  const { member, lastEntry } = world
  await offerSandbox()
  const shell = await startTerminal(member.call.bind(member), 'PS1=\'ok> \' sh -i', PROMPT)
  await shell.type('echo $((6 * 7))<Enter>', /\n42\nok>$/)
  const { action, verdict } = (await world.host.environment.audit()).find(({ detail }) => detail.endsWith('<Enter>'))
  assert.deepEqual([action, verdict], ['execIsolated', 'allowed'])

  const source = fs.mkdtempSync(path.join((await starting).folder, 'mount-'))
  const mounts = [{ source, target: '/shared', writable: true }]
  await offerSandbox({ mounts }, { execIsolated: 'deny', execShared: 'allow' })
  assert.match(await member.call('machine_job', { action: 'write', id: shell.id, input: 'id<Enter>' }), /^Refused/)
  assert.equal((await lastEntry()).rule, 'execIsolated')
})

test('a user below authority 3 starts at most ten sandboxes', async () => {
  const { host: { environment }, trusted, admin } = world
  await offerSandbox()
  for (let index = 0; index < 10; index++) await environment.open('docker', `c${index}`, { quotaOwner: trusted.uid })
  assert.match(await trusted.call(...exec('true')), /^Error \(LIMIT\)/)
  await world.host.user('trusted', 3)
  for (const chat of [trusted, admin]) assert.match(await chat.call(...exec('echo started')), /started/)
})

test('a history clear keeps the sandbox, while machine.reset and a deletion destroy only their own', async () => {
  const { host, admin, member } = world
  await offerSandbox()
  for (const chat of [admin, member]) await chat.call(...exec('echo kept > f'))
  await member.say('chatluna.room.clear')
  host.app.emit('chatluna/clear-chat-history', await member.conversationId())
  assert.match(await member.call(...exec('cat f')), /kept/)

  assert.match(await member.say('machine.reset'), /sandbox on docker is gone/)
  assert.deepEqual((await sandboxes()).map(({ conversationId }) => conversationId), [await admin.conversationId()])
  assert.match(await member.call(...exec('cat f')), /No such file/)

  host.app.emit('chatluna/after-conversation-delete', { conversation: { id: await member.conversationId() } })
  await until(async () => (await (await starting).containers()).length === 1, 'the sandbox to go')
  assert.match(await admin.call(...exec('cat f')), /kept/)
})

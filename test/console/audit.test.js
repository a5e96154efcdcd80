// What the audit log says of changes that are made on the page and through the service.
const assert = require('node:assert/strict')
const { after, before, test } = require('node:test')
const { ADMIN, METHODS, connect, startConsole } = require('./support')

/** Never connected to: saving an SSH machine opens nothing. */
const NAS = { kind: 'ssh', name: 'nas', host: 'nas.invalid', username: 'bot', root: '/work' }

let host, client
const called = new Set()
before(async () => {
  host = await startConsole({ auth: true })
  client = await connect(host.url)
  await client.send('login/password', ADMIN.username, ADMIN.password)
})
after(async () => {
  client.close()
  await host.stop()
})

/** The changes that the work adds to the log, oldest first. All must be by the one who is named. */
async function logged(by, work) {
  const [{ id: last = 0 } = {}] = await host.environment.audit()
  await work()
  const entries = (await host.environment.audit()).filter(({ id, change }) => id > last && change).reverse()
  for (const { requester } of entries) assert.equal(requester, by)
  return entries.map(({ change, machine, conversationId, detail }) => (
    [change, machine, conversationId, ...detail.split('\n')].filter(Boolean)
  ))
}

function onPage(method, input) {
  called.add(method)
  return logged('console:admin', () => client.call(method, input))
}

const save = (config, clearSecrets = []) => onPage('save', { config, create: false, clearSecrets })

test('a machine\'s changes are logged field by field, with no value of a secret or a variable', async () => {
  assert.deepEqual(await save({ ...NAS, password: 'hunter2', env: { TOKEN: 'hunter3', OLD: '' } }), [[
    'machine-added', 'nas', 'kind: ∅ → "ssh"', 'root: ∅ → "/work"', 'env: +"TOKEN" +"OLD"', 'host: ∅ → "nas.invalid"',
    'username: ∅ → "bot"', 'secrets: +"password"',
  ]])
  const edited = { ...NAS, authority: 1, env: { TOKEN: 'hunter4' } }
  assert.deepEqual(await save({ ...edited, password: 'hunter5' }), [
    ['machine-edited', 'nas', 'env: ~"TOKEN" -"OLD"', 'secrets: ~"password"', 'authority: ∅ → 1'],
  ])
  assert.deepEqual(await save(edited), [])
  assert.deepEqual(await save({ ...edited, privateKeyPath: 'key' }, ['password']), [
    ['machine-edited', 'nas', 'secrets: -"password"', 'privateKeyPath: ∅ → "key"'],
  ])
  assert.doesNotMatch(JSON.stringify(await host.app.database.get('chatluna_environment_audit', {})), /hunter/)
})

test('a long value hides no other field\'s change', async () => {
  const protectedPaths = Array.from({ length: 200 }, (_, index) => `/a/long/path/that/fills/the/entry/${index}`)
  const [entry] = await save({ kind: 'local', name: 'long', protectedPaths, note: 'n'.repeat(500), undoDays: 1 })
  assert.deepEqual(entry.slice(2).map((line) => line.split(':')[0]), ['kind', 'note', 'undoDays', 'protectedPaths'])
  assert.match(entry.at(-1), /…$/)
  const { to, omitted } = (await host.environment.audit())[0].edits.at(-1)
  assert.deepEqual([to.length + omitted, to], [200, protectedPaths.slice(0, 26)])
})

test('a scene\'s changes are logged, also those that follow from a deleted machine', async () => {
  const scene = { id: 'family', match: { guildId: '1' }, allowedMachines: ['nas'] }
  assert.deepEqual(await onPage('saveScene', { scene, create: true }), [
    ['scene-added', 'family', 'match.guildId: ∅ → "1"', 'allowedMachines: ∅ → ["nas"]'],
  ])
  assert.deepEqual(await onPage('saveScene', { scene: { ...scene, write: 'deny' }, create: false }), [
    ['scene-edited', 'family', 'write: ∅ → "deny"'],
  ])
  assert.deepEqual(await onPage('setDefault', { name: 'nas', allow: false }), [
    ['default-set', 'nas', 'global', 'defaultMachine: "local" → "nas"'],
  ])
  const [removal, ...scenes] = await onPage('remove', { name: 'nas' })
  assert.deepEqual(removal.slice(0, 3), ['machine-removed', 'nas', 'kind: "ssh" → ∅'])
  assert.deepEqual(scenes, [
    ['scene-edited', 'nas', 'global', 'defaultMachine: "nas" → ∅'],
    ['scene-edited', 'nas', 'family', 'allowedMachines: -"nas"'],
  ])
  assert.deepEqual(await onPage('removeScene', { id: 'family' }), [
    ['scene-removed', 'family', 'match.guildId: "1" → ∅', 'allowedMachines: [] → ∅', 'write: "deny" → ∅'],
  ])
})

test('approvers and permissions are logged, from a recipe too', async () => {
  for (const name of ['owner', 'second', 'member']) await host.user(name)
  const [owner, second, member] = ['owner', 'second', 'member'].map((userId) => ({ platform: 'mock', userId }))
  await host.environment.save({ kind: 'local', name: 'shared' })
  const choices = { recipe: 'parallel', machine: 'shared', owner, members: [member] }
  const { changes: shown } = await client.call('planRecipe', choices)
  assert.deepEqual(await onPage('applyRecipe', { choices, shown }), [
    ['machine-edited', 'shared', 'workspacePerConversation: ∅ → true'],
    ['scene-edited', 'global', 'allowedMachines: +"shared"', 'defaultMachine: ∅ → "shared"'],
    ['approver-named', 'mock:owner', 'authority: 1 → 4'],
    ['account-edited', 'mock:member', 'permissions: +"machine:shared"'],
  ])
  assert.deepEqual(await onPage('nameApprover', second), [['approver-named', 'mock:second', 'authority: 1 → 4']])
})

test('watching a job, killing it and closing are logged', async () => {
  const { id } = await (await host.environment.open('local', 'talk')).startJob({ command: 'sleep 600' })
  const job = { name: 'local', conversationId: 'talk', id }
  assert.deepEqual(await logged('console:admin', () => client.openStream('jobOutput', job)), [
    ['job-watched', 'local', 'talk', id],
  ])
  assert.deepEqual(await onPage('killJob', job), [['job-killed', 'local', 'talk', `${id}: sleep 600`]])
  assert.deepEqual(await onPage('close', job), [['conversation-closed', 'local', 'talk']])
  assert.deepEqual(await onPage('close', { name: 'local' }), [['machine-closed', 'local']])
})

test('a grant is logged under the name of who gave it and who revoked it', async () => {
  const waiting = (await host.user('alice')).call('machine_exec', { machine: 'local', command: 'true' })
  const { code } = await host.question()
  assert.equal((await onPage('answer', { code, answer: 'hour' }))[0][0], 'grant-given')
  await waiting
  assert.equal((await onPage('revokeGrant', (await host.environment.grants())[0]))[0][0], 'grant-ended')
})

test('giving and taking a machine, and clearing a chat\'s choice, are logged', async () => {
  const to = { platform: 'mock', userId: 'alice' }
  assert.deepEqual(await onPage('giveMachine', { machine: 'shared', to }), [
    ['account-edited', 'mock:alice', 'permissions: +"machine:shared"'],
  ])
  await (await host.user('alice')).say('machine.use shared')
  assert.deepEqual(await onPage('clearChoice', { ...to, direct: true }), [
    ['choice-cleared', 'shared', 'mock:private:alice'],
  ])
  const holder = { kind: 'user', id: (await host.app.database.getUser('mock', 'alice')).id }
  assert.deepEqual(await onPage('removeHolder', { holder, machine: 'shared', authority: 1, accepted: [] }), [
    ['account-edited', 'mock:alice', 'permissions: -"machine:shared"'],
  ])
})

test('an undo leaves one entry, found or not, and killing a job is no read', async () => {
  const owner = await host.user('owner', 4)
  async function entriesOf(tool, args) {
    const [{ id: after }] = await host.environment.audit()
    await owner.call(tool, { machine: 'local', ...args })
    return (await client.call('audit', { after, limit: 50 })).map(({ deed, action }) => [deed, action])
  }
  assert.deepEqual(await entriesOf('machine_undo'), [['machine.changes', 'read']])
  await entriesOf('machine_write', { path: 'a', content: '' })
  assert.deepEqual(await entriesOf('machine_undo'), [['machine.undo', 'write']])
  const machine = await host.environment.open('local', await owner.conversationId())
  const { id } = await machine.startJob({ command: 'sleep 600' })
  assert.deepEqual(await entriesOf('machine_job', { action: 'kill', id }), [['job.kill', 'killJob']])
})

test('making strangers ask is logged as the change of a scene', async () => {
  const [[change, id, ...edits], ...others] = await onPage('guardStrangers', {})
  assert.deepEqual([change, id, edits, others], ['scene-edited', 'newcomers', ['changeShared: ∅ → "ask"'], []])
})

test('the operator\'s changes to files are logged, and so are undoing and releasing them', async () => {
  const name = 'local'
  const changeOf = async (method, input) => (await onPage(method, { name, ...input })).map(([change]) => change)
  const latest = async () => (await client.call('changeSets', { name, offset: 0, limit: 1 })).sets[0].id
  assert.deepEqual(await changeOf('saveFile', { path: 'logged', text: 'a' }), ['file-created'])
  assert.deepEqual(await changeOf('moveFile', { path: 'logged', to: 'moved' }), ['file-moved'])
  assert.deepEqual(await changeOf('removeFile', { path: 'moved' }), ['file-removed'])
  assert.deepEqual(await changeOf('undoSet', { id: await latest() }), ['set-undone'])
  assert.deepEqual(await changeOf('releaseSet', { id: await latest() }), ['set-released'])
})

test('every method of the page is logged above, or in the tests of its feature, or changes nothing', () => {
  const loggedElsewhere = ['allowHost', 'cancelRebuild', 'closeTerminal', 'rebuild', 'wakeSandbox']
  const unlogged = (method) => !called.has(method) && !loggedElsewhere.includes(method)
  assert.deepEqual(Object.keys(METHODS).filter(unlogged).sort(), [
    'accounts', 'activity', 'approvals', 'audit', 'changeSets', 'changesIn', 'checkScene', 'compareChange',
    'conversationsOn', 'downloadFile', 'explain', 'findPath', 'hasUser', 'knownIds', 'listFolder', 'names', 'openFile',
    'overview', 'paste', 'people', 'planRecipe', 'planRemoval', 'refusals', 'resizeTerminal', 'strangers', 'terminals',
    'test',
  ])
})

test('a change through the service bears the plugin\'s name, and a refused one is not logged as made', async () => {
  const { chatluna_environment: environment } = await new Promise((apply) => {
    host.app.plugin({ name: 'backup', inject: ['chatluna_environment'], apply })
  })
  const changes = await logged('service:backup', async () => {
    await environment.save({ kind: 'local', name: 'copy' })
    await assert.rejects(environment.saveScene({ id: 'copy', defaultMachine: 'missing' }))
    await assert.rejects(environment.close('missing'))
    await environment.saveScene({ id: 'copy' })
    await environment.close('copy')
  })
  assert.deepEqual(changes.map(([change]) => change), ['machine-added', 'scene-added', 'machine-closed'])
  const { remove } = environment
  assert.equal((await logged('service', () => remove('copy')))[0][0], 'machine-removed')
})

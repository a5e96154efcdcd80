const assert = require('node:assert/strict')
const fs = require('node:fs')
const { after, before, describe, test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { temporaryFolder, until } = require('../support/service')
const { startSshd } = require('../support/sshd')
const { ADMIN, SIZE, connect, openTerminal, startConsole } = require('./support')

const LOCAL = { name: 'local' }

/** Tries all that the tools offer on the terminal that was opened last. */
async function assertOutOfReach({ environment }, user, terminal) {
  const { detail: id, machine } = (await environment.audit()).find(({ change }) => change === 'terminal-opened')
  assert.deepEqual(await environment.jobs(machine), [])
  assert.doesNotMatch(await user.call('machine_job', { action: 'list' }), new RegExp(id))
  for (const more of [{ action: 'output' }, { action: 'write', input: 'exit<Enter>' }, { action: 'kill' }]) {
    assert.match(await user.call('machine_job', { id, ...more }), /no such job|no job/i)
  }
  await terminal.run('echo $((6 * 9))-alive', /54-alive/)
}

describe('without plugin-auth', () => {
  let host, client
  before(async () => {
    host = await startConsole()
    client = await connect(host.url)
  })
  after(async () => {
    client.close()
    await host.environment.close('local')
    await host.stop()
  })

  test('a terminal is one job that outlives its stream and the plugin, and is audited but for its keys', async () => {
    const [first, twin] = await Promise.all([openTerminal(client, LOCAL), openTerminal(client, LOCAL)])
    await first.run('word=hush$((1 + 1)); stty size', /17 91/)
    await twin.sees(/17 91/)
    await client.call('resizeTerminal', { ...LOCAL, size: { columns: 50, rows: 9 } })
    await first.run('stty size', /9 50/)
    assert.equal((await host.environment.list())[0].conversations, 0)

    await host.reload()
    await until(() => host.app.console.listeners['chatluna-environment/call'], 'the page')
    const again = await openTerminal(client, LOCAL, { mayStart: false })
    await again.run('echo $word; stty size', /hush2\s+17 91/)
    assert.match(again.backlog(), /9 50/)
    assert.doesNotMatch(again.backlog(), /hush2/)

    const [{ endsAt }, ...others] = await client.call('terminals', LOCAL)
    assert.deepEqual([Math.round((endsAt - Date.now()) / 3_600_000), others], [8, []])
    await client.call('closeTerminal', LOCAL)
    await again.sees(/^/)
    assert.equal(await again.closed(), undefined)
    assert.deepEqual(await client.call('terminals', LOCAL), [])
    await assert.rejects(openTerminal(client, LOCAL, { mayStart: false }), { reason: 'terminal.ended' })
    const entries = (await host.environment.audit()).filter(({ change }) => change?.startsWith('terminal-'))
    assert.deepEqual(entries.map(({ change, requester }) => `${requester} ${change}`).reverse(),
      ['opened', 'resumed', 'resumed', 'closed'].map((change) => `console terminal-${change}`))
    assert.doesNotMatch(JSON.stringify(await host.environment.audit()), /hush/)
  })

  test('no model reaches it, a reset leaves it, and closing the machine ends it', async (t) => {
    t.after(host.approveAll())
    const owner = await host.user('owner', 4)
    const terminal = await openTerminal(client, LOCAL)
    await owner.call('machine_exec', { command: 'true' })
    await host.environment.close('local', '_operator')
    await assertOutOfReach(host, owner, terminal)
    assert.deepEqual(await (await host.environment.open('local', '_operator')).jobs(), [])
    await host.environment.close('local')
    await host.environment.open('local', 'chat')
    assert.deepEqual(await client.call('terminals', LOCAL), [])
  })

  test('over SSH, with a folder for each conversation, it starts in the whole root and makes no folder', async (t) => {
    const sshd = await startSshd()
    t.after(() => sshd.stop())
    await host.environment.save({ ...sshd.config, workspacePerConversation: true })
    const terminal = await openTerminal(client, { name: 'ssh' })
    await terminal.run('echo "[$PWD]"; exit', new RegExp(`\\[${sshd.workspace}]`))
    assert.equal(await terminal.closed(), undefined)
    assert.deepEqual(fs.readdirSync(sshd.workspace), [])
    await host.environment.remove('ssh')
  })

  test('in a sandbox it is not the conversation\'s; it wakes one, and never makes one', async (t) => {
    const engine = await startDockerd()
    t.after(async () => {
      await host.environment.remove('docker')
      await engine.stop()
    })
    await host.environment.save({ ...engine.config, root: '/work' })
    await host.environment.saveScene({ id: 'global', defaultMachine: 'docker', allowedMachines: ['docker'] })
    await assert.rejects(openTerminal(client, { name: 'docker', conversationId: 'none' }), { reason: 'sandbox.gone' })
    await assert.rejects(openTerminal(client, { name: 'docker' }), { code: 'INVALID' })
    const owner = await host.user('owner', 4)
    await owner.call('machine_write', { path: 'note', content: 'from-the-model' })
    const [{ conversationId, id }] = await host.environment.sandboxes('docker')
    const place = { name: 'docker', conversationId }
    const terminal = await openTerminal(client, place)
    await terminal.run('cat note', /from-the-model/)
    await assertOutOfReach(host, owner, terminal)
    assert.deepEqual((await client.call('terminals', { name: 'docker' })).map((each) => each.conversationId),
      [conversationId])

    await host.environment.save({ ...engine.config, root: '/work', idleMs: 300, maxJobMs: 300 })
    assert.equal((await terminal.closed()).reason, 'link.retired')
    await until(async () => (await host.environment.sandboxes('docker'))[0].state === 'paused', 'the suspend')
    await host.environment.save({ ...engine.config, root: '/work' })
    await (await openTerminal(client, place, { mayStart: false })).run('echo $((6 * 7))-woken', /42-woken/)

    await engine.docker.getContainer(id).remove({ force: true })
    await until(async () => !(await host.environment.list()).at(-1).connected, 'the link to end')
    await assert.rejects(openTerminal(client, place), { reason: 'sandbox.gone' })
    assert.deepEqual(await engine.containers(), [])
  })

  test('allowAnonymousConsole opens no terminal, and lets none be resized or ended', async (t) => {
    await host.environment.save({ kind: 'local', name: 'local', root: temporaryFolder() })
    await openTerminal(client, LOCAL)
    await host.reload({ allowAnonymousConsole: true })
    const remote = await connect(host.url, { host: 'nas.example', origin: 'http://nas.example' })
    t.after(remote.close)
    const refusal = { reason: 'console.stream-not-local' }
    await assert.rejects(openTerminal(remote, LOCAL), refusal)
    await assert.rejects(remote.call('resizeTerminal', { ...LOCAL, size: SIZE }), refusal)
    await assert.rejects(remote.call('closeTerminal', LOCAL), refusal)
  })
})

test('a user who loses authority can type no more', async (t) => {
  const host = await startConsole({ auth: true })
  const client = await connect(host.url)
  t.after(async () => {
    client.close()
    await host.environment.close('local')
    await host.stop()
  })
  await client.send('login/password', ADMIN.username, ADMIN.password)
  const terminal = await openTerminal(client, LOCAL)
  await terminal.run('echo $((6 * 7))', /42/)
  await host.app.database.set('user', { name: ADMIN.username }, { authority: 1 })
  await terminal.run('touch late')
  assert.equal((await terminal.closed()).reason, 'console.authority')
  assert.equal(await (await host.environment.open('local', 'chat')).stat('late'), undefined)
  assert.equal((await host.environment.audit()).find(({ change }) => change === 'terminal-opened').requester,
    'console:admin')
})

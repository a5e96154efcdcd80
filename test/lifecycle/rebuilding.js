const assert = require('node:assert/strict')
const { test } = require('node:test')
const { until } = require('../support/service')

const FILL = `mkdir -p sub/empty; echo 文 > 'sub/名 字'; echo x > run; chmod 751 run; touch -d '2020-01-02 03:04:05' run
  ln -s /usr/bin outward; ln -s sub inward; head -c 3000000 /dev/urandom > big; echo outside > /tmp/outside`
const DESCRIBE = 'find . | sort; stat -c "%a %Y" run; readlink outward; readlink inward; md5sum big sub/名*'

async function sh(machine, command) {
  const { exitCode, stdout, stderr } = await machine.exec({ command })
  assert.equal(exitCode, 0, stderr)
  return stdout
}

module.exports = (fixture) => {
  test('a rebuild keeps the workspace and the owner, ends every job, and needs no room in the quotas', async (t) => {
    const bot = await fixture.startBot(t, { network: false, maxRunning: 1, maxSandboxes: 1 })
    const machine = await bot.open('a', { quotaOwner: 'mei' })
    const before = { id: machine.id, files: await sh(machine, `${FILL}; ${DESCRIBE}`) }
    const jobs = await Promise.all([1, 2].map(() => machine.startJob({ command: 'sleep 100' })))
    await machine.releaseJob(jobs[1].id)
    const endings = Promise.all(jobs.map(({ id }) => machine.watchJob(id)))
    assert.deepEqual(await bot.save({ network: true }), { outdated: 1, lockedOut: 0 })

    await bot.environment.rebuild(bot.name)
    assert.deepEqual((await endings).map(({ state }) => state), ['killed', 'killed'])
    await bot.restart()
    const rebuilt = await bot.open('a')
    assert.equal(await sh(rebuilt, DESCRIBE), before.files)
    assert.equal(await rebuilt.stat('/tmp/outside'), undefined)
    assert.notEqual(rebuilt.id, before.id)
    assert.deepEqual(await bot.sandboxes(), [{ id: rebuilt.id, state: 'running' }])
    const [{ lastUsedAt, ...record }] = await bot.records()
    assert.deepEqual([record.conversationId, record.outdated, record.quotaOwner], ['a', false, 'mei'])
    const notices = [rebuilt.takeLossNotice(), rebuilt.takeRebuildNotice(), rebuilt.takeRebuildNotice()]
    assert.deepEqual(notices, [false, true, false])
    const [entry] = await bot.environment.audit()
    assert.deepEqual([entry.change, entry.conversationId], ['sandbox-rebuilt', 'a'])
  })

  test('calls that arrive meanwhile wait, and no acknowledged write is lost', async (t) => {
    const bot = await fixture.startBot(t)
    const machine = await bot.open('a')
    const { id } = machine
    const slow = machine.exec({ command: 'sleep 1.5; echo late > slow' })
    const written = ['slow']
    let isOver = false
    const writers = ['x', 'y'].map(async (writer) => {
      for (let count = 0; !isOver; count++) {
        if (writer === 'x') await machine.write(`x${count}`, 'x')
        else await sh(machine, `echo > y${count}; sleep 0.05`)
        written.push(writer + count)
      }
    })
    await Promise.all([1, 2].map(() => bot.environment.rebuild(bot.name, 'a'))).finally(() => isOver = true)
    await Promise.all(writers)
    assert.equal((await slow).exitCode, 0)
    assert.notEqual(machine.id, id)
    assert.deepEqual((await machine.list('.')).map(({ name }) => name).sort(), written.sort())
  })

  test('sandboxes that are locked out are rebuilt in their sleep, and one that fails spares the others', async (t) => {
    const bot = await fixture.startBot(t, { network: true })
    const long = 'x'.repeat(160)
    for (const conversation of [long, 'deep']) await bot.mark(conversation)
    await sh(await bot.open('deep'), `mkdir -p ${'d/'.repeat(120)}`)
    assert.deepEqual(await bot.save({ network: false, idleMs: 300 }), { outdated: 2, lockedOut: 2 })
    await until(async () => (await bot.sandboxes()).every(({ state }) => state !== 'running'), 'them to sleep')
    await assert.rejects(bot.open(long), { reason: 'sandbox.overprivileged', message: /machine\.rebuild/ })

    await assert.rejects(bot.environment.rebuild(bot.name), { reason: 'rebuild.some-failed', message: /1 of 2.*deep/ })
    const failed = (await bot.records()).find(({ conversationId }) => conversationId === 'deep')
    assert.deepEqual([failed.lockedOut, Boolean(failed.rebuildFailure)], [true, true])
    assert.notEqual(await bot.stateOf(failed.id), 'running')
    await assert.rejects(bot.open('deep'), { reason: 'sandbox.overprivileged' })
    const { outdated, lockedOut, rebuilding } = await bot.info()
    assert.deepEqual([outdated, lockedOut, rebuilding], [1, 1, undefined])
    assert.equal((await bot.sandboxes()).length, 2)
    await bot.restart()
    assert.equal(await fixture.readText(await bot.open(long), 'mark'), long)
  })

  test('after a change of root, the files move to the new workspace, or into a folder if it has its own', async (t) => {
    const bot = await fixture.startBot(t)
    for (const conversation of ['unused', 'used']) await bot.mark(conversation)
    const { otherRoot: root = '/var/tmp/other' } = bot.adapter
    await bot.save({ root })
    await (await bot.open('used')).write('mark', 'newer')
    await bot.restart()
    for (const conversation of ['unused', 'used']) await bot.environment.rebuild(bot.name, conversation)
    assert.equal(await sh(await bot.open('unused'), 'pwd; ls; cat mark'), `${root}\nmark\nunused`)
    assert.equal(await sh(await bot.open('used'), 'cat mark earlier-workspace/mark'), 'newerused')
  })

  test('a sandbox that expires while it waits its turn is not said to be rebuilt', async (t) => {
    const bot = await fixture.startBot(t)
    const [slow] = await Promise.all([bot.open('slow'), bot.mark('waiting')])
    const command = new AbortController()
    const inFlight = assert.rejects(slow.exec({ command: 'sleep 300' }, command.signal))
    const [first, second] = ['slow', 'waiting'].map((conversation) => bot.environment.rebuild(bot.name, conversation))
    const endings = Promise.all([first.catch(() => {}), assert.rejects(second, { reason: 'rebuild.vanished' })])
    await bot.save({ idleMs: 100, expireAfterMs: 100 })
    await until(async () => (await bot.records()).length === 1, 'the waiting one to expire')
    await bot.environment.cancelRebuild(bot.name, 'slow')
    command.abort()
    await Promise.all([inFlight, endings])
  })

  test('a rebuild makes no sandbox for a conversation that has none', async (t) => {
    const bot = await fixture.startBot(t)
    await bot.environment.rebuild(bot.name, 'a')
    await bot.environment.rebuild(bot.name)
    assert.deepEqual(await bot.sandboxes(), [])
    await assert.rejects(bot.environment.rebuild('local'), { code: 'UNSUPPORTED', reason: 'rebuild.shared' })
  })
}

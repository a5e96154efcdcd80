// The soft limit `diskMb`. The engine counts a sparse file in full, so most files here cost the test nothing.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { sh, useEngine } = require('./setup')

const MB = 2 ** 20
const OVER = { code: 'LIMIT', reason: 'sandbox.over-quota' }

const engine = useEngine()

const fill = (sizeMb, ...names) => `truncate -s ${sizeMb}M ${names.join(' ')}`
const uses = (machine, test) => until(() => test(machine.disk.usedBytes / MB), `a use of ${test}`)
const audited = (bot, action) => until(async () => (await bot.environment.audit({ action }))[0], action)
const stateOfJob = async (machine, { id }) => (await machine.jobs()).find((job) => job.id === id).state

/** A measurement may come before the command's end, or after it. */
async function overfill(machine, command, state = 'over') {
  await machine.exec({ command }).catch(({ reason }) => assert.equal(reason, OVER.reason))
  await until(() => machine.disk.state === state, `the disk to be ${state}`)
}

async function start(t, settings) {
  const bot = await engine.startBot(t, { diskMb: 32, ...settings })
  return { bot, machine: await bot.open('a') }
}

/** As a process that has slipped from under the runner would. */
async function runBehindRunner({ id }, script) {
  const exec = await engine.docker.getContainer(id).exec({ Cmd: ['sh', '-c', script] })
  await exec.start({ Detach: true })
}

test('over the limit jobs end and writes are refused, until a command has made room', async (t) => {
  const { bot, machine } = await start(t)
  const other = await bot.open('b')
  const [job, released, bystander] = await Promise.all([machine, machine, other].map((it) => {
    return it.startJob({ command: 'sleep 300' })
  }))
  await machine.releaseJob(released.id)
  await assert.rejects(machine.exec({ command: `${fill(20, 'one', 'two')}; sleep 300` }), {
    ...OVER, message: /ended part of the way: the sandbox stores 4\d\.\d MB, over its limit of 32\.0 MB/,
  })
  for (const { id } of [job, released]) assert.equal((await machine.waitJob(id)).state, 'killed')
  assert.equal(await stateOfJob(other, bystander), 'running')
  assert.deepEqual((await bot.records()).map(({ isOverQuota }) => isOverQuota), [true, undefined])
  assert.equal((await audited(bot, 'quota-ended-jobs')).conversationId, 'a')

  await assert.rejects(machine.write('note', 'text'), OVER)
  await assert.rejects(machine.startJob({ command: 'true' }), OVER)
  assert.equal(await sh(machine, 'du -xak / | sort -n | tail -1 | cut -f2; ls'), '/\none\ntwo')
  const growth = await machine.exec({ command: 'ulimit -f unlimited; sleep 300 & sh -c "echo text > note"' })
  assert.deepEqual([growth.jobId, (await machine.stat('note')).size], [undefined, 0])

  await sh(machine, 'rm one')
  assert.equal(machine.disk.state, 'within')
  await machine.write('note', 'text')
  await sh(machine, 'echo text > note')
})

test('no file can be larger than the limit, and an edit of it applies to the same sandbox', async (t) => {
  const { bot, machine } = await start(t)
  const { id } = machine
  assert.equal((await machine.exec({ command: `ulimit -f unlimited; exec ${fill(33, 'big')}` })).signal, 'SIGXFSZ')
  await bot.save({ diskMb: 64 })
  await sh(machine, fill(40, 'big'))
  await uses(machine, (size) => size > 40)
  await bot.save({ diskMb: 32 })
  await assert.rejects(machine.write('note', ''), OVER)
  await bot.save({ diskMb: undefined })
  await sh(machine, fill(500, 'big'))
  assert.deepEqual([machine.id, machine.disk, (await bot.records())[0].outdated], [id, undefined, false])
})

test('the use outlasts a restart of the bot, and a new sandbox starts afresh', async (t) => {
  const { bot, machine } = await start(t)
  await overfill(machine, fill(20, 'one', 'two'))
  await bot.reload()
  const [{ diskBytes, isOverQuota }] = await bot.records()
  assert.ok(isOverQuota && diskBytes > 40 * MB && diskBytes < 45 * MB, String(diskBytes))
  assert.equal((await bot.info()).diskBytes, diskBytes)
  await assert.rejects((await bot.open('a')).write('note', ''), OVER)
  await bot.environment.close(bot.name, 'a')
  await bot.mark('a')
})

test('the undo store gives way, oldest set first, before anything is ended or refused', async (t) => {
  const { machine } = await start(t)
  await sh(machine, `head -c ${18 * MB} /dev/zero > old; echo text > small`)
  await machine.remove('old', { record: { id: 'old' } })
  await machine.remove('small', { record: { id: 'small' } })
  const job = await machine.startJob({ command: `${fill(20, 'new')}; sleep 300` })
  await uses(machine, (size) => size > 21 && size < 25)
  assert.deepEqual((await machine.changeSets()).sets.map(({ id }) => id), ['small'])
  assert.deepEqual([machine.disk.state, await stateOfJob(machine, job)], ['within', 'running'])
})

test('a baseline\'s copies give way too, and are not made again without room', async (t) => {
  const { machine } = await start(t)
  const files = (prefix, count) => `for n in $(seq ${count}); do head -c ${MB} /dev/urandom > ${prefix}$n; done`
  await sh(machine, files('a', 8))
  await machine.exec({ command: 'true', record: { id: 'first' } })
  await uses(machine, (size) => size > 17)
  const job = await machine.startJob({ command: `${files('b', 18)}; touch done; sleep 300`, record: { id: 'job' } })
  await until(() => machine.stat('done'))
  const stored = async () => parseInt(await sh(machine, 'du -sm /.chatluna-environment/state'))
  await until(async () => await stored() < 4, 'the copies to go')
  await uses(machine, (size) => size > 26 && size < 32)
  await machine.exec({ command: 'true', record: { id: 'second' } })
  assert.ok(await stored() < 4)
  assert.deepEqual([machine.disk.state, await stateOfJob(machine, job)], ['within', 'running'])
})

test('over the limit, a removal keeps nothing and needs no consent', async (t) => {
  const { machine } = await start(t, { undoMaxMb: 1 })
  await overfill(machine, `mkdir tree; ${fill(20, 'tree/one', 'two', 'three')}`)
  const { lostPaths } = await machine.remove('tree', { recursive: true, record: { id: 'tool', required: true } })
  assert.deepEqual([lostPaths[0].cause, machine.disk.state], ['disk-full', 'over'])
  const { changes } = await machine.exec({ command: 'rm two', record: { id: 'command' } })
  assert.deepEqual([changes.lost, changes.heldBytes, machine.disk.state], [1, 0, 'within'])
})

test('far over the limit the sandbox is stopped, and keeps its files', async (t) => {
  const { bot, machine } = await start(t)
  await assert.rejects(machine.exec({ command: `${fill(30, 'a', 'b', 'c', 'd')}; sleep 300` }), OVER)
  await bot.reaches(machine.id, 'stopped')
  assert.equal((await audited(bot, 'quota-stopped-sandbox')).conversationId, 'a')
  assert.equal(await sh(machine, 'rm b c d; ls'), 'a')
  assert.deepEqual([machine.disk.state, await bot.stateOf(machine.id)], ['within', 'running'])
})

test('a sandbox that keeps growing is stopped, and the second time it runs no more commands', async (t) => {
  const { bot, machine } = await start(t)
  await overfill(machine, fill(17, 'one', 'two'))
  for (const name of ['three', 'four']) {
    await sh(machine, 'true')
    await runBehindRunner(machine, `${fill(8, name)}; sleep 300`)
    await bot.reaches(machine.id, 'stopped')
  }
  await assert.rejects(machine.exec({ command: 'true' }), { ...OVER, message: /kept growing/ })
  for (const name of ['one', 'two']) await machine.remove(name)
  await sh(machine, 'echo text > note')
})

test('a command that waited for a rebuild is held to the limit in the new sandbox', async (t) => {
  const { bot, machine } = await start(t)
  const { id } = machine
  const first = sh(machine, 'while [ ! -e /tmp/go ]; do sleep 0.05; done')
  const rebuilt = bot.environment.rebuild(bot.name, 'a')
  // Once calls are held back, this one no longer answers.
  await until(() => machine.stat('.', { signal: AbortSignal.timeout(1000) }).then(() => false, () => true), 'the hold')
  const command = `${fill(20, 'one', 'two')}; sleep 300`
  const held = assert.rejects(machine.exec({ command, timeoutMs: 30_000 }), OVER)
  await runBehindRunner({ id }, 'touch /tmp/go')
  await Promise.all([first, rebuilt, held])
  assert.notEqual(machine.id, id)
})

test('a sandbox that is locked out and over the limit is not stopped, and can be rebuilt', async (t) => {
  const { bot, machine } = await start(t, { network: true })
  await bot.save({ network: false })
  await runBehindRunner(machine, `cd /work; ${fill(20, 'one', 'two')}`)
  await audited(bot, 'quota-ended-jobs')
  assert.equal(await bot.stateOf(machine.id), 'running')
  await bot.environment.rebuild(bot.name)
  await until(() => machine.disk.state === 'over', 'the new sandbox to be measured')
  assert.equal(await sh(machine, 'rm one; ls'), 'two')
})

test('folders that are too deep for the engine to measure hide nothing, and can be removed', async (t) => {
  const { machine } = await start(t)
  const half = Array(15).fill('x'.repeat(200)).join('/')
  const nest = `mkdir -p deep/${half} rest/${half}; mv rest deep/${half}`
  await overfill(machine, nest, 'unmeasurable')
  await assert.rejects(machine.exec({ command: 'true' }), { ...OVER, message: /cannot be measured/ })
  await machine.remove('deep', { recursive: true })
  assert.equal(machine.disk.state, 'within')
})

test('calls neither wait for a measurement nor cause one each, and a failed one is a warning', async (t) => {
  const { bot, proxy } = await engine.startProxiedBot(t, { diskMb: 32 })
  const machine = await bot.open('a')
  const held = []
  proxy.intercept('measure', (request) => held.push(request))
  for (let count = 0; count < 50 || held.length === 0; count++) await machine.write('note', String(count))
  for (let count = 0; count < 50; count++) await sh(machine, 'true')
  assert.equal(held.length, 1)

  const reasons = async () => (await bot.info()).warnings.map(({ reason }) => reason).join()
  proxy.heal()
  held[0].reply(500, { message: 'out of order' })
  await until(async () => await reasons() === 'sandbox.unmeasured', 'the warning')
  await until(async () => await reasons() === '', 'the warning to go')
})

test('a sandbox near its limit or over it can be rebuilt, and is then measured anew', async (t) => {
  const { bot, machine } = await start(t)
  await sh(machine, `${fill(15, 'one', 'two')}; echo text > note`)
  await uses(machine, (size) => size > 30)
  const ids = [machine.id]
  for (const [memoryMb, diskMb, state] of [[512, 32, 'within'], [256, 24, 'over']]) {
    await bot.save({ memoryMb, diskMb })
    await bot.environment.rebuild(bot.name)
    const rebuilt = await bot.open('a')
    await uses(rebuilt, (size) => size > 30)
    assert.deepEqual([await sh(rebuilt, 'cat note; ls'), rebuilt.disk.state], ['text\nnote\none\ntwo', state])
    ids.push(rebuilt.id)
  }
  assert.equal(new Set(ids).size, 3)
})

// Streams' limits and credit, with a real runner. test/contract/streams.js has what every kind does alike.
const assert = require('node:assert/strict')
const { once, setMaxListeners } = require('node:events')
const { Readable } = require('node:stream')
const { after, test } = require('node:test')
const { addon } = require('../../js/native')
const { openStream } = require('../../js/service/machine/call')
const { installRunner, startRunner } = require('../support/bare-runner')
const { failureOf } = require('../support/files')
const { countThreads, ownRunners } = require('../support/host-processes')
const { startService, temporaryFolder, until } = require('../support/service')
const { startTerminal } = require('../support/terminal')
const { bareMachine } = require('./bare-machine')

const KIB = 1024
const WINDOW = 128 * KIB
const SHARED_WINDOW = 256 * KIB

after(() => until(() => addon().liveOps() === 0, 'every op to end'))

/** A machine with a job that runs until the test ends. `limits` is shell code to run before the runner. */
async function machineWithJob(t, { limits = 'true', ...request } = {}) {
  const folder = temporaryFolder()
  const machine = await bareMachine(folder, `${limits}; exec ${installRunner(`${folder}/runner`)} "$@"`)
  const { id } = await machine.startJob({ command: 'sleep 300', ...request })
  t.after(() => machine.killJob(id).finally(machine.detach))
  return { machine, id }
}

/** Resolves once the runner has opened or refused them all. Each of the promises gives a job or an error. */
async function startWaits(machine, id, count, signal) {
  const waits = Array.from({ length: count }, () => machine.waitJob(id, signal).catch((error) => error))
  await failureOf(machine.waitJob('00000000')) // streams are opened in order
  return waits
}

const outcomesOf = async (waits) => (await Promise.all(waits)).map((outcome) => outcome.code ?? outcome.state)

test('500 streams add no thread, and fit under a soft limit of 256 descriptors that commands keep', async (t) => {
  const { machine, id } = await machineWithJob(t, { limits: 'ulimit -Sn 256' })
  const [runner] = ownRunners()
  const threads = countThreads(runner)
  const waits = await startWaits(machine, id, 500)
  assert.ok(countThreads(runner) <= threads, `${countThreads(runner)} threads after ${threads}`)
  assert.equal((await machine.exec({ command: 'ulimit -Sn' })).stdout, '256\n')
  await machine.killJob(id)
  assert.deepEqual(await outcomesOf(waits), Array(500).fill('killed'))
})

test('near a hard limit on descriptors, streams are refused and calls still work', async (t) => {
  const { machine, id } = await machineWithJob(t, { limits: 'ulimit -n 256' })
  const waits = await startWaits(machine, id, 300)
  assert.match((await waits.at(-1)).message, /ulimit -n/)
  assert.equal((await machine.exec({ command: 'echo meanwhile' })).stdout, 'meanwhile\n')
  await machine.killJob(id)
  assert.deepEqual(new Set(await outcomesOf(waits)), new Set(['killed', 'LIMIT']))
})

test('the stream past a link\'s 1,024 is refused, and cancelled ones give their places back', async (t) => {
  const { machine, id } = await machineWithJob(t)
  const controller = new AbortController()
  setMaxListeners(0, controller.signal)
  const waits = await startWaits(machine, id, 1025, controller.signal)
  assert.match((await waits.at(-1)).message, /limit of 1024/)
  controller.abort()
  assert.deepEqual(await outcomesOf(waits), [...Array(1024).fill('CANCELLED'), 'LIMIT'])
  await until(async () => (await failureOf(machine.waitJob('00000000'))).code === 'NOT_FOUND', 'a free place')
  assert.equal(machine.linksOpened(), 1)
})

/** A key's echo and a command, which need the shared credit and the link. */
async function assertOthersWork(t, machine) {
  const terminal = await startTerminal(t, machine, 'head -n 1')
  terminal.type('key\r')
  assert.equal(await terminal.ended, 'key\r\nkey\r\n')
  assert.equal((await machine.exec({ command: 'echo meanwhile' })).stdout, 'meanwhile\n')
}

test('unread output stops at its stream\'s window, and neither that nor its flood holds up others', async (t) => {
  const { machine, id } = await machineWithJob(t, { command: 'yes' })
  const streams = Array.from({ length: 8 }, () => openStream(machine.client, 'job.attach', { id }))
  await until(() => streams.every((stream) => stream.readableLength >= WINDOW), 'every window to fill')
  await assertOthersWork(t, machine)
  for (const { readableLength, readableHighWaterMark } of streams) {
    assert.ok(readableLength <= WINDOW + readableHighWaterMark, `${readableLength} bytes`)
  }

  const received = streams.map(() => 0)
  streams.forEach((stream, at) => stream.on('data', ({ length }) => received[at] += length))
  await until(() => Math.min(...received) > 4 * WINDOW, 'each stream to get several windows')
  await assertOthersWork(t, machine)
  for (const stream of streams) stream.destroy()
})

test('input that nobody reads stops its source, and its write fails when the stream does', async (t) => {
  const { machine, id } = await machineWithJob(t, { command: 'stty raw; echo ready; sleep 300', tty: true })
  await until(async () => (await machine.jobOutput(id)).output.includes('ready'), 'the terminal to be raw')
  let taken = 0
  function* endless() {
    for (;; taken += KIB) yield Buffer.alloc(KIB, 'x')
  }
  const streams = Array.from({ length: 4 }, () => openStream(machine.client, 'job.input', { id }))
  for (const stream of streams) Readable.from(endless()).pipe(stream)
  await until(() => taken > 4 * 1.5 * WINDOW, 'every window to fill')
  await assertOthersWork(t, machine)
  assert.ok(taken < 4 * 4 * WINDOW, `${taken} bytes were taken`)

  const failures = streams.map((stream) => once(stream, 'error'))
  const written = new Promise((resolve) => streams[0].write('more', resolve))
  await machine.killJob(id)
  for (const [error] of await Promise.all(failures)) assert.equal(error.reason, 'job.ended')
  assert.equal((await written).reason, 'job.ended')
})

test('with no credit back, all streams send one shared window, and a small write still fits', async (t) => {
  const folder = temporaryFolder()
  const { child, call } = await startRunner(t, [installRunner(folder)], { root: `${folder}/work`, createRoot: true })
  const ask = (method, params, input) => call({ method, conversation: 'first', ...params }, input)
  async function ranJob(script) {
    const { id } = (await ask('job.start', { scriptBytes: script.length }, script)).reply
    await ask('job.wait', { id })
    return id
  }
  const [large, small] = [await ranJob('head -c 200000 /dev/zero'), await ranJob('echo small')]
  let received = 0
  child.stdout.on('data', ({ length }) => received += length)
  for (let count = 0; count < 8; count++) ask('job.attach', { id: large }).catch(() => {})
  await until(() => received > WINDOW, 'the flood to begin')
  assert.match(String((await ask('job.attach', { id: small })).output), /small\n$/)
  assert.ok(received < SHARED_WINDOW, `${received} bytes`)
})

test('a write that the runner\'s reply cuts short fails, after the output has been read', async (t) => {
  const { machine, id } = await machineWithJob(t, { command: 'echo last words; sleep 300' })
  const stream = openStream(machine.client, 'job.attach', { id })
  const written = new Promise((resolve) => stream.write(Buffer.alloc(8 * WINDOW), resolve))
  await until(() => stream.readableLength > 0, 'the output')
  await machine.killJob(id)
  await until(() => stream.reply, 'the reply')
  assert.match(String(stream.read()), /last words\n$/)
  assert.equal((await once(stream.resume(), 'error'))[0], await written)
  assert.match((await written).message, /the stream has ended/)
})

test('a call\'s input may reuse its buffer, and one that is not bytes fails the call', async (t) => {
  const { machine } = await machineWithJob(t)
  const buffer = Buffer.alloc(700 * KIB)
  await machine.write('file', (function* () {
    for (const letter of 'abc') yield buffer.fill(letter)
  })())
  assert.ok(String(await machine.read('file')) === [...'abc'].map((letter) => letter.repeat(buffer.length)).join(''))
  for (const input of [['a', null], ['a', [1]], [buffer, 7]]) {
    await assert.rejects(machine.write('file', input), { code: 'INVALID', field: 'data' })
  }
  assert.equal((await machine.stat('file')).size, 3 * buffer.length)
})

test('watched jobs keep no link alive that an edit has retired', async (t) => {
  const service = await startService()
  t.after(() => service.stop())
  const machine = await service.environment.open('local', 'c')
  const { id } = await machine.startJob({ command: 'sleep 300' })
  const watches = Array.from({ length: 128 }, () => machine.watchJob(id))
  await failureOf(machine.waitJob('00000000'))
  const before = ownRunners()
  await service.environment.save({ kind: 'local', name: 'local', env: { EDITED: 'yes' } })
  await until(() => !ownRunners().some((pid) => before.includes(pid)), 'the old runner to exit')
  await machine.killJob(id)
  assert.deepEqual(await outcomesOf(watches), Array(128).fill('killed'))
})

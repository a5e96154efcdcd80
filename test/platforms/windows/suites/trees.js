// Job objects. The processes are Node's, and each shows that it lives by holding a connection to the test.
const assert = require('node:assert/strict')
const { once } = require('node:events')
const net = require('node:net')
const { test } = require('node:test')
const { until } = require('../../../support/service')
const { useBot } = require('./setup')

const bot = useBot()
const NODE = process.execPath

/** `member.js N` starts a detached `member.js N-1`, and exits with the status that it is sent. */
const MEMBER = `
  const below = process.argv[2] - 1
  const options = { detached: true, stdio: 'inherit' }
  if (below) require('child_process').spawn(process.execPath, [__filename, below], options).unref()
  require('net').connect(process.env.PORT, '127.0.0.1').on('data', (status) => process.exit(Number(status)))`

async function openWithMembers(t, config = { shell: 'cmd' }) {
  const members = new Set()
  const server = net.createServer((socket) => {
    members.add(socket.resume().on('error', () => {}).on('close', () => members.delete(socket)))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close())
  const machine = await bot.open(t, { ...config, env: { PORT: String(server.address().port) } })
  await machine.write('member.js', MEMBER)
  return {
    machine,
    untilAlive: (count) => until(() => members.size === count, `${count} processes`),
    exitAll: (status) => members.forEach((socket) => socket.write(String(status))),
  }
}

const ending = ({ state, exitCode, timedOut }) => [state, exitCode, timedOut]

for (const shell of ['cmd', 'pwsh']) {
  test(`a timeout ends the whole tree and keeps the output so far, under ${shell}`, async (t) => {
    const { machine, untilAlive } = await openWithMembers(t, { shell })
    const running = machine.exec({ command: `echo start\n${NODE} member.js 3`, timeoutMs: 30_000 })
    await untilAlive(3)
    const { timedOut, exitCode, stdout, jobId } = await running
    assert.deepEqual([timedOut, exitCode, stdout, jobId], [true, null, 'start\r\n', undefined])
    await untilAlive(0)
  })

  test(`a process left running becomes a job, which ends when it does, under ${shell}`, async (t) => {
    const { machine, untilAlive, exitAll } = await openWithMembers(t, { shell })
    const start = { cmd: `start /b ${NODE} member.js 1`, pwsh: `Start-Process -NoNewWindow ${NODE} member.js, 1` }
    const { exitCode, stdout, jobId } = await machine.exec({ command: `${start[shell]}\necho ok` })
    assert.deepEqual([exitCode, stdout], [0, 'ok\r\n'])
    await untilAlive(1)
    exitAll(4)
    assert.deepEqual(ending(await machine.waitJob(jobId)), ['exited', 4, false])
  })
}

test('a cancel ends the whole tree', async (t) => {
  const { machine, untilAlive } = await openWithMembers(t)
  const controller = new AbortController()
  const running = machine.exec({ command: `${NODE} member.js 3` }, controller.signal)
  await untilAlive(3)
  controller.abort()
  await assert.rejects(running, { code: 'CANCELLED' })
  await untilAlive(0)
})

for (const [action, end, expected] of [
  ['ends with its status', ({ exitAll }) => exitAll(3), ['exited', 3, false]],
  ['is killed with its whole tree', (_, machine, id) => machine.killJob(id), ['killed', null, false]],
]) {
  test(`a job outlives a restart, and then ${action}`, async (t) => {
    const members = await openWithMembers(t)
    const { id } = await members.machine.startJob({ command: `${NODE} member.js 2` })
    await members.untilAlive(2)
    await bot.service.reload()
    const machine = await bot.service.environment.open(members.machine.name, 'chat')
    await end(members, machine, id)
    assert.deepEqual(ending(await machine.waitJob(id)), expected)
    await members.untilAlive(0)
  })
}

test('a job whose supervisor is killed is lost, and leaves nothing', async (t) => {
  const { machine, untilAlive } = await openWithMembers(t, { shell: process.execPath })
  const command = `require('fs').writeFileSync('supervisor', String(process.ppid))
    process.argv[2] = 2
    require(process.cwd() + '/member.js')`
  const { id } = await machine.startJob({ command })
  await untilAlive(2)
  process.kill(Number(await machine.read('supervisor')))
  assert.deepEqual(ending(await machine.waitJob(id)), ['lost', null, false])
  await untilAlive(0)
})

test('the status of a crash comes back whole', async (t) => {
  const machine = await bot.open(t, { shell: process.execPath })
  const ACCESS_VIOLATION = 0xC0000005 | 0
  assert.equal((await machine.exec({ command: `process.exit(${ACCESS_VIOLATION})` })).exitCode, ACCESS_VIOLATION)
})

test('short commands leave no job behind', async (t) => {
  const machine = await bot.open(t, { shell: 'cmd' })
  const results = await Promise.all(Array.from({ length: 30 }, (_, n) => machine.exec({ command: `echo ${n}` })))
  results.forEach(({ stdout, jobId }, index) => assert.deepEqual([stdout, jobId], [`${index}\r\n`, undefined]))
})

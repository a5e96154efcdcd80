const assert = require('node:assert/strict')
const { test } = require('node:test')
const { problem } = require('../../support/e2b')
const { envelope } = require('../../support/e2b/envd')
const { awaitFile, uniqueSleep } = require('../../support/processes')
const { until } = require('../../support/service')
const { loseReply, setUp, sh } = require('./setup')

const FOLDER = '/var/tmp/chatluna-environment'

/** For `intercept`: only the input that holds `text` goes to `handler`. */
const whenInputHas = (text, handler) => (call) => {
  return Buffer.from(call.json.input.stdin, 'base64').includes(text) ? handler(call) : call.answer()
}

test('the runner is uploaded once into a private folder, and again only when it is broken or gone', async (t) => {
  const { e2b, bot } = await setUp(t)
  let uploads = 0
  e2b.intercept('SendInput', whenInputHas('\x7fELF\x02\x01', ({ answer }) => ++uploads && answer()), Infinity)
  async function uploadsAfter(command) {
    await sh(await bot.open('a'), command)
    await bot.reload()
    const listing = await sh(await bot.open('a'), `stat -c %a ${FOLDER}; ls ${FOLDER}`)
    assert.match(listing, /^700\n(runner-\w{32})\n(\1\.\d+\..+\n)+state$/)
    return uploads
  }
  assert.equal(await uploadsAfter(`chmod 777 ${FOLDER}`), 1)
  const cached = `cd ${FOLDER}; r=$(ls | grep '^runner-[^.]*$')`
  assert.equal(await uploadsAfter(`${cached}; mv $r runner-old; echo broken > $r`), 2)
  assert.equal(await uploadsAfter(`${cached}; head -c 900 $r > part; mv part $r`), 3)
  assert.equal(await uploadsAfter(`rm ${FOLDER}/runner-*`), 4)
})

test('the runner stays outside the workspace, wherever that is', async (t) => {
  const { bot } = await setUp(t)
  for (const [index, root] of ['~', '/var/tmp', '~/我的 work\'s $(place)'].entries()) {
    await bot.save({ root })
    const machine = await bot.open(`c${index}`)
    assert.equal(machine.root, root.replace('~', '/home/user'))
    assert.deepEqual(await machine.list('.'), [])
  }
})

test('a workspace that is the whole disk still gets a runner', async (t) => {
  const { bot } = await setUp(t, { machine: { root: '/' } })
  assert.equal(await sh(await bot.open('a'), 'pwd'), '/')
})

test('input is batched and in order, on connections that are reused', async (t) => {
  const { e2b, bot, count } = await setUp(t)
  const machine = await bot.open('a')
  let inFlight = 0
  let mostInFlight = 0
  e2b.intercept('SendInput', async ({ answer }) => {
    mostInFlight = Math.max(mostInFlight, ++inFlight)
    const reply = await answer()
    inFlight--
    return reply
  }, Infinity)
  const before = count('SendInput')
  await Promise.all(Array.from({ length: 100 }, (_, index) => machine.write(`f${index}`, String(index))))
  assert.ok(count('SendInput') - before < 50)
  for (let index = 0; index < 20; index++) assert.equal(String(await machine.read(`f${index}`)), String(index))
  assert.equal(mostInFlight, 1)
  assert.ok(new Set(e2b.calls.map(({ socket }) => socket)).size <= 5)
})

test('input that may have arrived is never sent again, and input that was refused is', async (t) => {
  const { e2b, bot } = await setUp(t)
  const machine = await bot.open('a')
  const faults = {
    lost: loseReply,
    failed: async ({ answer }) => await answer() && problem(502, 'The sandbox is running but port is not open'),
  }
  for (const [name, fault] of Object.entries(faults)) {
    let copies = 0
    e2b.intercept('SendInput', whenInputHas(`marker-${name}`, (call) => ++copies && fault(call)), Infinity)
    await assert.rejects(machine.exec({ command: `sleep 300 # marker-${name}` }), { code: 'OUTCOME_UNKNOWN' })
    assert.equal(await sh(machine, 'echo again'), 'again')
    assert.equal(copies, 1)
    e2b.heal()
  }

  e2b.intercept('SendInput', () => problem(429, 'too many concurrent incoming connections'))
  e2b.intercept('SendInput', () => problem(409, 'The sandbox is still transitioning'))
  assert.equal(await sh(machine, 'echo once >> log; cat log'), 'once')
})

test('a batch of nothing but pings is sent again, so a gateway\'s fault does not end a command', async (t) => {
  const { e2b, bot } = await setUp(t)
  const machine = await bot.open('a')
  const ping = Buffer.from([8, 0, 0, 0, 0, 0, 0, 0, 0]).toString('base64')
  const faults = [() => [502, 'Bad Gateway'], loseReply]
  const running = sh(machine, `touch began; ${awaitFile('done')}; echo finished`)
  await until(() => machine.stat('began'), 'the command to begin')
  const failPings = (call) => (call.json.input.stdin === ping && faults.shift()?.(call)) || call.answer()
  e2b.intercept('SendInput', failPings, Infinity)
  await Promise.race([running, until(() => faults.length === 0, 'two pings')])
  await machine.write('done', '')
  assert.equal(await running, 'finished')
})

test('a timeout, a cancel and a kill also end what runs under sudo', async (t) => {
  const { bot } = await setUp(t)
  const machine = await bot.open('a')
  assert.equal(await sh(machine, 'sudo id -u'), '0')
  const sleeper = uniqueSleep()
  const command = `sudo sh -c 'touch began; ${sleeper.command} & ${sleeper.command}'`
  async function assertEnds(end) {
    await until(() => machine.stat('began'), 'the command to begin')
    await end()
    await until(async () => await sleeper.count(machine) === 0, 'the command to end')
    await machine.remove('began')
  }

  const { timedOut, stderr } = await machine.exec({ command, timeoutMs: 3000 })
  assert.deepEqual([timedOut, stderr], [true, ''])
  await assertEnds(() => {})

  const controller = new AbortController()
  const cancelled = assert.rejects(machine.exec({ command }, controller.signal), { code: 'CANCELLED' })
  await assertEnds(() => controller.abort())
  await cancelled

  const { id } = await machine.startJob({ command })
  await assertEnds(() => machine.killJob(id))
})

test('a stream that is cut or closed ends its runner and its command, and spares a job', async (t) => {
  const { e2b, bot } = await setUp(t)
  const sandbox = e2b.sandboxes.get(await bot.mark('a'))
  const job = uniqueSleep()
  await (await bot.open('a')).startJob({ command: job.command })
  for (const end of [() => sandbox.cutStreams(), () => bot.reload()]) {
    const command = uniqueSleep()
    const machine = await bot.open('a')
    const ended = assert.rejects(machine.exec({ command: command.command }))
    await until(() => command.count(machine), 'the command to begin')
    await end()
    await ended
    // Well before the runner would give up by itself.
    await until(() => sandbox.processes.size === 0, 'the runner to end', 30_000)
    const again = await bot.open('a')
    await until(async () => await command.count(again) === 0, 'the command to end')
    assert.ok(await job.count(again) > 0)
  }
})

test('a start that meets a sandbox still waking up, or whose upload is cut, is tried again', async (t) => {
  const { e2b, bot } = await setUp(t)
  e2b.intercept('Start', () => problem(502, 'The sandbox is running but port is not open'))
  e2b.intercept('SendInput', ({ answer }) => answer())
  e2b.intercept('SendInput', loseReply)
  await bot.mark('a')
  assert.equal(e2b.sandboxes.size, 1)
})

test('whatever answers in place of envd gets an error that names the cause', async (t) => {
  const { e2b, tryOut } = await setUp(t)
  const output = (name, text) => envelope({ event: { data: { [name]: btoa(text) } } })
  const failure = envelope({ event: { end: { exitCode: 127, exited: true, status: 'exit status 127' } } })
  const said = (...messages) => output('stdout', messages.map((text) => `chatluna-environment: ${text}\n`).join(''))
  const replies = [
    [Buffer.from('<html>Welcome</html>'), { reason: 'runner.misbehaved', step: 'runner' }],
    [Buffer.from([0, 255, 255, 255, 255]), { reason: 'runner.misbehaved', message: /too large/ }],
    [Buffer.concat(Array(40).fill(output('stdout', 'x'.repeat(30_000)))), { code: 'LIMIT' }],
    [said('started', 'unsupported Linux riscv64'), { code: 'UNSUPPORTED', message: /none for "Linux riscv64"/ }],
    [said('started', 'upload linux-riscv64'), { reason: 'runner.misbehaved' }],
    [said('started', ...Array(6).fill(`upload linux-${process.arch}`)), { reason: 'runner.misbehaved' }],
    [said('started', 'skipped /tmp: full', 'failed'), { reason: 'e2b.runner-failed', message: /hold it \(.tmp: full/ }],
    [Buffer.concat([output('stderr', 'no sh'), failure]), { reason: 'e2b.runner-failed', message: /127.*no sh/ }],
    [envelope({ error: { code: 'internal', message: 'no memory' } }, 2), { message: /no memory/ }],
    [envelope({ event: { keepalive: {} } }), { reason: 'net.lost' }],
  ]
  for (const [body, expected] of replies) {
    e2b.intercept('Start', () => [200, body])
    await assert.rejects(tryOut(), expected)
  }
})

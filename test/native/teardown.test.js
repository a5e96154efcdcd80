const assert = require('node:assert/strict')
const { execFile } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { promisify } = require('node:util')
const { Worker } = require('node:worker_threads')
const { addon } = require('../../js/native')
const { processesWith } = require('../support/host-processes')
const { temporaryFolder, until } = require('../support/service')
const { bareMachine } = require('./bare-machine')

/** Each leaves work in flight, and calls `ready`. They are also run as text, in a worker or a process. */
const flights = {
  async opening(machine, folder, ready) {
    const call = machine.exec({ command: `exec -a ${folder}/sleep sleep 300` })
    setImmediate(ready)
    await call
  },
  async command(machine, folder, ready) {
    const call = machine.exec({ command: `touch started; exec -a ${folder}/sleep sleep 300` })
    while (!await machine.stat('started'));
    ready()
    await call
  },
  async upload(machine, _folder, ready) {
    await machine.write('file', (async function* () {
      for (let count = 0; ; count++) {
        if (count === 20) ready()
        yield Buffer.alloc(100_000)
      }
    })())
  },
  async download(machine, _folder, ready) {
    await machine.exec({ command: 'truncate -s 100G ../sparse' })
    for await (const chunk of machine.readStream('../sparse')) if (chunk.length) ready()
  },
}

const programFor = (name, folder, ready) => `
  const { bareMachine } = require(${JSON.stringify(require.resolve('./bare-machine'))})
  const flights = { ${flights[name]} }
  const folder = ${JSON.stringify(folder)}
  bareMachine(folder).then((machine) => flights.${name}(machine, folder, ${ready}))`

async function assertNothingLeft(folder) {
  await until(() => processesWith(folder).length === 0, 'the runner and its commands to end')
  const work = path.join(folder, 'work')
  assert.deepEqual(fs.existsSync(work) ? fs.readdirSync(work).filter((name) => name !== 'started') : [], [])
}

for (const [name, flight] of Object.entries(flights)) {
  test(`detaching during ${name} rejects the call and leaves nothing`, async () => {
    const folder = temporaryFolder()
    const machine = await bareMachine(folder)
    await assert.rejects(flight(machine, folder, () => machine.detach()), { code: 'CANCELLED' })
    await until(() => addon().liveOps() === 0, 'every op to end')
    await assertNothingLeft(folder)
  })

  test(`terminating a worker during ${name} leaves the process alive and nothing else`, async () => {
    const folder = temporaryFolder()
    const ready = '() => require(\'node:worker_threads\').parentPort.postMessage(\'ready\')'
    const worker = new Worker(programFor(name, folder, ready), { eval: true })
    await once(worker, 'message')
    await worker.terminate()
    await assertNothingLeft(folder)
  })

  test(`killing the bot during ${name} leaves nothing`, async () => {
    const folder = temporaryFolder()
    const program = programFor(name, folder, '() => process.kill(process.pid, \'SIGKILL\')')
    await assert.rejects(promisify(execFile)(process.execPath, ['-e', program]), { signal: 'SIGKILL' })
    await assertNothingLeft(folder)
  })
}

test('a wrong argument is a TypeError, and a stale id is harmless', () => {
  const native = addon()
  const listener = () => {}
  for (const misuse of [
    () => native.attach('{', '[]', listener),
    () => native.attach('{"kind":"mainframe"}', '[]', listener),
    () => native.attach('{"kind":"local"}', '[]', 'listener'),
    () => native.call(999_999, '{}', null, listener),
    () => native.configure(999_999, '{}'),
    () => native.feed(1, 'text'),
    () => native.feed(1, new Float64Array(4)),
    () => native.addRunner(null, null, null),
    () => native.cancel(),
  ]) assert.throws(misuse, TypeError)
  native.cancel(999_999)
  native.consume(999_999, 1)
  assert.equal(native.feed(999_999, null), false)
  assert.equal(native.liveOps(), 0)
})

// Where a long stdin waits. test/contract/commands.js has what a caller sees.
const assert = require('node:assert/strict')
const { createHash, randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { killRunners } = require('../../support/host-processes')
const { smallDisk } = require('../../support/small-disk')
const { startService, until } = require('../../support/service')

const MIB = 1024 * 1024

async function start(t, options) {
  const service = await startService(options)
  t.after(() => service.stop())
  const machine = await service.environment.open('local', 'first')
  const state = path.join(service.app.baseDir, 'data/chatluna-environment/runner/state')
  const folder = path.join(state, fs.readdirSync(state)[0])
  const files = () => fs.readdirSync(folder).filter((name) => /^\.chatluna-.*\.tmp$/.test(name))
    .map((name) => path.join(folder, name))
  /** Starts a command whose stdin stops part of the way, and gives its file. */
  async function stall(signal) {
    async function* unfinished() {
      yield Buffer.alloc(2 * MIB, 'x')
      await new Promise(() => {})
    }
    const failure = machine.exec({ command: 'cat', stdin: unfinished() }, signal).catch((error) => error)
    await until(() => files().length === 1 && fs.statSync(files()[0]).size > 0, 'the file')
    return { failure, file: files()[0] }
  }
  return { environment: service.environment, machine, files, stall }
}

test('its file is private, and goes with a cancel, a failed start or the start of a job', async (t) => {
  const { environment, machine, files, stall } = await start(t)
  const controller = new AbortController()
  const { failure, file } = await stall(controller.signal)
  assert.equal(fs.statSync(file).mode & 0o777, 0o600)
  const other = await environment.open('local', 'second')
  const peek = async (options) => (await other.exec({ command: `head -c 1 '${file}'`, ...options })).stdout
  assert.deepEqual([await peek(), await peek({ confine: true }), await peek({ readOnly: true })], ['x', '', ''])
  controller.abort()
  assert.equal((await failure).code, 'CANCELLED')
  await until(() => files().length === 0, 'its removal')

  const stdin = Buffer.alloc(2 * MIB)
  await assert.rejects(machine.exec({ command: 'cat', stdin, cwd: 'missing' }), { code: 'NOT_FOUND' })
  const { id } = await machine.startJob({ command: 'sleep 300', stdin })
  assert.deepEqual(files(), [])
  await machine.killJob(id)
})

test('the next runner removes the file of one that was killed', async (t) => {
  const { machine, files, stall } = await start(t)
  const { failure, file } = await stall()
  killRunners()
  await failure
  assert.deepEqual(files(), [file])
  await machine.exec({ command: 'true' })
  await until(() => files().length === 0, 'its removal')
})

test('what would bring the disk near its floor waits in memory', async (t) => {
  const baseDir = smallDisk({ megabytes: 100 })
  const { machine } = await start(t, { baseDir })
  const stdin = randomBytes(40 * MIB)
  const { stdout } = await machine.exec({ command: `df -k --output=avail '${baseDir}' | tail -1; md5sum`, stdin })
  const [freeKib, hash] = stdout.trim().split(/\s+/)
  assert.equal(hash, createHash('md5').update(stdin).digest('hex'))
  // The floor is 5 MiB, and the margin 64.
  assert.equal(Math.round(freeKib / 1024), 69)
})

test('confined and read-only commands, and either shell, take a long script and a long stdin', async (t) => {
  const service = await startService()
  t.after(() => service.stop())
  const request = { command: `#${'x'.repeat(MIB)}\nwc -c`, stdin: Buffer.alloc(MIB) }
  for (const shell of ['bash', 'sh']) {
    await service.environment.save({ kind: 'local', name: shell, shell })
    const machine = await service.environment.open(shell, 'first')
    for (const options of [{ confine: true }, { readOnly: true }]) {
      assert.equal((await machine.exec({ ...request, ...options })).stdout, `${MIB}\n`)
    }
    const { id } = await machine.startJob({ command: `${request.command} </dev/null; [ -t 0 ]`, tty: true })
    assert.equal((await machine.waitJob(id)).exitCode, 0)
  }
})

// Where a long stdin waits. test/contract/commands.js has what a caller sees.
const assert = require('node:assert/strict')
const { createHash, randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { smallDisk } = require('../../support/small-disk')
const { startService, until } = require('../../support/service')

const MIB = 1024 * 1024

async function start(t, options) {
  const service = await startService(options)
  t.after(() => service.stop())
  const machine = await service.environment.open('local', 'first')
  const state = path.join(service.app.baseDir, 'data/chatluna-environment/runner/state')
  const folder = path.join(state, fs.readdirSync(state)[0], 'input')
  return { machine, folder, files: () => (fs.existsSync(folder) ? fs.readdirSync(folder) : []) }
}

test('its file goes with a cancel, a failed start or the start of a job, and so does an abandoned one', async (t) => {
  const { machine, folder, files } = await start(t)
  const controller = new AbortController()
  async function* unfinished() {
    yield Buffer.alloc(2 * MIB)
    await until(() => files().length === 1, 'the file')
    await new Promise(() => controller.abort())
  }
  await assert.rejects(machine.exec({ command: 'cat', stdin: unfinished() }, controller.signal), { code: 'CANCELLED' })
  await until(() => files().length === 0, 'its removal')

  for (const name of ['abandoned', 'arriving']) fs.writeFileSync(path.join(folder, name), '')
  fs.utimesSync(path.join(folder, 'abandoned'), 1, 1)
  const stdin = Buffer.alloc(2 * MIB)
  await assert.rejects(machine.exec({ command: 'cat', stdin, cwd: 'missing' }), { code: 'NOT_FOUND' })
  const { id } = await machine.startJob({ command: 'sleep 300', stdin })
  assert.deepEqual(files(), ['arriving'])
  await machine.killJob(id)
})

test('what the disk has no room for waits in memory', async (t) => {
  const { machine } = await start(t, { baseDir: smallDisk({ megabytes: 96 }) })
  const stdin = randomBytes(40 * MIB)
  const { stdout } = await machine.exec({ command: 'md5sum', stdin })
  assert.equal(stdout.slice(0, 32), createHash('md5').update(stdin).digest('hex'))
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

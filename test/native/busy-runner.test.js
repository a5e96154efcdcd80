// Linux refuses to start a program that any process has open for writing.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { installLocalRunner } = require('../../js/service/kinds/local/runner')
const { sh } = require('../support/files')
const { temporaryFolder } = require('../support/service')
const { bareMachine } = require('./bare-machine')

async function machineWithBusyRunner(t) {
  const folder = temporaryFolder()
  const machine = await bareMachine(folder)
  const writer = await fs.promises.open(await installLocalRunner(path.join(folder, 'runner')), 'r+')
  t.after(() => Promise.all([machine.detach(), writer.close()]))
  return { machine, writer }
}

test('a runner that is still open for writing starts once it is closed', async (t) => {
  const { machine, writer } = await machineWithBusyRunner(t)
  const [output] = await Promise.all([sh(machine, 'echo started'), sleep(200).then(() => writer.close())])
  assert.equal(output, 'started\n')
})

test('one that stays open fails with the cause', async (t) => {
  const { machine } = await machineWithBusyRunner(t)
  await assert.rejects(machine.stat('.'), { reason: 'runner.cannot-start', message: /text file is busy/ })
})

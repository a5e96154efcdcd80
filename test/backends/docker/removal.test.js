// What test/contract/removal.js does not reach: a user who cannot write beside the runner, and an upload of it.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { sh, useEngine } = require('./setup')

const engine = useEngine()

test('a state folder in the temp folder is put back, with its running job', async (t) => {
  const { bot } = await engine.startProxiedBot(t, { user: '1000:1000' })
  const machine = await bot.open('a')
  const { id } = await machine.startJob({ command: 'sleep 300' })
  const states = await sh(machine, 'find /tmp /var/tmp -name "chatluna-environment-state-*" || :')
  assert.match(states, /^\S+-state-1000$/)
  await sh(machine, `rm -rf ${states} || rm -rf ${states}`)
  await until(async () => (await machine.jobs()).length === 1, 'the job to be listed again')
  assert.match(await sh(machine, `ls -ld ${states}`), /^drwx------/)
  await machine.killJob(id)
  assert.equal((await machine.waitJob(id)).state, 'killed')
})

test('commands start while the engine is still writing a new copy of the runner', async (t) => {
  const bot = await engine.startBot(t)
  const machine = await bot.open('a')
  const halfAnUpload = 'cd /.chatluna-environment; rm runner; exec 3> runner; chmod 755 runner; echo begun; sleep 300'
  const { id } = await machine.startJob({ command: halfAnUpload })
  await until(async () => (await machine.jobOutput(id)).output === 'begun\n', 'the upload')
  // Each job takes a supervisor with it, so the idle ones run out.
  for (let count = 0; count < 9; count++) await machine.startJob({ command: 'true' })
  assert.equal(await sh(machine, 'echo alive'), 'alive')
})

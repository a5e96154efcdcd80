// What could not be done is said to whoever asked for it.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')
const { startSshd } = require('../support/sshd')
const { startProxy } = require('../support/tcp-proxy')

const world = usePolicyHost()
const reasonsOf = ({ warnings }) => warnings.map(({ reason }) => reason)

/** An SSH machine on which the admin has a job, and which can then no longer be reached. */
async function loseServer(t) {
  const { environment } = world.host
  const sshd = await startSshd()
  t.after(() => sshd.stop())
  const proxy = await startProxy({ host: '127.0.0.1', port: sshd.port })
  await environment.save({ ...sshd.config, port: proxy.port })
  await environment.saveScene({ id: 'global', defaultMachine: 'ssh', allowedMachines: ['ssh'], execShared: 'allow' })
  assert.deepEqual(await environment.close('ssh'), { warnings: [] })
  await world.admin.call('machine_exec', { command: 'sleep 300', background: true })
  assert.equal((await environment.jobs('ssh')).length, 1)
  await proxy.stop()
  return environment
}

test('closing or deleting an SSH machine that is down says that its jobs may still run', async (t) => {
  const environment = await loseServer(t)
  const reply = await world.admin.say('machine.reset')
  assert.match(reply, /is incomplete.*\n.*may still run/)
  assert.doesNotMatch(reply, /have ended|127\.0\.0\.1/)
  const logged = /^could not end the jobs, which may still run/
  assert.match((await world.lastEntry()).outcome, logged)
  const inChinese = await world.host.user('admin', 4, { locales: ['zh-CN'] })
  assert.match(await inChinese.say('machine.reset'), /可能仍在运行/)

  assert.deepEqual(reasonsOf(await environment.close('ssh')), ['job.may-run'])
  assert.deepEqual(reasonsOf(await environment.remove('ssh')), ['job.may-run'])
  const entries = await environment.audit({ machine: 'ssh' })
  const sinceRemoval = entries.slice(0, entries.findIndex(({ change }) => change === 'machine-removed'))
  assert.match(sinceRemoval.find(({ change }) => change === 'machine-closed').outcome, logged)
  assert.ok(!(await environment.list()).some(({ name }) => name === 'ssh'))
})

test('a machine that takes the place of one that is down carries that warning', async (t) => {
  const environment = await loseServer(t)
  await environment.save({ kind: 'local', name: 'ssh', root: world.workspace })
  assert.deepEqual(reasonsOf((await environment.list()).find(({ name }) => name === 'ssh')), ['job.may-run'])
})

test('closing says that a job whose record cannot be read may still run', async () => {
  const { environment, app } = world.host
  const machine = await environment.open('local', 'first')
  const { id } = await machine.startJob({ command: 'sleep 300' })
  const state = path.join(app.baseDir, 'data/chatluna-environment/runner/state')
  const record = path.join(state, fs.readdirSync(state, { recursive: true }).find((at) => at.endsWith(`${id}/record`)))
  fs.appendFileSync(record, '{"format":99}\n')
  assert.deepEqual(reasonsOf(await environment.close('local')), ['job.may-run'])
  fs.appendFileSync(record, '{"format":1}\n')
  assert.deepEqual(await environment.close('local'), { warnings: [] })
})

test('saved settings that cannot be put to use are a warning', async (t) => {
  const { environment } = world.host
  const sshd = await startSshd()
  t.after(() => sshd.stop())
  await environment.save(sshd.config)
  await environment.open('ssh', 'first')
  const withMissingKey = { ...sshd.config, privateKey: undefined, privateKeyPath: path.join(world.out, 'missing') }
  await environment.save(withMissingKey, { clearSecrets: ['privateKey'] })
  const reasons = async () => reasonsOf((await environment.list()).find(({ name }) => name === 'ssh'))
  await until(async () => (await reasons()).includes('machine.not-applied'), 'the warning')
  await environment.save(sshd.config)
  assert.deepEqual(await reasons(), [])
})

// A service that the model started, and that must outlast its conversation.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { jobIdIn } = require('../support/machine-kinds')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')

const world = usePolicyHost()
const COMMAND = 'nohup sleep 300 >/dev/null 2>&1 &'

/** Commands run unasked, and a release must ask all the same. */
async function startService(t, command = COMMAND, machine = 'local') {
  const { admin, host: { environment } } = world
  const scene = { execShared: 'allow', allowedMachines: [machine] }
  await environment.saveScene({ id: 'unasked', match: { platform: 'mock' }, ...scene })
  const result = await admin.call('machine_exec', { command, machine })
  const id = jobIdIn(result)
  const opened = await environment.open(machine, await admin.conversationId())
  if (machine === 'local') t.after(() => opened.killJob(id))
  const jobOf = async () => (await opened.jobs()).find((job) => job.id === id)
  return { id, result, opened, jobOf, release: ['machine_job', { action: 'release', id, machine }] }
}

test('a release asks with the job\'s command, and the service then outlasts machine.reset', async (t) => {
  const { admin } = world
  const { id, result, jobOf, release } = await startService(t)
  assert.match(result, /It left processes running.* call machine_job release\./)
  const question = await world.answer('hour', admin, ...release)
  assert.deepEqual([question.action, question.command, question.grantable], ['releaseJob', COMMAND, false])
  assert.match(admin.sent.findLast(({ text }) => text.includes(COMMAND)).text, /keep this job running after a reset/)
  assert.match(question.result, /^Job \w+ is released\. It now outlasts its timeout and machine\.reset/)
  const { action, verdict, detail } = await world.lastEntry()
  assert.deepEqual([action, verdict, detail], ['releaseJob', 'approved', `release ${id}: ${COMMAND}`])
  assert.deepEqual(await world.host.environment.grants(), [])

  assert.match(await admin.say('machine.reset'), /have ended, except 1 that were released/)
  assert.equal((await jobOf()).state, 'running')
  assert.match(await admin.say('machine.jobs'), new RegExp(`${id} \\[running, released]`))
  assert.match(await admin.call('machine_job', { action: 'list' }), /\(released\) is still running/)
  assert.match(await admin.call('machine_job', { action: 'kill', id }), /was killed/)
})

test('a denied release changes nothing', async (t) => {
  const { jobOf, release } = await startService(t)
  await world.answer('deny', world.admin, ...release)
  await world.admin.say('machine.reset')
  const { state, released } = await jobOf()
  assert.deepEqual([state, released], ['killed', undefined])
})

test('nobody is asked about a job that is unknown or has ended, or where commands are denied', async (t) => {
  const { admin, host: { environment } } = world
  const { id, opened, release } = await startService(t)
  assert.match(await admin.call('machine_job', { action: 'release', id: '00000000' }), /^Error \(NOT_FOUND\)/)
  await opened.killJob(id)
  assert.match(await admin.call(...release), /was killed, so it was not released/)
  await environment.saveScene({ id: 'unasked', match: { platform: 'mock' }, execShared: 'deny' })
  await admin.call(...release)
  assert.equal((await world.lastEntry()).rule, 'execShared')
})

test('deleting a machine leaves its released jobs running, and says so', async (t) => {
  const { environment } = world.host
  await environment.save({ kind: 'local', name: 'spare', root: world.workspace })
  const command = '(until [ -e end ]; do sleep 0.05; done; : > ended) >/dev/null 2>&1 &'
  const { id, opened } = await startService(t, command, 'spare')
  await opened.releaseJob(id)
  const { warnings } = await environment.remove('spare')
  fs.writeFileSync(path.join(world.workspace, 'end'), '')
  assert.deepEqual(warnings.map(({ reason }) => reason), ['job.left-released'])
  await until(() => fs.existsSync(path.join(world.workspace, 'ended')), 'the job to go on')
})

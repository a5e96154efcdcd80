// What the tools do about a sandbox's own life: its limits, its suspends and its loss.
const assert = require('node:assert/strict')
const { after, before, test } = require('node:test')
const { ChatPlatform } = require('../support/chat-platform')
const { startDockerd } = require('../support/dockerd')
const { startHost } = require('../support/host')
const { jobIdIn, offerInGroup } = require('../support/machine-kinds')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')

const platform = new ChatPlatform()
let host
let engine
before(async () => {
  engine = await startDockerd()
  host = await startHost({ plugins: platform.install })
})
after(async () => {
  await host?.stop()
  await engine?.stop()
})

/** A group with a machine of its own, both called `name`. */
async function groupWith(name, settings) {
  await offerInGroup(host.environment, { ...engine.config, name, ...settings }, name)
  return (await host.user('alice', 4)).in(name)
}

const watches = () => host.watches()
const untilNoWatch = () => until(async () => !(await watches()).length, 'every watch to end')
const sandboxOf = async (name) => (await host.environment.sandboxes(name))[0]
const startJob = (group, command) => group.call('machine_exec', { command, background: true })

test('a command that runs out of memory is told so', async () => {
  const group = await groupWith('small', { memoryMb: 32 })
  const result = await group.call('machine_exec', { command: 'dd if=/dev/zero of=/dev/null bs=500M count=1' })
  assert.match(result, /It ran into the sandbox's memory limit\./)
  assert.match(host.prompt, /- small \(default\): docker sandbox .*linux; .*workspace \/work; no network/)
})

test('a watch sleeps with its sandbox, also over a reload, and reports once a call has woken it', async () => {
  const group = await groupWith('sleepy', { idleMs: 500, maxJobMs: 500 })
  await startJob(group, `${awaitFile('go')}; exit 5`)
  await until(async () => (await sandboxOf('sleepy')).state === 'paused', 'the suspend')
  await until(async () => (await watches())[0].suspended, 'the watch to hear of it')
  await host.environment.save({ ...engine.config, name: 'sleepy' })
  await host.reload()
  await group.run()
  assert.equal((await engine.docker.getContainer((await sandboxOf('sleepy')).id).inspect()).State.Paused, true)
  await group.call('machine_write', { path: 'go', content: '' })
  await untilNoWatch()
  assert.match(platform.noticesIn(group).join(), /^Job \w+ on sleepy has failed, with exit code 5\.\n[^\n]+$/)
})

test('a reset ends the watch without a notice or a new sandbox', async () => {
  const group = await groupWith('reset')
  await startJob(group, 'sleep 300')
  await group.say('machine.reset')
  await untilNoWatch()
  assert.deepEqual([platform.noticesIn(group), await sandboxOf('reset')], [[], undefined])
})

test('when a sandbox vanishes, the chat hears of the lost job and the model, once, of the lost files', async () => {
  const group = await groupWith('vanishing')
  await startJob(group, 'sleep 300')
  await engine.docker.getContainer((await sandboxOf('vanishing')).id).remove({ force: true })
  await untilNoWatch()
  assert.match(platform.noticesIn(group).join(), /^Job \w+ on vanishing was lost, and its result is unknown/)
  const [first, second] = await group.run(['machine_read', { path: '.' }], ['machine_read', { path: '.' }])
  assert.match(first, /^Note: this conversation's sandbox was lost.*\n\. is an empty folder\.$/)
  assert.equal(second, '. is an empty folder.')
})

test('after a reset the prompt says that the sandbox is gone, and the next result that it is new', async () => {
  const group = await groupWith('renewed')
  const promptLine = async () => (await group.run(), /^- renewed.*/m.exec(host.prompt)[0])
  assert.equal(await group.call('machine_write', { path: 'a', content: '' }), 'Wrote 0 bytes to a.')
  assert.doesNotMatch(await promptLine(), /reset/)
  await group.say('machine.reset')
  await host.reload()
  assert.match(await promptLine(), /it was reset or lost, so its earlier files and jobs are gone/)
  const [first, second] = await group.run(['machine_read', { path: '.' }], ['machine_read', { path: '.' }])
  assert.match(first, /^Note: this conversation's sandbox was lost or reset, and an empty one took its place/)
  assert.equal(second, '. is an empty folder.')
  assert.doesNotMatch(await promptLine(), /reset/)
})

test('the prompt gives the network that the sandbox was made with, not the machine\'s new one', async () => {
  const group = await groupWith('offline')
  const promptLine = async () => (await group.run(), /^- offline.*/m.exec(host.prompt)[0])
  await group.call('machine_read', { path: '.' })
  assert.match(await promptLine(), /; no network, but machine_exec/)
  await host.environment.save({ ...engine.config, name: 'offline', network: true })
  assert.match(await promptLine(), /; no network until the user sends machine\.rebuild/)
  await group.say('machine.rebuild')
  assert.match(await promptLine(), /; internet\.$/)
})

test('a machine.rebuild that fails names the file, in the chat and in the audit log', async () => {
  const group = await groupWith('unreadable', { user: '1000' })
  await group.call('machine_exec', { command: 'echo > locked; chmod 0 locked' })
  assert.match(await group.say('machine.rebuild'), /did not finish\. .*locked/)
  const entry = (await host.environment.audit()).find(({ tool }) => tool === 'machine.rebuild')
  assert.match(entry.outcome, /locked/)
})

test('machine.rebuild lets a locked-out conversation work again, and the model is told once what it kept', async () => {
  const group = await groupWith('rebuilt', { authority: 1, mounts: [{ source: 'volume', target: '/data' }] })
  assert.match(await group.say('machine.rebuild'), /has no sandbox on rebuilt/)
  await group.call('machine_write', { path: 'a', content: 'kept' })
  await startJob(group, 'sleep 300')
  await host.environment.save({ ...engine.config, name: 'rebuilt', authority: 1 })
  assert.match(await group.call('machine_read', { path: 'a' }), /machine\.rebuild replaces it, and keeps its workspace/)

  const member = (await host.user('bob', 1)).in('rebuilt')
  assert.match(await member.say('machine.rebuild'), /needs authority 3/)
  assert.match(await group.say('machine.rebuild'), /was rebuilt, and its workspace was kept/)
  const entries = (await host.environment.audit()).filter(({ tool }) => tool === 'machine.rebuild')
  assert.deepEqual(entries.slice(0, 2).map(({ verdict }) => verdict), ['allowed', 'refused'])
  await untilNoWatch()

  await host.reload()
  const [first, second] = await group.run(['machine_read', { path: 'a' }], ['machine_read', { path: 'a' }])
  assert.doesNotMatch(host.prompt, /reset or lost/)
  assert.match(first, /^Note: this conversation's sandbox was rebuilt.*Only the workspace was kept.*kept$/s)
  assert.doesNotMatch(second, /Note/)
  assert.match(await group.say('machine.changes'), /no recorded changes/)
  await group.say('machine.reset')
  assert.match(await group.call('machine_read', { path: '.' }), /^Note: this conversation's sandbox was lost/)
})

test('a release in a sandbox asks nobody, and does not promise that the job outlasts it', async () => {
  const chat = await groupWith('releasing')
  const started = await chat.call('machine_exec', { command: 'sleep 300 >/dev/null 2>&1 &' })
  assert.doesNotMatch(started, /release/)
  const released = await chat.call('machine_job', { action: 'release', id: jobIdIn(started) })
  assert.match(released, /is released\. It has no timeout now, but it still pauses and ends with this sandbox/)
})

test('a member cannot hold every slot, an approver gets one, and the chat that loses a job is told', async () => {
  const groups = ['full-a', 'full-b', 'full-c']
  const machine = { ...engine.config, name: 'full', authority: 1, maxRunning: 2 }
  for (const group of groups) await offerInGroup(host.environment, machine, group)
  const [eve, bob, alice] = [await host.user('eve', 1), await host.user('bob', 1), await host.user('alice', 4)]
  const loser = eve.in('full-a')
  const id = jobIdIn(await startJob(loser, 'sleep 300'))
  const refused = host.environment.open('full', 'elsewhere', { user: eve.uid, waitMs: 0 })
  await assert.rejects(refused, { reason: 'sandbox.share-used' })
  const spared = jobIdIn(await startJob(bob.in('full-b'), 'sleep 300'))

  assert.match(await alice.in('full-c').call('machine_exec', { command: 'echo served' }), /served/)
  await until(() => platform.noticesIn(loser).length, 'the notice')
  assert.match(platform.noticesIn(loser).join(), new RegExp(`^Job ${id} on full was ended: the machine was full`))
  assert.deepEqual((await host.environment.jobs('full')).map((job) => [job.id, job.state]), [[spared, 'running']])

  await host.environment.save({ ...machine, maxRunning: 3 })
  assert.match(await loser.call('machine_exec', { command: 'true' }), /^Note: the machine was full/)
  assert.doesNotMatch(await loser.call('machine_exec', { command: 'true' }), /Note/)
  await host.environment.close('full')
  await untilNoWatch()
})

test('a stranger has to pause between two rebuilds', async () => {
  await host.environment.save({ ...engine.config, name: 'queued', authority: 1 })
  const scene = { id: 'queued', match: { userId: 'carol' }, defaultMachine: 'queued', allowedMachines: ['queued'] }
  await host.environment.saveScene(scene)
  const stranger = await host.user('carol', 1)
  await stranger.call('machine_read', { path: '.' })
  assert.match(await stranger.say('machine.rebuild'), /was rebuilt/)
  const { id } = await sandboxOf('queued')
  assert.match(await stranger.say('machine.rebuild'), /Try again in a few minutes/)
  const [{ verdict, rule }] = await host.environment.audit({ action: 'machine.rebuild' })
  assert.deepEqual([verdict, rule, (await sandboxOf('queued')).id], ['refused', 'rebuild-too-soon', id])
})

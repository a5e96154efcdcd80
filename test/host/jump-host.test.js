// What a jump host means for the model and for the rules.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { startSshd } = require('../support/sshd')

const world = usePolicyHost()

test('a machine gives no use of its jump host, whose change ends a grant and whose fault is named', async (t) => {
  const { environment } = world.host
  const [jump, target] = await Promise.all([startSshd(), startSshd()])
  t.after(() => Promise.all([jump.stop(), target.stop()]))
  const gateway = { ...jump.config, name: 'gateway', authority: 5 }
  await environment.save(gateway)
  await environment.save({ ...target.config, via: 'gateway', authority: 1 })
  await environment.saveScene({ id: 'global', defaultMachine: 'ssh', allowedMachines: ['ssh', 'gateway'] })

  const { result } = await world.answer('hour', world.member, 'machine_exec', { command: 'pwd' })
  assert.ok(result.includes(target.workspace))
  assert.doesNotMatch(world.host.prompt, /gateway/)
  assert.match(await world.member.call('machine_exec', { command: 'pwd', machine: 'gateway' }), /^Refused .*machine:gateway/)
  await environment.save({ ...gateway, note: 'the way in' })
  assert.equal((await environment.grants()).length, 1)

  await environment.save({ ...gateway, hostKey: target.fingerprints.ed25519 })
  assert.deepEqual(await environment.grants(), [])
  const failure = await world.member.call('machine_read', { path: '.' })
  assert.match(failure, /^Error \(HOST_KEY\): jump host "gateway": verify /)
  await environment.remove('ssh')
})

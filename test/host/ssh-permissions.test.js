// The rules as they apply to another host, on a real SSH server whose logins have no Landlock.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { LANDLOCK_CALLS, oldKernel } = require('../support/old-kernel')
const { usePolicyHost } = require('../support/policy-host')
const { startSshd } = require('../support/sshd')

const world = usePolicyHost()

async function offerServer(t) {
  const launcher = oldKernel({ without: LANDLOCK_CALLS })
  const shell = path.join(path.dirname(launcher[0]), 'shell')
  fs.writeFileSync(shell, `#!/bin/sh\nexec ${launcher.join(' ')} /bin/sh "$@"\n`, { mode: 0o755 })
  const sshd = await startSshd({ shell })
  const { environment } = world.host
  t.after(() => sshd.stop())
  sshd.makeFolder('home', 'work')
  await environment.save({ ...sshd.config, root: '~/work' })
  await environment.saveScene({ id: 'global', defaultMachine: 'ssh', allowedMachines: ['ssh'], execShared: 'allow' })
  return sshd
}

test('with the workspace ~/work, a write to ~/a.txt asks about the target\'s home', async (t) => {
  const file = path.join((await offerServer(t)).home, 'a.txt')
  const { action, paths } = await world.answer('once', world.admin, 'machine_write', { path: '~/a.txt', content: 'a' })
  assert.deepEqual([action, paths], ['writeOutside', [file]])
  assert.equal(fs.readFileSync(file, 'utf8'), 'a')
})

test('without Landlock a command asks even under allow, then works, and the machine says why', async (t) => {
  await offerServer(t)
  const { action, result } = await world.answer('once', world.admin, 'machine_exec', { command: 'echo works' })
  assert.equal(action, 'execUnconfined')
  assert.match(result, /stdout:\nworks/)
  const { lastSeen } = (await world.host.environment.list()).find(({ name }) => name === 'ssh')
  assert.match(lastSeen.confineProblem.message, /Landlock/)
})

test('without Landlock a read-only command is an ordinary one, and the model is told', async (t) => {
  await offerServer(t)
  const { environment } = world.host
  await environment.saveScene({ ...(await environment.scenes())[0], execReadOnly: 'allow' })
  const { action, result } = await world.answer('once', world.admin, 'machine_exec', { command: ':', read_only: true })
  assert.equal(action, 'execUnconfined')
  assert.match(result, /^read_only is not available here/)
  await world.admin.run()
  assert.doesNotMatch(world.host.prompt, /read_only/)
})

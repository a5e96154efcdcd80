// Read-only commands as the model and the approver meet them.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { assertNothingChanges, makeBase } = require('../backends/local/read-only/host')
const { usePolicyHost } = require('../support/policy-host')
const { startSshd } = require('../support/sshd')

const world = usePolicyHost()

const RETRY = /run it again without read_only/
const look = (command, more) => ['machine_exec', { command, read_only: true, ...more }]
const setModes = (modes) => world.host.environment.saveScene({ id: 'global', ...modes })

async function isAdvised(chat) {
  await chat.run()
  return world.host.prompt.includes('read_only')
}

test('where a scene allows it, it runs unasked, and is in the audit log', async () => {
  await setModes({ execReadOnly: 'allow' })
  fs.writeFileSync(path.join(world.out, 'log'), 'one\ntwo\n')
  const result = await world.trusted.call(...look(`tail -n1 ${world.out}/log`))
  assert.equal(result, 'The command exited with code 0.\nstdout:\ntwo')
  const { action, verdict, outcome } = await world.lastEntry()
  assert.deepEqual([action, verdict, outcome], ['execReadOnly', 'allowed', 'exit 0'])
  assert.equal((await world.answer('deny', world.trusted, 'machine_exec', { command: 'true' })).action, 'execShared')
})

test('one that is stopped is told how to ask, and one that only finds nothing is not', async () => {
  await setModes({ execReadOnly: 'allow' })
  for (const command of ['touch f', 'touch f; true', 'touch f 2>&1 | cat']) {
    const result = await world.admin.call(...look(command))
    assert.match(result, RETRY)
    assert.doesNotMatch(result, /unconfined/)
  }
  assert.deepEqual(fs.readdirSync(world.workspace), [])
  assert.match(await world.admin.call(...look('sleep 30', { timeout_s: 0.1 })), /timed out.*\n.*never becomes a job/)
  assert.match(await world.admin.call(...look('truncate -s 300M $TMPDIR/{a,b}; sleep 30')), /temporary files/)
  for (const command of ['grep -q x /dev/null', 'cat missing', 'echo Permission denied']) {
    assert.doesNotMatch(await world.admin.call(...look(command)), RETRY)
  }
})

test('no more than four run at once on a machine, and the rest wait', async () => {
  await setModes({ execReadOnly: 'allow' })
  const results = await world.admin.run([1, 2, 3, 4, 5, 6].map((n) => look(`date +%s%3N; sleep 1; date +%s%3N # ${n}`)))
  const spans = results.map((result) => result.match(/\d{13}/g).map(Number))
  for (const [moment] of spans) assert.ok(spans.filter(([start, end]) => start <= moment && moment < end).length <= 4)
})

test('it cannot be a job or unconfined, and nobody is asked about that', async () => {
  for (const name of ['tty', 'background', 'unconfined']) {
    assert.match(await world.admin.call(...look('true', { [name]: true })), new RegExp(`^Wrong arguments.*${name}`))
  }
})

test('by default it asks, and its grant covers no other command', async () => {
  const { action, result } = await world.answer('hour', world.trusted, ...look('touch f'))
  assert.equal(action, 'execReadOnly')
  assert.match(result, RETRY)
  assert.match(await world.trusted.call(...look('echo again')), /again/)
  assert.equal((await world.answer('deny', world.trusted, 'machine_exec', { command: 'true' })).action, 'execShared')
})

test('a grant for commands covers it', async () => {
  await world.answer('hour', world.trusted, 'machine_exec', { command: 'true' })
  await world.trusted.call(...look('true'))
  assert.equal((await world.lastEntry()).verdict, 'granted')
})

test('someone who must ask to read outside must ask for it too', async () => {
  await setModes({ execReadOnly: 'allow' })
  assert.equal((await world.answer('deny', world.member, ...look('cat /etc/hostname'))).action, 'execReadOnly')
})

test('a refusal names the setting behind it', async () => {
  await setModes({ execReadOnly: 'allow', execShared: 'deny' })
  assert.match(await world.admin.call(...look('true')), /^Refused.*scene's execShared/)
  await setModes({ execReadOnly: 'deny' })
  assert.match(await world.admin.call(...look('true')), /^Refused.*scene's execReadOnly/)
  assert.equal((await world.lastEntry()).rule, 'execReadOnly')
})

test('it is enforced on a machine that confines no other command', async () => {
  await setModes({ execReadOnly: 'allow' })
  await world.configure({ confine: 'off' })
  assert.match(await world.admin.call(...look('touch f')), RETRY)
  assert.deepEqual(fs.readdirSync(world.workspace), [])
})

test('where every other command asks, only execReadOnly spares that, for those who may read outside', async () => {
  await setModes({ execShared: 'allow' })
  await world.configure({ protectedPaths: [path.join(world.workspace, 'keys')] })
  assert.equal((await world.answer('deny', world.trusted, ...look('true'))).action, 'execReadOnly')
  assert.equal(await isAdvised(world.trusted), false)

  await setModes({ execShared: 'allow', execReadOnly: 'allow' })
  fs.writeFileSync(path.join(world.workspace, 'notes'), 'mine\n')
  assert.match(await world.trusted.call(...look('cat notes')), /mine/)
  const { action, result } = await world.answer('once', world.member, ...look('touch f'))
  assert.equal(action, 'execReadOnly')
  assert.match(result, RETRY)
  assert.deepEqual([await isAdvised(world.trusted), await isAdvised(world.member)], [true, false])
})

test('a protected name that could be in any folder makes it an ordinary command', async () => {
  await setModes({ execReadOnly: 'allow' })
  await world.configure({ protectedPaths: ['*.pem'] })
  const { action, result } = await world.answer('once', world.admin, ...look('echo ran'))
  assert.equal(action, 'execUnconfined')
  assert.match(result, /^read_only is not available here.*\nran$/s)
})

test('the prompt speaks of it only where it would spare a question', async () => {
  assert.equal(await isAdvised(world.admin), false)
  await setModes({ execReadOnly: 'allow' })
  assert.deepEqual([await isAdvised(world.admin), await isAdvised(world.member)], [true, false])
  await setModes({ execReadOnly: 'allow', execShared: 'allow' })
  assert.equal(await isAdvised(world.admin), false)
})

test('over SSH, nothing can be changed', async (t) => {
  const sshd = await startSshd()
  t.after(() => sshd.stop())
  const base = makeBase(sshd.uid)
  const { environment } = world.host
  await environment.save({ ...sshd.config, root: `${base}/koishi/work` })
  const machine = await environment.open('ssh', 'chat')
  await assertNothingChanges({ base, exec: (request) => machine.exec(request) })
  await assert.rejects(machine.startJob({ command: 'true', readOnly: true }), { code: 'INVALID' })
})

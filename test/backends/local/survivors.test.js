// A job that leaves a process which the runner's user may not kill.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { installRunner, startRunner } = require('../../support/bare-runner')
const { until } = require('../../support/service')
const { smallDisk } = require('../../support/small-disk')

const USER = 54321
const OTHER_USER = 54322

test('a kill that leaves a process running says so', async (t) => {
  const base = smallDisk({ megabytes: 64 }) // the temp folder may not honour set-user-ID
  const program = installRunner(path.join(base, 'runner'))
  execFileSync('chown', ['-R', `${USER}:${USER}`, base])
  const become = path.join(base, 'setpriv')
  fs.copyFileSync('/usr/bin/setpriv', become)
  fs.chownSync(become, OTHER_USER, USER)
  fs.chmodSync(become, 0o4710)

  const session = { root: path.join(base, 'work'), createRoot: true }
  const runner = await startRunner(t, [program], session, { uid: USER, gid: USER, cwd: base })
  const command = `exec ${become} --reuid ${OTHER_USER} sh -c 'echo $$; exec sleep 60'`
  const call = (request, input) => runner.call({ conversation: 'first', ...request }, input)
  const { reply: { id } } = await call({ method: 'job.start', scriptBytes: command.length }, command)
  const pid = await until(async () => Number((await call({ method: 'job.output', id })).output), 'the process')
  t.after(() => process.kill(pid, 'SIGKILL'))
  await assert.rejects(call({ method: 'job.killAll' }), { message: /still run/ })
})

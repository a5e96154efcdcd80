// A host in miniature for read-only commands. `$BASE` names its folder, and the workspace lies in Koishi's.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { installRunner, startRunner } = require('../../../support/bare-runner')
const { callNumbers, oldKernel } = require('../../../support/old-kernel')
const { temporaryFolder } = require('../../../support/service')

const PYTHON = '/usr/bin/python3'
const CALLS = [
  'add_key', 'io_uring_setup', 'ioprio_set', 'keyctl', 'mq_open', 'mq_unlink', 'msgctl', 'msgget', 'openat2',
  'pidfd_getfd', 'process_vm_writev', 'ptrace', 'rt_sigqueueinfo', 'semctl', 'semget', 'shmctl', 'shmget', 'tgkill',
  'tkill',
]
const REFUSALS = ['EACCES', 'EPERM', 'EXDEV', 'ENOSYS']

const FILES = {
  'out/note': 'public\n',
  'sockets/.keep': '',
  'koishi/koishi.yml': 'secret\n',
  'koishi/package.json': '{}\n',
  'koishi/work/notes': 'mine\n',
  'home/plain': 'at home\n',
  'home/.ssh/id_ed25519': 'secret\n',
  'home/.gitconfig': '[http]\nproxy = secret\n',
  'home/.kit/bin/cat': '#!/bin/sh\nexec /bin/cat "$@"\n',
  'attempts.py': fs.readFileSync(path.join(__dirname, 'attempts.py')),
  'bystander.py': fs.readFileSync(path.join(__dirname, 'bystander.py')),
}

let calls

function makeBase(uid) {
  const base = temporaryFolder()
  for (const [name, text] of Object.entries(FILES)) {
    fs.mkdirSync(path.dirname(path.join(base, name)), { recursive: true })
    fs.writeFileSync(path.join(base, name), text, { mode: 0o755 })
  }
  execFileSync('chown', ['-R', `${uid}:${uid}`, base])
  return base
}

/** `before` are words to put before the runner's command line. */
async function startHost(t, { uid = 0, kernel, session, before = [], runnerFolder } = {}) {
  const base = makeBase(uid)
  const program = installRunner(runnerFolder ?? path.join(base, 'koishi/runner'))
  execFileSync('chown', ['-R', `${uid}:${uid}`, path.dirname(program)])
  const env = { PATH: `${base}/home/.kit/bin:/usr/sbin:/usr/bin:/sbin:/bin:${process.env.PATH}`, HOME: `${base}/home` }
  const runner = await startRunner(
    t,
    [...before, ...kernel ? oldKernel(kernel) : [], program],
    { root: `${base}/koishi/work`, protectedPaths: [`${base}/koishi`], ...session },
    { uid, gid: uid, cwd: base, env },
  )
  const exec = (request) => runner.exec({ ...request, env: { BASE: base, ...request.env } })
  const look = (command, options) => exec({ command, readOnly: true, ...options })

  /** The command's stdout. It must succeed, and have nothing to complain of. */
  async function allowed(command, options) {
    const { exitCode, stdout, stderr } = await look(`set -e; ${command}`, options)
    assert.deepEqual({ exitCode, stderr }, { exitCode: 0, stderr: '' }, command)
    return stdout
  }

  /** The command must fail when it is read-only, and only because of that. */
  async function blocked(command) {
    const { exitCode, stdout, stderr } = await look(command)
    assert.notEqual(exitCode, 0, command)
    assert.match(stderr, /permission denied|not permitted/i, command)
    assert.doesNotMatch(stdout, /secret/)
    await allowed(command, { readOnly: false })
  }

  return { ...runner, base, exec, look, allowed, blocked, scratch: `${path.dirname(program)}/state/test/read-only` }
}

/** Any change of an entry, even of its mode or attributes, moves its ctime. */
function snapshot(base) {
  const folders = ['out', 'home', 'koishi/work'].map((name) => path.join(base, name))
  return execFileSync('find', [...folders, '-printf', '%p %C@ %s\\n'], { encoding: 'utf8' })
}

/** Each of attempts.py must be refused in a read-only command, and succeed in another. */
async function assertNothingChanges({ base, exec }) {
  async function run(command, { env, readOnly } = {}) {
    const { stdout, stderr } = await exec({ command, readOnly, cwd: base, env: { BASE: base, ...env } })
    assert.equal(stderr, '')
    return JSON.parse(stdout)
  }

  const bystander = await run(`${PYTHON} attempts.py --prepare
    setsid ${PYTHON} bystander.py >sockets/facts &
    until [ -s sockets/facts ] || ! kill -0 $!; do sleep 0.02; done; cat sockets/facts`)
  calls ??= Object.fromEntries(callNumbers(CALLS).map((number, index) => [CALLS[index], Number(number)]))
  const attempts = `${PYTHON} attempts.py '${JSON.stringify({ ...bystander, calls })}'`
  try {
    const before = snapshot(base)
    const outcomes = Object.entries(await run(attempts, { readOnly: true }))
    assert.ok(outcomes.length > 70)
    assert.deepEqual(outcomes.filter(([, outcome]) => !REFUSALS.includes(outcome)), [])
    assert.equal(snapshot(base), before)
    const otherwise = await run(attempts, { env: { TMPDIR: `${base}/sockets` } })
    assert.deepEqual(Object.entries(otherwise), outcomes.map(([name]) => [name, 'done']))
  } finally {
    await exec({ command: `kill -KILL ${bystander.pid}` })
  }
}

module.exports = { assertNothingChanges, makeBase, startHost }

const assert = require('node:assert/strict')
const { execFileSync, spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { installRunner, startRunner } = require('../../support/bare-runner')
const { oldKernel } = require('../../support/old-kernel')
const { uniqueSleep } = require('../../support/processes')
const { startService, temporaryFolder, until } = require('../../support/service')

const STANDARD_PATH = '/usr/bin:/bin'

/** A runner whose account has these files in its home folder. */
async function startAccount(t, { files = {}, env, session, launcher = [], sanitized } = {}) {
  const home = temporaryFolder()
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(home, name)), { recursive: true })
    fs.writeFileSync(path.join(home, name), text)
  }
  const runner = await startRunner(
    t,
    [...launcher, installRunner(path.join(home, '.cache/runner'), { sanitized })],
    { root: '~/work', createRoot: true, ...session },
    { env: { HOME: home, PATH: STANDARD_PATH, ...env } },
  )
  const stdout = async (command) => (await runner.exec({ command })).stdout
  return { ...runner, home, stdout, jobs: path.join(home, '.cache/runner/state/test/jobs') }
}

async function openDefaultMachine(t, baseDir) {
  const service = await startService({ baseDir })
  t.after(() => service.stop())
  return service.environment.open('local', 'conversation')
}

test('commands do not see the bot\'s own variables', async (t) => {
  process.env.MY_BOT_THING = 'dummy'
  const machine = await openDefaultMachine(t)
  const { stdout } = await machine.exec({ command: 'env' })
  assert.match(stdout, /^PATH=/m)
  assert.doesNotMatch(stdout, /MY_BOT_THING/)
})

for (const confine of [false, true]) {
  test(`npm and git do not climb from the default workspace to the bot (confine: ${confine})`, async (t) => {
    const baseDir = temporaryFolder()
    const manifest = '{"name":"bot","workspaces":["external/*"]}'
    fs.writeFileSync(path.join(baseDir, 'package.json'), manifest)
    fs.mkdirSync(path.join(baseDir, 'node_modules'))
    execFileSync('git', ['init', '-q', baseDir])
    const machine = await openDefaultMachine(t, baseDir)
    const install = `mkdir dep; echo '{"name":"dep","version":"1.0.0"}' >dep/package.json
      npm install --offline --no-audit --no-update-notifier ./dep`

    const { exitCode, stderr } = await machine.exec({ command: install, confine })
    assert.equal(exitCode, 0, stderr)
    assert.deepEqual(fs.readdirSync(path.join(machine.root, 'node_modules')).sort(), ['.package-lock.json', 'dep'])
    await machine.exec({ command: `rm -r dep node_modules package*; ${install}`, confine })
    assert.equal(fs.readFileSync(path.join(baseDir, 'package.json'), 'utf8'), manifest)
    assert.deepEqual(fs.readdirSync(path.join(baseDir, 'node_modules')), [])
    assert.match((await machine.exec({ command: 'cd dep; git status', confine })).stderr, /not a git repository/)
  })
}

test('a workspace that lies in no protected package gets no package.json', async (t) => {
  const { stdout } = await startAccount(t, { files: { 'package.json': '{}' } })
  assert.equal(await stdout('ls -A'), '')
})

test('git commit with no message ends, whatever editor the account prefers', async (t) => {
  const { exec } = await startAccount(t, {
    files: { '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n[core]\neditor = sleep 300 #\n' },
  })
  const { exitCode, stderr } = await exec({ command: 'git init -q; git commit --allow-empty' })
  assert.equal(exitCode, 1)
  assert.match(stderr, /empty commit message/)
})

test('the locale is UTF-8 unless one is chosen, and the machine\'s env has the last word', async (t) => {
  const plain = await startAccount(t)
  assert.equal(await plain.stdout('printf 中文 | wc -m'), '2\n')
  const chosen = await startAccount(t, { env: { LANG: 'zh_CN.GBK' }, session: { env: { PAGER: 'more' } } })
  assert.equal(await chosen.stdout('echo $LANG $PAGER'), 'zh_CN.GBK more\n')
})

test('bash is the default shell, and does not read .bashrc under sshd', async (t) => {
  const { facts, stdout } = await startAccount(t, {
    files: { '.bashrc': 'echo noise' }, env: { SSH_CLIENT: '::1 1 2' },
  })
  assert.equal(facts.shell, '/usr/bin/bash')
  assert.equal(await stdout('[[ a == a ]] && echo bash'), 'bash\n')
})

test('the shell can be chosen, and a missing one is named', async (t) => {
  for (const [shell, command] of [['dash', 'echo ${BASH_VERSION-5}'], ['/usr/bin/fish', 'math 2 + 3']]) {
    const { stdout } = await startAccount(t, { session: { shell } })
    assert.equal(await stdout(command), '5\n', shell)
  }
  await assert.rejects(startAccount(t, { session: { shell: 'nosh' } }), { reason: 'command.no-shell', message: /nosh/ })
})

for (const [shell, file, text] of [
  ['bash', '.bash_profile', 'printf noise; PATH="/from login:$PATH"'],
  ['fish', '.config/fish/config.fish', 'printf noise; status is-login; and set -x PATH "/from login" $PATH'],
  ['tcsh', '.login', 'printf noise; setenv PATH "/from login:$PATH"\n'],
]) {
  test(`PATH comes from a ${shell} login`, async (t) => {
    const { stdout } = await startAccount(t, {
      files: { [file]: text }, env: { SHELL: `/usr/bin/${shell}` }, session: { loginPath: true },
    })
    assert.match(await stdout('echo "$PATH"'), /^\/from login:.*\/usr\/bin/)
  })
}

for (const [shell, file, text] of [
  ['bash', '.bashrc', '[[ $- = *i* ]] || return; seq 50000; read answer; sleep 300 & PATH=~/.nvm/bin:$PATH'],
  ['zsh', '.zshrc', 'printf noise; path=(~/.nvm/bin $path)'],
  ['fish', '.config/fish/config.fish', 'status is-interactive; and set -x PATH ~/.nvm/bin $PATH'],
]) {
  test(`what only an interactive ${shell} adds to PATH is found once, and runs confined`, async (t) => {
    const account = await startAccount(t, {
      files: { [file]: `${text}\necho >>~/count\n`, '.nvm/bin/tool': '#!/bin/sh\necho found\n' },
      env: { SHELL: `/usr/bin/${shell}` },
      session: { loginPath: true },
    })
    fs.chmodSync(`${account.home}/.nvm/bin/tool`, 0o755)
    const count = fs.readFileSync(`${account.home}/count`, 'utf8')
    for (const confine of [false, true]) {
      assert.equal((await account.exec({ command: 'tool', confine })).stdout, 'found\n')
    }
    assert.equal(fs.readFileSync(`${account.home}/count`, 'utf8'), count)
    assert.deepEqual(fs.readdirSync(account.home).filter((name) => name.endsWith('history')), [])
  })
}

test('an interactive shell that hangs is given up, and the login\'s PATH stays', async (t) => {
  const sleep = uniqueSleep()
  const account = await startAccount(t, {
    files: { '.bash_profile': 'PATH=/login:$PATH', '.bashrc': sleep.command },
    env: { SHELL: '/bin/bash' },
    session: { loginPath: true },
  })
  assert.match(await account.stdout('echo $PATH'), /^\/login:/)
  assert.equal(await sleep.count(account), 0)
})

test('the machine\'s env is expanded where it holds paths or names itself, and nowhere else', async (t) => {
  const cases = {
    PATH: ['~/bin:$JAVA_HOME/bin:${PATH}:/opt/a~b', `~/bin:~/jdk/bin:${STANDARD_PATH}:/opt/a~b`],
    JAVA_HOME: ['~/jdk', '~/jdk'],
    LD_LIBRARY_PATH: ['$LD_LIBRARY_PATH:/a/$ORIGIN', '/a/$ORIGIN'],
    PYTHONPATH: ['/a:%PYTHONPATH%', '/a'],
    CFLAGS: ['$CFLAGS -g', '-O2 -g'],
    MODELS: ['$HOME/models', '~/models'],
    PASSWORD: ['a$PATH$$%PATH%${HOME}$', 'a$PATH$$%PATH%${HOME}$'],
  }
  const env = Object.fromEntries(Object.entries(cases).map(([name, [typed]]) => [name, typed]))
  const session = { env: { ...env, KEY: '~/x' } }
  const { stdout, home, exec } = await startAccount(t, { env: { CFLAGS: '-O2' }, session })
  for (const [name, [, meant]] of Object.entries(cases)) {
    assert.equal(await stdout(`printenv ${name}`), `${meant.replaceAll('~/', `${home}/`)}\n`)
  }
  assert.equal((await exec({ command: 'printenv KEY GOPATH', env: { GOPATH: '$HOME' } })).stdout, '~/x\n$HOME\n')
})

test('a login that hangs is given up, and leaves nothing running', async (t) => {
  const sleep = uniqueSleep()
  const account = await startAccount(t, {
    files: { '.bash_profile': sleep.command }, env: { SHELL: '/bin/bash' }, session: { loginPath: true },
  })
  assert.equal(await account.stdout('echo $PATH'), `${STANDARD_PATH}\n`)
  assert.equal(await sleep.count(account), 0)
})

test('a runner that is killed takes its foreground commands with it', async (t) => {
  const [doomed, observer] = [await startAccount(t), await startAccount(t)]
  const sleep = uniqueSleep()
  const running = doomed.exec({ command: `setsid ${sleep.command} & ${sleep.command}` })
  await until(async () => await sleep.count(observer) === 2, 'the tree to grow')
  doomed.child.kill('SIGKILL')
  await assert.rejects(running, /the runner ended/)
  await until(async () => await sleep.count(observer) === 0, 'the tree to end')
})

test('commands and jobs need no system call that Linux 3.10 lacks', async (t) => {
  const without = ['pidfd_open', 'pidfd_send_signal', 'memfd_create', 'close_range', 'clone3', 'getrandom', 'renameat2']
  const account = await startAccount(t, { launcher: oldKernel({ without }) })
  const sleep = uniqueSleep()
  const { jobId: id } = await account.exec({ command: `setsid ${sleep.command} & echo ok` })
  await account.call({ method: 'job.kill', conversation: 'first', id })
  assert.equal(await sleep.count(account), 0)
  assert.equal(String((await account.call({ method: 'job.output', conversation: 'first', id })).output), 'ok\n')
})

test('as PID 1, the runner reaps orphans and exits on SIGTERM', async (t) => {
  const namespace = spawn('unshare', ['--pid', '--fork', '--kill-child', installRunner(temporaryFolder()), 'init'])
  t.after(() => namespace.kill('SIGKILL'))
  const childrenOf = (pid) => fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim()
  const init = await until(() => childrenOf(namespace.pid), 'init to start')
  await until(() => /\(runner\) S/.test(fs.readFileSync(`/proc/${init}/stat`, 'utf8')), 'init to wait')

  execFileSync('nsenter', ['--pid', '--target', init, 'sh', '-c', 'sleep 300 &'], { stdio: 'ignore' })
  process.kill(Number(await until(() => childrenOf(init), 'the orphan')), 'SIGKILL')
  await until(() => !childrenOf(init), 'the orphan to be reaped')
  process.kill(Number(init), 'SIGTERM')
  assert.deepEqual(await once(namespace, 'exit'), [0, null])
})

test('a command is killed before the runner when memory runs out', async (t) => {
  const { stdout } = await startAccount(t)
  const ours = fs.readFileSync('/proc/self/oom_score_adj', 'utf8')
  assert.equal(await stdout('cat /proc/$$/oom_score_adj /proc/$PPID/oom_score_adj'), `1000\n${ours}`)
})

test('a job that floods its output uses little disk and memory', async (t) => {
  const { exec, call, jobs } = await startAccount(t, { sanitized: false })
  const command = 'sleep 0.1; yes | head -c 300000000; grep VmHWM /proc/$PPID/status'
  const { jobId: id } = await exec({ command, promoteAfterMs: 1 })
  await call({ method: 'job.wait', conversation: 'first', id })
  const log = fs.readFileSync(path.join(jobs, `first.${id}/log`), 'latin1')
  assert.ok(log.length < 481 * 1024, `${log.length} bytes`)
  assert.ok(Number(/VmHWM:\s+(\d+) kB/.exec(log)[1]) < 8192, log.slice(-40))
})

test('job files of format 1 are read, newer ones are left alone, and old ones are removed', async (t) => {
  const { exec, call, jobs } = await startAccount(t)
  const store = (id, members, rest) => {
    const start = { format: 1, conversation: 'first', id, command: 'make', state: 'running', startedAt: 1, ...members }
    fs.mkdirSync(path.join(jobs, `first.${id}`), { recursive: true })
    fs.writeFileSync(path.join(jobs, `first.${id}/record`), `${JSON.stringify(start)}\n${rest}`)
    fs.writeFileSync(path.join(jobs, `first.${id}/log`), '2 5\nabyz')
  }
  const ask = (method, id) => call({ method, conversation: 'first', id })
  store('0000000a', {}, '{"state":"exited","endedAt":2,"exitCode":3}\n')
  store('0000000b', {}, '{"state":"exited","exitCode":0}')
  store('0000000c', { format: 2 }, '')

  assert.equal((await ask('job.wait', '0000000a')).reply.exitCode, 3)
  const { reply } = await ask('job.output', '0000000a')
  assert.deepEqual(reply, { head: 2, omitted: 5, tail: 2, cursor: 9, running: false })
  assert.equal((await ask('job.wait', '0000000b')).reply.state, 'lost')
  await assert.rejects(ask('job.wait', '0000000c'), { code: 'UNSUPPORTED' })
  await assert.rejects(ask('job.kill', '0000000c'), { code: 'UNSUPPORTED' })

  const { jobId } = await exec({ command: 'sleep 300 &' })
  await ask('job.kill', jobId)
  assert.deepEqual(fs.readdirSync(jobs).sort(), ['first.0000000c', `first.${jobId}`, 'lock', 'running'])
})

test('a job is removed by the ending that the index keeps, and a damaged index is made again', async (t) => {
  const { exec, call, jobs } = await startAccount(t)
  async function runJob() {
    const { jobId } = await exec({ command: 'sleep 300 &' })
    await call({ method: 'job.kill', conversation: 'first', id: jobId })
    return `first.${jobId}`
  }
  const index = path.join(jobs, 'ended')
  const indexed = () => fs.readFileSync(index, 'utf8').match(/first\.\w+/g)
  const [first, second] = [await runJob(), await runJob()]
  assert.deepEqual(indexed(), [first])

  fs.writeFileSync(index, `no time\n5\n\n5 first.00000000\n5 ../jobs\n5 ${first}`)
  const third = await runJob()
  assert.deepEqual(indexed(), [first, second].sort())

  fs.writeFileSync(index, `5 ${first}\n`)
  const fourth = await runJob()
  assert.deepEqual(fs.readdirSync(jobs).sort(), ['ended', second, third, fourth, 'lock', 'running'].sort())
  assert.deepEqual(fs.readdirSync(path.join(jobs, 'running')), [fourth])
})

test('running jobs count towards the limit again after their index is lost', async (t) => {
  const { call, jobs } = await startAccount(t)
  const script = 'exec sleep 300'
  const start = () => call({ method: 'job.start', conversation: 'first', scriptBytes: script.length }, script)
  const index = path.join(jobs, 'running')
  try {
    for (let count = 0; count < 15; count++) await start()
    fs.renameSync(index, `${jobs}-lost`)
    await start()
    await until(() => fs.readdirSync(index).length === 16, 'the jobs to be counted')
    await assert.rejects(start(), { reason: 'job.limit' })
  } finally {
    await call({ method: 'job.killAll', conversation: 'first' })
  }
})

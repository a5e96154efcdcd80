const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { proxyFor, sshdFor, useBot } = require('./setup')

const bot = useBot()

for (const shell of ['/bin/bash', '/bin/dash', '/usr/bin/fish', '/usr/bin/tcsh']) {
  test(`with ${shell} as login shell, a command arrives byte for byte`, async (t) => {
    const machine = await bot.open(t, (await sshdFor(t, { shell })).config)
    const text = 'one!\n\'two\' "three" \\\\ \\n $HOME `four` !! 五\n'
    assert.equal((await machine.exec({ command: `cat <<'END'\n${text}END` })).stdout, text)
  })
}

for (const [title, options] of Object.entries({
  'OpenSSH': {},
  'MaxSessions 2': { settings: { MaxSessions: 2 } },
  'MaxSessions 1': { settings: { MaxSessions: 1 } },
  'Dropbear': { server: 'dropbear' },
})) {
  test(`with ${title}, 50 commands of several conversations run at once over one connection`, async (t) => {
    const { proxy, config } = await proxyFor(t, await sshdFor(t, options))
    const name = await bot.save(t, config)
    const numbers = Array.from({ length: 50 }, (_, index) => String(index))
    const outputs = await Promise.all(numbers.map(async (number) => {
      const machine = await bot.environment.open(name, `chat-${number % 5}`)
      return (await machine.exec({ command: `printf ${number}` })).stdout
    }))
    assert.deepEqual(outputs, numbers)
    assert.equal(proxy.connections(), 1)
  })
}

test('noise from start-up files does no harm, and commands get the login PATH and umask', async (t) => {
  const sshd = await sshdFor(t)
  fs.writeFileSync(path.join(sshd.home, '.bashrc'), 'umask 027; seq 20000; seq 20000 >&2; printf "no line end"\n')
  fs.writeFileSync(path.join(sshd.home, '.profile'), 'echo welcome; PATH=/opt/nas/bin:$PATH\n')
  const machine = await bot.open(t, sshd.config)
  assert.match((await machine.exec({ command: 'umask; echo "$PATH"' })).stdout, /^0027\n\/opt\/nas\/bin:[^\n]+\n$/)
})

test('a start-up file that prints without end is cut off', async (t) => {
  const sshd = await sshdFor(t)
  fs.writeFileSync(path.join(sshd.home, '.bashrc'), 'yes\n')
  await assert.rejects(bot.environment.test(sshd.config), { code: 'LIMIT', reason: 'ssh.no-shell', step: 'runner' })
})

for (const [title, options, message] of [
  ['has no login shell', { shell: '/usr/sbin/nologin' }, /account is currently not available/],
  ['is limited to SFTP', { settings: { ForceCommand: 'internal-sftp' } }, /sftp connections only/],
  ['may open no session', { settings: { MaxSessions: 0 } }, /Channel open failure/],
]) {
  test(`an account that ${title} fails the step runner with the server's words`, async (t) => {
    const sshd = await sshdFor(t, options)
    await assert.rejects(bot.environment.test(sshd.config), {
      code: 'UNSUPPORTED', reason: 'ssh.no-shell', step: 'runner', message,
    })
  })
}

/** The command that leaves the server's account without these programs. */
const hide = (...programs) => programs.map((name) => `mount --bind /dev/null ${fs.realpathSync(`/usr/bin/${name}`)}`)

for (const [lack, prepare, options] of [
  ['/proc', ['mount -t tmpfs tmpfs /proc']],
  ['/dev/shm', ['mount -t tmpfs -o ro tmpfs /dev/shm']],
  ['bash', hide('bash'), { shell: '/bin/dash' }],
  ['head, ln or mv', hide('head', 'ln', 'mv')],
  ['a writable /tmp or home', ['mkdir -m 777 /var/tmp/w', 'mount --bind -o ro /tmp /tmp'], { root: '/var/tmp/w' }],
]) {
  test(`a server without ${lack} runs commands and jobs, and ends them`, async (t) => {
    const sshd = await sshdFor(t, { ...options, prepare: () => prepare })
    const machine = await bot.open(t, { ...sshd.config, root: options?.root ?? sshd.workspace })
    for (const confine of [false, true]) {
      const command = 'echo a >f; cat f; rm "$(mktemp -p "${TMPDIR:-.}")"'
      const { stdout, stderr } = await machine.exec({ command, confine })
      assert.deepEqual([stdout, stderr], ['a\n', ''])
    }
    const { timedOut, stderr } = await machine.exec({ command: 'sleep 300 | sleep 300', timeoutMs: 100 })
    assert.deepEqual([timedOut, stderr], [true, ''])
    const { id } = await machine.startJob({ command: 'sleep 300' })
    await machine.killJob(id)
    assert.equal((await machine.waitJob(id)).state, 'killed')
  })
}

test('a server that lacks basic programs is told which', async (t) => {
  const sshd = await sshdFor(t, { prepare: () => hide('uname', 'wc', 'head', 'dd') })
  await assert.rejects(bot.environment.test(sshd.config), {
    reason: 'runner.missing-program',
    step: 'runner',
    message: /lacks the program uname, the program wc, the program head or dd$/,
  })
})

for (const [device, mount] of [['/dev/pts', '-t tmpfs tmpfs'], ['/dev/urandom', '--bind /dev/null']]) {
  test(`a server without ${device} says so when a job needs it`, async (t) => {
    const machine = await bot.open(t, (await sshdFor(t, { prepare: () => [`mount ${mount} ${device}`] })).config)
    await assert.rejects(machine.startJob({ command: 'true', tty: { columns: 80, rows: 24 } }), new RegExp(device))
  })
}

test('~ is the server\'s home, and a write there asks', async (t) => {
  const sshd = await sshdFor(t)
  const workspace = sshd.makeFolder('home', 'work')
  const machine = await bot.open(t, { ...sshd.config, root: '~/work' })
  assert.equal(machine.root, workspace)
  await assert.rejects(machine.write('~/a.txt', 'a'), { code: 'NEEDS_APPROVAL', paths: [`${sshd.home}/a.txt`] })
})

test('an idle connection answers the server\'s keep-alive', async (t) => {
  const sshd = await sshdFor(t, { settings: { ClientAliveInterval: 1, ClientAliveCountMax: 1, LogLevel: 'DEBUG1' } })
  const { proxy, config } = await proxyFor(t, sshd)
  const machine = await bot.open(t, config)
  await until(() => sshd.log().match(/Got \d+\/\d+ for keepalive/g)?.length >= 2, 'two answers')
  assert.equal((await machine.exec({ command: 'true' })).exitCode, 0)
  assert.equal(proxy.connections(), 1)
})

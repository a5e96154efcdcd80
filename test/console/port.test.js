// A real console without sign-in, on a port of the test's own, and commands that try to reach it.
const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { addConsole, addPlugin } = require('../../scripts/demo/scratch')
const { oldKernel } = require('../support/old-kernel')
const { startService, temporaryFolder, until } = require('../support/service')
const { startSshd } = require('../support/sshd')

const IPPROTO_MPTCP = 262
const BY_LANDLOCK = /Permission denied/
const BY_SECCOMP = /not supported/

let service, served, local

const port = () => service.app.server.port
const python = (code) => `python3 -c 'from socket import *; ${code}'`
const request = 'b"GET /status HTTP/1.0\\r\\n\\r\\n"'
const answered = 'assert s.recv(4) == b"HTTP"'
const connect = (socket = 'socket()', host = '127.0.0.1') => (
  python(`s = ${socket}; s.connect(("${host}", ${port()})); s.send(${request}); ${answered}`)
)

async function allowed(machine, command, confine = true) {
  const { exitCode, stderr } = await machine.exec({ command, confine })
  assert.equal(exitCode, 0, `${command}: ${stderr}`)
}

/** The command must fail when confined, and only because of that. */
async function blocked(machine, command, refusal = BY_LANDLOCK) {
  const { exitCode, stderr } = await machine.exec({ command, confine: true })
  assert.notEqual(exitCode, 0, command)
  assert.match(stderr, refusal, command)
  await allowed(machine, command, false)
}

async function serveConsole() {
  served = await addConsole(service.app)
  await until(() => service.app.get('console') && service.app.server._http.listening, 'the console')
}

async function signInFor(work) {
  const auth = addPlugin(service.app, '@koishijs/plugin-auth', { admin: { enabled: false } })
  await until(() => service.app.get('auth'), 'plugin-auth')
  await work()
  auth.dispose()
}

/** An SSH server on this host, whose logins see Landlock at that ABI if one is given. */
async function openServer(t, { landlockAbi, prepare } = {}) {
  const launcher = oldKernel({ landlockAbi })
  const shell = path.join(path.dirname(launcher[0]), `shell-${landlockAbi}`)
  fs.writeFileSync(shell, `#!/bin/sh\nexec ${launcher.join(' ')} /bin/sh "$@"\n`, { mode: 0o755 })
  const sshd = await startSshd({ shell, prepare })
  await service.environment.save(sshd.config)
  t.after(() => service.environment.remove(sshd.config.name).finally(() => sshd.stop()))
  return service.environment.open(sshd.config.name, 'first')
}

async function warningsOf({ name }) {
  const { warnings } = (await service.environment.list()).find((machine) => machine.name === name)
  return warnings.map(({ reason }) => reason)
}

before(async () => {
  service = await startService()
  await serveConsole()
  await service.environment.save({ kind: 'local', name: 'here', root: temporaryFolder() })
  local = await service.environment.open('here', 'first')
})

after(() => {
  served.close()
  return service.stop()
})

test('a confined command cannot connect to a console without sign-in', async () => {
  await blocked(local, connect())
  await blocked(local, connect('socket(AF_INET6)', '::ffff:127.0.0.1'))
  assert.deepEqual(await warningsOf(local), [])
})

test('nor can it by MPTCP or TCP Fast Open, which Landlock may not check', async () => {
  const address = `("127.0.0.1", ${port()})`
  await blocked(local, connect(`socket(AF_INET, SOCK_STREAM, ${IPPROTO_MPTCP})`), BY_SECCOMP)
  for (const send of [`sendto(${request}`, `sendmsg([${request}], []`]) {
    await blocked(local, python(`s = socket(); s.${send}, MSG_FASTOPEN, ${address}); ${answered}`), BY_SECCOMP)
  }
})

test('nor can a job or a terminal', async () => {
  for (const tty of [false, true]) {
    const { id } = await local.startJob({ command: connect(), confine: true, tty })
    assert.equal((await local.waitJob(id)).exitCode, 1)
    assert.match((await local.jobOutput(id)).output, BY_LANDLOCK)
  }
})

test('other ports, UDP, name look-ups and renaming across folders still work', async (t) => {
  const other = net.createServer((socket) => socket.destroy()).listen(0, '127.0.0.1')
  await once(other, 'listening')
  t.after(() => other.close())
  await allowed(local, python(`create_connection(("localhost", ${other.address().port})); if_nameindex()`))
  await allowed(local, python(`socket(AF_INET, SOCK_DGRAM).sendto(b"", ("127.0.0.1", ${other.address().port}))`))
  await allowed(local, `mkdir a b && touch a/f && ${python('import os; os.rename("a/f", "b/f")')}`)
})

test('the rule follows plugin-auth and the server\'s port, on the same link', async () => {
  await signInFor(() => allowed(local, connect()))
  await blocked(local, connect())
  served.close()
  service.app.registry.delete(require('@koishijs/plugin-console').default)
  await serveConsole()
  await blocked(local, connect())
})

test('an SSH machine on the bot\'s host is kept away too, from Landlock ABI 4', async (t) => {
  const machine = await openServer(t, { landlockAbi: 4 })
  await blocked(machine, connect())
  await blocked(machine, connect(`socket(AF_INET, SOCK_STREAM, ${IPPROTO_MPTCP})`), BY_SECCOMP)
  assert.deepEqual(await warningsOf(machine), [])
})

test('on another host, the same port number is not refused', async (t) => {
  const prepare = ({ folder }) => [
    `echo another >${folder}/boot-id`,
    `mount --bind ${folder}/boot-id /proc/sys/kernel/random/boot_id`,
  ]
  await allowed(await openServer(t, { prepare }), connect())
})

test('with an older Landlock commands still run, and the machine warns until there is a sign-in', async (t) => {
  const machine = await openServer(t, { landlockAbi: 3 })
  await allowed(machine, connect())
  assert.deepEqual(await warningsOf(machine), ['confine.console-reachable'])
  await signInFor(async () => assert.deepEqual(await warningsOf(machine), []))
})

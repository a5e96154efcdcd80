const assert = require('node:assert/strict')
const { test } = require('node:test')
const { useBot } = require('./setup')

const bot = useBot()
// These machines are saved and never opened.
const BASE = { kind: 'ssh', host: '127.0.0.1', username: 'tester', root: '~/work', password: 'unused' }
const FINGERPRINT = `SHA256:${'A'.repeat(43)}`

const saved = async (t, fields) => (await bot.info(await bot.save(t, { ...BASE, ...fields }))).config

for (const [typed, host, port] of [
  ['tester@nas.example:2222', 'nas.example', 2222],
  ['ssh://nas.example', 'nas.example'],
  ['SSH://tester@NAS.example:2222/', 'nas.example', 2222],
  ['ssh tester@nas.example', 'nas.example'],
  ['ssh -p 2222 tester@nas.example', 'nas.example', 2222],
  ['ssh tester@nas.example -p2222', 'nas.example', 2222],
  ['[::1]', '::1'],
  ['[::1]:2222', '::1', 2222],
  ['::1', '::1'],
  ['fe80::1%eth0', 'fe80::1%eth0'],
  ['  nas.example\u3000', 'nas.example'],
  ['nas.example：2222', 'nas.example', 2222],
  ['１２７。０。０。１：２２２２', '127.0.0.1', 2222],
  ['群晖.example', 'xn--4jv367c.example'],
]) {
  test(`the host ${JSON.stringify(typed)} is understood`, async (t) => {
    const config = await saved(t, { host: typed })
    assert.deepEqual([config.host, config.port, config.username], [host, port, 'tester'])
  })
}

test('a user and a port in the host fill in their fields, over the default port', async (t) => {
  const config = await saved(t, { host: 'me@corp.example@nas.example:2222', username: undefined, port: 22 })
  assert.deepEqual([config.host, config.port, config.username], ['nas.example', 2222, 'me@corp.example'])
})

test('a whole line of ssh-keygen -l is understood as a host key', async (t) => {
  assert.equal((await saved(t, { hostKey: `256 ${FINGERPRINT} root@nas (ED25519)` })).hostKey, FINGERPRINT)
})

for (const [fields, field, reason] of [
  [{ host: 'nas example' }, 'host', 'ssh.host-format'],
  [{ host: 'http://nas.example' }, 'host', 'ssh.host-format'],
  [{ host: 'nas.example:/volume1' }, 'host', 'ssh.host-format'],
  [{ host: 'ssh -p 2200 nas.example:2222' }, 'host', 'ssh.host-format'],
  [{ host: 'ssh -i key nas.example' }, 'host', 'ssh.host-format'],
  [{ host: '127.0.1' }, 'host', 'ssh.host-format'],
  [{ host: '-oProxyCommand' }, 'host', 'ssh.host-format'],
  [{ host: 'a'.repeat(100_000) }, 'host', 'ssh.host-format'],
  [{ host: 'other@nas.example' }, 'host', 'ssh.host-conflict'],
  [{ host: 'nas.example:2222', port: 2200 }, 'host', 'ssh.host-conflict'],
  [{ host: 'nas.example:70000' }, 'port'],
  [{ host: ' ' }, 'host'],
  [{ port: 0 }, 'port'],
  [{ username: '' }, 'username'],
  [{ username: 'a'.repeat(256) }, 'username'],
  [{ root: undefined }, 'root'],
  [{ root: 'work' }, 'root', 'ssh.remote-path'],
  [{ root: 'C:\\work' }, 'root', 'ssh.remote-path'],
  [{ root: `/${'a'.repeat(1024)}` }, 'root'],
  [{ runnerDir: '/opt/../work' }, 'runnerDir', 'ssh.remote-path'],
  [{ hostKey: 'MD5:aa:bb' }, 'hostKey', 'ssh.fingerprint-format'],
  [{ password: undefined }, 'password', 'ssh.no-credential'],
  [{ password: 'cut\0short' }, 'password'],
  [{ password: 'a'.repeat(1025) }, 'password'],
  [{ privateKey: 'a'.repeat(65_537) }, 'privateKey'],
  [{ privateKey: 'key', privateKeyPath: 'file' }, 'privateKeyPath', 'ssh.two-keys'],
]) {
  test(`${JSON.stringify(fields, (_, value) => value ?? null).slice(0, 60)} is refused, naming ${field}`, async (t) => {
    await assert.rejects(saved(t, fields), { code: 'INVALID', field, ...reason && { reason } })
  })
}

test('a password typed into the host is not repeated in the error', async (t) => {
  const error = await saved(t, { host: 'ssh://tester:hunter2@nas.example' }).catch((thrown) => thrown)
  assert.equal(error.field, 'host')
  assert.doesNotMatch(error.message, /hunter2/)
})

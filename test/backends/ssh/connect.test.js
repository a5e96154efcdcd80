const assert = require('node:assert/strict')
const { execFile } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { test } = require('node:test')
const { promisify } = require('node:util')
const ssh2 = require('ssh2')
const { temporaryFolder } = require('../../support/service')
const { freePort, generateKey } = require('../../support/sshd')
const { sshdFor, useBot } = require('./setup')

const bot = useBot()
const BASE = { name: 'ssh', kind: 'ssh', host: '127.0.0.1', username: 'tester', root: '/work', password: 'unused' }

/** The config of a listener that is not an SSH server. */
async function listener(t, onConnection) {
  const server = net.createServer((socket) => onConnection(socket.on('error', () => socket.destroy())))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close())
  return { ...BASE, port: server.address().port }
}

/** Tests a config in a bot whose only source of names is this hosts file. */
async function testWithHosts(hosts, config) {
  const folder = temporaryFolder()
  fs.writeFileSync(path.join(folder, 'hosts'), hosts)
  fs.writeFileSync(path.join(folder, 'nsswitch.conf'), 'hosts: files\n')
  const mounts = 'for file in hosts nsswitch.conf; do mount --bind "$0/$file" "/etc/$file"; done; exec "$@"'
  const script = `require(process.argv[1]).startService().then(async (bot) => {
    const result = await bot.environment.test(JSON.parse(process.argv[2])).catch((error) => error)
    await bot.stop()
    console.log(JSON.stringify(result))
  })`
  const node = [process.execPath, '-e', script, require.resolve('../../support/service'), JSON.stringify(config)]
  const { stdout } = await promisify(execFile)('unshare', ['--mount', 'sh', '-ec', mounts, folder, ...node])
  return JSON.parse(stdout.trim().split('\n').at(-1))
}

test('an unknown name fails the step resolve', async () => {
  const { code, reason, step } = await testWithHosts('', { ...BASE, host: 'nas.invalid' })
  assert.deepEqual([code, reason, step], ['UNREACHABLE', 'ssh.unknown-host', 'resolve'])
})

test('every address of a name is tried', async (t) => {
  const sshd = await sshdFor(t)
  // The resolver sorts ::1 first, and the server listens on 127.0.0.1 alone.
  const result = await testWithHosts('::1 nas.test\n127.0.0.1 nas.test\n', { ...sshd.config, host: 'nas.test' })
  assert.equal(result.root, sshd.workspace)
})

test('a closed port fails the step connect', async () => {
  await assert.rejects(bot.environment.test({ ...BASE, port: await freePort() }), {
    code: 'UNREACHABLE', reason: 'ssh.port-closed', step: 'connect', message: /127\.0\.0\.1 port \d+/,
  })
})

for (const [what, answer] of Object.entries({
  'a web server': (socket) => socket.resume().end('HTTP/1.1 400 Bad Request\r\n\r\n'),
  'a server that has banned the address': (socket) => socket.once('data', () => socket.resetAndDestroy()),
  'a server that sends nonsense': (socket) => socket.resume().end(`SSH-2.0-x\r\n${'\x7f'.repeat(100)}`),
})) {
  test(`${what} fails the step connect`, async (t) => {
    await assert.rejects(bot.environment.test(await listener(t, answer)), {
      code: 'UNREACHABLE', reason: 'ssh.no-handshake', step: 'connect',
    })
  })
}

test('a server that sends unknown packets without end is cut off', async (t) => {
  const packet = Buffer.alloc(32 * 1024)
  packet.writeUInt32BE(packet.length - 4)
  packet.set([4, 200], 4) // the padding's length, and a type that nobody waits for
  const config = await listener(t, (socket) => {
    const flood = () => socket.write(packet, (error) => error || setImmediate(flood))
    socket.resume().write('SSH-2.0-flood\r\n', flood)
  })
  await assert.rejects(bot.environment.test(config), { reason: 'ssh.no-handshake', message: /sent too much/ })
})

test('a Windows server is refused by name, before the login', async (t) => {
  const { privateKey } = await generateKey(path.join(temporaryFolder(), 'host-key'), { type: 'ecdsa' })
  let logins = 0
  const server = new ssh2.Server({ hostKeys: [privateKey], ident: 'OpenSSH_for_Windows_9.5' }, (client) => {
    client.on('authentication', () => logins++).on('error', () => client.end())
  })
  const config = await listener(t, (socket) => server.injectSocket(socket))
  await assert.rejects(bot.environment.test(config), { code: 'UNSUPPORTED', reason: 'ssh.windows', message: /Windows/ })
  assert.equal(logins, 0)
})

for (const settings of [
  { Ciphers: 'chacha20-poly1305@openssh.com' },
  { Ciphers: 'aes256-cbc,3des-cbc' },
  { Ciphers: 'aes128-ctr', MACs: 'hmac-sha1,hmac-md5' },
  { KexAlgorithms: 'diffie-hellman-group14-sha1' },
  { HostKeyAlgorithms: 'ssh-rsa' },
]) {
  test(`a server with only ${Object.values(settings).at(-1)} is refused`, async (t) => {
    const sshd = await sshdFor(t, { settings, hostKeys: settings.HostKeyAlgorithms && ['rsa'] })
    await assert.rejects(bot.environment.test(sshd.config), {
      code: 'UNSUPPORTED', reason: 'ssh.old-algorithms', step: 'connect', message: /OpenSSH/,
    })
  })
}

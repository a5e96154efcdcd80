const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { generateKeyPairSync } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { generateKey, startSshd } = require('../../support/sshd')
const { loginWith, proxyFor, sshdFor, useBot } = require('./setup')

const bot = useBot()
const PASSPHRASE = '口令 with spaces '
const QUICK = ['-a', '1']
let sshd
let keys = 0

before(async () => {
  sshd = await startSshd()
})
after(() => sshd.stop())

const newFile = () => path.join(sshd.folder, `key-${++keys}`)
const tryLogin = (credentials, server = sshd) => bot.environment.test(loginWith(server, credentials))

async function assertLogsIn(credentials, server = sshd) {
  const result = await tryLogin(credentials, server)
  assert.deepEqual([result.root, result.warnings], [server.workspace, []])
}

async function authorizedKey(options, server = sshd) {
  const key = await generateKey(newFile(), options)
  server.authorize(key.publicKey)
  return key
}

function fileWith(content) {
  const file = newFile()
  fs.writeFileSync(file, content)
  return file
}

for (const [type, ...options] of [
  ['ed25519', ...QUICK],
  ['ed25519', ...QUICK, '-Z', 'aes256-gcm@openssh.com'],
  ['ecdsa', ...QUICK],
  ['ecdsa', '-m', 'PEM'],
  ['rsa', ...QUICK],
  ['rsa', '-m', 'PEM'],
  ['rsa', '-m', 'PKCS8'],
]) {
  test(`a key made with -t ${[type, ...options].join(' ')} logs in, with or without a passphrase`, async () => {
    const { privateKey, file } = await authorizedKey({ type, options })
    await assertLogsIn({ privateKey })
    execFileSync('ssh-keygen', ['-p', '-N', PASSPHRASE, '-f', file, ...options])
    await assertLogsIn({ privateKeyPath: file, passphrase: PASSPHRASE })
    await assert.rejects(tryLogin({ privateKeyPath: file, passphrase: 'wrong' }), {
      code: 'AUTH', reason: 'ssh.wrong-passphrase', step: 'login',
    })
    await assert.rejects(tryLogin({ privateKeyPath: file }), {
      code: 'INVALID', reason: 'ssh.passphrase-needed', field: 'passphrase',
    })
  })
}

test('Dropbear takes each type of key', async (t) => {
  const dropbear = await sshdFor(t, { server: 'dropbear' })
  for (const type of ['ed25519', 'ecdsa', 'rsa']) {
    await assertLogsIn({ privateKey: (await authorizedKey({ type }, dropbear)).privateKey }, dropbear)
  }
})

for (const [change, apply] of Object.entries({
  'CRLF line ends': (text) => text.replaceAll('\n', '\r\n'),
  'a BOM': (text) => `\uFEFF${text}`,
  'indentation and blank lines': (text) => `\n${text.replace(/^/gm, '    ')}\n`,
  'spaces for line ends': (text) => text.replaceAll('\n', ' '),
})) {
  test(`a key with ${change} works, pasted or in a file`, async () => {
    await assertLogsIn({ privateKey: apply(sshd.key.privateKey) })
    const { privateKey } = await authorizedKey({ type: 'ecdsa', passphrase: PASSPHRASE, options: ['-m', 'PEM'] })
    await assertLogsIn({ privateKeyPath: fileWith(apply(privateKey)), passphrase: PASSPHRASE })
  })
}

test('a key that was pasted into a one-line field works', async () => {
  await assertLogsIn({ privateKey: sshd.key.privateKey.replaceAll('\n', '') })
})

test('a key file saved as UTF-16 works', async () => {
  await assertLogsIn({ privateKeyPath: fileWith(Buffer.from(`\uFEFF${sshd.key.privateKey}`, 'utf16le')) })
})

test('a key file is found under ~, below Koishi\'s folder, and in quotes', async (t) => {
  const { HOME } = process.env
  t.after(() => Object.assign(process.env, { HOME }))
  process.env.HOME = sshd.folder
  await assertLogsIn({ privateKeyPath: `~/${path.basename(sshd.key.file)}` })
  await assertLogsIn({ privateKeyPath: path.relative(bot.service.baseDir, sshd.key.file) })
  await assertLogsIn({ privateKeyPath: `"${sshd.key.file}"` })
})

test('the key file is protected when the server is the bot\'s own host', async (t) => {
  const machine = await bot.open(t, loginWith(sshd, { privateKeyPath: sshd.key.file }))
  assert.equal((await machine.resolve(sshd.key.file)).zone, 'protected')
})

/** The key with another count of rounds, which would take too long to make. */
function withRounds(privateKey, rounds) {
  const [begin, ...rest] = privateKey.trim().split('\n')
  const end = rest.pop()
  const bytes = Buffer.from(rest.join(''), 'base64')
  bytes.writeUInt32BE(rounds, bytes.indexOf('bcrypt') + 'bcrypt'.length + 4 + 4 + 16)
  return [begin, bytes.toString('base64'), end].join('\n')
}

const madeWith = async (options) => (await generateKey(newFile(), { passphrase: PASSPHRASE, ...options })).privateKey

for (const [what, reason, make] of [
  ['a .pub file', 'ssh.key-is-public', () => sshd.key.publicKey],
  ['a .ppk file', 'ssh.key-is-putty', () => 'PuTTY-User-Key-File-3: ssh-ed25519\r\nEncryption: none\r\n'],
  ['other text', 'ssh.key-format', () => 'not a key'],
  ['a key without its last line', 'ssh.key-format', () => sshd.key.privateKey.replace(/-----END.*/, '')],
  ['a key that lost a line', 'ssh.key-format', () => sshd.key.privateKey.split('\n').toSpliced(4, 1).join('\n')],
  ['a DSA key', 'ssh.key-unsupported', () => madeWith({ type: 'dsa', options: QUICK })],
  ['a key encrypted with ChaCha20', 'ssh.key-unsupported', () => (
    madeWith({ options: [...QUICK, '-Z', 'chacha20-poly1305@openssh.com'] })
  )],
  ['a key with 1001 rounds', 'ssh.key-unsupported', async () => withRounds(await madeWith({ options: QUICK }), 1001)],
]) {
  test(`${what} is refused for what it is, before any connection`, async (t) => {
    const text = await make()
    const { proxy } = await proxyFor(t, sshd)
    for (const key of [{ privateKey: text }, { privateKeyPath: fileWith(text) }]) {
      await assert.rejects(tryLogin({ ...key, passphrase: PASSPHRASE, port: proxy.port }), {
        code: 'INVALID', field: Object.keys(key)[0], reason,
      })
    }
    assert.equal(proxy.connections(), 0)
  })
}

test('a well-formed key that SSH has no use for is called unreadable', async () => {
  const privateKey = generateKeyPairSync('x25519').privateKey.export({ type: 'pkcs8', format: 'pem' })
  await assert.rejects(tryLogin({ privateKey }), { code: 'AUTH', reason: 'ssh.key-format' })
})

test('a key file that is missing, a folder, a FIFO or too large is refused at once', async () => {
  const fifo = newFile()
  execFileSync('mkfifo', [fifo])
  for (const [privateKeyPath, message] of [
    [newFile(), /ENOENT/],
    [sshd.folder, /not a regular file/],
    [fifo, /not a regular file/],
    [fileWith('a'.repeat(65_537)), /larger than 65536/],
  ]) {
    await assert.rejects(tryLogin({ privateKeyPath }), { field: 'privateKeyPath', reason: 'ssh.key-file', message })
  }
})

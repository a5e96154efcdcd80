const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { temporaryFolder } = require('../../support/service')
const { generateKey, startSshd } = require('../../support/sshd')
const { countInLog, loginWith, useBot } = require('./setup')

const bot = useBot()
const EXPIRED = ['-V', '20200101000000Z:20200102000000Z']
let authority, sshd

before(async () => {
  authority = await generateKey(path.join(temporaryFolder(), 'authority'))
  sshd = await startSshd({ settings: { TrustedUserCAKeys: `${authority.file}.pub` } })
})
after(() => sshd.stop())

const newKey = (options) => generateKey(path.join(temporaryFolder(), 'key'), options)
const configOf = (key, more) => loginWith(sshd, { privateKeyPath: key.file, ...more })

function sign(key, options = [], { file } = authority) {
  execFileSync('ssh-keygen', ['-q', '-s', file, '-I', 'bot', '-n', 'tester', ...options, `${key.file}.pub`])
  return key
}

for (const [title, options] of Object.entries({
  'ed25519': {},
  'encrypted ed25519': { passphrase: 'open', options: ['-a', '1'] },
  'ECDSA P-256': { type: 'ecdsa' },
  'ECDSA P-384': { type: 'ecdsa', options: ['-b', '384'] },
  'ECDSA P-521': { type: 'ecdsa', options: ['-b', '521'] },
  'RSA': { type: 'rsa' },
  'PEM RSA': { type: 'rsa', options: ['-m', 'PEM'] },
})) {
  test(`the certificate of a key is used: ${title}`, async () => {
    const key = await newKey(options)
    const config = configOf(key, { passphrase: options.passphrase })
    await assert.rejects(bot.environment.test(config), { reason: 'ssh.key-refused' })
    sign(key, ['-V', '-5m:+1h'])
    assert.deepEqual((await bot.environment.test(config)).warnings, [])
  })
}

const rewrite = (key, change) => {
  const file = `${sign(key).file}-cert.pub`
  fs.writeFileSync(file, change(fs.readFileSync(file, 'utf8')))
}

for (const [title, spoil, reason, message] of [
  ['has expired', (key) => sign(key, EXPIRED), 'ssh.certificate-expired', /until 2020-01-02T00:00:00Z/],
  ['is not valid yet', (key) => sign(key, ['-V', '+1d:+2d']), 'ssh.certificate-refused', /"tester" from 2/],
  ['is for another user', (key) => sign(key, ['-n', 'a,b']), 'ssh.certificate-refused', /for "a,b"\)/],
  ['has an unknown signer', (key) => sign(key, [], sshd.key), 'ssh.certificate-refused', /key-cert\.pub/],
  ['is another key\'s', async (key) => {
    fs.copyFileSync(`${sign(await newKey({ type: 'ecdsa' })).file}-cert.pub`, `${key.file}-cert.pub`)
  }, 'ssh.certificate-refused', /refused the certificate/],
  ['is a host\'s', (key) => sign(key, ['-h']), 'ssh.certificate-unusable', /a host's/],
  ['is cut short', (key) => rewrite(key, (text) => text.slice(0, 150)), 'ssh.certificate-unusable', /cut short/],
  ['is a public key', (key) => rewrite(key, () => key.publicKey), 'ssh.certificate-unusable', /no certificate/],
]) {
  test(`a certificate that ${title} says so, and is only a warning if the key will do alone`, async () => {
    const key = await newKey()
    await spoil(key)
    await assert.rejects(bot.environment.test(configOf(key)), { code: 'AUTH', step: 'login', reason, message })
    sshd.authorize(key.publicKey)
    assert.deepEqual((await bot.environment.test(configOf(key))).warnings.map((warning) => warning.reason), [reason])
  })
}

test('a wrong passphrase is not blamed on the certificate', async () => {
  const key = sign(await newKey({ passphrase: 'open', options: ['-a', '1'] }))
  await assert.rejects(bot.environment.test(configOf(key, { passphrase: 'shut' })), { reason: 'ssh.wrong-passphrase' })
})

test('a jump host\'s renewed certificate needs no save, and an unchanged one is not tried again', async (t) => {
  const key = sign(await newKey(), EXPIRED)
  const via = await bot.save(t, configOf(key))
  const name = await bot.save(t, { ...sshd.config, via })
  const open = () => bot.environment.open(name, 'chat')
  await assert.rejects(open(), { reason: 'ssh.certificate-expired', hop: via })
  const connections = countInLog(sshd, /^Connection from/)
  await assert.rejects(open(), { message: /not tried again/ })
  assert.equal(countInLog(sshd, /^Connection from/), connections)
  fs.rmSync(`${key.file}-cert.pub`)
  await assert.rejects(open(), { reason: 'ssh.key-refused', hop: via })
  sign(key)
  assert.equal((await (await open()).exec({ command: 'echo works' })).stdout, 'works\n')
})

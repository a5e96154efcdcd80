// A short way through every library in the addon and the runner, for hosts too slow for the whole contract.
const assert = require('node:assert/strict')
const { createHash, randomBytes } = require('node:crypto')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { makeCertificate } = require('../../support/certificate')
const { startE2b } = require('../../support/e2b')
const { startService, temporaryFolder } = require('../../support/service')
const { generateKey, startSshd } = require('../../support/sshd')

let service, sshd, e2b

before(async () => {
  const { file, tls } = makeCertificate('DNS:localhost,IP:127.0.0.1')
  process.env.NODE_EXTRA_CA_CERTS = file
  service = await startService()
  sshd = await startSshd({ server: process.env.TEST_SSH_SERVER })
  e2b = await startE2b({ tls })
})

after(() => service?.stop().finally(() => Promise.all([sshd?.stop(), e2b?.stop()])))

async function assertWorks(config) {
  const { environment } = service
  await environment.save(config)
  const machine = await environment.open(config.name, 'chat')

  const bytes = randomBytes(1_000_000)
  await machine.write('random', bytes)
  const { stdout } = await machine.exec({ command: 'sha256sum < random' })
  assert.equal(stdout, `${createHash('sha256').update(bytes).digest('hex')}  -\n`)
  assert.ok(bytes.equals(await machine.read('random')))

  await machine.write('notes.txt', 'first\n第 2 行\n')
  const { matches } = await machine.search({ glob: '*.txt', pattern: String.raw`\p{Han} \d` })
  assert.deepEqual(matches, [{ path: 'notes.txt', line: 2, text: '第 2 行' }])

  assert.equal((await machine.exec({ command: 'sleep 300', timeoutMs: 200 })).timedOut, true)
  const job = await machine.startJob({ command: 'exit 3' })
  assert.equal((await machine.waitJob(job.id)).exitCode, 3)
  await environment.remove(config.name)
}

test('a local machine runs commands and jobs, and moves and searches files', () =>
  assertWorks({ kind: 'local', name: 'here', root: temporaryFolder() }))

test('so does an SSH machine, found by name', () => assertWorks({ ...sshd.config, host: 'localhost' }))

test('so does an E2B machine over HTTPS, found by name', () =>
  assertWorks({ ...e2b.config, apiUrl: e2b.config.apiUrl.replace('127.0.0.1', 'localhost') }))

for (const type of ['ed25519', 'ecdsa', 'rsa']) {
  test(`SSH logs in with an encrypted ${type} key`, async () => {
    const passphrase = 'open sesame'
    const key = await generateKey(path.join(sshd.folder, type), { type, passphrase })
    sshd.authorize(key.publicKey)
    const { os } = await service.environment.test({ ...sshd.config, privateKey: key.privateKey, passphrase })
    assert.equal(os, 'linux')
  })
}

test('HTTPS refuses a certificate that nobody vouches for', async (t) => {
  const stranger = await startE2b({ tls: makeCertificate('IP:127.0.0.1').tls })
  t.after(() => stranger.stop())
  await assert.rejects(service.environment.test(stranger.config), { reason: 'net.untrusted' })
})

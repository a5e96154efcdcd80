const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { generateKey } = require('../../support/sshd')
const { countInLog, loginWith, proxyFor, sshdFor, useBot } = require('./setup')

const bot = useBot()
const PAM = { UsePAM: 'yes', KbdInteractiveAuthentication: 'yes' }
const PAM_ONLY = { ...PAM, PasswordAuthentication: 'no' }
const FAILED_PASSWORD = /^Failed (?:password|keyboard-interactive)|Bad password attempt/
const ENDED_LOGIN = /^(?:Connection (?:closed|reset) by|Disconnected from)|Exit before auth/

const strangerKey = (sshd, options) => generateKey(path.join(sshd.folder, 'stranger'), options)

/** The log's lines about attempts, once the server has seen the connection end. */
async function attempts(sshd) {
  await until(() => countInLog(sshd, ENDED_LOGIN), 'the server to log the end of the connection')
  return sshd.log().match(/^(?:Failed|Accepted) (?:publickey|password|keyboard-interactive)/gm) ?? []
}

test('a connection test reports its steps, the server and its key, and disconnects', async (t) => {
  const sshd = await sshdFor(t)
  const { proxy, config } = await proxyFor(t, sshd)
  const steps = new Set()
  const result = await bot.environment.test(config, { onStep: ({ step }) => steps.add(step) })
  assert.deepEqual([...steps].filter((step) => step !== 'settings' && step !== 'cleanup'), [
    'resolve', 'connect', 'host-key', 'login', 'runner', 'workspace',
  ])
  assert.deepEqual(
    [result.os, result.arch, result.root, result.home, result.hostKey],
    ['linux', process.arch, sshd.workspace, sshd.home, sshd.fingerprints.ed25519],
  )
  await until(() => proxy.open() === 0, 'the connection to close')
  await until(() => countInLog(sshd, /^Received disconnect/), 'a proper goodbye')
})

test('a workspace that is missing or read-only fails the step workspace', async (t) => {
  const sshd = await sshdFor(t)
  for (const root of [path.join(sshd.workspace, 'missing'), path.join(sshd.folder, 'etc')]) {
    await assert.rejects(bot.environment.test({ ...sshd.config, root }), { step: 'workspace' })
  }
})

for (const [title, options] of Object.entries({
  'OpenSSH': {},
  'OpenSSH as root': { username: 'root' },
  'keyboard-interactive alone': { settings: PAM_ONLY },
  'both password and keyboard-interactive': { settings: PAM },
  'Dropbear': { server: 'dropbear' },
})) {
  test(`with ${title}, a wrong password costs one attempt and the right one logs in`, async (t) => {
    const sshd = await sshdFor(t, { ...options, password: ' 密码 "$\'\\ ' })
    await assert.rejects(bot.environment.test(loginWith(sshd, { password: 'wrong' })), {
      code: 'AUTH', reason: 'ssh.wrong-password', step: 'login',
    })
    await attempts(sshd)
    assert.equal(countInLog(sshd, FAILED_PASSWORD), 1)
    assert.equal((await bot.environment.test(loginWith(sshd, { password: sshd.password }))).root, sshd.workspace)
  })
}

test('a refused login is not tried again until the machine is saved', async (t) => {
  const sshd = await sshdFor(t)
  const { proxy, config } = await proxyFor(t, sshd)
  const wrong = { ...config, privateKey: undefined, password: 'wrong' }
  const name = await bot.save(t, wrong)
  const refusal = { code: 'AUTH', reason: 'ssh.wrong-password' }
  await Promise.all(['a', 'b', 'c'].map((chat) => assert.rejects(bot.environment.open(name, chat), refusal)))
  for (const chat of ['a', 'd', 'e']) {
    await assert.rejects(bot.environment.open(name, chat), { ...refusal, message: /not tried again for 15 min/ })
  }
  assert.equal(proxy.connections(), 1)

  await bot.environment.save({ ...wrong, name })
  await assert.rejects(bot.environment.open(name, 'a'), refusal)
  assert.equal(proxy.connections(), 2)
  await bot.environment.save({ ...wrong, name, password: sshd.password })
  assert.equal((await bot.environment.open(name, 'a')).root, sshd.workspace)
})

test('a server that hangs up after one attempt still counts as refusing', async (t) => {
  const sshd = await sshdFor(t, { settings: { MaxAuthTries: 1 } })
  const { privateKey } = await strangerKey(sshd)
  await assert.rejects(bot.environment.test(loginWith(sshd, { password: 'wrong' })), { reason: 'ssh.wrong-password' })
  await assert.rejects(bot.environment.test({ ...sshd.config, privateKey, password: sshd.password }), {
    code: 'AUTH', reason: 'ssh.key-refused', message: /Too many authentication failures/,
  })
})

test('with a key and a password, the key goes first and alone', async (t) => {
  const sshd = await sshdFor(t)
  await bot.environment.test({ ...sshd.config, password: 'wrong' })
  assert.deepEqual(await attempts(sshd), ['Accepted publickey'])
})

test('the password follows a refused key', async (t) => {
  const sshd = await sshdFor(t)
  const { privateKey } = await strangerKey(sshd)
  await bot.environment.test({ ...sshd.config, privateKey, password: sshd.password })
  assert.deepEqual(await attempts(sshd), ['Failed publickey', 'Accepted password'])
  await assert.rejects(bot.environment.test({ ...sshd.config, privateKey }), { reason: 'ssh.key-refused' })
  await assert.rejects(bot.environment.test({ ...sshd.config, privateKey, password: 'wrong' }), {
    message: /refused the key, and the server refused the password/,
  })
})

test('the password follows a key that cannot be opened, with a warning', async (t) => {
  const sshd = await sshdFor(t)
  const { privateKey } = await strangerKey(sshd, { passphrase: 'the right one', options: ['-a', '1'] })
  const result = await bot.environment.test({ ...sshd.config, privateKey, passphrase: 'no', password: sshd.password })
  assert.deepEqual(result.warnings.map(({ reason }) => reason), ['ssh.wrong-passphrase'])
})

test('a server that wants a key and then a password gets both', async (t) => {
  const sshd = await sshdFor(t, { settings: { AuthenticationMethods: 'publickey,password' } })
  assert.equal((await bot.environment.test({ ...sshd.config, password: sshd.password })).root, sshd.workspace)
})

test('a credential that the server does not take is not sent', async (t) => {
  const sshd = await sshdFor(t, { settings: { PasswordAuthentication: 'no' } })
  await assert.rejects(bot.environment.test(loginWith(sshd, { password: sshd.password })), {
    code: 'AUTH', reason: 'ssh.method-not-offered', message: /only publickey/,
  })
  assert.deepEqual(await attempts(sshd), [])
})

test('a second prompt gets no answer, and costs no attempt', async (t) => {
  // pam_stress asks for a password of its own, as a one-time code would.
  const pam = ['auth required pam_unix.so nodelay', 'auth required pam_stress.so']
  const sshd = await sshdFor(t, { settings: PAM_ONLY, pam })
  await assert.rejects(bot.environment.test(loginWith(sshd, { password: sshd.password })), {
    code: 'AUTH', reason: 'ssh.more-prompts',
  })
  assert.deepEqual(await attempts(sshd), [])
})

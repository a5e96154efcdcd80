const assert = require('node:assert/strict')
const { test } = require('node:test')
const { Logger } = require('koishi')
const { addon } = require('../../js/native')
const { startE2b } = require('../support/e2b')
const { startService, temporaryFolder, until } = require('../support/service')
const { startSshd } = require('../support/sshd')

/** A bot whose log, at that level, goes to `lines`. */
async function botAt(t, level) {
  const lines = []
  const { targets } = Logger
  Logger.levels['chatluna-environment'] = level
  Logger.targets = [{ record: ({ type, content }) => type === 'debug' && lines.push(content) }]
  const service = await startService()
  t.after(async () => {
    await service.stop()
    Logger.targets = targets
    await until(() => addon().liveOps() === 0)
  })
  const logs = (pattern) => until(() => lines.find((line) => pattern.test(line)), String(pattern))
  return { environment: service.environment, lines, logs }
}

function assertHidden(lines, secrets) {
  for (const secret of secrets.flatMap((text) => [text, btoa(text).slice(0, -4)])) {
    assert.deepEqual(lines.filter((line) => line.includes(secret)), [])
  }
}

test('below the debug level, the addon traces nothing', async (t) => {
  const { environment, lines } = await botAt(t, Logger.INFO)
  assert.equal(addon().liveOps(), 0, 'a tracer would be an op')
  await environment.test({ name: 'here', kind: 'local', root: temporaryFolder() })
  assert.deepEqual(lines, [])
})

test('the trace has each op\'s parent, states and error, and no password, key or command', async (t) => {
  const { environment, lines, logs } = await botAt(t, Logger.DEBUG)
  const sshd = await startSshd()
  t.after(() => sshd.stop())
  const { username } = sshd.config
  await assert.rejects(environment.test({ ...sshd.config, privateKey: undefined, password: 'wrong-secret-77d2e0' }))
  await logs(/^ssh\.attach#\d+ failed/)
  assert.deepEqual(lines.filter((line) => line.startsWith('ssh.login#')).map((line) => line.replace(/#\d+/g, '')), [
    'ssh.login started by ssh.open',
    'ssh.login LOGIN_LIST',
    'ssh.login LOGIN_PASSWORD',
    `ssh.login failed with AUTH [ssh.wrong-password] log in as ${username}: the server refused the password`,
  ])

  await environment.save({ ...sshd.config, password: sshd.password, env: { TOKEN: 'variable-5be1a7' } })
  const machine = await environment.open(sshd.config.name, 'chat')
  await machine.exec({ command: 'echo command-90c3f2 $TOKEN' })
  await assert.rejects(machine.list('forged\nline\x1b[2J'))
  await logs(/^call#\d+ failed .*forged/)
  await logs(/^target#\d+ TRANSITION_OPEN$/)
  assert.deepEqual(lines.filter((line) => /\p{Cc}/u.test(line)), [])
  const key = sshd.config.privateKey.split('\n')[4]
  assertHidden(lines, ['wrong-secret-77d2e0', sshd.password, key, 'variable-5be1a7', 'command-90c3f2'])
})

test('the trace has no API key and no sandbox token', async (t) => {
  const { environment, lines, logs } = await botAt(t, Logger.DEBUG)
  const e2b = await startE2b()
  t.after(() => e2b.stop())
  await environment.test(e2b.config)
  await assert.rejects(environment.test({ ...e2b.config, apiKey: 'e2b_wrong_3fa9c1' }))
  await logs(/^e2b\.\w+#\d+ failed with AUTH \[e2b\.wrong-key\]/)
  const tokens = new Set(e2b.calls.map(({ headers }) => headers['x-access-token']).filter(Boolean))
  assert.ok(tokens.size > 0)
  assertHidden(lines, [e2b.apiKey, 'e2b_wrong_3fa9c1', ...tokens])
})

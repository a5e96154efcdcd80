const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { inspect } = require('node:util')
const { Logger } = require('koishi')
const { startService } = require('../../support/service')
const { freePort, generateKey } = require('../../support/sshd')
const { sshdFor } = require('./setup')

function filesBelow(folder) {
  const paths = fs.readdirSync(folder, { recursive: true }).map((name) => path.join(folder, name))
  return paths.filter((file) => fs.lstatSync(file).isFile()).map((file) => [file, fs.readFileSync(file, 'latin1')])
}

test('a secret appears in no file, log, error or reply, and a blank field keeps it', async (t) => {
  const seen = []
  const logTarget = { levels: { base: Logger.DEBUG }, print: (line) => seen.push(['the log', line]) }
  Logger.targets.push(logTarget)
  t.after(() => Logger.targets.splice(Logger.targets.indexOf(logTarget), 1))
  const sshd = await sshdFor(t, { settings: { AuthenticationMethods: 'publickey,password' } })
  const passphrase = 'passphrase-4f1c9b'
  const wrong = 'wrong-secret-77d2e0'
  const key = await generateKey(path.join(sshd.folder, 'secret-key'), { passphrase, options: ['-a', '1'] })
  sshd.authorize(key.publicKey)
  const config = { ...sshd.config, privateKey: key.privateKey, passphrase, password: sshd.password }
  const service = await startService()

  const record = (what, value) => seen.push([what, inspect(value, { depth: null, maxStringLength: null })])
  const onStep = (step) => record('a step', step)
  try {
    for (const change of [
      { password: wrong },
      { password: `${wrong}\n` },
      { password: undefined, passphrase: wrong },
      { privateKey: key.privateKey.slice(0, -40) },
      { hostKey: key.fingerprint },
      { port: await freePort() },
      { root: '/missing' },
    ]) {
      await assert.rejects(service.environment.test({ ...config, ...change }, { onStep }), (error) => (
        record('an error', error) > 0
      ))
    }
    record('a test\'s result', await service.environment.test(config, { onStep }))
    await service.environment.save(config)
    await service.environment.save({ ...config, privateKey: '', passphrase: '', password: '', note: 'edited' })
    await service.reload()
    const machine = await service.environment.open(config.name, 'chat')
    record('a machine', machine)
    record('a command\'s output', await machine.exec({ command: 'env; ps -e -o args' }))
    const machines = await service.environment.list()
    record('the list', machines)
    assert.deepEqual(machines.at(-1).storedSecrets.sort(), ['passphrase', 'password', 'privateKey'])
  } finally {
    await service.stop()
  }

  const files = [...filesBelow(service.baseDir), ...filesBelow(sshd.home)]
  assert.ok(files.some(([file, content]) => file.endsWith('.db') && content.includes('edited')))
  const secrets = [sshd.password, passphrase, wrong, key.privateKey.split('\n')[4]]
  const spellings = secrets.flatMap((text) => [text, Buffer.from(text).toString('hex'), btoa(text).slice(0, -4)])
  for (const [place, text] of [...seen, ...files]) {
    assert.deepEqual(spellings.filter((spelling) => text.includes(spelling)), [], `in ${place}`)
  }
})

test('deleting a machine erases its secrets', async (t) => {
  const sshd = await sshdFor(t)
  const service = await startService()
  t.after(() => service.stop())
  await service.environment.save(sshd.config)
  await service.environment.remove(sshd.config.name)
  await service.reload()
  await assert.rejects(service.environment.save({ ...sshd.config, privateKey: '' }), { reason: 'ssh.no-credential' })
})

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { startService, until } = require('../support/service')

const SECRET = ' correct horse 电池 staple '
/** Never connected to: saving an SSH machine opens nothing. */
const NAS = { kind: 'ssh', name: 'nas', host: 'nas.invalid', username: 'bot', root: '/work' }

async function serviceWithSecret(t) {
  const service = await startService()
  t.after(() => service.stop())
  await service.environment.save({ ...NAS, password: SECRET })
  return {
    service,
    keyFile: path.join(service.baseDir, 'data/chatluna-environment/secret.key'),
    info: async () => (await service.environment.list()).find(({ name }) => name === 'nas'),
    rows: () => service.app.database.get('chatluna_environment_machine', {}),
  }
}

test('a secret is encrypted under a private key file, and never listed', async (t) => {
  const { service, keyFile, info, rows } = await serviceWithSecret(t)
  await service.reload()
  assert.equal(fs.statSync(keyFile).mode & 0o777, 0o600)
  assert.deepEqual((await info()).storedSecrets, ['password'])
  assert.doesNotMatch(JSON.stringify([await rows(), await info()]), /horse/)
})

test('a blank secret keeps the stored one, but not for another server', async (t) => {
  const { service: { environment }, info } = await serviceWithSecret(t)
  await environment.save({ ...NAS, password: '', note: 'edited' })
  assert.deepEqual((await info()).storedSecrets, ['password'])
  const moved = { ...NAS, host: 'other.invalid' }
  const refusal = { code: 'INVALID', field: 'password', reason: 'secret.retype' }
  await assert.rejects(environment.test(moved), refusal)
  await assert.rejects(environment.save(moved), refusal)
  assert.equal((await info()).config.host, NAS.host)
})

test('a secret can be cleared, and goes with its machine', async (t) => {
  const { service: { environment, baseDir }, info, rows } = await serviceWithSecret(t)
  await environment.save({ ...NAS, privateKeyPath: path.join(baseDir, 'key') }, { clearSecrets: ['password'] })
  assert.deepEqual((await info()).storedSecrets, [])
  await environment.save({ ...NAS, password: SECRET })
  await environment.remove('nas')
  assert.deepEqual((await rows()).map((row) => row.secrets), ['{}'])
})

const DROPS = {
  'deleting its machine': (environment) => environment.remove('nas'),
  'replacing it': (environment) => environment.save({ ...NAS, password: 'another' }),
  'clearing it': (environment) => environment.save({ ...NAS, privateKeyPath: 'key' }, { clearSecrets: ['password'] }),
  'a change of kind': (environment) => environment.save({ kind: 'local', name: 'nas' }),
}
for (const [drop, perform] of Object.entries(DROPS)) {
  test(`${drop} takes every copy of a secret out of the SQLite file`, async (t) => {
    const { service: { environment, baseDir }, rows } = await serviceWithSecret(t)
    const copies = []
    // Each save encrypts it anew, and rows of other sizes move about in the file.
    for (const size of [9000, 10, 3000, 20_000]) {
      await environment.save({ ...NAS, env: { PADDING: 'x'.repeat(size) } })
      await environment.save({ kind: 'local', name: `other${size}`, env: { PADDING: 'y'.repeat(size / 10) } })
      copies.push(...(await rows()).flatMap((row) => JSON.parse(row.secrets).password ?? []))
    }
    const inFiles = () => fs.readdirSync(baseDir).filter((name) => name.startsWith('koishi.db'))
      .flatMap((name) => copies.filter((copy) => fs.readFileSync(path.join(baseDir, name)).includes(copy)))
    assert.notDeepEqual(inFiles(), [])
    await perform(environment)
    assert.deepEqual(inFiles(), [])
  })
}

test('a secret is wiped after another plugin\'s transaction, and a failure to wipe it is reported', async (t) => {
  const { service: { environment, app }, info, rows } = await serviceWithSecret(t)
  let commit
  const transaction = app.database.withTransaction(async (database) => {
    await database.get('user', {})
    await new Promise((resolve) => commit = resolve)
  })
  await until(() => commit)
  const removal = environment.remove('nas')
  await until(async () => (await rows()).length === 1)
  commit()
  await transaction
  assert.deepEqual(await removal, { warnings: [] })

  const { prototype } = app.database.drivers[0].constructor
  const run = prototype._run
  t.mock.method(prototype, '_run', function (sql, ...rest) {
    if (sql === 'VACUUM') throw new Error('database or disk is full')
    return run.call(this, sql, ...rest)
  })
  await environment.save({ ...NAS, password: SECRET })
  await environment.save({ ...NAS, password: 'another' })
  assert.deepEqual((await info()).warnings.map(({ reason }) => reason), ['secret.not-erased'])
  assert.deepEqual((await environment.remove('nas')).warnings.map(({ reason }) => reason), ['secret.not-erased'])
})

for (const [loss, lose] of [['lost', fs.rmSync], ['damaged', (file) => fs.writeFileSync(file, 'short')]]) {
  test(`with a ${loss} key file the machine stays and asks for its secret again`, async (t) => {
    const { service, keyFile, info } = await serviceWithSecret(t)
    lose(keyFile)
    await service.reload()
    assert.deepEqual((await info()).lostSecrets, ['password'])
    await assert.rejects(service.environment.open('nas', 'a'), { code: 'AUTH', reason: 'secret.lost' })
    await service.environment.save({ ...NAS, password: SECRET })
    await service.reload()
    const { storedSecrets, lostSecrets } = await info()
    assert.deepEqual([storedSecrets, lostSecrets], [['password'], []])
  })
}

test('a key file that is put back opens the secrets again', async (t) => {
  const { service, keyFile, info } = await serviceWithSecret(t)
  fs.renameSync(keyFile, `${keyFile}.away`)
  await service.reload()
  fs.renameSync(`${keyFile}.away`, keyFile)
  await service.reload()
  assert.deepEqual((await info()).storedSecrets, ['password'])
})

// The rules for saving and removing machines that are reached through others. Nothing here connects.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { startService } = require('../../support/service')
const { freePort, generateKey } = require('../../support/sshd')

const [KEY_A, KEY_B] = ['A', 'B'].map((letter) => `SHA256:${letter.repeat(43)}`)

async function start(t) {
  const service = await startService()
  t.after(() => service.stop())
  const base = { kind: 'ssh', host: '127.0.0.1', port: await freePort(), username: 'me', root: '~', password: 'secret' }
  const save = (name, via, more, options) => service.environment.save({ ...base, name, via, ...more }, options)
  return {
    service,
    save,
    info: async (name) => (await service.environment.list()).find((machine) => machine.name === name),
    async saveChain(...names) {
      for (const [index, name] of names.entries()) await save(name, names[index - 1])
    },
  }
}

const atVia = (reason, message = /^via: /) => ({ code: 'INVALID', field: 'via', reason, message })

test('a missing machine, another kind, a loop and a fourth hop are refused', async (t) => {
  const { save, saveChain, service } = await start(t)
  await assert.rejects(save('a', 'nowhere'), atVia('via.unknown', /"nowhere"/))
  await assert.rejects(save('a', 'me@gateway:22'), atVia('via.unknown'))
  await assert.rejects(save('a', 'local'), atVia('via.other-kind'))
  await assert.rejects(save('a', 'a'), atVia('via.loop'))
  await saveChain('a', 'b', 'c', 'd')
  await assert.rejects(save('e', 'd'), atVia('via.too-deep', /e would be behind 4/))
  await assert.rejects(save('a', 'c'), atVia('via.loop', /a via c via b via a/))
  await save('other')
  await assert.rejects(save('a', 'other'), atVia('via.too-deep', /d would be behind 4/))
  await save('b', 'other', {}, { clearSecretsOf: ['c', 'd'] })
  const looping = { kind: 'ssh', name: 'b', host: '127.0.0.1', username: 'me', root: '~', password: 'x', via: 'd' }
  await assert.rejects(service.environment.test(looping), atVia('via.loop'))
})

test('of two changes at once that cannot both be, one is refused', async (t) => {
  const { save, saveChain, service } = await start(t)
  const refusals = async (...all) => (await Promise.allSettled(all)).flatMap(({ reason }) => reason?.reason ?? [])
  await Promise.all([save('a'), save('b'), save('gone')])
  assert.deepEqual(await refusals(save('a', 'b'), save('b', 'a')), ['via.loop'])
  await saveChain('c', 'd', 'e')
  assert.deepEqual(await refusals(save('f', 'e'), save('c', 'b')), ['via.too-deep'])
  assert.match((await refusals(service.environment.remove('gone'), save('g', 'gone'))).join(), /^via\.(in-use|unknown)$/)
})

test('a jump host cannot be removed or change its kind, and says what depends on it', async (t) => {
  const { saveChain, info, service } = await start(t)
  await saveChain('a', 'b', 'c')
  await service.reload()
  const { environment } = service
  const inUse = { code: 'INVALID', reason: 'via.in-use', message: 'a is the jump host of b, c' }
  await assert.rejects(environment.remove('a', { force: true }), inUse)
  await assert.rejects(environment.save({ kind: 'local', name: 'a' }), inUse)
  assert.deepEqual((await info('a')).dependents, ['b'])
  for (const name of ['c', 'b', 'a']) await environment.remove(name)
})

test('a jump host newer than its machine is found after a restart, and named if its secret is lost', async (t) => {
  const { save, service } = await start(t)
  await save('behind', undefined, { password: undefined, privateKeyPath: 'key' })
  await generateKey(path.join(service.baseDir, 'key'))
  await save('gateway')
  await save('behind', 'gateway', { password: undefined, privateKeyPath: 'key' })
  await service.reload()
  await assert.rejects(service.environment.open('behind', 'chat'), { reason: 'ssh.port-closed', hop: 'gateway' })
  fs.rmSync(path.join(service.baseDir, 'data/chatluna-environment/secret.key'))
  await service.reload()
  await assert.rejects(service.environment.open('behind', 'chat'), { reason: 'secret.lost', hop: 'gateway' })
})

test('the same address behind another jump host keeps neither the pin nor the secrets', async (t) => {
  const { save, info } = await start(t)
  await Promise.all([save('a'), save('b')])
  await save('nas', 'a', { hostKey: KEY_A })
  await save('nas', 'a', { password: undefined })
  for (const via of ['b', undefined]) {
    await assert.rejects(save('nas', via, { password: undefined }), { reason: 'secret.retype' })
  }
  await save('nas', 'b', { password: undefined, hostKey: KEY_A })
  await save('nas', 'a')
  assert.equal((await info('nas')).config.hostKey, undefined)
})

test('a jump host becomes another server only if the secrets that no pin protects may be erased', async (t) => {
  const { save, saveChain, info, service } = await start(t)
  await saveChain('a', 'open', 'farther')
  await save('pinned', 'a', { hostKey: KEY_B })
  await save('sheltered', 'pinned')
  const holders = async () => (await service.environment.list()).filter(({ storedSecrets }) => storedSecrets.length)
    .map(({ name }) => name).sort()
  await save('a', undefined, { hostKey: KEY_A, username: 'other' })
  await save('a', undefined, { hostKey: KEY_A, port: await freePort() })
  const replace = (clearSecretsOf) => save('a', undefined, { hostKey: KEY_B }, { clearSecretsOf })
  for (const agreed of [undefined, ['open']]) {
    await assert.rejects(replace(agreed), { code: 'INVALID', reason: 'via.exposes', machines: ['open', 'farther'] })
  }
  assert.equal((await holders()).length, 5)
  assert.equal((await info('a')).config.hostKey, KEY_A)

  await replace(['open', 'farther', 'pinned'])
  assert.deepEqual((await info('open')).warnings.map(({ reason }) => reason), ['via.moved'])
  await service.reload()
  assert.deepEqual(await holders(), ['a', 'pinned', 'sheltered'])
  await assert.rejects(service.environment.open('open', 'chat'), { reason: 'ssh.no-credential' })
})

// A private registry's login, and the other settings that only the engine can judge.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { registryOf } = require('../../../js/service/kinds/docker/registry')
const { sh, useEngine } = require('./setup')

const [PRIVATE, OTHER] = ['127.0.0.1:5001', '127.0.0.1:5002']
/** Its base64 has both of the letters that differ in a URL's. */
const LOGIN = { registryUsername: 'robot$pull', registryPassword: '密码 >>>???>>>???"' }

const engine = useEngine()
const hostConfigOf = async ({ id }) => (await engine.docker.getContainer(id).inspect()).HostConfig

test('with a private registry', async (t) => {
  await engine.publishImage('tools')
  for (const address of [PRIVATE, OTHER]) await engine.startPrivateRegistry(address, ...Object.values(LOGIN))
  const image = `${PRIVATE}/tools`

  await t.test('a missing, wrong or half login is named', async (t) => {
    const bot = await engine.startBot(t)
    const refused = { code: 'AUTH', reason: 'docker.login-refused', step: 'image' }
    await assert.rejects(bot.save({ image }), refused)
    await assert.rejects(bot.save({ image, ...LOGIN, registryPassword: 'wrong' }), refused)
    for (const field of Object.keys(LOGIN)) {
      await assert.rejects(bot.save({ image, ...LOGIN, [field]: '' }), { field, reason: 'docker.half-login' })
    }
  })

  await t.test('the stored password pulls again after a prune, and goes to no other registry', async (t) => {
    const bot = await engine.startBot(t, { image, ...LOGIN })
    const { config, storedSecrets } = await bot.info()
    assert.deepEqual([config.registryPassword, storedSecrets], [undefined, ['registryPassword']])
    await bot.environment.save({ ...config, image: `${image}:latest` })
    await bot.reload()
    await engine.docker.getImage(image).remove()
    assert.equal(await sh(await bot.open('a'), 'echo pulled'), 'pulled')

    const retype = { field: 'registryPassword', reason: 'secret.retype' }
    for (const moved of [{ image: `${OTHER}/tools` }, { host: `unix://${engine.folder}/other.sock` }]) {
      await assert.rejects(bot.environment.test({ ...config, ...moved }), retype)
      await assert.rejects(bot.environment.save({ ...config, ...moved }), retype)
    }
    await bot.environment.save({ ...config, image: `${OTHER}/tools`, ...LOGIN })
  })
})

test('an image\'s registry is the one that the engine would ask', () => {
  for (const image of ['alpine:3', 'team/tools', 'registry.example']) assert.equal(registryOf(image), '', image)
  for (const host of ['registry.example', 'nas:5000', 'localhost', 'NAS']) assert.equal(registryOf(`${host}/a/b`), host)
})

test('a runtime reaches the container, and an unknown one is named with those that there are', async (t) => {
  const bot = await engine.startBot(t)
  await bot.open('old')
  await assert.rejects(bot.save({ runtime: 'runsc' }), { reason: 'docker.bad-runtime', message: /no runsc, only .*runc/ })
  const shim = { ...engine.config, runtime: 'io.containerd.none.v1' }
  await assert.rejects(bot.environment.test(shim), { reason: 'docker.bad-runtime' })
  await bot.save({ runtime: 'io.containerd.runc.v2' })
  assert.equal((await hostConfigOf(await bot.open('new'))).Runtime, 'io.containerd.runc.v2')
  assert.deepEqual((await bot.environment.sandboxes(bot.name)).map(({ outdated }) => outdated), [true, false])
})

test('shared memory is half of the memory, and never less than the engine\'s default', async (t) => {
  const bot = await engine.startBot(t)
  for (const [memoryMb, sharedKb] of [[1025, 524_800], [64, 65_536]]) {
    await bot.save({ memoryMb })
    assert.match(await sh(await bot.open(`with-${memoryMb}`), 'df -k /dev/shm'), new RegExp(` ${sharedKb} `))
  }
})

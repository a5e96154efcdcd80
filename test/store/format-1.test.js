// Data that release 8597c22 stored. format-1.json has what that release's service then said of it, and its secret key.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const initSqlJs = require('@minatojs/sql.js')
const { Context } = require('koishi')
const { openInstallation } = require('../../js/store/meta')
const { recordRows } = require('../../js/store/records')
const { ChatPlatform } = require('../support/chat-platform')
const { startHost } = require('../support/host')
const { temporaryFolder, until } = require('../support/service')
const before = require('./format-1.json')

const INSTALLATION = 'fbd346645ccd'

async function oldInstallation() {
  const baseDir = temporaryFolder()
  const database = new (await initSqlJs()).Database(path.join(baseDir, 'koishi.db'))
  database.exec(fs.readFileSync(path.join(__dirname, 'format-1.sql'), 'utf8'))
  // Old entries would be pruned.
  database.run('UPDATE chatluna_environment_audit SET time = ?', [Date.now()])
  database.close()
  fs.mkdirSync(path.join(baseDir, 'data/chatluna-environment'), { recursive: true })
  fs.writeFileSync(path.join(baseDir, 'data/chatluna-environment/secret.key'), before.secretKey, 'hex')
  return baseDir
}

const pick = (rows, ...fields) => rows.map((row) => fields.map((field) => row[field]))
const withoutTime = (entries) => entries.map(({ time, ...entry }) => entry)

test('all of it opens, at the first start and at the next', async (t) => {
  const platform = new ChatPlatform()
  const host = await startHost({ baseDir: await oldInstallation(), plugins: platform.install })
  t.after(() => host.stop())
  const alice = await host.user('alice', 4)
  // The job's own files are not in the fixture, so its watch finds it lost.
  await until(() => platform.noticesIn(alice).length, 'the stored watch to post')
  assert.match(platform.noticesIn(alice)[0], /^Job 25a07473 on local was lost/)

  for (const restart of [() => {}, () => host.restart()]) {
    await restart()
    const { environment } = host
    const fields = ['name', 'config', 'storedSecrets']
    assert.deepEqual(pick(await environment.list(), ...fields), pick(before.machines, ...fields))
    assert.deepEqual(await environment.scenes(), before.scenes)
    const ofSandbox = ['conversationId', 'id', 'outdated']
    assert.deepEqual(pick(await environment.sandboxes('box'), ...ofSandbox), pick(before.sandboxes, ...ofSandbox))
    assert.deepEqual(withoutTime(await environment.audit()), withoutTime(before.audit))
    for (const machine of ['nas', 'NAS']) {
      const expected = before.audit.filter((entry) => entry.machine === machine)
      assert.deepEqual(withoutTime(await environment.audit({ machine })), withoutTime(expected))
    }
    assert.equal((await recordRows(host.app, 'room').load()).length, 2)
  }
  assert.equal(platform.noticesIn(alice).length, 1)

  const write = host.app.chatluna.platform.getTool('machine_write').createTool({})
  const configurable = { session: alice.session(), conversationId: before.conversationId }
  await write.invoke({ path: 'f', content: '' }, { configurable })
  assert.equal((await host.environment.audit())[0].machine, 'NAS')

  const topic = Object.assign(alice.in('-100'), { channelId: '42' })
  assert.match(await topic.say('machine'), /nas \(ssh\), in use/)
  await topic.say('machine.use')
  assert.match(await topic.say('machine'), /local \(local\), in use/)
})

test('a migration that stops at any write loses nothing', async () => {
  for (let failAt = 1, hasFailed = true; hasFailed; failAt++) {
    const app = new Context()
    app.plugin(require('@minatojs/driver-sqlite').default, { path: path.join(await oldInstallation(), 'koishi.db') })
    await app.start()
    let writes = 0
    const database = new Proxy(app.database, {
      get: (real, method) => (...args) =>
        (method !== 'get' && ++writes === failAt ? Promise.reject(new Error('killed')) : real[method](...args)),
    })
    hasFailed = await openInstallation({ model: app.model, database }).then(() => false, () => true)
    assert.ok(hasFailed || failAt > 15)

    assert.equal(await openInstallation(app), INSTALLATION)
    const topics = await Promise.all(['scene', 'choice', 'room', 'watch'].map((it) => recordRows(app, it).load()))
    assert.deepEqual(topics.map(({ length }) => length), [5, 2, 2, 1], `stopped at write ${failAt}`)
    await app.stop()
  }
})

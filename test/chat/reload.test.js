// What the plugin adds to Koishi's server and to the Telegram adapter ends with it.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { addPlugin, claimPort } = require('../../scripts/demo/scratch')
const { ChatPlatform } = require('../support/chat-platform')
const { Telegram } = require('../support/chat/telegram')
const { startHost } = require('../support/host')

const platform = new ChatPlatform()
let host
let server
let alice
before(async () => {
  const port = await claimPort(0)
  host = await startHost({
    plugins(app) {
      platform.install(app)
      const selfUrl = `http://127.0.0.1:${port}/`
      server = addPlugin(app, '@koishijs/plugin-server', { host: '127.0.0.1', port, selfUrl })
      app.on('before-send', ({ elements }) => {
        if (elements.some(({ type }) => type === 'file')) throw new Error('no files here')
      })
    },
  })
  alice = await host.user('alice', 4)
  await alice.call('machine_write', { path: 'a.txt', content: 'text' })
})
after(async () => {
  server.dispose()
  await host.stop()
})

const snapshots = () => fs.readdirSync(path.join(host.baseDir, 'data/chatluna-environment/outbox'))

test('a link that cannot be posted is reported, and is not kept', async () => {
  const refusing = (refusal, step) => () => Object.assign(platform, { refusal }) && step
  const [result] = await alice.run(
    refusing('muted', ['machine_send_file', { path: 'a.txt' }]),
    refusing(undefined, ['machine_read', { path: 'a.txt' }]),
  )
  assert.match(result, /^Error \(IO\).*no files here\. It refused the message with a download link too\.$/)
  assert.deepEqual(snapshots(), [])
})

test('links from before and after a reload work, and none does while the plugin is off', async () => {
  async function share() {
    await alice.call('machine_send_file', { path: 'a.txt' })
    return alice.sent.findLast(({ text }) => text.startsWith('Download')).text.split('\n')[1]
  }
  const earlier = await share()
  await host.unload()
  assert.equal((await fetch(earlier)).status, 404)
  await host.load()
  for (const link of [earlier, await share()]) assert.equal(await (await fetch(link)).text(), 'text')
})

test('a Telegram adapter downloads files only while the plugin is loaded, whichever started first', async (t) => {
  const telegram = await new Telegram().listen()
  const [config] = Object.values(telegram.plugins)
  // An adapter that is disposed while it registers its commands leaves a rejection unhandled.
  const options = { ...config, slash: false, files: { server: false } }
  const adapter = addPlugin(host.app, '@satorijs/adapter-telegram', options)
  t.after(() => {
    adapter.dispose()
    telegram.close()
  })
  const { id } = telegram.store({ bytes: Buffer.from('posted') })
  const download = async () => (await host.app.bots['telegram:20001'].$getFileFromId(id))?.src.split(',')[1]
  assert.equal(await download(), btoa('posted'))
  await host.unload()
  assert.equal(await download(), undefined)
  await host.load()
  assert.equal(await download(), btoa('posted'))
})

// The terminal, Files and Changes in a sandbox of the stand-in for E2B.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const { after, before, test } = require('node:test')
const { startE2b } = require('../support/e2b')
const { until } = require('../support/service')
const { connect, offerDownload, openTerminal, startConsole, upload } = require('./support')

const PAGE = { offset: 0, limit: 100 }

let e2b, host, client, place
before(async () => {
  e2b = await startE2b()
  host = await startConsole()
  client = await connect(host.url)
  place = { name: e2b.config.name, conversationId: 'talk' }
  await host.environment.save(e2b.config)
  await (await host.environment.open(place.name, 'talk')).write('note', 'old\n')
})
after(async () => {
  client.close()
  await host.environment.remove(place.name)
  await host.stop()
  await e2b.stop()
})

const call = (method, input) => client.call(method, { ...place, ...input })
const states = () => [...e2b.sandboxes.values()].map(({ state }) => state)

async function pause() {
  await host.environment.save({ ...e2b.config, idleMs: 300, maxJobMs: 300 })
  await until(async () => (await host.environment.sandboxes(place.name))[0].state === 'paused', 'the pause')
  await host.environment.save(e2b.config)
}

test('a file goes up and comes down unchanged, and an edit is compared and undone', async () => {
  const content = randomBytes(1_000_000)
  assert.equal(await (await upload(client, { ...place, path: 'data' }, content)).end(), undefined)
  const { link, outcome } = await offerDownload(client, { ...place, path: 'data' })
  assert.ok(content.equals(Buffer.from(await (await fetch(host.url + link)).arrayBuffer())))
  assert.equal(await outcome, undefined)

  const { version } = await call('openFile', { path: 'note' })
  await call('saveFile', { path: 'note', text: 'new\n', version })
  const [{ id }] = (await call('changeSets', PAGE)).sets
  const comparison = await call('compareChange', { id, path: 'note', change: 'changed' })
  assert.deepEqual(comparison, { kind: 'text', before: 'old\n', after: 'new\n' })
  await call('undoSet', { id })
  assert.equal((await call('openFile', { path: 'note' })).text, 'old\n')
})

test('looking leaves a paused sandbox paused, until the operator wakes it', async () => {
  await pause()
  const list = () => call('listFolder', { path: '.', ...PAGE })
  await assert.rejects(list(), { reason: 'console.asleep' })
  assert.deepEqual([await call('terminals'), states()], [[], ['paused']])
  await call('wakeSandbox')
  assert.equal((await host.environment.audit({ action: 'sandbox-woken' }))[0].conversationId, 'talk')
  assert.ok((await list()).entries.some(({ name }) => name === 'note'))
})

test('a terminal is resized, outlives a pause, and is no job of the conversation', async () => {
  const terminal = await openTerminal(client, place)
  await terminal.run('word=kept$((1 + 1)); stty size', /17 91/)
  await call('resizeTerminal', { size: { columns: 50, rows: 9 } })
  await terminal.run('stty size', /9 50/)
  assert.deepEqual(await host.environment.jobs(place.name), [])
  await pause()
  const again = await openTerminal(client, place, { mayStart: false })
  await again.run('echo $word', /kept2/)
  assert.match(again.backlog(), /9 50/)
  await call('closeTerminal')
  assert.deepEqual(await call('terminals'), [])
})

test('a sandbox that the service has lost is not made again', async () => {
  await pause()
  const [id] = e2b.sandboxes.keys()
  const headers = { 'x-api-key': e2b.apiKey }
  assert.ok((await fetch(`${e2b.config.apiUrl}/sandboxes/${id}`, { method: 'DELETE', headers })).ok)
  await assert.rejects(call('wakeSandbox'), { code: 'NOT_FOUND' })
  await assert.rejects(openTerminal(client, place), { reason: 'sandbox.gone' })
  assert.deepEqual(states(), [])
})

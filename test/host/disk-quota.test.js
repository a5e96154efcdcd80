// What the model, the chat and the operator are told about a sandbox's disk. The engine has a small one.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { ChatPlatform } = require('../support/chat-platform')
const { startDockerd } = require('../support/dockerd')
const { startHost } = require('../support/host')
const { offerInGroup } = require('../support/machine-kinds')
const { until } = require('../support/service')
const { freeBytes, smallDisk } = require('../support/small-disk')

const platform = new ChatPlatform()
let host, engine, disk
before(async () => {
  disk = smallDisk({ megabytes: 200 })
  engine = await startDockerd({ parent: disk })
  host = await startHost({ plugins: platform.install })
})
after(async () => {
  await host?.stop()
  await engine?.stop()
})

async function groupWith(name) {
  await offerInGroup(host.environment, { ...engine.config, name, diskMb: 16 }, name)
  return (await host.user('alice', 4)).in(name)
}

test('the model and the chat hear why a job ended and a write failed, and what to do', async () => {
  const group = await groupWith('full')
  await group.call('machine_exec', { command: 'sleep 300', background: true })
  assert.match(host.prompt, /- full \(default\): .*; disk limit 16 MB/)
  const flood = await group.call('machine_exec', { command: 'truncate -s 10M one two' })
  assert.match(flood, /exited with code 0|over its limit/)
  const [notice] = await until(() => platform.noticesIn(group).length && platform.noticesIn(group), 'the notice')
  assert.match(notice, /^Job \w+ on full was ended, because the sandbox is over its disk limit/)

  const refusal = await group.call('machine_write', { path: 'note', content: 'text' })
  assert.ok(host.requests.some(({ system }) => /was killed, as the sandbox went over its disk limit/.test(system)))
  assert.match(refusal, /^Error \(LIMIT\): write: the sandbox stores 2\d\.\d MB, over its limit of 16\.0 MB/)
  const listing = await group.call('machine_exec', { command: /\((du .*)\)/.exec(refusal)[1] })
  assert.match(listing, /^Note: the sandbox stores [^]*\t\.\/one\n/)
  const attempt = await group.call('machine_exec', { command: 'echo text > note' })
  assert.match(attempt, /SIGXFSZ[^]*none can grow while the sandbox is over it/)

  assert.match(await group.call('machine_remove', { path: 'one' }), /^Removed one\.\n.*CANNOT be undone/)
  assert.match(await group.call('machine_write', { path: 'note', content: 'text' }), /^Wrote 4 bytes/)
})

test('a command that dies of the limit on one file is told so', async () => {
  const group = await groupWith('large')
  for (const background of [false, true]) {
    const result = await group.call('machine_exec', { command: 'truncate -s 17M big; exit $?', background })
    assert.match(result, /exited with code 153[^]*the sandbox's disk limit of 16\.0 MB\. No file can be larger/)
  }
})

test('the operator is warned for as long as the engine\'s disk is low', async () => {
  const group = await groupWith('low')
  const reasonsOf = ({ warnings }) => warnings.map(({ reason }) => reason).join()
  const reasons = async () => reasonsOf((await host.environment.list()).find(({ name }) => name === 'low'))
  await group.call('machine_exec', { command: 'true' })
  assert.equal(await reasons(), '')
  const filler = path.join(disk, 'filler')
  fs.writeFileSync(filler, Buffer.alloc(freeBytes(disk) - 19 * 2 ** 20))
  await until(async () => await reasons() === 'sandbox.disk-low', 'the warning')
  assert.equal(reasonsOf(await host.environment.test(engine.config)), 'sandbox.disk-low')
  fs.rmSync(filler)
  await until(async () => await reasons() === '', 'the warning to go')
})

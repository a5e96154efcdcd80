const assert = require('node:assert/strict')
const { after, before, test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')
const { connect, startConsole } = require('./support')

let host
let client
before(async () => {
  host = await startConsole()
  client = await connect(host.url)
})
after(async () => {
  client.close()
  await host.environment.close('local')
  await host.stop()
})

const textOf = (stream) => String(Buffer.concat(stream.chunks()))

async function watch(name, request) {
  const machine = await host.environment.open(name, 'c1')
  const { id } = await machine.startJob(request)
  return { machine, id, stream: await client.openStream('jobOutput', { name, conversationId: 'c1', id }) }
}

test('a job\'s output comes as it is printed, as UTF-8 also where it is GB18030 in pieces, until its end', async () => {
  const command = `printf 'first\\n\\326'; ${awaitFile('go')}; printf '\\320\\316\\304\\n'`
  const { machine, stream } = await watch('local', { command })
  await until(() => textOf(stream) === 'first\n', 'the first line')
  await machine.write('go', '')
  assert.equal(await stream.closed(), undefined)
  assert.equal(textOf(stream), 'first\n中文\n')
})

test('a browser that does not read slows no job, and then gets the end after a mark', async () => {
  const { machine, id, stream } = await watch('local', { command: 'yes | head -c 50000000; echo END' })
  await machine.waitJob(id)
  let credited = 0
  await until(async () => {
    const { length } = stream.chunks()
    if (length > credited) await stream.post({ credit: length - credited })
    credited = length
    return stream.frames().at(-1).close
  }, 'the end')
  assert.match(textOf(stream), /^y\n.*\n⋯\n.*END\n$/s)
})

test('the view cannot type, and a job that does not exist is named', async () => {
  const { stream } = await watch('local', { command: 'cat', tty: true })
  await stream.post({ data: btoa('typed\r') })
  assert.match((await stream.closed()).message, /takes no input/)
  const missing = await client.openStream('jobOutput', { name: 'local', conversationId: 'c1', id: '999' })
  assert.equal((await missing.closed()).code, 'NOT_FOUND')
})

test('looking keeps no sandbox awake, wakes none and makes none', async (t) => {
  const engine = await startDockerd()
  t.after(async () => {
    await host.environment.close('docker')
    await engine.stop()
  })
  await host.environment.save({ ...engine.config, idleMs: 500, maxJobMs: 500 })
  const machine = await host.environment.open('docker', 'c1')
  const keptAwake = machine.exec({ command: awaitFile('watched') })
  const { id, stream } = await watch('docker', { command: 'while sleep 0.5; do echo tick; done' })
  await until(() => textOf(stream).includes('tick'), 'some output')
  await machine.write('watched', '')
  await keptAwake
  assert.equal((await stream.closed()).reason, 'sandbox.suspended')
  const states = async () => (await host.environment.sandboxes('docker')).map(({ state }) => state)
  await until(async () => (await states())[0] === 'paused', 'the suspend')
  const look = (conversationId) => client.openStream('jobOutput', { name: 'docker', conversationId, id })
  for (const conversationId of ['c1', 'c2']) await assert.rejects(look(conversationId), { reason: 'sandbox.suspended' })
  assert.deepEqual(await states(), ['paused'])
})

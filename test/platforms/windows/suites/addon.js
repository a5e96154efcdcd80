const assert = require('node:assert/strict')
const { once } = require('node:events')
const path = require('node:path')
const { test } = require('node:test')
const { Worker } = require('node:worker_threads')
const { addon } = require('../../../../js/native')
const { sh } = require('../../../support/files')
const { temporaryFolder } = require('../../../support/service')
const { useBot } = require('./setup')

const bot = useBot()

// First, so that the workers are the only ones who have loaded it.
test('workers may load the addon and end in the middle of a call, one after another', async () => {
  for (let round = 0; round < 3; round++) {
    const worker = new Worker(`
      const { parentPort, workerData } = require('node:worker_threads')
      require(${JSON.stringify(require.resolve('../../../native/bare-machine'))}).bareMachine(workerData)
        .then((machine) => machine.write('file', (async function* () {
          for (let count = 0; ; count++) {
            if (count === 20) parentPort.postMessage('under way')
            yield Buffer.alloc(100_000)
          }
        })()))`, { eval: true, workerData: temporaryFolder() })
    assert.deepEqual(await once(worker, 'message'), ['under way'])
    await worker.terminate()
  }
})

test('the addon loads when Node is called koishi.exe', () => {
  assert.equal(path.basename(process.execPath), 'koishi.exe')
  assert.equal(typeof addon().liveOps(), 'number')
})

test('a named pipe that nobody serves is said to be missing', async () => {
  const host = `npipe:////./pipe/absent-${process.pid}`
  const config = { kind: 'docker', name: 'absent', image: 'busybox:test', host }
  await assert.rejects(bot.service.environment.test(config), { reason: 'net.no-socket' })
})

test('HTTPS finds a host by name, and needs a certificate that is vouched for', async () => {
  const { config, certificate } = JSON.parse(process.env.TEST_SERVER_DETAILS)
  const { environment } = bot.service
  const byName = { ...config, apiUrl: config.apiUrl.replace('127.0.0.1', 'localhost') }
  await assert.rejects(environment.test(byName), { reason: 'net.untrusted' })
  process.env.NODE_EXTRA_CA_CERTS = certificate
  await environment.save(byName)
  assert.equal(await sh(await environment.open(config.name, 'chat'), 'uname'), 'Linux\n')
  await environment.remove(config.name)
})

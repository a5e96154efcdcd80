const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { Worker } = require('node:worker_threads')
const { addon } = require('../../../js/native')
const { temporaryFolder, until } = require('../../support/service')
const { generateKey, startSshd } = require('../../support/sshd')
const { proxyFor, useBot } = require('./setup')

const bot = useBot()
let sshd, slowKey

before(async () => {
  sshd = await startSshd()
  const passphrase = 'slow to open'
  const key = await generateKey(path.join(sshd.folder, 'slow'), { passphrase })
  sshd.authorize(key.publicKey)
  slowKey = { privateKey: key.privateKey, passphrase }
})
after(() => sshd.stop())

/** Each resolves once a connection has come that far. Where a proxy can hold it there, it does. */
const MOMENTS = {
  'the lookup': ({ step }) => step('resolve'),
  'the connecting': ({ step }) => step('connect'),
  'the handshake': ({ proxy }) => proxy.after('up', 200, proxy.drop),
  'the login': ({ proxy, step }) => step('login').then(proxy.drop),
  'the decryption of the key': ({ proxy, step }) => step('login').then(() => proxy.after('down', 1)),
  'the opening of the channel': ({ proxy, step }) => step('runner').then(proxy.drop),
  'the upload': ({ proxy }) => proxy.after('up', 50_000, proxy.drop),
  'the first call': ({ proxy, step }) => step('workspace').then(proxy.drop),
}

/** `begin(config, onStep)` starts a connection test. This resolves at the moment, with the proxy. */
async function reach(t, moment, begin) {
  fs.rmSync(path.join(sshd.home, '.cache'), { recursive: true, force: true, maxRetries: 5 })
  // The delay keeps the server's answer away until the test has acted.
  const { proxy, config } = await proxyFor(t, sshd, { roundTripMs: 10 })
  const steps = new EventTarget()
  const reached = MOMENTS[moment]({ proxy, step: (name) => once(steps, name) })
  begin({ ...config, ...moment.includes('decryption') && slowKey }, (step) => steps.dispatchEvent(new Event(step)))
  await reached
  return proxy
}

const IN_WORKER = `
  const { parentPort, workerData: { service, baseDir, config } } = require('node:worker_threads')
  require(service).startService({ baseDir }).then(({ environment }) => (
    environment.test(config, { onStep: ({ step }) => parentPort.postMessage(step) })
  ))`

for (const moment of Object.keys(MOMENTS)) {
  test(`cancelling during ${moment} leaves no op and no connection`, async (t) => {
    const controller = new AbortController()
    let cancelled
    const proxy = await reach(t, moment, (config, onStep) => {
      const result = bot.environment.test(config, { signal: controller.signal, onStep: ({ step }) => onStep(step) })
      cancelled = assert.rejects(result, { code: 'CANCELLED' })
    })
    controller.abort()
    await cancelled
    // Well within every step's own deadline, which would clean up too.
    await until(() => addon().liveOps() === 0 && proxy.open() === 0, 'all to be closed', 14_000)
  })

  test(`a worker that is terminated during ${moment} leaves no connection`, async (t) => {
    let worker
    const proxy = await reach(t, moment, (config, onStep) => {
      const workerData = { service: require.resolve('../../support/service'), baseDir: temporaryFolder(), config }
      worker = new Worker(IN_WORKER, { eval: true, workerData }).on('message', onStep)
    })
    assert.equal(await worker.terminate(), 1)
    await until(() => proxy.open() === 0, 'the connection to close')
  })
}

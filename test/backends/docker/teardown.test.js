// A cancel and the end of a worker thread, each while the engine holds up one request.
const assert = require('node:assert/strict')
const { once } = require('node:events')
const { describe, test } = require('node:test')
const { Worker } = require('node:worker_threads')
const { addon } = require('../../../js/native')
const { startDockerProxy } = require('../../support/docker-proxy')
const { startService, temporaryFolder, until } = require('../../support/service')
const { useEngine } = require('./setup')

const PREPARING = ['version', 'image', 'pull']
const OPENING = ['info', 'create', 'inspect', 'users', 'install', 'start', 'exec', 'upgrade']
const LATER = ['list', 'pause', 'unpause', 'stop', 'remove']

const engine = useEngine()

async function stallAt(t, step) {
  const proxy = await startDockerProxy(engine.socket)
  t.after(() => proxy.stop())
  const image = step === 'pull' ? '127.0.0.1:5000/never-pulled' : engine.config.image
  return { proxy, stalled: proxy.stall(step), config: { ...engine.config, host: proxy.host, image, user: 'app' } }
}

const allClosed = (proxy) => until(() => proxy.openConnections() === 0, 'every connection to close')

/** A server sees that a connection has closed only once it has read all that was sent. */
function ignore({ request, socket }) {
  request.resume()
  socket.resume().on('end', () => socket.destroy())
}

for (const step of [...PREPARING, ...OPENING]) {
  test(`a test that is cancelled during ${step} leaves no container, op or connection`, async (t) => {
    const { proxy, stalled, config } = await stallAt(t, step)
    const { environment, stop } = await startService()
    const controller = new AbortController()
    const cancelled = assert.rejects(environment.test(config, { signal: controller.signal }), { code: 'CANCELLED' })
    const held = await stalled
    controller.abort()
    if (PREPARING.includes(step)) ignore(held)
    else held.forward() // making a sandbox is not dropped halfway
    await cancelled.finally(stop)
    assert.deepEqual(await engine.containers(), [])
    await until(() => addon().liveOps() === 0, 'every op and handle to end')
    await allClosed(proxy)
  })
}

// Node aborts the process if a worker leaves a handle open, and waits for ever if it leaves an op.
describe('a worker ends cleanly when it is terminated', { concurrency: 2 }, () => {
  for (const step of [...PREPARING, ...OPENING, ...LATER]) {
    test(`during ${step}`, async (t) => {
      const { proxy, stalled, config } = await stallAt(t, step)
      const workerData = { config, installation: step, dataDir: temporaryFolder() }
      const worker = new Worker(require.resolve('./whole-life'), { workerData })
      const held = await Promise.race([stalled, once(worker, 'exit').then(() => undefined)])
      assert.ok(held, 'the step never came')
      ignore(held)
      assert.equal(await worker.terminate(), 1)
      await allClosed(proxy)
    })
  }
})

// Puts a server on loopback as far away as one in another city.
const { once } = require('node:events')
const { Worker } = require('node:worker_threads')

const ROUND_TRIP_MS = 40

/**
 * The proxy has a thread of its own, so that it does not compete with the contenders for the loop.
 * @param {number} port
 */
async function startDelayProxy(port) {
  const workerData = [
    require.resolve('../test/support/tcp-proxy'), { host: '127.0.0.1', port }, { roundTripMs: ROUND_TRIP_MS },
  ]
  const worker = new Worker(`
    const { parentPort, workerData: [file, ...args] } = require('node:worker_threads')
    require(file).startProxy(...args).then(({ port }) => parentPort.postMessage(port))
  `, { eval: true, workerData })
  return { port: Number((await once(worker, 'message'))[0]), stop: () => worker.terminate() }
}

module.exports = { ROUND_TRIP_MS, startDelayProxy }

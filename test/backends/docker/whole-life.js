// For a worker thread: takes one sandbox through every request that the backend has. It skips Koishi, to start fast.
const { setTimeout: sleep } = require('node:timers/promises')
const { workerData } = require('node:worker_threads')
const { parseConfig } = require('../../../js/service/machine-config')
const { LiveMachine } = require('../../../js/service/live-machine')

async function main({ config, installation, dataDir }) {
  const restless = parseConfig({ ...config, idleMs: 1, stopAfterMs: 1 })
  const stored = { id: 'm', config: restless, secrets: {}, lostSecrets: [] }
  const host = { dataDir, upstream: () => undefined }
  const machine = new LiveMachine(stored, { installation, discover: true, host }, {})
  await machine.prepare()
  await machine.client('a').call('check', {}, {})
  while (machine.sandboxes.get('a').state !== 'stopped') await sleep(5)
  await machine.disconnect()
  await machine.detach()
}

void main(workerData)

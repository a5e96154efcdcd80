// For a worker thread: takes one sandbox through every request that the backend has. It skips Koishi, to start fast.
const { setTimeout: sleep } = require('node:timers/promises')
const { workerData } = require('node:worker_threads')
const { parseConfig } = require('../../../js/service/config')
const { Fleet } = require('../../../js/service/fleet')

async function main({ config, installation }) {
  const restless = parseConfig({ ...config, idleMs: 1, stopAfterMs: 1 })
  const stored = { id: 'm', config: restless, secrets: {}, lostSecrets: [] }
  const fleet = new Fleet(stored, { installation, discover: true, host: {} }, {})
  await fleet.prepare()
  await fleet.client('a').call('check', {}, {})
  while (fleet.sandboxes.get('a').state !== 'stopped') await sleep(5)
  await fleet.disconnect()
  await fleet.detach()
}

void main(workerData)

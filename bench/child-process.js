// The peer of local.js, in a bot of its own: each fork makes its process's later writes take page faults.
// For each message it runs the command once, and answers with its times.
const { execFile } = require('node:child_process')
const { promisify } = require('node:util')
const { startService } = require('../test/support/service')
const { fillHeap, timeOnLoop } = require('./measure')

/** @param {[shell: string, options: object]} command */
async function runWhenAsked([shell, options]) {
  process.send?.(await timeOnLoop(() => promisify(execFile)(shell, ['-c', 'true'], options)))
}

void startService().then((service) => {
  fillHeap()
  process.on('message', runWhenAsked).on('disconnect', () => service.stop())
  process.send?.('ready')
})

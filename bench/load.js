// The local machine under load: floods, large files and many conversations.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { startService } = require('../test/support/service')
const { figure, measure, report, typicalLongestStall } = require('./measure')

/** @import { Environment, Machine } from '..' */

const MIB = 1024 * 1024
const GIB = 1024 * MIB
const MAX_STALL = { atMost: 10 }
const [FEW_CONVERSATIONS, MANY_CONVERSATIONS] = [100, 1000]

/**
 * @param {string} work
 * @param {number} maxGrowthMb
 * @param {() => Promise<unknown>} load
 */
async function strainRows(work, maxGrowthMb, load) {
  const before = process.memoryUsage.rss()
  let peak = before
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 5)
  const stallMs = await typicalLongestStall(load).finally(() => clearInterval(sampler))
  return [
    figure(`${work}: growth of the bot's memory`, (peak - before) / 1e6, 'MB', { atMost: maxGrowthMb }),
    figure(`${work}: longest loop stall`, stallMs, 'ms', MAX_STALL),
  ]
}

/** @param {Machine} machine */
async function floodRows(machine) {
  const chunk = Buffer.alloc(MIB, 'x')
  async function* gibibyte() {
    for (let sent = 0; sent < GIB; sent += chunk.length) yield chunk
  }
  async function flood() {
    const { omittedBytes } = await machine.exec({ command: `yes | head -c ${GIB}` })
    assert.ok(omittedBytes > GIB - MIB)
  }
  /** @param {AsyncIterable<Uint8Array>} stream */
  async function drain(stream) {
    let length = 0
    for await (const piece of stream) length += piece.length
    assert.equal(length, GIB)
  }
  const readWithNode = () => drain(fs.createReadStream(path.join(machine.root, 'large')))
  const rows = [
    figure('The floor: longest stall of a loop that idles for 3 s', await typicalLongestStall(() => sleep(3000)), 'ms'),
    ...await strainRows('1 GiB of output', 16, flood),
    ...await strainRows('Writing a 1 GiB stream', 64, () => machine.write('large', gibibyte())),
    ...await strainRows('Reading a 1 GiB stream', 64, () => drain(machine.readStream('large'))),
    figure('The same through fs.createReadStream: longest loop stall', await typicalLongestStall(readWithNode), 'ms'),
  ]
  await machine.remove('large')
  return rows
}

/** @param {Environment} environment */
async function conversationRows(environment) {
  /** @param {number} count */
  async function machineWith(count) {
    const name = `with-${count}`
    await environment.save({ kind: 'local', name, workspacePerConversation: true })
    let turn = 0
    const call = async () => (await environment.open(name, `conversation-${turn++ % count}`)).stat('.')
    for (let index = 0; index < count; index++) await call()
    return call
  }
  const contenders = { few: await machineWith(FEW_CONVERSATIONS), many: await machineWith(MANY_CONVERSATIONS) }
  const medians = await measure(contenders, { rounds: 2001 })
  const unit = `× its time with ${FEW_CONVERSATIONS}`
  return [{ ...figure('A call with 1,000 conversations', medians.many / medians.few, unit, { atMost: 1.5 }), medians }]
}

async function run() {
  const service = await startService()
  try {
    const machine = await service.environment.open('local', 'bench')
    return [...await floodRows(machine), ...await conversationRows(service.environment)]
  } finally {
    await service.stop()
  }
}

if (require.main === module) void report(run)

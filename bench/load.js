// The local machine under load: floods, large files and many conversations.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { startService } = require('../test/support/service')
const { figure, measure, median, readStallTarget, report, stallTarget, typicalLongestStall } = require('./measure')

/** @import { Environment, Machine } from '..' */

const MIB = 1024 * 1024
const GIB = 1024 * MIB
const [FEW_CONVERSATIONS, MANY_CONVERSATIONS] = [100, 1000]

/**
 * @param {string} work
 * @param {number} maxGrowthMb
 * @param {import('./measure').Target} maxStall
 * @param {() => Promise<unknown>} load
 */
async function strainRows(work, maxGrowthMb, maxStall, load) {
  const before = process.memoryUsage.rss()
  let peak = before
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 5)
  const stallMs = await typicalLongestStall(load).finally(() => clearInterval(sampler))
  return [
    figure(`${work}: growth of the bot's memory`, (peak - before) / 1e6, 'MB', { atMost: maxGrowthMb }),
    figure(`${work}: longest loop stall`, stallMs, 'ms', maxStall),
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
  const [idle, reading] = [await stallTarget(), await readStallTarget(machine.root)]
  const rows = [
    ...await strainRows('1 GiB of output', 16, idle, flood),
    ...await strainRows('Writing a 1 GiB stream', 64, idle, () => machine.write('large', gibibyte())),
    ...await strainRows('Reading a 1 GiB stream', 64, reading, () => drain(machine.readStream('large'))),
  ]
  await machine.remove('large')
  return rows
}

/** @param {string} pid */
const peakMb = (pid) => Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024 / 1e6

/** @param {Machine} machine One that has run nothing, since a peak of memory cannot be taken back. */
async function stdinRows(machine) {
  const { stdout } = await machine.exec({ command: 'echo $PPID $(cut -d " " -f 4 /proc/$PPID/stat)' })
  const peakOfBoth = () => stdout.trim().split(' ').reduce((sum, pid) => sum + peakMb(pid), 0)
  const before = peakOfBoth()
  const stdin = Buffer.alloc(64 * MIB + 1, 'x')
  const send = async () => {
    assert.equal((await machine.exec({ command: 'wc -c', stdin: stdin.subarray(1) })).stdout, `${64 * MIB}\n`)
  }
  const rows = await strainRows('64 MiB of stdin', 16, await stallTarget(), send)
  const { refusal } = await measure({ refusal: () => assert.rejects(machine.exec({ command: 'true', stdin })) })
  return [
    ...rows,
    figure('The same: growth of the runner and its supervisor', peakOfBoth() - before, 'MB', { atMost: 16 }),
    figure('Refusing one byte more', refusal, 'ms', { atMost: 1 }),
  ]
}

/**
 * Each new job removes an ended one on both machines: the conversation's 33rd, or the target's 257th.
 * @param {Environment} environment
 */
async function endedJobsRow(environment) {
  /** @param {number} conversations */
  async function machineWith(conversations) {
    const name = `jobs-${conversations}`
    await environment.save({ kind: 'local', name })
    /** @type {number[]} */
    const times = []
    let turn = 0
    async function runJob() {
      const machine = await environment.open(name, `conversation-${turn++ % conversations}`)
      const start = performance.now()
      const { id } = await machine.startJob({ command: 'true' })
      times.push(performance.now() - start)
      await machine.waitJob(id)
    }
    while (turn <= Math.min(32 * conversations, 256)) await runJob()
    times.length = 0
    return { runJob, times }
  }
  const [few, many] = [await machineWith(1), await machineWith(16)]
  await measure({ few: few.runJob, many: many.runJob }, { rounds: 201 })
  const medians = { few: median(few.times), many: median(many.times) }
  const work = 'Starting a job beside 256 ended ones'
  return { ...figure(work, medians.many / medians.few, '× its time beside 32', { atMost: 1.25 }), medians }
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
    return [
      ...await stdinRows(machine),
      ...await floodRows(machine),
      await endedJobsRow(service.environment),
      ...await conversationRows(service.environment),
    ]
  } finally {
    await service.stop()
  }
}

if (require.main === module) void report(run)

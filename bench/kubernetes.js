// Kubernetes machines on a private cluster of one node, with the manifest's account.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const { copySandbox, countClaimPages } = require('../test/backends/kubernetes/setup')
const { startCluster } = require('../test/support/cluster')
const { startService, until } = require('../test/support/service')
const { figure, longestStall, measure, median, report, speedup } = require('./measure')

/** @import { KubernetesConfig } from '..' */
/** @import { Row } from './measure' */
/** @typedef {Awaited<ReturnType<typeof startCluster>>} Cluster */

const MIB = 1024 * 1024
const ROUNDS = 5
const [FEW_SANDBOXES, MANY_SANDBOXES] = [20, 2000]
const TABLE = 'chatluna_environment_sandbox'
const COMMAND = { command: 'true', promoteAfterMs: 60_000 }

/**
 * A bot with one machine, in a namespace of its own. The machine has a network, so no proof is in its times.
 * @param {Cluster} cluster
 * @param {string} name
 */
async function startBot(cluster, name) {
  const namespace = await cluster.makeNamespace(name)
  const config = /** @type {KubernetesConfig} */ ({ ...namespace.config, network: true, maxSandboxes: MANY_SANDBOXES })
  const service = await startService()
  const records = () => service.environment.sandboxes(config.name)
  const open = (/** @type {string} */ conversation) => service.environment.open(config.name, conversation)
  await service.environment.save(config)
  return {
    namespace,
    config,
    service,
    records,
    open,
    /** A command as a tool makes it, which records its changes. */
    run: async (/** @type {string} */ conversation) =>
      (await open(conversation)).exec({ ...COMMAND, record: { id: randomBytes(8).toString('hex'), by: 'bench' } }),
    /** Lets every sandbox fall asleep. */
    async sleep() {
      await service.environment.save({ ...config, idleMs: 1 })
      await until(async () => (await records()).every(({ state }) => state === 'paused'))
      await service.environment.save(config)
    },
  }
}

/** @typedef {Awaited<ReturnType<typeof startBot>>} Bot */

/**
 * The median time of `work`, without that of `prepare`.
 * @param {() => Promise<unknown>} prepare
 * @param {(round: number) => Promise<unknown>} work
 */
async function timeAfter(prepare, work) {
  const times = []
  for (let round = 0; round < ROUNDS; round++) {
    await prepare()
    const start = performance.now()
    await work(round)
    times.push(performance.now() - start)
  }
  return median(times)
}

/** @param {Bot} bot */
async function startRows({ service: { environment }, config, run, sleep }) {
  const cold = await timeAfter(async () => {}, (round) => run(`cold-${round}`))
  const wake = await timeAfter(sleep, () => run('cold-0'))
  await environment.save({ ...config, spares: 1 })
  const hasSpare = async () => (await environment.list()).some(({ readySpares }) => readySpares)
  const ours = await timeAfter(() => until(hasSpare), (round) => run(`warm-${round}`))
  await environment.save(config)
  await environment.close(config.name)
  return [
    figure('Kubernetes, first command of a new sandbox', cold, 'ms'),
    figure('Kubernetes, first command after a sleep', wake, 'ms'),
    speedup('Kubernetes, first command on a spare', { 'cold start': cold, ours }, 'cold start', 10),
  ]
}

/** @param {Bot} bot */
async function linkRows(bot) {
  const machine = await bot.open('bench')
  const bytes = randomBytes(64 * MIB)
  const { command } = await measure({ command: () => machine.exec({ command: 'true' }) })
  const transfers = { write: () => machine.write('file', bytes), read: () => machine.read('file') }
  const { write, read } = await measure(transfers, { rounds: 3, warmUps: 1 })
  assert.ok(bytes.equals(await machine.read('file')))
  await machine.remove('file')
  return [
    figure('Kubernetes command', command, 'ms'),
    figure('Kubernetes 64 MiB write', 64_000 / write, 'MiB/s'),
    figure('Kubernetes 64 MiB read', 64_000 / read, 'MiB/s'),
  ]
}

/**
 * Gives the bot so many sandboxes, which it has never heard of, and starts it again.
 * @param {Cluster} cluster
 * @param {Bot} bot
 * @param {number} count
 */
async function discover(cluster, bot, count) {
  await copySandbox(cluster, bot.namespace, (await bot.open('bench')).id, count - 1)
  const [pages, start] = [await countClaimPages(cluster), performance.now()]
  let totalMs = 0
  const stallMs = await longestStall(async () => {
    await bot.service.reload()
    const hasAll = async () => (await bot.service.environment.list()).some(({ sandboxes }) => sandboxes === count)
    await until(hasAll, `${count} sandboxes`, 300_000)
    totalMs = performance.now() - start
  })
  await until(async () => (await bot.service.app.database.get(TABLE, {}, ['id'])).length === count, 'records', 300_000)
  assert.equal((await bot.records()).filter(({ state }) => state === 'paused').length, count - 1)
  return { totalMs, stallMs, pages: await countClaimPages(cluster) - pages }
}

/**
 * The two bots take turns, so the cluster's own work on the claims weighs on both.
 * @param {Cluster} cluster
 * @param {Bot} few
 * @param {Bot} many
 */
async function scaleRows(cluster, few, many) {
  await discover(cluster, few, FEW_SANDBOXES)
  const { totalMs, stallMs, pages } = await discover(cluster, many, MANY_SANDBOXES)
  const stat = (/** @type {Bot} */ bot) => async () => (await bot.open('bench')).stat('.')
  const calls = await measure({ few: stat(few), many: stat(many) }, { rounds: 501, warmUps: 100 })
  const commands = await measure({ few: () => few.run('bench'), many: () => many.run('bench') }, { rounds: 101 })
  const among = `with ${MANY_SANDBOXES} sandboxes`
  const ratio = (/** @type {string} */ work, /** @type {typeof calls} */ medians) => ({
    ...figure(`Kubernetes ${work} ${among}`, medians.many / medians.few, `× its time with ${FEW_SANDBOXES}`,
      { atMost: 1.2 }),
    medians,
  })
  return [
    figure(`Kubernetes, start-up ${among}`, totalMs, 'ms'),
    figure('Kubernetes, pages of claims in that start-up', pages, 'pages', { atLeast: 10 }),
    figure('Kubernetes, longest loop stall in that start-up', stallMs, 'ms'),
    ratio('call', calls),
    ratio('command', commands),
  ]
}

/** @returns {Promise<Row[]>} */
async function run() {
  const cluster = await startCluster()
  /** @type {Bot[]} */
  const bots = []
  try {
    for (const name of ['few', 'many']) bots.push(await startBot(cluster, name))
    const [few, many] = bots
    return [...await startRows(few), ...await linkRows(few), ...await scaleRows(cluster, few, many)]
  } finally {
    await Promise.all(bots.map(({ service }) => service.stop()))
    await cluster.stop()
  }
}

if (require.main === module) void report(run)

module.exports = { run }

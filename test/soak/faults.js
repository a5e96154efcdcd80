// The faults. Each resolves once its cause is gone. They come in lanes that run side by side: one for each site,
// and one for those that hit all sites.
const { setTimeout: sleep } = require('node:timers/promises')
const { until } = require('../support/service')
const { runnersIn, signalAll } = require('./processes')
const { addOne, sum } = require('./tally')

/** Longer than a link may be silent. */
const SILENCE_MS = 25_000
const SILENCE_ONE_IN = 5

function siteFaults({ config, proxies, runnerFolder, killServer, deletePods }, { bot, plan, random }) {
  const awhile = () => sleep(200 + random.below(plan.isPatient ? 4000 : 800))
  const outage = () => (plan.isPatient && random.below(SILENCE_ONE_IN) === 0 ? sleep(SILENCE_MS) : awhile())
  const runners = () => until(() => runnersIn(runnerFolder).length > 0 && runnersIn(runnerFolder), 'a runner')
  const cut = () => proxies.forEach((proxy) => proxy.reset())
  /** The cluster answers before it has ended the pods' processes. */
  async function endPods(options) {
    const doomed = new Set((await runners()).map(({ pid }) => pid))
    await deletePods(options)
    await until(() => !runnersIn(runnerFolder).some(({ pid }) => doomed.has(pid)), 'the pods to end')
  }
  return {
    'kill the runners': async () => signalAll(await runners(), 'SIGKILL'),
    async 'freeze the runners'() {
      const frozen = await runners()
      signalAll(frozen, 'SIGSTOP')
      await outage()
      signalAll(frozen, 'SIGCONT')
    },
    'save the settings again': () => bot.attempt('environment', 'save', config),
    ...proxies.length > 0 && {
      async 'cut the connections'() {
        // The later cuts meet the reconnection.
        for (let left = 1 + random.below(3); left > 0; left--) await sleep(random.below(300)).then(cut)
      },
      'stall the connections': () => Promise.all(proxies.map((proxy) => proxy.hold(outage))),
      async 'lose all traffic'() {
        for (const proxy of proxies) proxy.drop()
        await outage()
        cut()
      },
    },
    ...killServer && { 'kill the server': () => killServer(awhile) },
    ...deletePods && {
      'delete the pods': () => endPods(),
      'delete the pods by force': () => endPods({ gracePeriodSeconds: 0 }),
    },
  }
}

function commonFaults({ bot, disk, random }) {
  return {
    'kill the bot': () => bot.killAndRestart(),
    'reload the plugin': () => bot.reload(),
    'fill the disk': () => disk.fill(() => sleep(500 + random.below(1500))),
  }
}

/** Deals its faults like cards, so that each comes once before any comes again. */
class Lane {
  /** How often each fault has come. */
  counts = {}
  history = []
  #deck = []
  #random

  constructor(name, crews, faults, random) {
    Object.assign(this, { name, crews, faults })
    this.#random = random
  }

  hasDealtEach(times) {
    return Object.keys(this.faults).every((name) => this.counts[name] >= times)
  }

  retire(name) {
    delete this.faults[name]
    this.#deck = this.#deck.filter((other) => other !== name)
  }

  /** After a calm, in which no call may fail. */
  async strike(longestCalmMs) {
    await sleep(this.#random.below(longestCalmMs * sum(this.crews.map(({ site }) => site.rarity ?? 1))))
    if (this.#deck.length === 0) this.#deck = Object.keys(this.faults)
    const [name] = this.#deck.splice(this.#random.below(this.#deck.length), 1)
    this.history.push(`${process.uptime().toFixed(1)} s: ${name}`)
    for (const crew of this.crews) crew.beginFault()
    await this.faults[name]()
    await Promise.all(this.crews.map((crew) => crew.endFault()))
    addOne(this.counts, name)
  }
}

module.exports = { Lane, commonFaults, siteFaults }

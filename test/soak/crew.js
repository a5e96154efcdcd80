// The members who work on one site. A step may fail only while a fault is under way there. A fault lasts until every
// worker has got through a step again, and for each slower member until it has too.
const assert = require('node:assert/strict')
const { setTimeout: sleep } = require('node:timers/promises')
const { until } = require('../support/service')
const { Client, Failure } = require('./client')
const { Copier } = require('./members/copier')
const { Downloader } = require('./members/downloader')
const { Speaker } = require('./members/speaker')
const { Typist } = require('./members/typist')
const { Undoer } = require('./members/undoer')
const { Visitor } = require('./members/visitor')
const { Worker } = require('./members/worker')
const { Tally } = require('./tally')

const CONVERSATIONS = ['first', 'second']
/** A worker for each shares the conversation's link. On Docker, `disk` is the small disk. */
const PLACES = ['own', 'other', 'third', 'disk']
const RETRY_MS = 100
const RECOVERY_MS = 150_000

function membersOf(crew, { plan, web }) {
  const { config, sandboxes } = crew.site
  const [first, second] = CONVERSATIONS
  // Where there are spares, two compete for them.
  const visitors = config.spares ? ['visitor', 'rival'] : sandboxes ? ['visitor'] : []
  return [
    ...CONVERSATIONS.flatMap((conversation) => PLACES.map((place) => new Worker(crew, conversation, place))),
    new Copier(crew, first, plan.kinds),
    new Typist(crew, first),
    new Undoer(crew, second),
    ...config.allowHosts ? CONVERSATIONS.map((conversation) => new Downloader(crew, conversation, web)) : [],
    ...visitors.map((role) => new Visitor(crew, role)),
    ...['direct', 'group'].map((role) => new Speaker(crew, role)),
  ]
}

class Crew {
  tally = new Tally()
  #faults = 0
  #healedAt = 0
  #calmSince = 0
  /** For each member, when its latest successful step began. */
  #lastGood = new Map()
  #lastError = new Map()
  #members
  #crews

  /** `world.crews` will hold all crews. */
  constructor(site, world) {
    Object.assign(this, { site, machine: site.config.name, bot: world.bot, seed: world.plan.seed })
    this.#crews = world.crews
    this.#members = membersOf(this, world)
  }

  /** Those that last through the run. */
  get conversations() {
    return [...CONVERSATIONS, ...this.#members.flatMap(({ conversation }) => conversation ?? [])]
  }

  client(activity, conversation) {
    return new Client(this, activity, conversation)
  }

  /** One at a time, since ChatLuna gives two rooms that are made at once the same id. */
  async prepare() {
    for (const member of this.#members) await member.prepare()
  }

  /** Each member goes on until the signal ends the round, and then without a rest until it has recovered. */
  work(signal) {
    return Promise.all(this.#members.map(async (member) => {
      for (;;) {
        if (member.restMs) await sleep(member.random.below(member.restMs), null, { signal }).catch(() => {})
        if (signal.aborted && this.#hasRecovered(member, this.#healedAt)) return
        await this.#step(member)
      }
    }))
  }

  async #step(member) {
    const startedAt = performance.now()
    try {
      await member.step()
      if (!this.#excuses(member, startedAt)) this.tally.countCheck('a step succeeds when no fault is under way')
      this.#lastGood.set(member, startedAt)
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown
      this.#judge(thrown, member, startedAt)
      await sleep(RETRY_MS)
    }
  }

  #judge({ error, message, site = this.machine }, member, startedAt) {
    const text = `${member.name}: ${message}`
    this.#lastError.set(member, text)
    const blamed = this.#crews.find(({ machine }) => machine === site)
    assert.ok(error.code, `an error has no code: ${text}`)
    assert.ok(error.reason !== 'runner.misbehaved', `a link's bytes were damaged: ${text}`)
    const isExcused = blamed === this ? this.#excuses(member, startedAt) : blamed.#hasHadFaultSince(startedAt)
    assert.ok(isExcused, `a call failed with no fault on ${site}: ${text}`)
    this.tally.countFailure(error)
  }

  #hasHadFaultSince(time) {
    return this.#faults > 0 || time < this.#calmSince
  }

  #excuses(member, startedAt) {
    return this.#hasHadFaultSince(startedAt) || !this.#hasRecovered(member, this.#healedAt)
  }

  #hasRecovered(member, healedAt) {
    return (this.#lastGood.get(member) ?? 0) >= healedAt
  }

  /** Waits until each of the members has got through a step that began after the latest fault. */
  async awaitRecovery(members = this.#members) {
    const healedAt = this.#healedAt
    const ailing = () => members.filter((member) => !this.#hasRecovered(member, healedAt))
    const what = { toString: () => `recovery from ${ailing().map((member) => this.#lastError.get(member)).join('\n')}` }
    await until(() => ailing().length === 0, what, RECOVERY_MS)
  }

  beginFault() {
    this.#faults++
  }

  async endFault() {
    this.#healedAt = performance.now()
    await this.awaitRecovery(this.#members.filter((member) => member instanceof Worker))
    if (--this.#faults === 0) this.#calmSince = performance.now()
  }

  audit() {
    return Promise.all(this.#members.map((member) => member.audit()))
  }

  /** For the end of the run, where removing the machine must end it. */
  leaveTerminalOpen() {
    return this.#members.find((member) => member instanceof Typist).open()
  }
}

module.exports = { Crew }

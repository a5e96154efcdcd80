// The workers of one site. A step may fail only while a fault is under way there, and a fault lasts until every
// worker has got through a step again.
const assert = require('node:assert/strict')
const { setTimeout: sleep } = require('node:timers/promises')
const { until } = require('../support/service')
const { Visitor } = require('./visitor')
const { Worker } = require('./worker')

const CONVERSATIONS = ['first', 'second']
/** A worker for each shares the conversation's link. In a container, `disk` is the small disk. */
const PLACES = ['own', 'other', 'spare', 'disk']
const RETRY_MS = 100
const RECOVERY_MS = 150_000

class Crew {
  calls = 0
  /** How often each error has ended a step. */
  failures = {}
  #faults = 0
  #calmSince = 0
  /** For each member, when its latest successful step began. */
  #lastGood = new Map()
  #lastError
  #workers
  #members

  constructor(site, bot, seed) {
    this.site = site
    const { name } = site.config
    const call = (...args) => {
      this.calls++
      return bot.attempt('machine', name, ...args)
    }
    this.#workers = CONVERSATIONS.flatMap((conversation) => PLACES.map((place) => new Worker({
      name: `${name}-${conversation}-${place}`,
      folder: `${place}/${conversation}`,
      seed,
      call: (...args) => call(conversation, ...args),
    })))
    const close = (conversation) => bot.attempt('environment', 'close', name, conversation)
    const visitors = site.sandboxes ? [new Visitor({ name: `${name}-visitor`, seed, call, close })] : []
    this.#members = [...this.#workers, ...visitors]
  }

  prepare() {
    return Promise.all(this.#workers.map((worker) => worker.prepare()))
  }

  work(isOver) {
    return Promise.all(this.#members.map(async (member) => {
      while (!isOver()) await this.#step(member)
    }))
  }

  async #step(member) {
    const startedAt = performance.now()
    const error = await member.step()
    if (!error) return this.#lastGood.set(member, startedAt)
    const text = this.#lastError = `${member.name}: ${JSON.stringify(error)}`
    assert.ok(error.code, `an error has no code: ${text}`)
    assert.ok(error.reason !== 'runner.misbehaved', `a link's bytes were damaged: ${text}`)
    assert.ok(this.#faults > 0 || startedAt < this.#calmSince, `a call failed with no fault: ${text}`)
    const cause = `${error.code} ${error.reason ?? ''}`.trim()
    this.failures[cause] = (this.failures[cause] ?? 0) + 1
    await sleep(RETRY_MS)
  }

  beginFault() {
    this.#faults++
  }

  async endFault() {
    const healedAt = performance.now()
    const what = { toString: () => `${this.site.config.name} to recover from ${this.#lastError}` }
    await until(() => this.#members.every((member) => this.#lastGood.get(member) > healedAt), what, RECOVERY_MS)
    if (--this.#faults === 0) this.#calmSince = performance.now()
  }

  audit() {
    return Promise.all(this.#members.map((member) => member.audit()))
  }
}

module.exports = { CONVERSATIONS, Crew }

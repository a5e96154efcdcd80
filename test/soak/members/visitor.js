// A visitor has one short conversation after another, so that faults also meet sandboxes that are being made,
// paused, resumed and destroyed.
const assert = require('node:assert/strict')
const { setTimeout: sleep } = require('node:timers/promises')
const { seededRandom } = require('../support/random')
const { Ledger, contentsOf } = require('./ledger')
const { IDLE_MS } = require('./sites')

class Visitor {
  #visits = 0
  #stage = 'write'
  #ledger = new Ledger()
  /** A close succeeds while the service is down if it knows of no sandbox, so these may still have one. */
  #unfinished = []
  #random
  #call
  #close

  /** `call(conversation, method, ...args)` and `close(conversation)` resolve to `{ value }` or `{ error }`. */
  constructor({ name, seed, call, close }) {
    this.name = name
    this.#random = seededRandom(`${seed} ${name}`)
    this.#call = call
    this.#close = close
  }

  get #conversation() {
    return `visit-${this.#visits}`
  }

  /** Resolves to the error that ended it, if any. */
  step() {
    return this[this.#stage]()
  }

  async write() {
    const write = { token: this.#conversation, size: 100 }
    const { error } = await this.#call(this.#conversation, 'write', 'note', contentsOf(write.token, write.size))
    this.#ledger.noteWrite('note', write, error)
    if (error) this.#unfinished.push(this.#conversation)
    this.#stage = error ? 'leave' : 'read'
    return error
  }

  async read() {
    await sleep(this.#random.below(IDLE_MS * 1.5))
    const { value, error } = await this.#call(this.#conversation, 'read', 'note')
    if (!error || error.code === 'NOT_FOUND') this.#ledger.checkFile('note', value && Buffer.from(value))
    if (!error) this.#stage = 'leave'
    return error
  }

  async leave() {
    const { error } = await this.#close(this.#conversation)
    if (error) return error
    this.#visits++
    this.#ledger = new Ledger()
    this.#stage = 'write'
  }

  async audit() {
    for (const conversation of this.#unfinished.splice(0)) assert.ifError((await this.#close(conversation)).error)
    assert.ifError(await this.leave())
  }
}

module.exports = { Visitor }

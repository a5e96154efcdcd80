// A visitor has one short conversation after another, so that faults also meet sandboxes that are being made, taken
// from the spares, paused, resumed and destroyed. Each must be new, and its conversation's alone.
const assert = require('node:assert/strict')
const { setTimeout: sleep } = require('node:timers/promises')
const { valueOf } = require('../client')
const { Ledger, contentsOf } = require('../ledger')
const { Member } = require('./member')

/** The conversation that each sandbox was first seen in, by its id. */
const owners = new Map()

class Visitor extends Member {
  /** After a failure, the next step takes up the same stage. */
  #stage = 'arrive'
  #client
  #ledger
  /** A close succeeds while the service is down if it knows of no sandbox, so these may still have one. */
  #unfinished = []

  constructor(crew, role) {
    super(crew, role)
    this.restMs = crew.site.config.idleMs * 2
  }

  step() {
    return this[this.#stage]()
  }

  async arrive() {
    // The service may be down, and then the visit only goes uncounted among those that got a spare.
    const earlier = await this.crew.site.sandboxes().catch(() => [])
    const conversation = this.newToken()
    this.#client = this.crew.client('sandboxes', conversation)
    this.#ledger = new Ledger()
    this.#stage = 'leave'
    this.#unfinished.push(conversation)

    const id = await this.#client.call('sandboxId')
    assert.ok(!owners.has(id), `${conversation} got the sandbox of ${owners.get(id)}`)
    owners.set(id, conversation)
    assert.equal(await this.#client.call('stat', 'note'), undefined, `${conversation} got a used sandbox`)
    this.passed(earlier.includes(id) ? 'a spare is unused' : 'a new sandbox is unused')

    const write = { token: conversation, size: 100 }
    await this.#client.call('write', 'note', contentsOf(write.token, write.size))
    this.#ledger.noteWrite('note', write)
    this.#unfinished.pop()
    this.#stage = 'stay'
  }

  async stay() {
    await sleep(this.random.below(this.crew.site.config.idleMs * 1.25))
    const { value, error } = await this.#client.attempt('read', 'note')
    if (!error || error.code === 'NOT_FOUND') this.#ledger.checkFile('note', value && Buffer.from(value))
    valueOf({ error })
    this.#stage = 'leave'
  }

  async leave() {
    await this.#close(this.#client.conversation)
    this.#stage = 'arrive'
  }

  async #close(conversation) {
    valueOf(await this.crew.bot.attempt('environment', 'close', this.crew.machine, conversation))
  }

  async audit() {
    for (const conversation of this.#unfinished.splice(0)) await this.#close(conversation)
    if (this.#stage !== 'arrive') await this.leave()
  }
}

module.exports = { Visitor }

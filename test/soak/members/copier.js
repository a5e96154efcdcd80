// A copier fetches folders from every machine, its own too, and cancels some on the way. A copy is whole or absent:
// whole if it was acknowledged, and absent if it failed.
const assert = require('node:assert/strict')
const { Failure } = require('../client')
const { isInDoubt } = require('../ledger')
const { checkNoTemporaryFiles, checkTree, treeOf, writeTree } = require('../trees')
const { Member } = require('./member')

const ORIGINALS = {
  small: { 'a': 100, 'empty': 0, 'deep/er/b': 5000 },
  large: { 'a': 300_000, 'b': 70_000, 'deep/c': 200 },
}
const CANCEL_ONE_IN = 4

const originalOf = (machine, name) => treeOf(`${machine} ${name}`, ORIGINALS[name])

class Copier extends Member {
  restMs = 800
  #client
  #machines
  /** The copy that has been attempted and not yet checked. */
  #unchecked
  /** By name: the trees of the copies whose outcome was unknown, and which were not there. They may still come. */
  #late = new Map()
  /** Those that have been checked. A removal that failed may have left a part. */
  #unremoved = new Set()

  /** Every machine has its originals in a conversation of that name. */
  constructor(crew, conversation, machines) {
    super(crew, 'copier')
    this.#client = crew.client('copies', conversation)
    this.#machines = machines
  }

  async prepare() {
    await this.#client.call('exec', { command: 'mkdir copies' })
    for (const name of Object.keys(ORIGINALS)) {
      await writeTree(this.#client, `originals/${name}`, originalOf(this.crew.machine, name))
    }
  }

  async step() {
    if (!this.#unchecked) await this.#copy()
    await this.#settle()
  }

  async #copy() {
    const [name, source] = [this.newToken(), this.random.pick(this.#machines)]
    const original = this.random.pick(Object.keys(ORIGINALS))
    const cancelMs = this.random.below(CANCEL_ONE_IN) === 0 ? this.random.below(60) : undefined
    const request = { source, from: `originals/${original}`, to: `copies/${name}`, cancelMs }
    const { error } = await this.#client.attempt('copyFrom', request)
    // Unlike other calls, a copy that is reported as cancelled has certainly had no effect.
    const outcome = !error ? 'done' : error.code !== 'CANCELLED' && isInDoubt(error) ? 'unknown' : 'failed'
    this.#unchecked = { name, tree: originalOf(source, original), outcome }
    const isCancelled = cancelMs !== undefined && ['CANCELLED', 'OUTCOME_UNKNOWN'].includes(error?.code)
    if (error && !isCancelled) throw new Failure(error, error.atSource ? source : undefined)
  }

  async #settle() {
    if (this.#unchecked) await this.#check(this.#unchecked)
    this.#unchecked = undefined
    for (const name of this.#unremoved) {
      await this.#client.discard(`copies/${name}`)
      this.#unremoved.delete(name)
    }
  }

  async #check({ name, tree, outcome }) {
    const isThere = await this.#client.call('stat', `copies/${name}`)
    assert.notEqual(outcome, isThere ? 'failed' : 'done', `the copy ${name} ${isThere ? 'is there' : 'is missing'}`)
    if (isThere) {
      await checkTree(this.#client, `copies/${name}`, tree, 'a copy is not whole')
      this.#unremoved.add(name)
    } else if (outcome === 'unknown') {
      this.#late.set(name, tree)
    }
    this.passed(isThere ? 'a copy is whole' : 'a copy that was cut short is absent')
  }

  async audit() {
    await this.#settle()
    await checkNoTemporaryFiles(this.#client, 'copies')
    for (const { name } of await this.#client.call('list', 'copies')) {
      assert.ok(this.#late.has(name), `the copy ${name} has come twice, or though it failed`)
      await this.#check({ name, tree: this.#late.get(name), outcome: 'done' })
    }
    this.#late.clear()
    await this.#settle()
  }
}

module.exports = { Copier }

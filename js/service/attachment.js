const { environmentError } = require('../errors')
const { addon } = require('../native')
const { handOverRunners } = require('./runners')

/** @import { MachineEvent, SandboxRecord } from './types' */

/** Keeps a machine in the addon, from its first use, and in step with its settings. */
class Attachment {
  /** @type {number | undefined} */
  #id
  /** @type {string | undefined} */
  #appliedHello
  /** @type {Promise<void> | undefined} */
  #applying
  #edition = 0
  #appliedEdition = 0
  /** @type {Promise<void>} */
  #detached = Promise.resolve()
  #isOver = false
  #source

  /**
   * @param {object} source
   * @param {() => Promise<string>} source.settings
   * @param {() => SandboxRecord[]} source.sandboxes
   * @param {(event: MachineEvent) => void} source.onEvent
   */
  constructor(source) {
    this.#source = source
  }

  get isAttached() {
    return this.#id !== undefined
  }

  /**
   * Calls `use` with the machine's id, which is valid until it returns.
   * @template T
   * @param {(id: number) => T} use
   * @returns {Promise<Awaited<T>>}
   */
  async with(use) {
    while (this.#id === undefined || this.#appliedEdition !== this.#edition) {
      await (this.#applying ??= this.#apply().finally(() => {
        this.#applying = undefined
      }))
    }
    this.#refuseIfOver()
    return await use(this.#id)
  }

  #refuseIfOver() {
    if (this.#isOver) throw environmentError('CANCELLED', 'the machine was removed, or the plugin was unloaded')
  }

  async #apply() {
    this.#refuseIfOver()
    const edition = this.#edition
    const native = addon()
    const [settings] = await Promise.all([this.#source.settings(), handOverRunners()])
    this.#refuseIfOver()
    if (edition !== this.#edition) return
    // Only the session depends on other machines. A host key that was pinned meanwhile is no cause to reconnect.
    const { hello } = JSON.parse(settings)
    if (this.#id === undefined) this.#id = this.#attach(settings)
    else if (hello !== this.#appliedHello) native.configure(this.#id, settings)
    this.#appliedHello = hello
    this.#appliedEdition = edition
  }

  /** @param {string} settings */
  #attach(settings) {
    let markDetached = () => {}
    const id = addon().attach(settings, JSON.stringify(this.#source.sandboxes()), (...args) => {
      if (args[0] === 'event') this.#source.onEvent(JSON.parse(args[1]))
      if (args[0] === 'done') markDetached()
    })
    this.#detached = new Promise((resolve) => {
      markDetached = resolve
    })
    return id
  }

  /** @param {{ reconnect: boolean }} options Without `reconnect`, links stay if the session turns out the same. */
  outdate({ reconnect }) {
    this.#edition++
    if (reconnect) this.#appliedHello = undefined
  }

  /** Links close, and sandboxes live on. */
  detach() {
    this.#isOver = true
    if (this.#id !== undefined) addon().cancel(this.#id)
    return this.#detached
  }
}

module.exports = { Attachment }

const { isDeepStrictEqual } = require('node:util')
const { environmentError, warningOf } = require('../errors')
const { addon } = require('../native')
const { handOverRunners } = require('./runner-binaries')

/** @import { MachineEvent, SandboxRecord } from './types' */

/** Keeps a machine in the addon, from its first use, and in step with its settings. */
class AddonHandle {
  /** @type {number | undefined} */
  #id
  /** @type {string | undefined} */
  #appliedHello
  /** @type {string | undefined} */
  #appliedRenewable
  #wasRenewable = false
  /** @type {unknown} */
  #appliedBackend
  /** @type {Promise<void> | undefined} */
  #applying
  #appliedEgress = 'null'
  #version = 0
  #appliedVersion = 0
  /** @type {Promise<void>} */
  #detached = Promise.resolve()
  #isDetached = false
  #source

  /**
   * @param {object} source
   * @param {() => Promise<string>} source.settings
   * @param {() => string} source.egress
   * @param {() => SandboxRecord[]} source.sandboxes
   * @param {(event: MachineEvent) => void} source.onEvent
   */
  constructor(source) {
    this.#source = source
  }

  get isAttached() {
    return this.#id !== undefined
  }

  /** Whether its settings ever came in part from files that get renewed, since a renewal may remove them first. */
  get isRenewable() {
    return this.#wasRenewable
  }

  /** As the addon has it, during `with`. */
  get hello() {
    return this.#appliedHello
  }

  /**
   * Calls `use` with the machine's id, which is valid until it returns.
   * @template T
   * @param {(id: number) => T} use
   * @returns {Promise<Awaited<T>>}
   */
  async with(use) {
    while (this.#id === undefined || this.#appliedVersion !== this.#version) {
      await (this.#applying ??= this.#apply().finally(() => {
        this.#applying = undefined
      }))
    }
    this.#refuseIfDetached()
    this.applyEgress()
    return await use(this.#id)
  }

  /** Brings the rules for hosts up to date at once. No link closes. */
  applyEgress() {
    if (this.#id === undefined || this.#isDetached) return
    const rules = this.#source.egress()
    if (rules !== this.#appliedEgress) addon().setEgress(this.#id, rules)
    this.#appliedEgress = rules
  }

  /** Whether the backend would now get other settings than it has. */
  async isStale() {
    const { backend } = JSON.parse(await this.#source.settings())
    return this.#appliedHello !== undefined && !isDeepStrictEqual(backend, this.#appliedBackend)
  }

  #refuseIfDetached() {
    if (this.#isDetached) throw environmentError('CANCELLED', 'the machine was removed, or the plugin was unloaded')
  }

  async #apply() {
    this.#refuseIfDetached()
    const version = this.#version
    const native = addon()
    const [settings] = await Promise.all([this.#source.settings(), handOverRunners()])
    this.#refuseIfDetached()
    if (version !== this.#version) return
    // Only the session depends on other machines. A host key that was pinned meanwhile is no cause to reconnect.
    const { hello, backend, renewable } = JSON.parse(settings)
    const differs = hello !== this.#appliedHello || renewable !== this.#appliedRenewable
    if (differs) this.#appliedBackend = backend
    if (this.#id === undefined) this.#id = this.#attach(settings)
    else if (differs) native.configure(this.#id, settings)
    this.applyEgress()
    this.#appliedHello = hello
    this.#appliedRenewable = renewable
    this.#wasRenewable ||= renewable !== undefined
    this.#appliedVersion = version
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
  invalidate({ reconnect }) {
    this.#version++
    this.applyEgress()
    if (!reconnect) return
    this.#appliedHello = undefined
    // Streams must not go on under the old settings until the next call.
    if (this.#id === undefined) return
    this.with(() => {}).catch((error) => {
      this.#source.onEvent({ type: 'warning', ...warningOf('machine.not-applied', 'apply the new settings', error) })
    })
  }

  /** Links close, and sandboxes live on. */
  detach() {
    this.#isDetached = true
    if (this.#id !== undefined) addon().cancel(this.#id)
    return this.#detached
  }
}

module.exports = { AddonHandle }

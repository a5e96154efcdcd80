// What a machine's card says of its health: the last failure to reach it, and the disk of its workspace.
const { isEnvironmentError } = require('../errors')
const { conversationIdOf } = require('./conversation-key')
const { replies } = require('./machine/replies')

/** @import { DiskUse, EnvironmentError, LastError } from '../..' */

const MAX_MESSAGE_LENGTH = 1024
const MEASURE_EVERY_MS = 20_000
const LINK_CODES = ['AUTH', 'HOST_KEY', 'UNREACHABLE', 'BACKEND']
const LINK_REASONS = ['link.lost', 'runner.silent', 'runner.misbehaved']
const EXPECTED_REASONS = ['link.retired', 'sandbox.suspended', 'sandbox.gone', 'machine.closed']

/**
 * Whether the machine failed, and not only the request, as with a missing file.
 * @param {unknown} error
 * @param {{ onlyOpens: boolean, isConnected: boolean }} call `isConnected`: to its target, after the failure.
 * @returns {error is EnvironmentError}
 */
function isMachineFault(error, { onlyOpens, isConnected }) {
  if (!isEnvironmentError(error) || error.code === 'CANCELLED') return false
  const { code, reason = '' } = error
  if (EXPECTED_REASONS.includes(reason)) return false
  return LINK_REASONS.includes(reason) || (!isConnected && (onlyOpens || LINK_CODES.includes(code)))
}

/** A target is a sandbox's key, or '' on a shared machine. */
class Health {
  /** @type {LastError | undefined} */
  lastError
  /** @type {DiskUse | undefined} */
  disk
  #failedTarget = ''
  #measuredAt = 0
  #onChange

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange
  }

  /**
   * @param {string} target
   * @param {EnvironmentError} error
   */
  noteFailure(target, { code, reason, message, hop }) {
    this.#failedTarget = target
    this.lastError = {
      code,
      message: message.slice(0, MAX_MESSAGE_LENGTH),
      time: Date.now(),
      ...reason && { reason },
      ...hop && { hop },
      ...target && { conversationId: conversationIdOf(target) },
    }
    this.#onChange()
  }

  /**
   * A call that another sandbox answers over its old link proves nothing about the service.
   * @param {string} target
   */
  noteAnswer(target) {
    if (target === this.#failedTarget) this.#recover()
  }

  /**
   * @param {string} target
   * @param {unknown} greeting
   */
  noteLink(target, greeting) {
    this.#recover()
    if (!target) this.#noteDisk(greeting)
  }

  #recover() {
    if (!this.lastError || this.lastError.recoveredAt) return
    this.lastError.recoveredAt = Date.now()
    this.#onChange()
  }

  /** @param {unknown} reply */
  #noteDisk(reply) {
    const disk = replies.disk.safeParse(reply).data?.disk
    this.#measuredAt = Date.now()
    this.disk = disk && { ...disk, time: this.#measuredAt }
    this.#onChange()
  }

  /**
   * Does nothing if the figure is fresh.
   * @param {() => Promise<string | undefined>} ask Gives the runner's reply to `disk`.
   */
  async measureDisk(ask) {
    if (Date.now() - this.#measuredAt < MEASURE_EVERY_MS) return
    this.#measuredAt = Date.now()
    this.#noteDisk(JSON.parse(await ask() ?? '{}'))
  }

  /** For new settings, of which nothing is known yet. */
  clear() {
    this.lastError = this.disk = undefined
  }
}

module.exports = { Health, isMachineFault }

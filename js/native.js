// Loads the addon, and turns its listeners into promises.
const fs = require('node:fs')
const path = require('node:path')
const { environmentError, messageOf } = require('./errors')

/**
 * @typedef {{ code: import('..').ErrorCode, message: string, reason: string }} Failure
 * @typedef {(...args:
 *   | [topic: 'done', failure: Failure | undefined, reply: string | undefined]
 *   | [topic: 'event', json: string]
 *   | [topic: 'output', bytes: Buffer]
 *   | [topic: 'line', text: string]
 *   | [topic: 'drain']) => void} Listener
 */

/**
 * Objects travel as JSON text. A number names an op, which ends with the topic `done`; using it
 * after that is harmless, but for a machine's, which throws.
 * @typedef {object} Addon
 * @property {(platform: string, hash: string, bytes: Uint8Array) => void} addRunner
 * @property {(settings: string, sandboxes: string, listener: Listener) => number} attach
 * @property {(machine: number, settings: string) => void} configure
 * @property {(machine: number, rules: string) => void} setEgress The rules are those of src/egress/egress.h.
 * @property {(machine: number, listener: Listener) => number} prepare
 * @property {(machine: number, conversation: string | null, listener: Listener) => number} close
 * @property {(machine: number, conversation: string, listener: Listener) => number} stop
 * @property {(machine: number, conversation: string, listener: Listener) => number} halt Stops a busy sandbox too.
 * @property {(machine: number, sandboxId: string, listener: Listener) => number} measure Its `event` is the bytes.
 * @property {(machine: number, replacement: string, listener: Listener) => number} replace
 * @property {(machine: number, conversation: string, hello: string | null) => void} setHello
 * @property {(machine: number, options: string, request: string | null, listener: Listener) => number} call
 * @property {(call: number, bytes: Uint8Array | null) => boolean} feed After false, wait for `drain`.
 * @property {(call: number, byteCount: number) => void} consume Lets that much more output come.
 * @property {(op: number) => void} cancel Detaches a machine.
 * @property {(listener: Listener) => number} trace Sends a `line` as each op starts, changes state or ends.
 * @property {() => number} liveOps Machines and links count too, so it is 0 only once all are detached.
 */

const prebuilds = process.env.CHATLUNA_ENVIRONMENT_PREBUILDS || path.join(__dirname, '../prebuilds')
const platform = `${process.platform}-${process.arch}`

/** Alpine's musl is the file ld-musl-*, and elsewhere that is a link to libc.so. glibc's name has a version. */
function usesMusl() {
  try {
    return /\/ld-musl-|\/libc\.so$/m.test(fs.readFileSync('/proc/self/maps', 'latin1'))
  } catch {
    // There is no /proc.
    return fs.existsSync('/etc/alpine-release')
  }
}

/** @type {Addon | undefined} */
let loaded

/** Throws UNSUPPORTED, with the cause, where the addon cannot be loaded. */
function addon() {
  if (loaded) return loaded
  const target = process.platform === 'linux' ? `${platform}-${usesMusl() ? 'musl' : 'glibc'}` : platform
  const file = path.join(prebuilds, target, 'addon.node')
  try {
    if (!fs.existsSync(file)) throw new Error(`this package has no build for it (${file} is missing)`)
    return (loaded = /** @type {Addon} */ (require(file)))
  } catch (error) {
    throw environmentError('UNSUPPORTED', `load the native addon for ${target}: ${messageOf(error)}`, {
      reason: 'addon.unavailable',
    })
  }
}

/** @param {Failure} failure */
function errorFrom({ code, message, reason }) {
  return environmentError(code, message, reason ? { reason } : {})
}

/**
 * Starts an op, and cancels it if the signal aborts.
 * @param {(listener: Listener) => number} start
 * @param {AbortSignal | undefined} signal
 * @param {Listener} listener
 */
function startOp(start, signal, listener) {
  const cancel = () => addon().cancel(id)
  const id = start((...args) => {
    if (args[0] === 'done') signal?.removeEventListener('abort', cancel)
    listener(...args)
  })
  if (signal?.aborted) cancel() // no step has run yet, so nothing is sent
  else signal?.addEventListener('abort', cancel)
  return id
}

/**
 * @param {(listener: Listener) => number} start
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
function runOp(start, signal) {
  return new Promise((resolve, reject) => {
    startOp(start, signal, (...args) => {
      if (args[0] !== 'done') return
      if (args[1]) reject(errorFrom(args[1]))
      else resolve()
    })
  })
}

module.exports = { addon, errorFrom, platform, prebuilds, runOp, startOp }

// Work on settings that are not saved: the connection test, and getting an image before a save.
const { randomUUID } = require('node:crypto')
const { environmentError, isEnvironmentError, messageOf } = require('../errors')
const { shortHash } = require('./addon-settings')
const { kindOf } = require('./kinds')
const { LiveMachine } = require('./live-machine')
const { misbehaved } = require('./machine/replies')
const { checkRestart } = require('./restart-check')

/** @import { MachineConfig, SaveOptions, TestResult, TestStep } from '../..' */
/** @import { MachineHooks } from './live-machine' */
/** @import { SandboxRecord } from './types' */

/** @typedef {{ config: MachineConfig, record?: SandboxRecord, attempts: number, dueAt: number }} Leftover */

const CHECK_TIMEOUT_MS = 60_000
const FIRST_RETRY_MS = 5000
const LAST_RETRY_MS = 600_000

/**
 * The name under which a test's sandbox is stored while it exists. It says where to look for it.
 * @param {MachineConfig} config
 */
const recordNameOf = (config) => `test-${shortHash([config.kind, kindOf(config).location?.(config)])}`

/** @param {unknown} error */
const isFull = (error) => isEnvironmentError(error, 'LIMIT') && error.reason !== 'net.too-large'

/**
 * @param {{ installation: string, host: import('./kinds/types').Host }} place
 * @param {object} records
 * @param {(SandboxRecord & { machine: string })[]} records.atStart
 * @param {(machine: string, conversation: string, record: SandboxRecord | undefined) => void} records.put
 * @param {{ refuseIfUnloaded(): void, warn(error: unknown): void, changed(): void } & MachineHooks} service
 */
function createConnectionTests(place, records, { refuseIfUnloaded, warn, changed, onHopKey }) {
  let earlier = records.atStart
  /** @type {Set<LiveMachine>} */
  const running = new Set()
  /** @type {Map<string, Leftover>} By key: the sandboxes that outlast their tests. */
  const leftovers = new Map()

  /**
   * @param {string} key
   * @param {MachineConfig} config
   * @param {SandboxRecord} record
   */
  function retryLater(key, config, record) {
    const attempts = leftovers.get(key)?.attempts ?? 0
    const dueAt = Date.now() + Math.min(FIRST_RETRY_MS * 2 ** attempts, LAST_RETRY_MS)
    leftovers.set(key, { config, record, attempts: attempts + 1, dueAt })
    changed()
  }

  /**
   * Gives `work` a machine of its own, and names the step in any failure.
   * @template T
   * @param {MachineConfig} config With its secrets.
   * @param {SaveOptions} options
   * @param {(machine: LiveMachine, report: (step: TestStep) => void) => Promise<T>} work
   * @param {MachineHooks} [hooks]
   */
  async function withUnsaved(config, { onStep }, work, hooks) {
    refuseIfUnloaded()
    let current = 'settings'
    /** @type {string | undefined} */
    let hostKey
    /** @param {TestStep} step */
    function report(step) {
      if (step.step === 'host-key') hostKey = step.detail
      // A restart goes through earlier steps again.
      if (current === 'restart' && step.step !== 'cleanup') return
      if (step.step !== 'cleanup') current = step.step
      // A listener that throws must not reach the addon's callback.
      Promise.resolve(step).then(onStep).catch(warn)
    }
    const stored = { id: 'test', config, secrets: {}, lostSecrets: [], wasReached: false }
    const machine = new LiveMachine(stored, { ...place, discover: false }, {
      ...hooks,
      onHopKey,
      onStep: report,
      onSandbox(conversation, record) {
        records.put(recordNameOf(config), conversation, record)
        if (!record && leftovers.delete(conversation)) changed()
      },
    })
    running.add(machine)
    try {
      report({ step: current })
      return await work(machine, report)
    } catch (error) {
      if (isEnvironmentError(error)) error.step ??= current
      // The server has accepted the login, which is all that a jump host needs.
      if (isEnvironmentError(error) && hostKey && current === 'runner') error.hostKey = hostKey
      throw error
    } finally {
      await machine.detach()
      running.delete(machine)
      for (const [key, record] of machine.sandboxes) retryLater(key, config, record)
    }
  }

  /**
   * A sandbox that stays keeps its record, so it is tried again, also after a restart.
   * @param {LiveMachine} machine
   */
  function destroyKnown(machine) {
    const report = (/** @type {unknown} */ error) => warn(`cannot remove a test's sandbox: ${messageOf(error)}`)
    return Promise.all([...machine.sandboxes.keys()].map((key) => machine.disconnect(key).catch(report)))
  }

  /**
   * Destroys the sandboxes that tests left in this machine's place when the bot was killed.
   * @param {MachineConfig} config With its secrets.
   */
  async function reclaim(config) {
    const left = earlier.filter(({ machine }) => machine === recordNameOf(config))
    if (left.length === 0) return
    earlier = earlier.filter((record) => !left.includes(record))
    await destroy(config, left)
  }

  /**
   * @param {MachineConfig} config With its secrets.
   * @param {SandboxRecord[]} left
   */
  function destroy(config, left) {
    return withUnsaved(config, {}, (machine) => {
      for (const record of left) machine.sandboxes.set(record.conversation, record)
      return destroyKnown(machine)
    })
  }

  /**
   * Lists a cancelled test's sandbox for as long as its clean-up takes.
   * @param {string} key
   * @param {MachineConfig} config
   * @param {AbortSignal | undefined} signal
   * @returns {() => void} For the end of the test.
   */
  function listOnCancel(key, config, signal) {
    function list() {
      leftovers.set(key, { config, attempts: 0, dueAt: Infinity })
      changed()
    }
    if (kindOf(config).isolated) signal?.addEventListener('abort', list)
    return () => {
      signal?.removeEventListener('abort', list)
      if (!leftovers.get(key)?.record && leftovers.delete(key)) changed()
    }
  }

  return {
    reclaim,

    /** The id is missing while the test still waits for the service. */
    leftovers: () => [...leftovers.values()].map(({ config, record }) => ({ name: config.name, id: record?.id })),

    /** Tries again to destroy the leftovers that are due. */
    sweep() {
      for (const leftover of leftovers.values()) {
        if (!leftover.record || leftover.dueAt > Date.now()) continue
        leftover.dueAt = Infinity
        destroy(leftover.config, [leftover.record]).catch(warn)
      }
    },

    /**
     * A service that is full is no reason to refuse a save, which may be the one that makes room.
     * @param {MachineConfig} config
     * @param {SaveOptions} options
     */
    prepare: (config, options) => withUnsaved(config, options, (machine) => machine.prepare(options.signal))
      .catch((error) => {
        if (!isFull(error)) throw error
      }),

    /**
     * @param {MachineConfig} config
     * @param {SaveOptions} options
     * @returns {Promise<TestResult>}
     */
    test(config, options) {
      const { signal } = options
      const conversation = `test-${randomUUID()}`
      /** @type {Omit<TestResult, 'warnings'> | undefined} */
      let seen
      const single = 'workspacePerConversation' in config ? { ...config, workspacePerConversation: false } : config
      const stopListing = listOnCancel(conversation, single, signal)
      return withUnsaved(single, options, async (machine, report) => {
        await machine.prepare(signal).catch(async (error) => {
          // A killed test's sandbox may be what fills it.
          if (isFull(error)) await reclaim(config)
          throw error
        })
        await reclaim(config)
        try {
          await machine.client(conversation).call('check', {}, { signal, timeoutMs: CHECK_TIMEOUT_MS })
          if (machine.kind.isStoppedWhenIdle) {
            report({ step: 'restart' })
            const loss = await checkRestart(machine, conversation)
            if (loss) machine.warnings.set(loss.reason, loss)
          }
        } catch (error) {
          const failure = /** @type {Error} */ (error)
          if (machine.kind.isolated) {
            await machine.disconnect(conversation).catch((cause) => {
              failure.message += `; and the test's sandbox could not be removed: ${messageOf(cause)}`
            })
          }
          throw error
        }
        if (machine.kind.isolated) {
          report({ step: 'cleanup' })
          await machine.disconnect(conversation).catch((error) => {
            throw environmentError(error.code, error.message, { reason: error.reason, step: 'cleanup' })
          })
        }
        if (!seen) throw misbehaved('a greeting of the wrong shape')
        return { ...seen, warnings: [...machine.warnings.values()] }
      }, {
        onConnect(facts, hostKey) {
          seen = { ...facts, ...hostKey && { hostKey } }
        },
      }).finally(stopListing)
    },

    /** For an unload. A test's sandbox is destroyed first. */
    async stop() {
      await Promise.all([...running].map(async (machine) => {
        await destroyKnown(machine)
        await machine.detach()
      }))
    },
  }
}

module.exports = { createConnectionTests }

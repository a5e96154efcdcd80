// Work on settings that are not saved: the connection test, and getting an image before a save.
const { randomUUID } = require('node:crypto')
const { environmentError, isEnvironmentError } = require('../errors')
const { Fleet } = require('./fleet')
const { kindOf } = require('./kinds')
const { misbehaved } = require('./machine/replies')
const { shortHash } = require('./settings')

/** @import { MachineConfig, SaveOptions, TestResult, TestStep } from '../..' */
/** @import { SandboxRecord } from './types' */

const CHECK_TIMEOUT_MS = 60_000

/**
 * The name under which a test's sandbox is stored while it exists. It says where to look for it.
 * @param {MachineConfig} config
 */
const recordNameOf = (config) => `test-${shortHash([config.kind, kindOf(config).location?.(config)])}`

/**
 * @param {{ installation: string, host: import('./kinds/types').Host }} place
 * @param {object} records
 * @param {(SandboxRecord & { machine: string })[]} records.atStart
 * @param {(machine: string, conversation: string, record: SandboxRecord | undefined) => void} records.put
 * @param {() => void} refuseIfUnloaded
 */
function createTrials(place, records, refuseIfUnloaded) {
  let earlier = records.atStart
  /** @type {Set<Fleet>} */
  const running = new Set()

  /**
   * Gives `work` a machine of its own, and names the step in any failure.
   * @template T
   * @param {MachineConfig} config With its secrets.
   * @param {SaveOptions} options
   * @param {(fleet: Fleet, report: (step: TestStep) => void) => Promise<T>} work
   * @param {import('./fleet').FleetHooks} [hooks]
   */
  async function trial(config, { onStep }, work, hooks) {
    refuseIfUnloaded()
    let current = 'settings'
    /** @param {TestStep} step */
    function report(step) {
      if (step.step !== 'cleanup') current = step.step
      // A listener that throws must not reach the addon's callback.
      Promise.resolve(step).then(onStep).catch(() => {})
    }
    const stored = { id: 'test', config, secrets: {}, lostSecrets: [], wasReached: false }
    const fleet = new Fleet(stored, { ...place, discover: false }, {
      ...hooks,
      onStep: report,
      onSandbox: (conversation, record) => records.put(recordNameOf(config), conversation, record),
    })
    running.add(fleet)
    try {
      report({ step: current })
      return await work(fleet, report)
    } catch (error) {
      if (isEnvironmentError(error)) error.step ??= current
      throw error
    } finally {
      await fleet.detach()
      running.delete(fleet)
    }
  }

  /** @param {Fleet} fleet */
  const destroyKnown = (fleet) => Promise.allSettled([...fleet.sandboxes.keys()].map((key) => fleet.disconnect(key)))

  /**
   * Destroys the sandboxes that tests left in this machine's place when the bot was killed.
   * @param {MachineConfig} config With its secrets.
   */
  async function reclaim(config) {
    const left = earlier.filter(({ machine }) => machine === recordNameOf(config))
    if (left.length === 0) return
    earlier = earlier.filter((record) => !left.includes(record))
    await trial(config, {}, (fleet) => {
      for (const record of left) fleet.sandboxes.set(record.conversation, record)
      return destroyKnown(fleet)
    })
  }

  return {
    reclaim,

    /**
     * @param {MachineConfig} config
     * @param {SaveOptions} options
     */
    prepare: (config, options) => trial(config, options, (fleet) => fleet.prepare(options.signal)),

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
      return trial(single, options, async (fleet, report) => {
        await fleet.prepare(signal)
        await reclaim(config)
        try {
          await fleet.client(conversation).call('check', {}, { signal, timeoutMs: CHECK_TIMEOUT_MS })
        } catch (error) {
          if (fleet.kind.isolated) await fleet.disconnect(conversation).catch(() => {})
          throw error
        }
        if (fleet.kind.isolated) {
          report({ step: 'cleanup' })
          await fleet.disconnect(conversation).catch((error) => {
            throw environmentError(error.code, error.message, { reason: error.reason, step: 'cleanup' })
          })
        }
        if (!seen) throw misbehaved('a greeting of the wrong shape')
        return { ...seen, warnings: [...fleet.warnings.values()] }
      }, {
        onConnect(facts, hostKey) {
          seen = { ...facts, ...hostKey && { hostKey } }
        },
      })
    },

    /** For an unload. A test's sandbox is destroyed first. */
    async stop() {
      await Promise.allSettled([...running].map(async (fleet) => {
        await destroyKnown(fleet)
        await fleet.detach()
      }))
    },
  }
}

module.exports = { createTrials }

// Work on settings that are not saved: the connection test, and getting an image before a save.
const { randomUUID } = require('node:crypto')
const { environmentError, isEnvironmentError } = require('../errors')
const { Fleet } = require('./fleet')
const { drain } = require('./machine/call')
const { misbehaved } = require('./machine/replies')

/** @import { MachineConfig, SaveOptions, TestResult, TestStep } from '../..' */

const CHECK_TIMEOUT_MS = 60_000

/** @param {{ installation: string, host: import('./kinds/types').Host }} place */
function createTrials(place) {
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
    let current = 'settings'
    /** @param {TestStep} step */
    function report(step) {
      if (step.step !== 'cleanup') current = step.step
      // A listener that throws must not reach the addon's callback.
      Promise.resolve(step).then(onStep).catch(() => {})
    }
    const stored = { id: 'test', config, secrets: {}, lostSecrets: [], wasReached: false }
    const fleet = new Fleet(stored, { ...place, discover: false }, { ...hooks, onStep: report })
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

  return {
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
        try {
          await drain(fleet.channel(conversation).call('check', {}, { signal, timeoutMs: CHECK_TIMEOUT_MS }))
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

    /** For an unload. A test's sandbox is destroyed first, since nothing would find it again. */
    async stop() {
      await Promise.allSettled([...running].map(async (fleet) => {
        await Promise.allSettled([...fleet.sandboxes.keys()].map((key) => fleet.disconnect(key)))
        await fleet.detach()
      }))
    },
  }
}

module.exports = { createTrials }

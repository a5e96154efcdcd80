// What connections teach of saved machines: their facts, and the host keys to pin.
const { isDeepStrictEqual } = require('node:util')
const { commonFacts } = require('./common-facts')

/** @import { StoredMachine } from '../store/machines' */
/** @import { LiveMachine } from './live-machine' */

/**
 * @param {ReadonlyMap<string, LiveMachine>} machines
 * @param {import('./routes').Routes} routes
 * @param {{ store(machine: LiveMachine): void, onPin(edit: import('./types').MachineEdit): void }} service
 */
function createPins(machines, routes, { store, onPin }) {
  /**
   * @param {LiveMachine} machine
   * @param {Partial<StoredMachine>} facts
   * @param {string | undefined} hostKey It is pinned if none is.
   * @param {LiveMachine | undefined} finder The machine whose connection it is, which expects that key already.
   */
  function learn(machine, facts, hostKey, finder) {
    const before = machine.stored
    const pin = hostKey && !('hostKey' in before.config) && { hostKey }
    if (!pin && isDeepStrictEqual(facts.lastSeen, before.lastSeen)) return
    machine.stored = { ...before, ...facts, config: { ...before.config, ...pin } }
    store(machine)
    if (!pin) return
    onPin({ by: '', before, after: machine.stored })
    // The others have not connected yet, and would still accept any key.
    const others = [machine, ...routes.behind(machine.config.name)].filter((each) => each !== finder)
    for (const each of others) each.invalidate({ reconnect: true })
  }

  return {
    /**
     * @param {LiveMachine} machine
     * @param {import('../..').TargetFacts} facts
     * @param {string | undefined} hostKey
     */
    noteConnection(machine, facts, hostKey) {
      learn(machine, { lastSeen: commonFacts(machine.config, facts), wasReached: true }, hostKey, machine)
    },

    /**
     * The key is left alone if the jump host has been given another address since the connection began.
     * @param {{ name: string, place: string, fingerprint: string }} event
     * @param {LiveMachine} [finder] Missing for a test.
     */
    noteHop({ name, place, fingerprint }, finder) {
      const hop = machines.get(name)
      if (!hop || routes.placeOf(hop.config) !== place) return
      learn(hop, { lastSeen: hop.stored.lastSeen }, fingerprint, finder)
    },
  }
}

module.exports = { createPins }

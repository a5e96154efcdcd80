// Machines that are reached through other saved machines. Nothing is cached, so the order of loading does not matter.
const { environmentError } = require('../errors')
const { shortHash } = require('./addon-settings')
const { kindOf } = require('./kinds')
const { isSameServer, withSecrets } = require('./machine-config')

/** @import { MachineConfig } from '../..' */
/** @import { LiveMachine } from './live-machine' */

const MAX_HOPS = 3

/** @param {MachineConfig} config */
const viaOf = (config) => kindOf(config).reachedThrough?.(config)

/** @param {{ config: MachineConfig }[]} machines */
const namesOf = (machines) => machines.map(({ config }) => config.name)

/**
 * @param {string} reason
 * @param {string} problem
 */
const badVia = (reason, problem) => environmentError('INVALID', `via: ${problem}`, { field: 'via', reason })

class Routes {
  #machines

  /** @param {ReadonlyMap<string, LiveMachine>} machines */
  constructor(machines) {
    this.#machines = machines
  }

  /**
   * The machines on the way to this one, nearest to it first. It stops short at a fault.
   * @param {MachineConfig} config
   */
  hopsOf(config) {
    /** @type {LiveMachine[]} */
    const hops = []
    for (let via = viaOf(config); via !== undefined && via !== config.name;) {
      const hop = this.#machines.get(via)
      if (hop?.config.kind !== config.kind || hops.includes(hop)) break
      hops.push(hop)
      via = viaOf(hop.config)
    }
    return hops
  }

  /**
   * @param {MachineConfig} config
   * @returns {LiveMachine[]} As `hopsOf`, but all of them.
   */
  #wholeRoute(config) {
    const hops = this.hopsOf(config)
    const next = viaOf(hops.at(-1)?.config ?? config)
    if (next === undefined) return hops
    const names = [config.name, ...namesOf(hops)]
    if (names.includes(next)) throw badVia('via.loop', `this would be a loop: ${[...names, next].join(' via ')}`)
    if (this.#machines.has(next)) throw badVia('via.other-kind', `${next} is not a machine of the kind ${config.kind}`)
    throw badVia('via.unknown', `no machine is named ${JSON.stringify(next)}`)
  }

  /** The machines that are reached straight through each, by its name. */
  #dependents() {
    /** @type {Map<string, LiveMachine[]>} */
    const dependents = new Map()
    for (const machine of this.#machines.values()) {
      const via = viaOf(machine.config)
      if (via !== undefined) dependents.set(via, [...dependents.get(via) ?? [], machine])
    }
    return dependents
  }

  /** Every machine, with those that are reached straight through it. */
  withDependents() {
    const dependents = this.#dependents()
    return [...this.#machines].map(([name, machine]) => ({ machine, dependents: dependents.get(name) }))
  }

  /**
   * The machines that are reached through this one: first those one hop behind it, and so on.
   * @param {string} name
   * @param {(machine: LiveMachine) => boolean} [counts] Leaves out the others, and all that is behind them.
   */
  #rowsBehind(name, counts = () => true) {
    const dependents = this.#dependents()
    const rows = []
    for (let names = [name]; rows.length <= MAX_HOPS;) {
      const row = names.flatMap((each) => dependents.get(each) ?? []).filter(counts)
      if (row.length === 0) break
      rows.push(row)
      names = namesOf(row)
    }
    return rows
  }

  /** @param {string} name */
  behind(name) {
    return this.#rowsBehind(name).flat()
  }

  /**
   * The machines whose stored secrets this edit could lead to another server, since no pinned key would tell. It is
   * refused unless the caller has agreed to erase them all.
   * @param {MachineConfig} before
   * @param {MachineConfig} after
   * @param {string[]} agreed Their names.
   */
  exposedBy(before, after, agreed) {
    if (isSameServer(before, after)) return []
    const exposed = this.#rowsBehind(before.name, ({ config }) => !('hostKey' in config)).flat()
      .filter(({ stored }) => Object.keys(stored.secrets).length + stored.lostSecrets.length > 0)
    const machines = namesOf(exposed)
    if (machines.every((name) => agreed.includes(name))) return exposed
    const message = `${before.name} would be another server, which could get the secrets of ${machines.join(', ')}`
      + ': pin their host keys first, or name them in clearSecretsOf'
    throw environmentError('INVALID', message, { reason: 'via.exposes', machines })
  }

  /** @param {string} name */
  refuseIfNeeded(name) {
    const names = namesOf(this.behind(name))
    if (names.length === 0) return
    throw environmentError('INVALID', `${name} is the jump host of ${names.join(', ')}`, { reason: 'via.in-use' })
  }

  /**
   * Judges the machine's own route, and those that would lead through it.
   * @param {MachineConfig} config
   */
  refuseBroken(config) {
    const old = this.#machines.get(config.name)
    if (old && old.config.kind !== config.kind) this.refuseIfNeeded(config.name)
    const hops = this.#wholeRoute(config)
    const rows = this.#rowsBehind(config.name)
    const count = hops.length + rows.length
    if (count <= MAX_HOPS) return
    const farthest = namesOf(rows.at(-1) ?? [{ config }]).join(', ')
    throw badVia('via.too-deep', `${farthest} would be behind ${count} jump hosts, and the most is ${MAX_HOPS}`)
  }

  /**
   * Differs once the machine, or one on the way to it, has another address.
   * @param {MachineConfig} config
   */
  placeOf(config) {
    const route = [config, ...this.hopsOf(config).map((hop) => hop.config)]
    return shortHash(route.map((each) => kindOf(each).secretRecipient?.({ ...each, ...{ hostKey: undefined } })))
  }

  /**
   * @param {MachineConfig} config
   * @returns {import('./kinds/types').Hop[]}
   */
  resolve(config) {
    return this.#wholeRoute(config).map(({ stored }) => (
      { name: stored.config.name, place: this.placeOf(stored.config), config: () => withSecrets(stored) }
    ))
  }
}

module.exports = { Routes, namesOf }

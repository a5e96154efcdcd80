/** @import { Kind } from './types' */

/** @type {Record<string, Kind<any>>} */
const kinds = {
  local: require('./local'),
  ssh: require('./ssh'),
  docker: require('./docker'),
  kubernetes: require('./kubernetes'),
  e2b: require('./e2b'),
}

/** The machine that a new installation has. */
const PRESET = /** @type {const} */ ({ name: 'local', kind: 'local' })

/**
 * @param {Pick<import('../../..').MachineConfig, 'kind'>} config
 * @returns {Kind}
 */
const kindOf = (config) => kinds[config.kind]

module.exports = { PRESET, kindOf, kinds }

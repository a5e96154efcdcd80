/** @import { Kind } from './types' */

/** @type {Record<string, Kind<any>>} */
const kinds = {
  local: require('./local'),
  ssh: require('./ssh'),
  docker: require('./docker'),
  e2b: require('./e2b'),
}

/**
 * @param {import('../../..').MachineConfig} config
 * @returns {Kind}
 */
const kindOf = (config) => kinds[config.kind]

module.exports = { kindNames: Object.keys(kinds), kindOf }

// The steps that make one addon, runner or loader.
const path = require('node:path')
const { installBinary } = require('../lib/files')
const { log } = require('../lib/run')
const { librariesFor } = require('../libraries')
const { LINK, cjsonSource, sourceFlags } = require('./flags')
const { compileSteps, linkStep, runSteps } = require('./ninja')
const { listSources } = require('./sources')

/**
 * @typedef {object} Variant
 * @property {string} folder for the objects
 * @property {import('./toolchains').Toolchain} toolchain
 * @property {string[]} flags for both compiling and linking
 * @property {string[]} [linkFlags]
 * @property {string[]} [extraSources]
 */

/**
 * @param {import('./sources').Part} part
 * @param {Variant} variant
 */
function objectSteps(part, { folder, toolchain, flags, extraSources = [] }) {
  const { cc, platform } = toolchain
  const files = [...listSources(part, platform), ...part === 'loader' ? [] : [cjsonSource()], ...extraSources]
  return compileSteps(path.join(folder, part), [cc, ...flags, ...sourceFlags([part], platform, toolchain)], files)
}

/**
 * Builds a part and puts it at `destination`.
 * @param {import('./sources').Part} part
 * @param {Variant} variant
 * @param {string} destination
 */
function buildBinary(part, variant, destination) {
  const { folder, toolchain, flags, linkFlags = [] } = variant
  const objects = objectSteps(part, variant)
  const output = path.join(folder, part, path.basename(destination))
  const inputs = [...objects.map((step) => step.output), ...librariesFor(part, toolchain).archives]
  const link = linkStep(output, toolchain.cc, inputs, [...flags, ...linkFlags, ...LINK[part][toolchain.platform]])
  runSteps(folder, [...objects, link])
  installBinary(output, destination)
  log(`Built ${destination}`)
}

module.exports = { buildBinary, objectSteps }

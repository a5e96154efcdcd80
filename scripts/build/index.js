// npm run build [-- [--sanitize] [addon] [runner] [licenses] [console] [cross]]
const { ScriptError, main, run } = require('../lib/run')
const { setUpBuild } = require('../setup')
const { compileForTargets } = require('./cross')
const { buildHost, buildSanitized } = require('./host')
const { installHostLicenses } = require('./licenses')

/**
 * Sets this machine up, then builds the named parts, or else all that the package ships.
 * @param {string[]} [parts]
 * @param {{ sanitize?: boolean }} [options]
 */
function build(parts = [], { sanitize = false } = {}) {
  const buildNative = sanitize ? buildSanitized : buildHost
  /** @type {Record<string, () => void>} */
  const builders = {
    runner() {
      buildNative('runner')
      buildNative('loader')
    },
    addon: () => buildNative('addon'),
    licenses: installHostLicenses,
    console: () => run([process.execPath, require.resolve('./console')]),
    cross: compileForTargets,
  }
  const unknown = parts.find((part) => !Object.hasOwn(builders, part))
  if (unknown) throw new ScriptError(`cannot build "${unknown}": choose from ${Object.keys(builders).join(', ')}`)

  const defaults = sanitize ? ['addon', 'runner'] : ['addon', 'runner', 'licenses', 'console']
  setUpBuild()
  for (const part of parts.length > 0 ? parts : defaults) builders[part]()
}

module.exports = { build }

main(module, (args) => build(args.filter((arg) => arg !== '--sanitize'), { sanitize: args.includes('--sanitize') }))

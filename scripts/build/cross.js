// Compiles our own sources for every target. Nothing is linked, so the host's library headers serve.
const { log } = require('../lib/run')
const { sourceFlags } = require('./flags')
const { compileSteps, runSteps } = require('./ninja')
const { listSources } = require('./sources')
const { CHECKED_PLATFORMS, TARGETS } = require('./targets')
const { GCC, zigToolchain } = require('./toolchains')

const FOLDER = 'build/cross'

function compileForTargets() {
  const targets = TARGETS.filter(({ platform }) => CHECKED_PLATFORMS.includes(platform))
  runSteps(FOLDER, targets.flatMap((target) => {
    const { part, name, platform } = target
    const compiler = [zigToolchain(target).cc, '-O0', ...sourceFlags([part], platform, GCC)]
    return compileSteps(`${FOLDER}/${part}/${name}`, compiler, listSources(part, platform))
  }))
  log(`Compiled for ${targets.length} targets`)
}

module.exports = { compileForTargets }

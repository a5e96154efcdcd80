// Compiles our own sources for every target. Nothing is linked, so the host's library headers serve.
const { log } = require('../lib/run')
const { sourceFlags } = require('./flags')
const { compileSteps, runSteps } = require('./ninja')
const { listSources } = require('./sources')
const { TARGETS } = require('./targets')
const { GCC, zigToolchain } = require('./toolchains')

const FOLDER = 'build/cross'

function compileForTargets() {
  runSteps(FOLDER, TARGETS.flatMap((target) => {
    const { part, name, platform } = target
    const compiler = [zigToolchain(target).cc, '-O0', ...sourceFlags([part], platform, GCC)]
    return compileSteps(`${FOLDER}/${part}/${name}`, compiler, listSources(part, platform))
  }))
  log(`Compiled for ${TARGETS.length} targets`)
}

module.exports = { compileForTargets }

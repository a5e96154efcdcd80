// Compiles our own sources for the targets that differ most from this machine; a release builds them all. Nothing is
// linked, so the host's library headers serve.
const { log } = require('../lib/run')
const { sourceFlags } = require('./flags')
const { compileSteps, runSteps } = require('./ninja')
const { listSources } = require('./sources')
const { TARGETS } = require('./targets')
const { GCC, zigToolchain } = require('./toolchains')

const FOLDER = 'build/cross'

/** One for each other system, and the only one with 32-bit words. */
const SAMPLE = TARGETS.filter(({ name }) => ['win32-x64', 'darwin-arm64', 'linux-arm'].includes(name))

function compileForTargets() {
  runSteps(FOLDER, SAMPLE.flatMap((target) => {
    const { part, name, platform } = target
    const compiler = [zigToolchain(target).cc, '-O0', ...sourceFlags([part], platform, GCC)]
    return compileSteps(`${FOLDER}/${part}/${name}`, compiler, listSources(part, platform))
  }))
  log(`Compiled for ${SAMPLE.length} targets`)
}

module.exports = { compileForTargets }

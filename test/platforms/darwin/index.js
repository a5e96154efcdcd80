// The code that starts and ends commands on macOS, in a runner for Linux. kernel.c answers its questions from /proc,
// and as on macOS every orphan goes to process 1. This tests our reasoning, and proves nothing about macOS itself.
const path = require('node:path')
const { LINK, cjsonSource, sourceFlags } = require('../../../scripts/build/flags')
const { compileSteps, linkStep, runSteps } = require('../../../scripts/build/ninja')
const { listSources } = require('../../../scripts/build/sources')
const { GCC } = require('../../../scripts/build/toolchains')
const { installBinary } = require('../../../scripts/lib/files')
const { librariesFor } = require('../../../scripts/libraries')

const FOLDER = 'build/platforms/darwin'
const HERE = 'test/platforms/darwin'

/** The words that run a command where no process but the first adopts orphans. */
const WITH_PLAIN_INIT = ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc', 'sh', '-c', '"$@"; exit', 'sh']

/** Makes that runner the local machine's. */
function useDarwinProcesses(prebuilds) {
  const isSwapped = (file) => file.startsWith('src/runner/process/')
  const files = [
    ...listSources('runner', 'linux').filter((file) => !isSwapped(file)),
    ...listSources('runner', 'darwin').filter(isSwapped),
    `${HERE}/kernel.c`,
    cjsonSource(),
  ]
  const objects = compileSteps(FOLDER, [GCC.cc, `-I${HERE}`, ...sourceFlags(['runner'], 'linux', GCC)], files)
  const inputs = [...objects.map(({ output }) => output), ...librariesFor('runner', GCC).archives]
  runSteps(FOLDER, [...objects, linkStep(`${FOLDER}/runner`, GCC.cc, inputs, LINK.runner.linux)])
  installBinary(`${FOLDER}/runner`, path.join(prebuilds, 'runner/local'))
}

module.exports = { WITH_PLAIN_INIT, useDarwinProcesses }

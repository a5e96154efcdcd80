// Runs the Windows binaries under Wine. docs/testing.md says what that shows, and what it cannot.
const path = require('node:path')
const { runTestFile } = require('../../../scripts/test/node')
const { prebuildsWith } = require('../prebuilds')
const { NEEDS_POSIX } = require('./needs-posix')
const { startWine } = require('./wine')

/** Each file in suites/, with the server that launch.js starts for it. */
const SUITES = {
  addon: { server: 'e2b' },
  paths: {},
  shells: {},
  trees: {},
  terminals: {},
  undo: {},
  local: { server: 'shell', without: NEEDS_POSIX },
  ssh: { server: 'ssh' },
  docker: { server: 'docker' },
}

function runSuite(name, env) {
  const { server = 'none', without = [] } = SUITES[name]
  const skips = without.map((title) => `--test-skip-pattern=^${title}`)
  const node = [process.execPath, require.resolve('./launch'), ...skips]
  return runTestFile(node, path.join(__dirname, `suites/${name}.js`), { ...env, TEST_SERVER: server })
}

/** WINDOWS_SUITES=paths,shells runs only those. */
function run() {
  const prebuilds = prebuildsWith('win32-x64', 'linux-x64')
  const wine = startWine()
  try {
    const names = process.env.WINDOWS_SUITES?.split(',') ?? Object.keys(SUITES)
    const outcomes = names.map((name) => runSuite(name, { ...wine.env, CHATLUNA_ENVIRONMENT_PREBUILDS: prebuilds }))
    return {
      passed: outcomes.reduce((sum, { passed }) => sum + passed, 0),
      failures: outcomes.flatMap(({ failures }) => failures),
    }
  } finally {
    wine.stop()
  }
}

module.exports = { run }

// Runs the Windows binaries under Wine, in a Node named koishi.exe as in Koishi Desktop. Besides what docs/testing.md
// lists, Wine 8 cannot show these:
// - Resizing a terminal, which it refuses, and Ctrl-C in one, on which it closes the console.
// - Junctions, symbolic links and subst drives. test/unit/windows_paths.c walks them on a made-up disk.
// - Access rules, and the calls that rename or remove an open file on NTFS.
// - A large file keeping its `version` while it is linked, which sets back a time that Wine cannot set.
// - A search of GB18030 text for a character that GBK lacks, and a console whose code page is not 437.
const path = require('node:path')
const { runTestFile } = require('../../../scripts/test/node')
const { sumOf } = require('../../../scripts/test/tally')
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
    return sumOf(names.map((name) => runSuite(name, { ...wine.env, CHATLUNA_ENVIRONMENT_PREBUILDS: prebuilds })))
  } finally {
    wine.stop()
  }
}

module.exports = { run }

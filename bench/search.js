// Search beside Debian's ripgrep, on real source trees, with the runner that a release ships.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { ROOT } = require('../scripts/lib/paths')
const { source } = require('../scripts/libraries/sources')
const { buildTargets } = require('../scripts/release')
const { figure, measure, report, speedup } = require('./measure')

/** @import { Machine, SearchRequest } from '..' */

const PREBUILDS = path.join(ROOT, 'build/bench/prebuilds')
const RIPGREP = '/usr/bin/rg --no-config --no-ignore --hidden'
const ALL = { maxMatches: 100_000, totals: true }
const PATTERNS = { 'a word': 'deadlock', 'a word in any case': '(?i)deadlock', 'a pattern': String.raw`\w+_TIMEOUT_MS` }

/** Has the addon of this checkout start a runner from zig, with the C library that users get. */
function useReleaseRunner() {
  fs.cpSync(path.join(ROOT, 'prebuilds'), PREBUILDS, { recursive: true })
  buildTargets([`runner/linux-${process.arch}`], PREBUILDS)
  process.env.CHATLUNA_ENVIRONMENT_PREBUILDS = PREBUILDS
}

/**
 * ripgrep keeps its default threads and need not sort. Like us, it looks at hidden and ignored files.
 * @param {Machine} machine
 * @param {string} tree
 */
function contendersIn(machine, tree) {
  /** @param {string} command */
  const shell = async (command) => assert.equal((await machine.exec({ command })).stderr, '')
  return {
    /** @param {SearchRequest} request */
    async ours(request) {
      const { matches, stoppedBy } = await machine.search({ path: tree, ...ALL, ...request })
      assert.equal(stoppedBy, undefined)
      return matches
    },
    /** @param {string} options */
    ripgrep: (options) => shell(`exec > found; cd '${tree}'; exec ${RIPGREP} ${options} .`),
    shellAlone: () => shell(`exec > nothing; cd '${tree}'`),
    ripgrepsLines: () => fs.readFileSync(path.join(machine.root, 'found'), 'utf8').split('\n').slice(0, -1)
      .map((line) => tree + line.slice(1)),
  }
}

/**
 * @param {Machine} machine
 * @param {string} name
 * @param {string} tree
 */
async function treeRows(machine, name, tree) {
  const { ours, ripgrep, shellAlone, ripgrepsLines } = contendersIn(machine, tree)
  const files = (await ours({})).map((file) => file.path)
  await ripgrep('--files')
  assert.deepEqual(files.sort(), ripgrepsLines().sort())
  const bytes = files.reduce((sum, file) => sum + fs.statSync(path.resolve(machine.root, file)).size, 0)
  const rows = [figure(`${name}: ${files.length} files`, bytes / 1e6, 'MB')]

  for (const [kind, pattern] of Object.entries(PATTERNS)) {
    const options = `--line-number --null --max-columns 300 '${pattern}'`
    const contenders = { ours: () => ours({ pattern }), ripgrep: () => ripgrep(options), shell: shellAlone }
    const medians = await measure(contenders, { rounds: 15, warmUps: 1 })
    const found = (await ours({ pattern })).map((match) => `${match.path}\0${match.line}`)
    assert.deepEqual(found.sort(), ripgrepsLines().map((line) => line.replace(/(\0\d+):.*/s, '$1')).sort())
    // ripgrep is not charged for the shell that starts it.
    const times = { ours: medians.ours, ripgrep: medians.ripgrep - medians.shell }
    rows.push(speedup(`${name}: ${kind}, \`${pattern}\`, ${found.length} matches`, times, 'ripgrep', 1))
  }
  return rows
}

async function run() {
  useReleaseRunner()
  const service = await require('../test/support/service').startService()
  try {
    const machine = await service.environment.open('local', 'bench')
    fs.cpSync(source('openssl').tree, path.join(machine.root, 'openssl'), { recursive: true, verbatimSymlinks: true })
    return [
      ...await treeRows(machine, 'node_modules', fs.realpathSync(path.join(ROOT, 'node_modules'))),
      ...await treeRows(machine, 'OpenSSL\'s source', 'openssl'),
    ]
  } finally {
    await service.stop()
  }
}

if (require.main === module) void report(run)

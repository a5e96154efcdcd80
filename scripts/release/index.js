// npm run release             builds every target and packs the tarball
// npm run release -- TARGETS  builds those targets into prebuilds/
const fs = require('node:fs')
const path = require('node:path')
const { build } = require('../build')
const { buildBinary } = require('../build/binary')
const { OPTIMIZED } = require('../build/flags')
const { installLicense } = require('../build/licenses')
const { TARGETS, prebuildPath } = require('../build/targets')
const { zigPrefix, zigToolchain } = require('../build/toolchains')
const { pack } = require('../lib/pack')
const { ScriptError, log, main } = require('../lib/run')
const { setUpBuild } = require('../setup')
const { writeWindowsImports } = require('./windows-imports')

/** @typedef {import('../build/targets').Target} Target */

const MAX_TARBALL_BYTES = 20_000_000

/** @param {Target} target */
function buildTarget(target) {
  const { part, name, platform } = target
  buildBinary(part, {
    folder: `build/release/${name}`,
    toolchain: zigToolchain(target),
    flags: OPTIMIZED,
    linkFlags: part === 'runner' && platform === 'linux' ? ['-s', '-static'] : ['-s'],
    extraSources: part === 'addon' && platform === 'win32' ? [writeWindowsImports()] : [],
  }, `prebuilds/${prebuildPath(target)}`)
}

/**
 * A name selects the addon and the runner that bear it. `addon/NAME` or `runner/NAME` selects one.
 * @param {string} wanted
 */
function findTargets(wanted) {
  const targets = TARGETS.filter(({ part, name }) => [name, `${part}/${name}`].includes(wanted))
  if (targets.length > 0) return targets
  const names = new Set(TARGETS.map(({ name }) => name))
  throw new ScriptError(`no target "${wanted}": choose from ${[...names].join(', ')}`)
}

/** @param {string[]} names */
function buildTargets(names) {
  const targets = names.flatMap(findTargets)
  setUpBuild()
  targets.forEach(buildTarget)
}

/** Builds all that is shipped, and returns the tarball's path. */
function release() {
  build(['licenses', 'console'])
  installLicense('mingw-w64', path.join(zigPrefix(), 'lib/zig/libc/mingw/COPYING'))
  TARGETS.forEach(buildTarget)

  const { tarball, size } = pack('.')
  if (size > MAX_TARBALL_BYTES) {
    fs.rmSync(tarball)
    throw new ScriptError(`the tarball has ${size} bytes, and the limit is ${MAX_TARBALL_BYTES}`)
  }
  log(`Packed ${tarball} (${(size / 1e6).toFixed(1)} MB)`)
  return tarball
}

module.exports = { buildTargets, release }

main(module, (names) => (names.length > 0 ? buildTargets(names) : release()))

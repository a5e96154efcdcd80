// npm run release             builds every target and packs the tarball
// npm run release -- TARGETS  builds those targets into prebuilds/: linux-x64-musl, say, or runner/win32-x64
const fs = require('node:fs')
const path = require('node:path')
const { build } = require('../build')
const { buildBinary } = require('../build/binary')
const { OPTIMIZED } = require('../build/flags')
const { installLicenses } = require('../build/licenses')
const { TARGETS, prebuildPath } = require('../build/targets')
const { zigToolchain } = require('../build/toolchains')
const { pack } = require('../lib/pack')
const { ROOT } = require('../lib/paths')
const { ScriptError, log, main, run } = require('../lib/run')
const { checkPins } = require('../libraries/sources')
const { setUpRelease } = require('../setup')
const { inspect } = require('./inspect')
const { zigRuntimes } = require('./runtimes')
const { writeWindowsImports } = require('./windows-imports')

/** @typedef {import('../build/targets').Target} Target */

const MAX_TARBALL_BYTES = 20_000_000

/** The package is put together afresh, so it gets nothing from the checkout's prebuilds/, and changes nothing there. */
const PACKAGE = path.join(ROOT, 'build/release/package')

/** `files` in package.json then picks among these. */
const COPIED = /^(js|image|index\.d\.ts|package\.json|LICENSE|README.*)$/

/**
 * @param {Target} target
 * @param {string} prebuilds
 */
function buildTarget(target, prebuilds) {
  const { part, name, platform } = target
  const file = path.join(prebuilds, prebuildPath(target))
  buildBinary(part, {
    folder: `build/release/${name}`,
    toolchain: zigToolchain(target),
    flags: OPTIMIZED,
    linkFlags: part !== 'addon' && platform === 'linux' ? ['-s', '-static'] : ['-s'],
    extraSources: part === 'addon' && platform === 'win32' ? [writeWindowsImports()] : [],
  }, file)
  inspect(target, file)
}

/**
 * A name selects each part that bears it. `addon/NAME`, `runner/NAME` or `loader/NAME` selects one.
 * @param {string} wanted
 */
function findTargets(wanted) {
  const targets = TARGETS.filter(({ part, name }) => [name, `${part}/${name}`].includes(wanted))
  if (targets.length > 0) return targets
  const names = new Set(TARGETS.map(({ name }) => name))
  throw new ScriptError(`no target "${wanted}": choose from ${[...names].join(', ')}`)
}

/**
 * @param {string[]} names
 * @param {string} [prebuilds]
 */
function buildTargets(names, prebuilds = 'prebuilds') {
  const targets = names.flatMap(findTargets)
  setUpRelease()
  for (const target of targets) buildTarget(target, prebuilds)
}

function assemblePackage() {
  setUpRelease()
  checkPins()
  build(['console'])
  fs.rmSync(PACKAGE, { recursive: true, force: true })
  for (const name of [...fs.readdirSync(ROOT).filter((entry) => COPIED.test(entry)), 'prebuilds/README.md']) {
    fs.cpSync(path.join(ROOT, name), path.join(PACKAGE, name), { recursive: true })
  }
  // Their files are not shipped, and npm warns whoever installs a tarball that has `prepare`.
  run(['npm', 'pkg', 'delete', 'scripts'], { cwd: PACKAGE })
  const prebuilds = path.join(PACKAGE, 'prebuilds')
  installLicenses(prebuilds, zigRuntimes())
  for (const target of TARGETS) buildTarget(target, prebuilds)
}

/** Builds all that is shipped, and returns the tarball's path. */
function release() {
  assemblePackage()
  const { tarball, size } = pack('.', PACKAGE)
  if (size > MAX_TARBALL_BYTES) {
    fs.rmSync(tarball)
    throw new ScriptError(`the tarball has ${size} bytes, and the limit is ${MAX_TARBALL_BYTES}`)
  }
  log(`Packed ${tarball} (${(size / 1e6).toFixed(1)} MB)`)
  return tarball
}

module.exports = { buildTarget, buildTargets, release }

main(module, (names) => (names.length > 0 ? buildTargets(names) : release()))

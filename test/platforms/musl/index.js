// Neither Debian nor conda-forge has a Node for musl. So the addon runs in a small program that has Debian's musl,
// a real libuv and just enough Node-API, and relay.js connects that program to an ordinary Node.
const { cjsonSource, sourceFlags } = require('../../../scripts/build/flags')
const { compileSteps, linkStep, runSteps } = require('../../../scripts/build/ninja')
const { TARGETS } = require('../../../scripts/build/targets')
const { zigToolchain } = require('../../../scripts/build/toolchains')
const { cmakeLibrary } = require('../../../scripts/libraries')
const { arm64Root } = require('../arm64-root')
const { QEMU } = require('../prebuilds')

const SOURCES = ['test/platforms/musl/host.c', 'test/platforms/musl/node_api.c']

/** Builds the program, and returns the command that starts it. */
function muslHostCommand(arch) {
  const toolchain = zigToolchain(TARGETS.find(({ name }) => name === `linux-${arch}-musl`))
  const folder = `build/platforms/musl-${arch}`
  const host = `${folder}/host`
  const libuv = `${cmakeLibrary('libuv1', toolchain, {})}/lib/libuv_a.a`
  const compiler = [toolchain.cc, '-O1', ...sourceFlags(['addon'], 'linux', toolchain)]
  const objects = compileSteps(folder, compiler, [...SOURCES, cjsonSource()])
  const flags = ['-dynamic', '-rdynamic', '-Wl,--whole-archive', libuv, '-Wl,--no-whole-archive']
  runSteps(folder, [...objects, linkStep(host, toolchain.cc, objects.map(({ output }) => output), flags)])
  return arch === 'x64' ? [host] : [QEMU.arm64, '-L', arm64Root(), host]
}

module.exports = { muslHostCommand }

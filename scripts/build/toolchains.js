// The compilers: Debian's for this machine, and zig for every target of a release.
const fs = require('node:fs')
const path = require('node:path')
const { cached } = require('../lib/cache')
const { installScript } = require('../lib/files')
const { capture, shellLine } = require('../lib/run')
const { condaPackage } = require('../setup/conda')

/**
 * @typedef {'linux' | 'darwin' | 'win32'} Platform
 * @typedef {'x64' | 'arm64' | 'arm' | 'ia32'} Arch
 * @typedef {object} Toolchain
 * @property {string} name names its folders in build/ and in the cache
 * @property {Platform} platform
 * @property {Arch} arch
 * @property {string} cc
 * @property {string} ar
 * @property {string} ranlib
 * @property {string[]} [sanitizerFlags] for the libraries that a sanitized build instruments
 */

const ZIG = 'zig=0.15.2'

/** @type {Toolchain} */
const GCC = {
  name: 'gcc',
  platform: 'linux',
  arch: /** @type {Arch} */ (process.arch),
  cc: 'gcc',
  ar: '/usr/bin/ar',
  ranlib: '/usr/bin/ranlib',
}

/** @type {Toolchain} */
const MUSL_GCC = { ...GCC, name: 'musl-gcc', cc: 'musl-gcc' }

/** A folder with the kernel's headers and none of glibc's, since musl-gcc comes without the former. */
function kernelHeaders() {
  return cached('tools/kernel-headers', process.arch, (folder) => {
    const multiarch = capture(['gcc', '-print-multiarch']).trim()
    for (const part of ['linux', 'asm-generic', `${multiarch}/asm`]) {
      fs.symlinkSync(path.join('/usr/include', part), path.join(folder, path.basename(part)))
    }
  })
}

/** Where zig is installed, on first use. */
function zigPrefix() {
  return condaPackage(ZIG)
}

/**
 * @param {import('./targets').Target} target
 * @returns {Toolchain}
 */
function zigToolchain({ platform, arch, triple }) {
  const zig = path.join(zigPrefix(), 'bin/zig')
  // CMake and OpenSSL want each tool to be a single word.
  const tools = { cc: ['cc', '-target', triple, '-g0', '-fno-sanitize=undefined'], ar: ['ar'], ranlib: ['ranlib'] }
  const folder = cached(`tools/${triple}`, [zig, tools], (bin) => {
    for (const [name, args] of Object.entries(tools)) {
      installScript(path.join(bin, name), `exec ${shellLine([zig, ...args])} "$@"`)
    }
  })
  return { name: triple, platform, arch, cc: `${folder}/cc`, ar: `${folder}/ar`, ranlib: `${folder}/ranlib` }
}

module.exports = { GCC, MUSL_GCC, kernelHeaders, zigPrefix, zigToolchain }

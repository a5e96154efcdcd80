// The builds for this machine, with Debian's compilers.
const { installBinary } = require('../lib/files')
const { buildBinary } = require('./binary')
const { OPTIMIZED, SANITIZED } = require('./flags')
const { prebuildPath } = require('./targets')
const { GCC, MUSL_GCC, kernelHeaders } = require('./toolchains')

/** @typedef {import('./sources').Part} Part */

const ADDON = prebuildPath({ part: 'addon', name: `linux-${process.arch}-glibc` })
const RUNNER = prebuildPath({ part: 'runner', name: `linux-${process.arch}` })

const SANITIZED_PREBUILDS = 'build/sanitize/prebuilds'

/** @type {import('./binary').Variant} */
const SANITIZED_VARIANT = { folder: 'build/sanitize', toolchain: GCC, flags: SANITIZED }

/** @param {Part} part */
function buildHost(part) {
  const common = { folder: 'build/host', flags: [...OPTIMIZED, '-fstack-clash-protection'] }
  if (part === 'addon') {
    buildBinary(part, { ...common, toolchain: GCC, linkFlags: ['-s'] }, `prebuilds/${ADDON}`)
  } else {
    const flags = [...common.flags, `-idirafter${kernelHeaders()}`]
    buildBinary(part, { ...common, toolchain: MUSL_GCC, flags, linkFlags: ['-s', '-static'] }, `prebuilds/${RUNNER}`)
  }
}

/**
 * A sanitized runner needs this machine's shared libraries, so other machines get the static one.
 * @param {Part} part
 */
function buildSanitized(part) {
  if (part === 'addon') {
    buildBinary(part, SANITIZED_VARIANT, `${SANITIZED_PREBUILDS}/${ADDON}`)
  } else {
    buildBinary(part, SANITIZED_VARIANT, `${SANITIZED_PREBUILDS}/runner/local`)
    buildHost(part)
    installBinary(`prebuilds/${RUNNER}`, `${SANITIZED_PREBUILDS}/${RUNNER}`)
  }
}

module.exports = { SANITIZED_PREBUILDS, SANITIZED_VARIANT, buildHost, buildSanitized }

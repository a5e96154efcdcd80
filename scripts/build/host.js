// The builds for this machine, with Debian's compilers.
const path = require('node:path')
const { installBinary, updateFile } = require('../lib/files')
const { ROOT } = require('../lib/paths')
const { buildBinary } = require('./binary')
const { OPTIMIZED, SANITIZED } = require('./flags')
const { prebuildPath } = require('./targets')
const { GCC, MUSL_GCC, kernelHeaders } = require('./toolchains')

/** @typedef {import('./sources').Part} Part */

const ADDON = prebuildPath({ part: 'addon', name: `linux-${process.arch}-glibc` })
const RUNNER = prebuildPath({ part: 'runner', name: `linux-${process.arch}` })

const SANITIZED_PREBUILDS = 'build/sanitize/prebuilds'
const SANITIZER_REPORTS = path.join(ROOT, 'build/sanitize/reports')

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
 * Writes a source file that tells the sanitized runner where to report, since its stderr and its
 * environment belong to whoever starts it. UBSan cannot write to a file while it shares a process
 * with ASan, so it aborts, and ASan reports the abort with its stack.
 */
function writeSanitizerOptions() {
  const file = path.join(ROOT, 'build/sanitize/options.c')
  const options = { asan: `handle_abort=1:log_path='${SANITIZER_REPORTS}/runner'`, ubsan: 'abort_on_error=1' }
  const functions = Object.entries(options).map(([name, text]) =>
    `const char *__${name}_default_options(void) { return ${JSON.stringify(text)}; }\n`)
  updateFile(file, ['#pragma GCC visibility push(default)\n', ...functions].join(''))
  return file
}

/**
 * A sanitized runner needs this machine's shared libraries, so other machines get the static one.
 * @param {Part} part
 */
function buildSanitized(part) {
  if (part === 'addon') {
    buildBinary(part, SANITIZED_VARIANT, `${SANITIZED_PREBUILDS}/${ADDON}`)
  } else {
    const variant = { ...SANITIZED_VARIANT, extraSources: [writeSanitizerOptions()] }
    buildBinary(part, variant, `${SANITIZED_PREBUILDS}/runner/local`)
    buildHost(part)
    installBinary(`prebuilds/${RUNNER}`, `${SANITIZED_PREBUILDS}/${RUNNER}`)
  }
}

module.exports = { SANITIZED_PREBUILDS, SANITIZED_VARIANT, SANITIZER_REPORTS, buildHost, buildSanitized }

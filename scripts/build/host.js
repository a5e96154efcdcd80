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

/** @param {Part} part */
const staticPath = (part) => prebuildPath({ part, name: `linux-${process.arch}` })

const SANITIZED_PREBUILDS = 'build/sanitize/prebuilds'
const SANITIZER_REPORTS = path.join(ROOT, 'build/sanitize/reports')

/** @type {import('./binary').Variant} */
const SANITIZED_VARIANT = {
  folder: 'build/sanitize',
  toolchain: { ...GCC, sanitizerFlags: SANITIZED },
  flags: SANITIZED,
}

/** @param {Part} part */
function buildHost(part) {
  const common = { folder: 'build/host', flags: [...OPTIMIZED, '-fstack-clash-protection'] }
  if (part === 'addon') {
    buildBinary(part, { ...common, toolchain: GCC, linkFlags: ['-s'] }, `prebuilds/${ADDON}`)
  } else {
    const flags = [...common.flags, `-idirafter${kernelHeaders()}`]
    const variant = { ...common, toolchain: MUSL_GCC, flags, linkFlags: ['-s', '-static'] }
    buildBinary(part, variant, `prebuilds/${staticPath(part)}`)
  }
}

/**
 * Options, for ASan and UBSan alike, that send every report to a file. UBSan writes only to stderr
 * while it shares a process with ASan, so it aborts, and ASan reports the abort with its stack.
 * @param {string} name of the report
 */
function sanitizerOptions(name) {
  const logPath = `log_path='${SANITIZER_REPORTS}/${name}'`
  return { asan: `${logPath}:handle_abort=1`, ubsan: `${logPath}:abort_on_error=1` }
}

/** The runner's options are compiled in, since its environment belongs to whoever starts it. */
function writeRunnerOptions() {
  const file = path.join(ROOT, 'build/sanitize/options.c')
  const functions = Object.entries(sanitizerOptions('runner')).map(([name, text]) =>
    `const char *__${name}_default_options(void) { return ${JSON.stringify(text)}; }\n`)
  updateFile(file, ['#pragma GCC visibility push(default)\n', ...functions].join(''))
  return file
}

/**
 * A sanitized runner or loader needs this machine's shared libraries, so other machines get the static one.
 * @param {Part} part
 */
function buildSanitized(part) {
  if (part === 'addon') {
    buildBinary(part, SANITIZED_VARIANT, `${SANITIZED_PREBUILDS}/${ADDON}`)
  } else {
    const variant = { ...SANITIZED_VARIANT, extraSources: [writeRunnerOptions(), 'scripts/build/bounded_exit.c'] }
    buildBinary(part, variant, `${SANITIZED_PREBUILDS}/${part}/local`)
    buildHost(part)
    installBinary(`prebuilds/${staticPath(part)}`, `${SANITIZED_PREBUILDS}/${staticPath(part)}`)
  }
}

module.exports = {
  SANITIZED_PREBUILDS, SANITIZED_VARIANT, SANITIZER_REPORTS, buildHost, buildSanitized, sanitizerOptions,
}

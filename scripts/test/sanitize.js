// Runs JavaScript tests against the sanitized addon and runner. Our code, cJSON and libssh2 are instrumented, and the
// other libraries are not. To sanitize a Node process that a test starts, start it as `process.execPath`.
const fs = require('node:fs')
const path = require('node:path')
const { SANITIZED_PREBUILDS, SANITIZER_REPORTS, sanitizerOptions } = require('../build/host')
const { installScript, listFiles } = require('../lib/files')
const { ROOT } = require('../lib/paths')
const { capture, shellLine } = require('../lib/run')
const { runNodeTests } = require('./node')

const PRELOAD = `--require=${require.resolve('./sanitize-preload')}`

/** Writes a stand-in for Node that has the sanitizer's runtime loaded, as a sanitized addon requires. */
function installSanitizedNode() {
  const file = path.join(ROOT, 'build/sanitize/node')
  const { asan, ubsan } = sanitizerOptions('node')
  installScript(file, `exec ${shellLine([
    'env',
    `LD_PRELOAD=${capture(['gcc', '-print-file-name=libasan.so']).trim()}`,
    `ASAN_OPTIONS=${asan}:detect_leaks=1`,
    `LSAN_OPTIONS=print_suppressions=0:suppressions='${__dirname}/node-leaks.txt'`,
    `UBSAN_OPTIONS=${ubsan}`,
    `SANITIZED_NODE=${file}`,
    process.execPath,
    PRELOAD,
  ])} "$@"`)
  return file
}

/** Prints the reports that processes have left, and names them. No test need have noticed the death. */
function collectReports() {
  return listFiles(SANITIZER_REPORTS).map((file) => {
    const report = fs.readFileSync(path.join(ROOT, file), 'utf8')
    console.log(`\n${file}:\n${report}`)
    return `${file}: ${/^SUMMARY: (.*)/m.exec(report)?.[1] ?? 'see the report'}`
  })
}

/**
 * Exit is not forced here, because whatever is still open at a forced exit would count as a leak.
 * @param {string[]} files
 * @param {string[]} [options] for Node
 * @returns {import('./tally').Outcome}
 */
function runSanitizedTests(files, options = []) {
  fs.rmSync(SANITIZER_REPORTS, { recursive: true, force: true })
  fs.mkdirSync(SANITIZER_REPORTS, { recursive: true })
  const { passed, failures } = runNodeTests(files, [PRELOAD, ...options], {
    CHATLUNA_ENVIRONMENT_PREBUILDS: path.join(ROOT, SANITIZED_PREBUILDS),
    SANITIZED_NODE: installSanitizedNode(),
  })
  return { passed, failures: [...failures, ...collectReports()] }
}

module.exports = { runSanitizedTests }

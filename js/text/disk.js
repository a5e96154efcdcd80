// What the model is told about a sandbox's disk limit.
const { showSize } = require('./amounts')

/** @import { QuotaUse, ExecResult } from '../..' */

/** How a shell reports SIGXFSZ on Linux. */
const EXIT_FILE_TOO_LARGE = 128 + 25
/** From a shell, and from a program that ignores the signal, as Python and Node do. */
const FILE_TOO_LARGE = /file size limit exceeded|file too large|\bEFBIG\b|文件过大/i
/** It leaves out most of the image, which does not count, and stays short enough for `sort` to need no file. */
const FIND_LARGE = 'du -akd2 . ~ /tmp /usr/local | sort -n | tail -20'
const RESET = 'The user can also send machine.reset, which erases everything.'

/** @param {QuotaUse} use Of a sandbox that is not within its quota. */
function describeOverQuota({ usedBytes, quotaBytes, state }) {
  const removal = `Remove files with machine_remove; no command runs until then. ${RESET}`
  if (state === 'unmeasurable') {
    return 'the sandbox\'s disk use cannot be measured, probably as folders are nested thousands deep, so its '
      + `jobs were ended and it cannot write. ${removal}`
  }
  const over = `the sandbox stores ${showSize(usedBytes)}, over its limit of ${showSize(quotaBytes)}, so its jobs were `
    + 'ended and it cannot write.'
  if (state === 'locked') return `${over} It kept growing even so. ${removal}`
  return `${over} Find what is large (${FIND_LARGE}), and remove it with rm or machine_remove. Until it is under the `
    + 'limit, commands can do no more than that, and one that rewrites a file would leave it empty.'
}

/**
 * @param {QuotaUse | undefined} use
 * @param {Pick<ExecResult, 'exitCode' | 'signal'>} end
 * @param {string} output
 * @returns {string[]}
 */
function fileSizeHint(use, { exitCode, signal }, output) {
  const hasHit = signal === 'SIGXFSZ' || exitCode === EXIT_FILE_TOO_LARGE || FILE_TOO_LARGE.test(output)
  if (!use || !hasHit) return []
  return [`It seems to have run into the sandbox's disk limit of ${showSize(use.quotaBytes)}. No file can be larger `
    + 'than that, and none can grow while the sandbox is over it. Remove the unfinished file.']
}

module.exports = { describeOverQuota, fileSizeHint }

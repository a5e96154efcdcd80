// What may be said of a whole machine, given the greeting of one of its targets.
const { kindOf } = require('./kinds')
const { rootOf } = require('./machine-config')

/** @import { MachineConfig, TargetFacts } from '../..' */

/** None has room for a message. */
const USUAL = {
  os: /^(?:linux|darwin|win32)$/,
  arch: /^(?:x64|arm64|arm|ia32)$/,
  home: /^\/(?:root|home\/[a-z\d_-]{1,32})?$/,
  shell: /^(?:\/usr(?:\/local)?)?\/bin\/(?:ba)?sh$/,
}
const OTHER_DISK = { reason: 'undo.other-disk', message: 'the store is on another file system than the workspace' }

/**
 * Whoever uses a sandbox chooses its greeting, so only the settings and usual values are kept of it. Any other is ''.
 * @param {MachineConfig} config
 * @param {TargetFacts} facts
 * @returns {TargetFacts}
 */
function commonFacts(config, facts) {
  if (!kindOf(config).isolated) return facts
  /** @param {keyof typeof USUAL} field */
  const usual = (field) => (USUAL[field].test(facts[field]) ? facts[field] : '')
  return {
    os: usual('os'),
    arch: usual('arch'),
    root: rootOf(config),
    home: usual('home'),
    shell: usual('shell') || (config.shell ?? ''),
    canConfine: facts.canConfine,
    ...facts.undoProblem?.reason === OTHER_DISK.reason && { undoProblem: OTHER_DISK },
  }
}

module.exports = { commonFacts }

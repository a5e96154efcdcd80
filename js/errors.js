/** @import { EnvironmentError, ErrorCode, Warning } from '..' */

/**
 * @param {ErrorCode} code
 * @param {string} message English. It names the cause and never holds a secret.
 * @param {Omit<EnvironmentError, keyof Error | 'code'>} [details]
 * @returns {EnvironmentError}
 */
function environmentError(code, message, details) {
  return Object.assign(new Error(message), { name: 'EnvironmentError', code }, details)
}

/**
 * @param {unknown} error
 * @param {ErrorCode} [code] Any code when left out.
 * @returns {error is EnvironmentError}
 */
function isEnvironmentError(error, code) {
  if (!(error instanceof Error) || error.name !== 'EnvironmentError') return false
  return code === undefined || Reflect.get(error, 'code') === code
}

/** @param {unknown} error */
function messageOf(error) {
  return error instanceof Error ? error.message : String(error)
}

/**
 * For a failure that does not fail the whole call.
 * @param {string} reason
 * @param {string} attempt What could not be done, as "verb object".
 * @param {unknown} cause
 * @returns {Warning}
 */
function warningOf(reason, attempt, cause) {
  return { reason, message: `${attempt}: ${messageOf(cause)}` }
}

module.exports = { environmentError, isEnvironmentError, messageOf, warningOf }

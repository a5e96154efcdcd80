/** @import { ZodType, ZodTypeDef } from 'zod' */
const { environmentError } = require('../errors')

/**
 * @param {string} subject Such as `scene`.
 * @param {string} field
 * @param {string} problem
 */
function invalid(subject, field, problem) {
  return environmentError('INVALID', `invalid ${subject}: ${field}: ${problem}`, { field })
}

/**
 * Checks a caller's input, and throws INVALID with the first field at fault.
 * @template T
 * @param {string} subject
 * @param {ZodType<T, ZodTypeDef, unknown>} schema
 * @param {unknown} input
 * @returns {T}
 */
function parse(subject, schema, input) {
  const parsed = schema.safeParse(input)
  if (parsed.success) return parsed.data
  const [{ path, message }] = parsed.error.issues
  throw invalid(subject, path.filter((key) => typeof key === 'string').join('.') || subject, message)
}

module.exports = { invalid, parse }

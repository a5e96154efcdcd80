const { z } = require('zod')
const { environmentError } = require('../errors')

/** The longest delay that a timer takes. */
const MAX_DURATION_MS = 2 ** 31 - 1
const MAX_VARIABLES = 256

/** C would cut a string at a NUL, and act on another path than the one that was asked for. */
const text = (maxLength = 4096) => z.string().max(maxLength).regex(/^[^\0]*$/, 'must not hold a NUL character')

const variables = z
  .record(z.string().regex(/^[^=\0]+$/, 'must be a variable\'s name, without "="'), text(32_768))
  .refine((env) => Object.keys(env).length <= MAX_VARIABLES, `must have at most ${MAX_VARIABLES} variables`)

const duration = z.number().int().min(0).max(MAX_DURATION_MS)

/** @param {z.ZodIssue} issue */
function reasonOf(issue) {
  if (issue.code === 'custom' && issue.params?.reason) return String(issue.params.reason)
  if (issue.code === 'invalid_type' && issue.received === 'undefined') return 'field.required'
  if (issue.code === 'too_big' || issue.code === 'too_small') return 'field.out-of-range'
  return 'field.invalid'
}

/**
 * Throws INVALID, naming the first field at fault.
 * @template {z.ZodTypeAny} S
 * @param {S} shape
 * @param {unknown} input
 * @returns {z.output<S>}
 */
function validate(shape, input) {
  const result = shape.safeParse(input)
  if (result.success) return result.data
  const [issue] = result.error.issues
  const where = issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]] : issue.path
  throw environmentError('INVALID', `${where.join('.') || 'argument'}: ${issue.message}`, {
    field: String(where[0] ?? ''),
    reason: reasonOf(issue),
  })
}

module.exports = { duration, text, validate, variables }

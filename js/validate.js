// Checks what callers give, for the service, the scenes and the page alike.
const { z } = require('zod')
const { environmentError } = require('./errors')

/** The longest delay that a timer takes. */
const MAX_DURATION_MS = 2 ** 31 - 1
const MAX_VARIABLES = 256

/** C would cut a string at a NUL, and act on another path than the one that was asked for. */
const text = (maxLength = 4096) => z.string().max(maxLength).regex(/^[^\0]*$/, 'must not hold a NUL character')

const variables = z
  .record(z.string().regex(/^[^=\0]+$/, 'must be a variable\'s name, without "="'), text(32_768))
  .refine((env) => Object.keys(env).length <= MAX_VARIABLES, `must have at most ${MAX_VARIABLES} variables`)

const duration = z.number().int().min(0).max(MAX_DURATION_MS)

/**
 * For a fault that a shape cannot see.
 * @param {string} field
 * @param {string} problem
 */
const invalid = (field, problem) => environmentError('INVALID', `${field}: ${problem}`, { field })

/**
 * For `refine`: the message, and the reason that the page explains.
 * @param {string} message
 * @param {string} reason
 */
const because = (message, reason) => ({ message, params: { reason } })

/** @param {z.ZodIssue} issue */
function reasonOf(issue) {
  if (issue.code === 'custom' && issue.params?.reason) return String(issue.params.reason)
  if (issue.code === 'invalid_type' && issue.received === 'undefined') return 'field.required'
  if (issue.code === 'too_big' || issue.code === 'too_small') return 'field.out-of-range'
  return 'field.invalid'
}

/**
 * @param {z.ZodIssue} issue
 * @returns {Pick<import('..').EnvironmentError, 'bound'>}
 */
function boundOf(issue) {
  if (issue.code !== 'too_small' && issue.code !== 'too_big') return {}
  const of = issue.type === 'string' ? 'length' : issue.type === 'array' ? 'items' : 'number'
  if (issue.code === 'too_big') return { bound: { of, side: 'max', value: Number(issue.maximum) } }
  return { bound: { of, side: issue.inclusive ? 'min' : 'above', value: Number(issue.minimum) } }
}

/**
 * Throws INVALID, naming the first field at fault.
 * @template {z.ZodTypeAny} S
 * @param {S} shape
 * @param {unknown} input
 * @param {number} [fieldDepth] How many keys name a field: 2 gives `match.userId`.
 * @returns {z.output<S>}
 */
function validate(shape, input, fieldDepth = 1) {
  const result = shape.safeParse(input)
  if (result.success) return result.data
  const [issue] = result.error.issues
  const where = issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]] : issue.path
  throw environmentError('INVALID', `${where.join('.') || 'argument'}: ${issue.message}`, {
    field: where.slice(0, fieldDepth).filter((key) => typeof key === 'string').join('.'),
    reason: reasonOf(issue),
    ...boundOf(issue),
  })
}

module.exports = { because, duration, invalid, text, validate, variables }

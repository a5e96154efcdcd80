// The kinds of argument that tools share, and the checking of a call's arguments.
const { z } = require('zod')
const { parsePath } = require('../text/names')

/** @import { Tool } from './types' */

const MAX_PATH_CHARS = 4096

/** Half a surrogate pair would be saved as U+FFFD. */
const text = () => z.string().refine((value) => !/\p{Cs}/u.test(value), 'Holds half of a surrogate pair')

const filledText = () => text().refine(Boolean, 'Must not be empty')

const path = () => filledText()
  .refine((value) => value.length <= MAX_PATH_CHARS, `Longer than ${MAX_PATH_CHARS} characters`)
  .transform(parsePath)

/**
 * Lets the type checker derive a tool's input from its parameters.
 * @template {z.ZodRawShape} Shape
 * @param {Tool<Shape>} tool
 */
const defineTool = (tool) => tool

/** @param {Tool} tool */
const schemaOf = (tool) => z.object({ ...tool.parameters, machine: z.string().optional() }).strict()

/**
 * Models fill an optional field that they do not want with null or an empty string.
 * @param {z.AnyZodObject} schema
 * @param {unknown} input
 */
function withoutBlanks({ shape }, input) {
  if (typeof input !== 'object' || Array.isArray(input)) return input ?? {}
  /** @param {[string, unknown]} entry */
  const isBlank = ([key, value]) =>
    value === null || (value === '' && Object.hasOwn(shape, key) && shape[key].isOptional())
  return Object.fromEntries(Object.entries(input ?? {}).filter((entry) => !isBlank(entry)))
}

/**
 * The arguments, or else what is wrong with them, field by field.
 * @param {z.AnyZodObject} schema
 * @param {unknown} given
 */
function parseArguments(schema, given) {
  const { data, error } = schema.safeParse(withoutBlanks(schema, given))
  if (data) return { input: data }
  const faults = error?.issues.map((issue) => `${issue.path[0] ?? 'arguments'}: ${issue.message}`).join('; ')
  return { faults: `Wrong arguments. ${faults}. The parameters are ${Object.keys(schema.shape).join(', ')}.` }
}

module.exports = { defineTool, filledText, parseArguments, path, schemaOf, text }

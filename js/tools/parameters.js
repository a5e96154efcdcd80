// The kinds of argument that tools share.
const { z } = require('zod')
const { parsePath } = require('../text/names')

/** @import { Tool } from './types' */

const MAX_TEXT_CHARS = 1024 * 1024
const MAX_PATH_CHARS = 4096
const MAX_WORD_CHARS = 256

/** Its limit is not in the schema, which every request pays for. Half a surrogate pair would be saved as U+FFFD. */
const text = (maxChars = MAX_TEXT_CHARS) => z.string()
  .refine((value) => value.length <= maxChars, `Longer than ${maxChars} characters`)
  .refine((value) => !/\p{Cs}/u.test(value), 'Holds half of a surrogate pair')

/** @param {number} [maxChars] */
const filledText = (maxChars) => text(maxChars).refine(Boolean, 'Must not be empty')

/**
 * As with `text`, the schema leaves the limits out.
 * @param {z.ZodNumber} number
 * @param {number} min
 */
const within = (number, min, max = Infinity) => number
  .refine((value) => value >= min, `Must be at least ${min}`)
  .refine((value) => value <= max, `Must be at most ${max}`)

/** A name or an id. */
const word = () => text(MAX_WORD_CHARS)

const path = () => filledText(MAX_PATH_CHARS).transform(parsePath)

/**
 * Lets the type checker derive a tool's input from its parameters.
 * @template {z.ZodRawShape} Shape
 * @param {Tool<Shape>} tool
 */
const defineTool = (tool) => tool

/** @param {Tool} tool */
const schemaOf = (tool) => z.object({ ...tool.parameters, machine: word().optional() }).strict()

module.exports = { defineTool, filledText, path, schemaOf, text, within, word }

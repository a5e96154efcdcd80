// A call's arguments as models really give them. What has one plain meaning is taken, and the result says how.
const { z } = require('zod')
const { clipLine } = require('../text/bounds')

/** @typedef {Record<string, unknown>} Arguments */

const MAX_QUOTED_CHARS = 60

/**
 * What other agents' tools call each parameter. A name counts only for a tool that has no parameter of that name, and
 * only one that it may stand for. `timeout` is missing because its unit differs between them.
 */
const ALIASES = {
  path: 'file_path filepath file filename target_file absolute_path relative_path directory dir dir_path folder',
  paths: 'path file_path files',
  content: 'contents text file_text file_content data',
  old_text: 'old_string old_str old_content old find search',
  new_text: 'new_string new_str new_content new replace replacement',
  from: 'source src source_path from_path old_path',
  to: 'destination dest dst destination_path to_path new_path',
  offset: 'start_line',
  limit: 'max_lines num_lines line_count',
  encoding: 'charset',
  glob: 'include file_pattern file_glob glob_pattern',
  pattern: 'regex regexp',
  context: 'context_lines',
  command: 'cmd script',
  cwd: 'workdir work_dir working_dir working_directory directory dir',
  timeout_s: 'timeout_sec timeout_secs timeout_seconds',
  background: 'run_in_background is_background',
  tty: 'pty',
  read_only: 'readonly',
  hosts: 'host domains allow_hosts allowed_hosts allowed_domains',
  reason: 'description explanation justification',
  id: 'job_id job change_set_id',
  input: 'keys chars text stdin',
  name: 'filename file_name',
  machine: 'machine_name from_machine source_machine src_machine',
  to_machine: 'destination_machine dest_machine dst_machine target_machine',
}

/** @type {Record<string, string>} */
const SYNONYMS = { stop: 'kill', cancel: 'kill', status: 'output', log: 'output', logs: 'output', read: 'output' }

const NUMBER = /^[+-]?\d+(?:\.\d+)?$/
const NOTHING = /^(?:null|none|undefined)$/
const BOOLEANS = new Map([['true', true], ['1', true], ['false', false], ['0', false]])
const SHELL = /^(?:(?:\/usr)?\/bin\/)?(?:ba)?sh$/

/** @param {unknown} value */
const quote = (value) => clipLine(JSON.stringify(value), MAX_QUOTED_CHARS)

/**
 * @param {unknown} value
 * @returns {value is Arguments}
 */
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value)

/** @param {string} text */
function parseJson(text) {
  try {
    return JSON.parse(text)
  } catch {
    // The schema refuses it by name.
    return text
  }
}

/**
 * @param {z.ZodTypeAny} schema
 * @returns {z.ZodTypeAny} Without what makes it optional, or refines it.
 */
function coreOf(schema) {
  if (schema instanceof z.ZodOptional) return coreOf(schema.unwrap())
  return schema instanceof z.ZodEffects ? coreOf(schema.innerType()) : schema
}

/**
 * The parameter that a name stands for, or else the name in snake case.
 * @param {string} name
 * @param {z.ZodRawShape} shape
 */
function parameterFor(name, shape) {
  const spelled = name.trim().replace(/(?<=[a-z])(?=[A-Z])|[- ]/g, '_').toLowerCase()
  if (Object.hasOwn(shape, spelled)) return spelled
  const meant = Object.entries(ALIASES).filter(([key, names]) => key in shape && names.split(' ').includes(spelled))
  return meant.length === 1 ? meant[0][0] : spelled
}

/**
 * Only a value that reads as it was written: JSON's parser has already rounded a long number.
 * @param {unknown} value
 */
function asJsonFile(value) {
  let isExact = true
  const text = JSON.stringify(value, (_key, item) => {
    if (typeof item === 'number' && Math.abs(item) > Number.MAX_SAFE_INTEGER) isExact = false
    return item
  }, 2)
  return isExact ? `${text}\n` : value
}

/**
 * @param {unknown} value
 * @param {string} key
 * @param {Arguments} given
 */
function asString(value, key, { path }) {
  if (Number.isSafeInteger(value)) return String(value)
  if (key === 'content' && typeof value === 'object' && /\.json$/i.test(String(path))) return asJsonFile(value)
  if (!Array.isArray(value)) return value
  const isShellCall = key === 'command' && value.length === 3 && SHELL.test(value[0]) && /^-l?c$/.test(value[1])
  return isShellCall ? value[2] : value
}

/**
 * The value in the parameter's type, if it plainly is one. Otherwise it is left for the schema to refuse.
 * @param {string} key
 * @param {z.ZodTypeAny} schema
 * @param {Arguments} given
 */
function convert(key, schema, given) {
  const [value, core] = [given[key], coreOf(schema)]
  if (core instanceof z.ZodString) return asString(value, key, given)
  if (typeof value === 'object') return value
  const word = String(value).trim().toLowerCase()
  if (core instanceof z.ZodArray) return /^\[\s*["\]]/.test(word) ? parseJson(String(value)) : value
  if (NOTHING.test(word) && schema.isOptional()) return undefined
  if (core instanceof z.ZodNumber) return typeof value === 'string' && NUMBER.test(word) ? Number(word) : value
  if (core instanceof z.ZodBoolean) return BOOLEANS.get(word) ?? value
  return [word, SYNONYMS[word]].find((option) => core.safeParse(option).success) ?? value
}

/**
 * Replaces the arguments that say the same as a parameter in another way.
 * @param {Arguments} given
 * @param {z.ZodRawShape} shape
 * @returns {Generator<string>} What was assumed.
 */
function* restate(given, shape) {
  const { timeout_ms: timeoutMs, end_line: endLine, offset = 1 } = given
  if ('timeout_s' in shape && given.timeout_s === undefined && NUMBER.test(String(timeoutMs))) {
    given.timeout_s = Number(timeoutMs) / 1000
    delete given.timeout_ms
    yield `timeout_ms as timeout_s ${given.timeout_s}`
  }
  if ('limit' in shape && given.limit === undefined && Number(offset) >= 1 && Number(endLine) >= Number(offset)) {
    given.limit = Number(endLine) - Number(offset) + 1
    delete given.end_line
    yield `end_line as limit ${given.limit}`
  }
}

/**
 * @param {z.ZodRawShape} shape
 * @param {Arguments} typed
 */
function interpret(shape, typed) {
  /** @type {Map<string, unknown>} */
  const values = new Map()
  const [assumed, faults] = /** @type {string[][]} */ ([[], []])
  for (const [name, value] of Object.entries(typed)) {
    const key = parameterFor(name, shape)
    // Models fill an optional field that they do not want with null or an empty string.
    if (value === null || value === undefined) continue
    if (value === '' && Object.hasOwn(shape, key) && shape[key].isOptional()) continue
    if (values.has(key) && values.get(key) !== value) faults.push(`${key}: Given twice, with different values`)
    if (key !== name) assumed.push(`${quote(name)} as ${key}`)
    values.set(key, value)
  }
  const given = Object.fromEntries(values)
  assumed.push(...restate(given, shape))
  for (const key of Object.keys(shape).filter((name) => Object.hasOwn(given, name))) {
    const value = convert(key, shape[key], given)
    if (value === given[key]) continue
    const from = typeof given[key] === 'object' ? key : `${key} ${quote(given[key])}`
    assumed.push(`${from} as ${value === undefined ? 'not given' : quote(value)}`)
    given[key] = value
  }
  return { given, assumed, faults }
}

/**
 * The arguments and what was assumed about them, or else what is wrong with them, field by field.
 * @param {z.AnyZodObject} schema
 * @param {unknown} typed
 * @returns {{ input: Record<string, any>, remarks: string[], faults?: never } | { input?: never, faults: string }}
 */
function parseArguments(schema, typed) {
  const parsed = (typeof typed === 'string' ? parseJson(typed) : typed) ?? {}
  const { given, assumed, faults } = isObject(parsed)
    ? interpret(schema.shape, parsed)
    : { given: parsed, assumed: [], faults: /** @type {string[]} */ ([]) }
  const { data, error } = schema.safeParse(given)
  if (data && !faults.length) return { input: data, remarks: assumed.length ? [`[Took ${assumed.join(', ')}.]`] : [] }
  faults.push(...(error?.issues ?? []).map((issue) => `${issue.path[0] ?? 'arguments'}: ${issue.message}`))
  const parameters = Object.keys(schema.shape).join(', ')
  return { faults: `Wrong arguments. ${faults.join('; ')}. The parameters are ${parameters}.` }
}

module.exports = { parseArguments }

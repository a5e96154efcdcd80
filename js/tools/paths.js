// Paths as models really type them. One that exists is always taken as it is.
const { setImmediate } = require('node:timers/promises')
const { environmentError, isEnvironmentError } = require('../errors')
const { isPlainPath, lookAlikesOf } = require('../text/look-alike')
const { showPath } = require('../text/names')
const { cleanPath } = require('../typed')

/** @import { FileOptions, Machine } from '../..' */
/** @import { Call, Result, Tool } from './types' */

/**
 * @typedef {object} Spelling
 * @property {string} path With each name that has one look-alike replaced by it.
 * @property {boolean} exists
 * @property {string} [asNew] The same, but with the last name as it was typed.
 * @property {string[]} [rivals] The look-alikes of a name that has several.
 * @property {string} [otherCase]
 */

const PATH_PARAMETERS = ['path', 'from', 'to', 'cwd']
const MAX_DEPTH = 32
/** In a larger folder, no look-alike is known to be the only one. */
const MAX_ENTRIES = 10_000
const NAMES_AT_ONCE = 250
const MAX_NAMED = 5

/** @type {[RegExp, string][]} Starts that would make an oddly named file or folder. */
const FALSE_STARTS = [
  [/^[a-z]:[\\/]/i, 'names a Windows drive, and this machine has none'],
  [/^[a-z][a-z\d+]+:\/\//i, 'is an address, not a path'],
  [/^[^/\\:]+:(?=[/\\~])/, 'starts as if with a machine\'s name. Give that as `machine` or `to_machine`'],
  [/^(?:\$\{?\w+\}?|\$env:\w+|%\w+%|~[\w.-]+)(?=[/\\])/, 'starts with something that only a shell expands. Write it out'],
  [/^(["'`]).*\1$/s, 'is in quotes. Leave them out'],
]

/**
 * As `lookAlikesOf`, leaving the event loop free in a large folder.
 * @param {string} name
 * @param {string[]} names
 */
async function findLookAlikes(name, names) {
  if (names.includes(name)) return [name]
  const found = []
  for (let at = 0; at < names.length; at += NAMES_AT_ONCE) {
    if (at) await setImmediate()
    found.push(...lookAlikesOf(name, names.slice(at, at + NAMES_AT_ONCE)))
  }
  return found
}

/** Finds paths on one machine, reading only what the caller may read unasked. */
class Finder {
  #machine
  #options
  #lastName

  /**
   * @param {Machine} machine
   * @param {FileOptions} options
   */
  constructor(machine, options) {
    this.#machine = machine
    this.#options = options
    this.#lastName = machine.os === 'win32' ? /(?<=^|[\\/])([^\\/]+)([\\/]*)$/ : /(?<=^|\/)([^/]+)(\/*)$/
  }

  /** @param {string} path */
  async #exists(path) {
    return !path || Boolean(await this.#machine.stat(path, this.#options))
  }

  /**
   * @param {string} path
   * @returns {Promise<Spelling>}
   */
  async #respell(path, depth = 0) {
    const exists = await this.#exists(path)
    const [ending = '', name, slash] = this.#lastName.exec(path) ?? []
    if (exists || !name || depth === MAX_DEPTH) return { path, exists }
    const folder = await this.#respell(path.slice(0, -ending.length), depth + 1)
    const inFolder = (/** @type {string} */ other) => folder.path + other + slash
    const asNew = inFolder(name)
    if (!folder.exists) return { ...folder, path: asNew, asNew }
    const page = { ...this.#options, limit: MAX_ENTRIES }
    const { entries, total } = await this.#machine.listPage(folder.path || '.', page)
    const names = entries.map((entry) => entry.name)
    const alike = total > names.length ? [] : (await findLookAlikes(name, names)).map(inFolder)
    if (alike.length === 1) return { path: alike[0], exists: true, asNew }
    const [otherCase] = names.filter((other) => other.toLowerCase() === name.toLowerCase()).map(inFolder)
    return { path: asNew, exists: false, otherCase, ...alike.length && { rivals: alike } }
  }

  /**
   * What cannot be looked at is left as typed, for the tool itself to ask about or to report.
   * @param {string} typed
   * @returns {Promise<Spelling>}
   */
  async find(typed) {
    /** @param {string} path */
    const respell = (path) => this.#respell(path).catch((error) => (
      isEnvironmentError(error) ? undefined : Promise.reject(error)
    ))
    const literal = await respell(typed) ?? { path: typed, exists: true }
    const cleaned = cleanPath(typed.replace(/^file:\/\/(?=\/)/, ''))
    const readings = new Set([cleaned, cleaned.replaceAll('\\ ', ' '), cleaned.replaceAll('\\', '/')])
    for (const reading of readings) {
      if (literal.exists || literal.rivals) break
      const other = reading && reading !== typed ? await respell(reading) : undefined
      if (other?.exists) return { path: other.path, exists: true }
    }
    return literal
  }

  /**
   * @param {string} path One that does not exist.
   * @param {(name: string) => boolean} isMachine
   * @returns {Promise<string | undefined>} Why it cannot be meant as it stands.
   */
  async objectionTo(path, isMachine) {
    if (this.#machine.os === 'win32' && /^[a-z]:/i.test(path)) return undefined
    const prefix = /^([^/:]+):/.exec(path)?.[1]
    const start = prefix && isMachine(prefix) ? `${prefix}:/` : path
    const objection = FALSE_STARTS.find(([pattern]) => pattern.test(start))?.[1]
    return objection && !await this.#exists(path.split('/')[0]) ? objection : undefined
  }

  /**
   * @param {string} typed
   * @param {string} found
   */
  async crossesBoundary(typed, found) {
    const [{ zone }, other] = await Promise.all([typed, found].map((path) => this.#machine.resolve(path)))
    return zone !== other.zone || zone === 'protected'
  }
}

/** @param {string} why */
const unclear = (why) => environmentError('INVALID', `Nothing was done: ${why}.`)

/**
 * @param {Finder} finder
 * @param {Record<string, any>} input It is changed.
 * @param {string} key
 * @param {Call} call
 * @returns {Promise<string | undefined>} A remark for the model.
 */
async function correctPath(finder, input, key, { machines }) {
  const typed = input[key]
  const shown = showPath(typed)
  const { path: found, exists, asNew, rivals, otherCase } = await finder.find(typed)
  if (rivals) {
    const names = rivals.slice(0, MAX_NAMED).map(showPath).join(', ')
    throw unclear(`there is no ${shown}, and ${rivals.length} names look like it: ${names}. Give one exactly`)
  }
  const objection = !exists && await finder.objectionTo(typed, (name) => Boolean(machines.summary(name)))
  if (objection) throw unclear(`${shown} ${objection}`)
  // A rename may be meant to change just such a character.
  const path = key === 'to' && found === input.from ? asNew ?? typed : found
  if (path === typed) return otherCase && `[There is ${showPath(otherCase)}, which differs in case.]`
  if (await finder.crossesBoundary(typed, path)) {
    throw unclear(`there is no ${shown}. If you mean ${showPath(path)}, which lies elsewhere, give exactly that`)
  }
  input[key] = path
  return `[Took ${shown} as ${showPath(path)}, which is its spelling on the machine.]`
}

/**
 * Runs a tool on the paths that its arguments plainly mean.
 * @param {Pick<Tool, 'run'>} tool
 * @param {Record<string, any>} given
 * @param {Call} call
 * @param {string[]} remarks What was assumed is added to these, also if the tool then fails.
 * @returns {Promise<Result>}
 */
async function runOnPaths(tool, given, call, remarks) {
  const { permit, inTurn } = call
  const input = { ...given }
  // The tool itself looks for a path that is on another machine.
  const keys = PATH_PARAMETERS.filter((key) => input[key] !== undefined && !input[`${key}_machine`])
  /** In turn, so that parallel calls on one path keep their order. */
  const correct = () => inTurn(() => permit.peek(keys.map((key) => given[key]).join('\n'), async (machine, options) => {
    const finder = new Finder(machine, options)
    for (const key of keys) {
      const remark = await correctPath(finder, input, key, call)
      if (remark) remarks.push(remark)
    }
  }), ['paths', permit.summary.config.name, permit.conversationId])

  // These are looked into only once they were not found, so that they cost no exchange with the machine.
  const isPlain = keys.every((key) => isPlainPath(input[key]))
  if (!isPlain) await correct()
  try {
    return await tool.run(input, call)
  } catch (error) {
    if (!isPlain || !keys.length || !isEnvironmentError(error, 'NOT_FOUND')) throw error
    await correct()
    if (keys.every((key) => input[key] === given[key])) throw error
    return tool.run(input, call)
  }
}

module.exports = { runOnPaths }

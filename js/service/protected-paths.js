// A machine's `protectedPaths` as the runner takes them: plain paths, and patterns for src/workspace/pattern.c.
const { environmentError } = require('../errors')
const { otherReadings, splitPaths } = require('../typed')
const { kindOf } = require('./kinds')

/** @import { LocalConfig, MachineConfig, Warning } from '../..' */

const MAX_PATTERN_NAMES = 60
const WILDCARD = /[*?]|\[[^[\]]+\]/
const VERBATIM_PREFIX = /^\/\/\?\/(UNC\/)?/i

/** @param {MachineConfig} config */
const isOnWindows = (config) => kindOf(config).describe(config).os === 'win32'

/** @param {MachineConfig} config */
const storedOf = (config) => /** @type {Partial<LocalConfig>} */ (config).protectedPaths ?? []

/**
 * An earlier version stored entries as they were typed.
 * @param {MachineConfig} config
 */
const entriesOf = (config) => storedOf(config).flatMap(splitPaths)

/**
 * Cuts an entry before its first name with a wildcard. An ending `/**` adds nothing to a folder.
 * @param {string} entry
 * @param {boolean} isWindows
 */
function split(entry, isWindows) {
  const path = isWindows ? entry.replaceAll('\\', '/').replace(VERBATIM_PREFIX, (_, unc) => (unc ? '//' : '')) : entry
  const all = path.split('/')
  const first = all.findIndex((name) => WILDCARD.test(name))
  if (first < 0) return { base: path, names: [] }
  const names = all.slice(first).filter((name) => name !== '' && name !== '.')
  while (names.at(-1) === '**') names.pop()
  return { base: all.slice(0, first).map((name) => `${name}/`).join(''), names }
}

/**
 * Why an entry would not protect what it seems to, if it would not.
 * @param {string} entry
 * @param {boolean} isWindows
 */
function faultOf(entry, isWindows) {
  const { names } = split(entry, isWindows)
  if (/^[!^]/.test(entry) || (entry.includes('*') && entry.endsWith('$'))) {
    return 'is an exception or a regular expression'
  }
  if (/\{[^{},]*,[^{}]*\}/.test(entry)) return 'has alternatives in braces; give each as an entry of its own'
  if (/^(?:~[^/\\]|\$[{A-Z_a-z]|%\w+%)/.test(entry)) return 'starts with a variable or another user\'s ~'
  if (!isWindows && /\\|^[a-z]:\//i.test(entry)) return 'has a backslash or a drive, and the machine is not Windows'
  if (names.includes('..')) return 'has .. after a wildcard'
  return names.length > MAX_PATTERN_NAMES ? `has over ${MAX_PATTERN_NAMES} names after a wildcard` : undefined
}

/**
 * An earlier version stored such entries unchecked, so a machine may have some.
 * @param {MachineConfig} config
 * @returns {Warning[]}
 */
function unprotectedEntries(config) {
  return entriesOf(config).flatMap((entry) => {
    const fault = faultOf(entry, isOnWindows(config))
    return fault ? [{ reason: 'workspace.bad-pattern', message: `protectedPaths: ${entry} ${fault}` }] : []
  })
}

/** @param {MachineConfig} config */
function refuseUnprotected(config) {
  const [{ reason, message } = {}] = unprotectedEntries(config)
  if (message) throw environmentError('INVALID', message, { field: 'protectedPaths', reason })
}

/**
 * A pattern without a `base` starts at the top of any disk.
 * @param {MachineConfig} config
 */
function protectionOf(config) {
  const isWindows = isOnWindows(config)
  /** @type {string[]} */
  const paths = []
  /** @type {{ base?: string, names: string }[]} */
  const patterns = []
  /** @type {(base: string | undefined, names: string[]) => void} */
  const addPattern = (base, names) => void patterns.push({ base, names: names.slice(0, MAX_PATTERN_NAMES).join('/') })

  const entries = entriesOf(config)
  const others = [...storedOf(config), ...entries.flatMap(otherReadings)].filter((entry) => !faultOf(entry, isWindows))
  for (const entry of new Set([...entries, ...others])) {
    const { base, names } = split(entry, isWindows)
    // As a path, an entry also protects where a link leads.
    if (!/[*?]/.test(entry)) paths.push(entry)
    else if (names.length === 0) paths.push(base || '.')

    const isAnywhere = base === '' && (names.length === 1 || names[0] === '**')
    if (isAnywhere) addPattern(undefined, ['**', ...names])
    else if (names.length > 0) addPattern(base || '.', names)

    const folders = base.split('/').filter((name) => name !== '' && name !== '.')
    const isInWorkspace = !isAnywhere && !/^(?:[/~]|[a-z]:)/i.test(base) && !folders.includes('..')
    if (!isInWorkspace || !Reflect.get(config, 'workspacePerConversation')) continue
    const inEach = [...folders, ...names]
    addPattern('.', ['*', ...inEach.length > 0 ? inEach : ['*']])
  }
  return { paths, patterns }
}

module.exports = { protectionOf, refuseUnprotected, unprotectedEntries }

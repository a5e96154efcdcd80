// Reads an `ssh` command line or the blocks of an ssh_config. Nothing is run, and no file is opened.
const { parseArgs } = require('node:util')
const { parse } = require('shell-quote')

/**
 * An option by its name in ssh_config, in lower case. `typed` is how to quote it if it is not used.
 * @typedef {{ keyword: string, words: string[], typed: string }} Option
 */
/** @typedef {{ patterns: string[], options: Option[] }} Block */

/** @type {Record<string, string>} */
const KEYWORDS = { i: 'identityfile', J: 'proxyjump', l: 'user', p: 'port', W: 'stdioforward' }
const FLAGS_WITH_VALUE = Object.fromEntries([...'BbcDEeFIiJLlmOoPpQRSWw'].map((flag) => (
  [flag, /** @type {const} */ ({ type: 'string', short: flag })]
)))
const WINDOWS_PATH = /(?:\b[a-z]:|[\s"'=][~.]|%|\$[\w:]+)\\[^\s\\]/i
const PROGRAM = String.raw`(?:[^\s$#%>]*[/\\])?ssh(?:\.exe)?\s`
/** In this order, since a prompt may show a folder that is named ssh. */
const COMMAND_STARTS = [`^${PROGRAM}`, String.raw`[$#%>❯]\s*${PROGRAM}`, String.raw`\s${PROGRAM}`]
  .map((source) => new RegExp(source, 'i'))

/**
 * The words up to a comment or the end of the first command. Variables stay as they are.
 * @param {string} line
 */
function splitWords(line) {
  const entries = parse(line, (name) => `$${name}`, { escape: WINDOWS_PATH.test(` ${line}`) ? '^' : '\\' })
    .map((entry) => (typeof entry === 'object' && 'pattern' in entry ? entry.pattern : entry))
  const end = entries.findIndex((entry) => typeof entry !== 'string')
  const rest = entries.splice(end < 0 ? entries.length : end).flatMap((entry) => {
    if (typeof entry === 'string') return entry
    return 'op' in entry ? entry.op : []
  })
  return { words: /** @type {string[]} */ (entries), rest: rest.join(' ') }
}

/**
 * @param {string} line Such as `Port 22` or `Port=22`.
 * @returns {Option}
 */
function readOption(line) {
  const [head, keyword] = /^([^\s=]*)\s*(?:=\s*)?/.exec(line) ?? ['', '']
  const { words, rest } = splitWords(line.slice(head.length))
  return { keyword: keyword.toLowerCase(), words, typed: [keyword, ...words, rest].join(' ').trim() }
}

/**
 * As in OpenSSH, options may follow the destination until a command begins.
 * @param {string[]} args
 */
function readArguments(args) {
  const { tokens } = parseArgs({ args, options: FLAGS_WITH_VALUE, strict: false, tokens: true })
  const [destination, command] = tokens.filter((token) => token.kind === 'positional')
  const end = command?.index ?? args.length
  const options = tokens.flatMap((token) => {
    if (token.kind !== 'option' || token.index >= end) return []
    const { name, rawName, value = '' } = token
    if (name === 'o') return readOption(value)
    const keyword = Object.hasOwn(KEYWORDS, name) ? KEYWORDS[name] : ''
    return { keyword, words: [value], typed: `${rawName} ${value}`.trim() }
  })
  return { destination: destination?.value, options, command: args.slice(end).join(' ') }
}

/**
 * The first `ssh` command in the text, whatever prompt is in front of it.
 * @param {string[]} lines
 */
function readCommand(lines) {
  for (const pattern of COMMAND_STARTS) {
    const line = lines.find((each) => pattern.test(each))
    const start = line && pattern.exec(line)
    if (!start) continue
    const { words, rest } = splitWords(line.slice(start.index + start[0].length))
    const { command, ...parts } = readArguments(words)
    return { ...parts, unread: [command, rest, ...lines.filter((each) => each !== line && !each.startsWith('#'))] }
  }
  return undefined
}

/**
 * Options before the first `Host` are for every host. Those under a `Match` are for none.
 * @param {string[]} lines
 * @returns {Block[]}
 */
function readBlocks(lines) {
  /** @type {Block[]} */
  const blocks = [{ patterns: ['*'], options: [] }]
  for (const option of lines.filter((line) => !line.startsWith('#')).map(readOption)) {
    if (option.keyword === 'host') blocks.push({ patterns: option.words, options: [] })
    else if (option.keyword === 'match') blocks.push({ patterns: [], options: [option] })
    else blocks[blocks.length - 1].options.push(option)
  }
  return blocks
}

/**
 * @param {string} name
 * @param {string} pattern With `*` and `?`.
 */
function matches(name, pattern) {
  // The lengths of `name` that the pattern so far can cover. A regular expression could take years on many stars.
  let ends = [0]
  for (const mark of pattern) {
    ends = mark === '*'
      ? Array.from({ length: name.length + 1 - ends[0] }, (_, offset) => ends[0] + offset)
      : ends.filter((end) => end < name.length && (mark === '?' || mark === name[end])).map((end) => end + 1)
    if (ends.length === 0) return false
  }
  return ends.includes(name.length)
}

/**
 * @param {Block} block
 * @param {string} alias
 */
function appliesTo({ patterns }, alias) {
  const matching = patterns.filter((pattern) => matches(alias.toLowerCase(), pattern.replace(/^!/, '').toLowerCase()))
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'))
}

module.exports = { appliesTo, readArguments, readBlocks, readCommand }

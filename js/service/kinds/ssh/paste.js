// From a pasted `ssh` command or `Host` block to the form's fields.
/** @import { SshConfig } from '../../../..' */
/** @import { Pasted } from '../types' */
/** @import { Block, Option } from './openssh-syntax' */
const { environmentError, isEnvironmentError } = require('../../../errors')
const { cleanWord } = require('../../../typed')
const { DEFAULT_PORT, parseAddress } = require('./address')
const { appliesTo, readArguments, readBlocks, readCommand } = require('./openssh-syntax')

/**
 * `alias` is the name that it was given by, and `hops` are its jump hosts, the first to be reached first.
 * @typedef {{ alias: string, host: string, port?: number, username?: string, key?: string, hops: Server[] }} Server
 */

/** More than may be saved, so that the save explains the limit. */
const MAX_HOPS = 8
const MAX_ALIASES = 64

/** @param {string} problem */
const unreadable = (problem) => environmentError('INVALID', `paste: ${problem}`, { reason: 'ssh.paste-format' })

/**
 * Undoes what input methods, chats and word processors do to a command.
 * @param {string} text
 */
function linesOf(text) {
  const plain = text.replace(/[“”]/g, '"').replace(/[‘’]/g, '\'').replace(/\r\n?/g, '\n').replace(/[^\S\n]/g, ' ')
    .replace(/ [\\`^] *\n/g, ' ').replace(/ [–—−](?=\w)/g, ' -')
  return plain.split('\n').map(cleanWord).filter((line) => line && !line.startsWith('```'))
}

/** Applies options as OpenSSH does, where the first value wins, and remembers which ones it has used. */
class Resolver {
  /** @type {Set<Option>} */
  used = new Set()
  /** @type {Option[]} Those of each `ProxyCommand`. */
  nested = []
  #hops = 0
  #blocks

  /** @param {Block[]} blocks */
  constructor(blocks) {
    this.#blocks = blocks
  }

  /**
   * @param {string} destination
   * @param {Option[]} given
   * @param {Server[]} [hops] In place of its own.
   * @returns {Server}
   */
  resolve(destination, given, hops) {
    const address = parseAddress(destination)
    if (!address) throw unreadable('a host is not a name or an address')
    const alias = destination.replace(/^.*@|:\d+$/g, '')
    const options = [...given, ...this.#blocks.flatMap((block) => (appliesTo(block, alias) ? block.options : []))]
    /** @param {string} keyword */
    const take = (keyword) => {
      const option = options.find((each) => each.keyword === keyword && each.words[0])
      if (option) this.used.add(option)
      return option?.words[0]
    }
    /** @param {string} keyword */
    const isGiven = (keyword) => given.some((option) => option.keyword === keyword)
    const host = parseAddress(take('hostname')?.replaceAll('%h', address.host) ?? address.host)?.host
    if (!host) throw unreadable('a HostName is not a name or an address')
    const port = Number(address.port === undefined || isGiven('port') ? take('port') ?? DEFAULT_PORT : address.port)
    if (!Number.isInteger(port) || port < 1 || port > 65535) throw unreadable('a port is not from 1 to 65535')
    const username = address.username === undefined || isGiven('user') ? take('user') : address.username
    const key = take('identityfile')?.replace(/^%d/, '~').replaceAll('%h', host).replace(/^none$/i, '')
    return { alias, host, port, username, key, hops: hops ?? this.#hopsIn(options) }
  }

  /**
   * @param {Option[]} options
   * @returns {Server[]}
   */
  #hopsIn(options) {
    const option = options.find(({ keyword }) => keyword === 'proxyjump' || keyword === 'proxycommand')
    if (!option) return []
    const isNone = option.words[0]?.toLowerCase() === 'none'
    const jumps = isNone ? [] : this.#jumpsIn(option)
    if (!jumps) return []
    this.used.add(option)
    return jumps.reduce((hops, { destination, options: given }) => {
      if (++this.#hops > MAX_HOPS) throw unreadable('its jump hosts form a loop, or are too many')
      const hop = this.resolve(destination, given, hops.length > 0 ? hops : undefined)
      return [...hop.hops, hop]
    }, /** @type {Server[]} */ ([]))
  }

  /**
   * @param {Option} option
   * @returns {{ destination: string, options: Option[] }[] | undefined} Nothing for another kind of proxy.
   */
  #jumpsIn({ keyword, words }) {
    if (keyword === 'proxyjump') {
      return words.join(',').split(/[,、]/).filter(Boolean).map((destination) => ({ destination, options: [] }))
    }
    const [program = '', ...args] = (words.length === 1 ? words[0].split(' ') : words).filter((word) => word !== 'exec')
    const { destination, options } = readArguments(args)
    const forward = options.find((option) => option.keyword === 'stdioforward' && option.words[0].includes('%h'))
    if (!/(?:^|[/\\])ssh(?:\.exe)?$/i.test(program) || !destination || !forward) return undefined
    this.nested.push(...options.filter((option) => option !== forward))
    return [{ destination, options }]
  }
}

/**
 * The first host that is not another's jump host.
 * @param {Block[]} blocks
 */
function chooseTarget(blocks) {
  const aliases = blocks.flatMap(({ patterns }) => patterns.find((pattern) => !/[*?!]/.test(pattern)) ?? [])
    .slice(0, MAX_ALIASES)
  const hops = aliases.flatMap((alias) => new Resolver(blocks).resolve(alias, []).hops)
  const isHop = (/** @type {string} */ alias) => hops.some((hop) => (
    blocks.some(({ patterns }) => patterns.includes(alias) && patterns.includes(hop.alias))
  ))
  const hostName = blocks[0].options.find((each) => each.keyword === 'hostname')
  return aliases.find((alias) => !isHop(alias)) ?? hostName?.words[0]
}

/** @param {string} text */
function readServer(text) {
  const lines = linesOf(text)
  const isConfig = lines.some((line) => /^host(?:name)?[ =]/i.test(line))
  const blocks = isConfig ? readBlocks(lines) : []
  const command = isConfig ? { destination: chooseTarget(blocks), options: [], unread: [] } : readCommand(lines)
  if (!command?.destination) throw unreadable('expected an ssh command or a Host block that names a host')
  const resolver = new Resolver(blocks)
  const server = resolver.resolve(command.destination, command.options)
  const isUsed = (/** @type {Option} */ option) => resolver.used.has(option)
  /** @param {Option[]} options */
  const unused = (options) => options.filter((option) => !isUsed(option)).map(({ typed }) => typed)
  const ignored = blocks.flatMap(({ patterns, options }) => {
    const isAnotherHost = patterns.length > 0 && !patterns.includes('*') && !options.some(isUsed)
      && ![server, ...server.hops].some(({ alias }) => appliesTo({ patterns, options }, alias))
    return isAnotherHost ? `Host ${patterns.join(' ')}` : unused(options)
  })
  return { server, ignored: [...unused([...command.options, ...resolver.nested]), ...ignored, ...command.unread] }
}

/**
 * An address means one server only from one place, so the saved machine must be behind the hop before it. A first hop
 * that is given by a machine's name brings that machine's own route.
 * @param {Server} hop
 * @param {string | undefined} via
 * @param {SshConfig[]} saved
 */
function findSaved({ alias, host, port, username }, via, saved) {
  const candidates = saved.filter((config) => username === undefined || username === config.username)
  const isOnPort = (/** @type {SshConfig} */ config) => port === (config.port ?? DEFAULT_PORT)
  const named = host === parseAddress(alias)?.host ? candidates.filter(({ name }) => name === alias) : []
  return candidates.find((config) => config.host === host && isOnPort(config) && config.via === via)
    ?? named.find((config) => (port === DEFAULT_PORT || isOnPort(config)) && (!via || config.via === via))
}

/** @param {Server} server */
function spellAddress({ host, port, username }) {
  return `${username ? `${username}@` : ''}${host.includes(':') ? `[${host}]` : host}:${port}`
}

/**
 * What to paste in order to add this server.
 * @param {Server} server
 * @param {string | undefined} via
 */
function spellCommand({ host, port, username, key }, via) {
  const words = ['ssh', ...via ? ['-J', via] : [], username ? `${username}@${host}` : host]
  if (port !== DEFAULT_PORT) words.push('-p', String(port))
  if (key) words.push('-i', /^[\w~./\\:-]+$/.test(key) ? key : `"${key}"`)
  return words.join(' ')
}

/**
 * @param {string} text
 * @param {SshConfig[]} saved
 * @returns {Pasted}
 */
function readPasted(text, saved) {
  let read
  try {
    read = readServer(text)
  } catch (error) {
    throw isEnvironmentError(error) ? error : unreadable('its words cannot be told apart')
  }
  const { alias, host, port, username, key, hops } = read.server
  const missing = []
  /** @type {string[]} */
  const route = []
  /** @type {string | undefined} */
  let via
  for (const hop of hops) {
    const found = findSaved(hop, via, saved)
    if (!found) missing.push(spellCommand(hop, route.join(',')))
    // No machine has such a name, so a save is refused rather than going to the address directly.
    via = found?.name ?? spellAddress(hop)
    route.push(via)
  }
  const values = {
    ...parseAddress(alias)?.host !== host && { name: alias.replace(/[^\p{L}\p{N}_-]/gu, '-') },
    host,
    port: port === DEFAULT_PORT ? '' : String(port),
    ...username && { username },
    ...key && { privateKeyPath: key },
    via: via ?? '',
  }
  return { values, missing, ignored: [...new Set(read.ignored.filter(Boolean))] }
}

module.exports = { readPasted }

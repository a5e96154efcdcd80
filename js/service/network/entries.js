// The entries of `allowHosts` and `allowAddresses`, from what people and models type to the form that the addon reads.
const { isIP } = require('node:net')
const { domainToASCII } = require('node:url')
const { z } = require('zod')
const { isPrivate, within } = require('../../addresses')
const { cleanWord, unwrap } = require('../../typed')
const { because, text } = require('../../validate')

/** @typedef {ReturnType<typeof because>} Fault */

const MAX_HOSTS = 256
const MAX_RANGES = 64
const MAX_LINE_CHARS = 4096
const USUAL_PORTS = ['80', '443']
const NAME = /^(?=.{1,253}$)(?:\w[\w-]{0,62}\.)*\w[\w-]{0,62}$/
const URL_PARTS = /^(?:(?:git\+|sparse\+)?https?:\/\/(?:[^/?#\\]*@)?)?([^/?#\\@]*)(?:[/?#].*)?$/i

const NOT_A_HOST = because('must be a host, such as example.com, *.example.com or example.com:8443', 'network.bad-host')
const NOT_HTTP = because('names a protocol other than HTTP or HTTPS, which alone get through', 'network.not-http')
const TOO_WIDE = because('is too wide; * may only start a name, as in *.example.com', 'network.wildcard')
const A_RANGE = because('is a range of addresses, and not one host', 'network.range-as-host')
const LOCALHOST = because('is the sandbox itself, which needs no permission', 'network.localhost')
const NOT_A_RANGE = because('must be an address or a range, such as 192.168.1.0/24', 'network.bad-range')
const EVERY_ADDRESS = because('would open every private address; give the range that is needed', 'network.any-range')

/**
 * The entries on a line, also one of YAML or JSON. A mark in a URL's path or query is part of that URL.
 * @param {string} line
 */
function split(line) {
  return cleanWord(line).replace(/(?:^|\s)#.*$/gm, '').replace(/^\[(?![\da-f:.]+\])(.*)\]$/is, '$1').replace(/^[-•]\s/gm, '')
    .split(/\s+/)
    .flatMap((word) => word.split(/^[^?]*\?.*=/.test(word) ? /[,;、|](?=https?:|$)/i : /[,;、|]/))
    .map(unwrap)
    .filter(Boolean)
}

/** @param {string} address */
const shortIpv6 = (address) => new URL(`http://[${address}]`).hostname

/** @param {string} address A zone names one of the bot's own interfaces. */
const isIpv6 = (address) => isIP(address) === 6 && !address.includes('%')

/**
 * @param {string} typed Without a port.
 * @returns {string | Fault}
 */
function parseName(typed) {
  if (typed.startsWith('[')) return isIpv6(typed.slice(1, -1)) ? shortIpv6(typed.slice(1, -1)) : NOT_A_HOST
  const [, wildcard, rest] = /^(\*?\.)?(.*?)\.?$/s.exec(typed) ?? []
  if (rest.includes('*')) return TOO_WIDE
  const name = /[%“”‘’]/.test(rest) ? '' : domainToASCII(rest)
  // 010.1 is an address too, and not the one that it seems to be.
  if (!NAME.test(name) || (isIP(name) && (wildcard || name !== rest))) return NOT_A_HOST
  if (/(?:^|\.)localhost$/.test(name)) return LOCALHOST
  if (!wildcard) return name
  return name.includes('.') ? `*.${name}` : TOO_WIDE
}

/**
 * @param {string} typed
 * @param {boolean} [isAlone] Among other words, one without a dot is more likely prose than a host.
 * @returns {string | Fault} `host`, `*.host` or an address, in lower-case ASCII and perhaps with `:port`.
 */
function parseHost(typed, isAlone = true) {
  if (isIpv6(typed)) return shortIpv6(typed)
  if (/^(?!(?:git\+|sparse\+)?https?:)[a-z][\w+.-]*:\/\/|^git@/i.test(typed)) return NOT_HTTP
  if (/^[\da-f.:]+\/\d+$/i.test(typed) && isIP(typed.split('/')[0])) return A_RANGE
  const [, authority = ''] = URL_PARTS.exec(typed) ?? []
  const [, host = '', port] = /^(\[.*\]|[^:]*)(?::(\d{1,5}))?$/.exec(authority) ?? []
  const name = parseName(host)
  if (typeof name !== 'string') return name
  if (!isAlone && !/[.:]/.test(typed)) return NOT_A_HOST
  if (port === undefined) return name
  return Number(port) >= 1 && Number(port) <= 65_535 ? `${name}:${Number(port)}` : NOT_A_HOST
}

/**
 * Clears the bits past the prefix.
 * @param {number[]} parts
 * @param {number} partBits
 * @param {number} prefix
 */
const mask = (parts, partBits, prefix) => parts.map((part, index) => {
  const dropped = Math.min(partBits, Math.max(0, (index + 1) * partBits - prefix))
  return part >> dropped << dropped
})

/**
 * @param {string} address
 * @param {number} prefix
 */
function startOfRange(address, prefix) {
  if (isIP(address) === 4) return mask(address.split('.').map(Number), 8, prefix).join('.')
  const [head, tail = []] = shortIpv6(address).slice(1, -1).split('::').map((half) => half.split(':').filter(Boolean))
  const groups = [...head, ...Array(8 - head.length - tail.length).fill('0'), ...tail].map((hex) => parseInt(hex, 16))
  return shortIpv6(mask(groups, 16, prefix).map((group) => group.toString(16)).join(':')).slice(1, -1)
}

/**
 * @param {string} typed
 * @returns {string | Fault} CIDR.
 */
function parseRange(typed) {
  const stars = /^(?:\d+\.)+((?:\*\.)*\*)$/.exec(typed)?.[1].split('.').length
  const cidr = stars ? `${typed.replaceAll('*', '0')}/${32 - 8 * stars}` : typed
  const [, address = '', given] = /^\[?([^[\]/]*)\]?(?:\/(\d{1,3}))?$/.exec(cidr) ?? []
  const bits = isIpv6(address) ? 128 : isIP(address) === 4 ? 32 : 0
  const prefix = Number(given ?? bits)
  if (typed === '*' || (bits && prefix === 0)) return EVERY_ADDRESS
  return bits && prefix <= bits ? `${startOfRange(address, prefix)}/${prefix}` : NOT_A_RANGE
}

/**
 * A fault names its entry by number, since a pasted URL may hold a password.
 * @param {(typed: string, isAlone: boolean) => string | Fault} parse
 * @param {number} maxEntries
 */
function listOf(parse, maxEntries) {
  const lines = z.preprocess((given) => (typeof given === 'string' ? [given] : given), z.array(z.string()))
  const tooMany = because(`may have at most ${maxEntries} entries`, 'field.out-of-range')
  return lines.transform((given, context) => {
    /** @param {Fault} fault */
    function refuse(fault) {
      context.addIssue({ code: 'custom', ...fault })
      return z.NEVER
    }
    if (given.length > maxEntries) return refuse(tooMany)
    const entries = new Set(/** @type {string[]} */ ([]))
    for (const [index, line] of given.entries()) {
      const words = text(MAX_LINE_CHARS).safeParse(line).success ? split(line) : ['']
      for (const word of words) {
        const entry = parse(word, words.length === 1)
        if (typeof entry !== 'string') return refuse({ ...entry, message: `entry ${index + 1} ${entry.message}` })
        if (entries.add(entry).size > maxEntries) return refuse(tooMany)
      }
    }
    return [...entries]
  })
}

/** @param {number} [maxHosts] */
const hostList = (maxHosts = MAX_HOSTS) => listOf(parseHost, maxHosts)

/** The settings of a kind whose sandboxes can reach named hosts. */
const NETWORK_FIELDS = { allowHosts: hostList().optional(), allowAddresses: listOf(parseRange, MAX_RANGES).optional() }

/** @param {string} entry */
function partsOf(entry) {
  const [, name, port] = /^(.*?)(?::(\d+))?$/.exec(entry) ?? []
  return { name, ports: port ? [port] : USUAL_PORTS }
}

/**
 * Whether the entries allow all that `wanted` would.
 * @param {string[]} entries
 * @param {string} wanted
 */
function allows(entries, wanted) {
  const { name, ports } = partsOf(wanted)
  const matching = entries.map(partsOf).filter((entry) => (
    entry.name === name || (entry.name.startsWith('*.') && name.endsWith(entry.name.slice(1)))
  ))
  return ports.every((port) => matching.some((entry) => entry.ports.includes(port)))
}

/**
 * The entry that would allow a connection, unless none can be written.
 * @param {{ host: string, port: number }} connection
 */
function entryFor({ host, port }) {
  const name = isIpv6(host) ? `[${host}]` : host
  const entry = parseHost(USUAL_PORTS.includes(String(port)) ? name : `${name}:${port}`)
  // A sandbox that asks for ".example.com" must not get a button that allows all below it.
  return typeof entry === 'string' && !entry.startsWith('*') ? entry : undefined
}

/**
 * The first entry that is a private address outside the ranges, and so could never be reached.
 * @param {string[]} entries
 * @param {string[]} [ranges]
 */
function findUnreachable(entries, ranges = []) {
  const isOpened = within(ranges)
  return entries.find((entry) => {
    const address = partsOf(entry).name.replace(/^\[|\]$/g, '')
    return isPrivate(address) && !isOpened(address)
  })
}

module.exports = { NETWORK_FIELDS, allows, entryFor, findUnreachable, hostList }

// Understands a host as people paste it.
const { isIP } = require('node:net')
const { domainToASCII } = require('node:url')
const { environmentError } = require('../../../errors')

const DEFAULT_PORT = 22
const MAX_HOST_LENGTH = 253
const MAX_TYPED_LENGTH = 1024
const ADDRESS = /^(?:ssh:\/\/|ssh )?(?:(?<username>[^\s:/]+)@)?(?<place>[^\s@/]+)\/?$/i
const PORT_OPTION = /(?<!\s)\s+-p\s*(\d+)(?=\s|$)/
const PLACE = /^(?:\[(?<bracketed>[^\]]+)\]|(?<plain>[^:]+))(?::(?<port>\d+))?$/
const HOST_NAME = /^[a-z0-9_][a-z0-9_-]*(?:\.[a-z0-9_-]+)*\.?$/

/**
 * The message never repeats the text, which may hold a password.
 * @param {string} reason
 * @param {string} problem
 */
function badHost(reason, problem) {
  return environmentError('INVALID', `host: ${problem}`, { field: 'host', reason })
}

/**
 * An IP address as it is, a name in lower-case ASCII, or nothing.
 * @param {string} text
 */
function canonicalHost(text) {
  if (isIP(text)) return text
  // The URL parser would read a mistyped address such as 192.168.1 as some other address.
  const name = /^[\p{L}\p{M}\p{N}._-]+$/u.test(text) ? domainToASCII(text) : ''
  return HOST_NAME.test(name) && !isIP(name) && name.length <= MAX_HOST_LENGTH ? name : undefined
}

/**
 * @param {string} typed
 * @returns {{ host: string, port?: number, username?: string } | undefined}
 */
function parseAddress(typed) {
  if (typed.length > MAX_TYPED_LENGTH) return undefined
  const text = typed.normalize('NFKC')
  const { username, place = '' } = ADDRESS.exec(text.replace(PORT_OPTION, ''))?.groups ?? {}
  const { bracketed, plain, port } = isIP(place) ? { plain: place } : PLACE.exec(place)?.groups ?? {}
  const host = canonicalHost(bracketed ?? plain ?? '')
  const [typedPort, otherPort] = [port, PORT_OPTION.exec(text)?.[1]].filter(Boolean).map(Number)
  return host && otherPort === undefined ? { host, username, port: typedPort } : undefined
}

/**
 * Moves a user name and a port that were typed in `host` to their own fields.
 * @param {Record<string, unknown>} input
 */
function splitHost(input) {
  if (typeof input.host !== 'string') return input
  const address = parseAddress(input.host)
  if (!address) throw badHost('ssh.host-format', 'expected a name or an address, perhaps as user@host:port')
  const { host, username = input.username, port = input.port } = address
  if (input.username !== undefined && input.username !== username) {
    throw badHost('ssh.host-conflict', 'it names another user than `username` does')
  }
  // A form fills in the default port by itself.
  if (input.port !== undefined && input.port !== port && input.port !== DEFAULT_PORT) {
    throw badHost('ssh.host-conflict', 'it names another port than `port` does')
  }
  return { ...input, host, ...username === undefined ? {} : { username }, ...port === undefined ? {} : { port } }
}

module.exports = { DEFAULT_PORT, parseAddress, splitHost }

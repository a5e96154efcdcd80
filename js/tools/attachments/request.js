// Requests an attachment's address through Koishi's client and its proxy. A chat platform's own server may be private.
// No other server may lead the bot to a private address, by a redirect or by what its name resolves to.
const dns = require('node:dns/promises')
const { isIP } = require('node:net')
const { isLinkLocal, isPublic, looksPrivate } = require('../../addresses')
const { environmentError } = require('../../errors')

/** @import { Context, HTTP } from 'koishi' */
/** @typedef {{ dispatch(options: { headers: object }, handler: unknown): boolean }} Dispatcher One of undici's. */
/** @typedef {{ ctx: Context, http: HTTP, signal: AbortSignal }} Client */

const REDIRECTS = [301, 302, 303, 307, 308]
const MAX_REDIRECTS = 5
const MAX_ADDRESSES = 3
const CREDENTIALS = ['authorization', 'cookie']
/** Where Node's `fetch` keeps its dispatcher. undici 8 changed their interface, and with it this key. */
const GLOBAL_DISPATCHER = Symbol.for(`undici.globalDispatcher.${parseInt(String(process.versions.undici)) < 8 ? 1 : 2}`)

const notPublic = () => environmentError('IO', 'its address leads to a private one, which the bot does not follow')

/** @param {URL} url */
const hostOf = ({ hostname }) => hostname.replace(/^\[|\]$/g, '')

/**
 * IPv4 first, since a host often has an IPv6 address and no route for it.
 * @param {URL} url
 */
async function resolve(url) {
  const found = await dns.lookup(hostOf(url), { all: true })
  return found.sort((one, other) => one.family - other.family).map(({ address }) => address)
}

/**
 * Sends a request to this very address, through a proxy too. The server and its certificate still see the name.
 * @param {Dispatcher} dispatcher
 * @param {URL} url
 * @param {string} address
 * @returns {Dispatcher}
 */
function pinned(dispatcher, url, address) {
  const { origin } = Object.assign(new URL(url), { hostname: isIP(address) === 6 ? `[${address}]` : address })
  return {
    dispatch(options, handler) {
      const redirected = { ...options, origin, headers: { ...options.headers, host: url.host } }
      return dispatcher.dispatch(redirected, handler)
    },
  }
}

/**
 * One request, whose redirect is not followed.
 * @param {Client} client
 * @param {URL} url
 * @param {{ address?: string, isForeign: boolean }} hop `isForeign`: the client's credentials are not for this server.
 */
function send({ ctx, http, signal }, url, { address, isForeign }) {
  // The newest listener is the last, so it sees the proxy that Koishi has chosen.
  const stopListening = ctx.on('http/fetch-init', (_url, /** @type {any} */ init, config) => {
    if (Reflect.get(config, 'signal') !== signal) return
    if (isForeign) for (const name of CREDENTIALS) init.headers.delete(name)
    if (address) init.dispatcher = pinned(init.dispatcher ?? Reflect.get(globalThis, GLOBAL_DISPATCHER), url, address)
  })
  const options = /** @type {const} */ ({ responseType: 'stream', redirect: 'manual' })
  return http(url.href, { ...options, signal, validateStatus: () => true }).finally(stopListening)
}

/**
 * Resolves the name once, so that it cannot change its answer between the check and the connection.
 * @param {Client} client
 * @param {URL} url
 * @param {boolean} isForeign
 */
async function sendToPublic(client, url, isForeign) {
  /** @type {unknown} */
  let failure = notPublic()
  for (const address of (await resolve(url)).filter(isPublic).slice(0, MAX_ADDRESSES)) {
    try {
      return await send(client, url, { address, isForeign })
    } catch (error) {
      failure = error
    }
  }
  throw failure
}

/**
 * Follows redirects, and gives the last response.
 * @param {Client} client
 * @param {string} address As the chat platform gave it.
 * @param {string[]} configured The operator's settings for that platform. Those that are addresses name its servers.
 */
async function request(client, address, configured) {
  const ownHosts = configured.filter((text) => URL.canParse(text)).map((text) => hostOf(new URL(text)))
  const first = new URL(address)
  let isFromPlatform = true
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!/^https?:$/.test(url.protocol)) throw environmentError('IO', 'it was redirected to what is no web address')
    const host = hostOf(url)
    if (isLinkLocal(host)) throw notPublic()
    /** @type {boolean} */
    const isOwn = isFromPlatform && (looksPrivate(host) || ownHosts.includes(host))
    // Only the name's owner has its certificate. And where a bot needs a proxy, its own DNS may lie about the name.
    const goesByName = isOwn || (url === first && url.protocol === 'https:')
    const isForeign = url.origin !== first.origin
    const response = await (goesByName ? send(client, url, { isForeign }) : sendToPublic(client, url, isForeign))
    const location = response.headers.get('location')
    if (!REDIRECTS.includes(response.status) || !location) return response
    await response.data?.cancel()
    // A name that cannot be resolved earns the next address no trust.
    isFromPlatform = isOwn && !(await resolve(url).catch(() => [])).every(isPublic)
    url = new URL(location, url)
  }
  throw environmentError('IO', `it was redirected more than ${MAX_REDIRECTS} times`)
}

module.exports = { request }

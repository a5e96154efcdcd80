// The addresses of the service and of a proxy, as people paste them.
const { cleanWord } = require('../../../typed')

const PROXY_SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:']
const DOMAIN = /^(?=.{1,253}$)[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?$/

/**
 * @param {string} text
 * @param {string[]} schemes
 * @returns {URL | undefined} Unless it has a password, a query, a fragment or a stray quote.
 */
function parseUrl(text, schemes) {
  const url = URL.canParse(text) && !/[\s?#"`“”‘’]/.test(text) ? new URL(text) : undefined
  return url?.hostname && schemes.includes(url.protocol) && !url.password ? url : undefined
}

/** @param {string} text */
const normalizeDomain = (text) => text.toLowerCase().replace(/^https:\/\/|(?<!\/)\/+$/g, '')

/** @param {string} text */
const isDomain = (text) => DOMAIN.test(text)

/** @param {string} text */
function normalizeServiceUrl(text) {
  const address = text.includes('://') ? text : `https://${text}`
  return (parseUrl(address, ['http:', 'https:'])?.href ?? address).replace(/(?<!\/)\/+$/, '')
}

/** @param {string} text */
const isServiceUrl = (text) => parseUrl(text, ['http:', 'https:'])?.username === ''

/**
 * A password in an address may be escaped, or pasted as it is.
 * @param {string} text
 */
function unescapeLeniently(text) {
  try {
    return decodeURIComponent(text)
  } catch {
    // A stray % stands for itself.
    return text
  }
}

/**
 * Takes the password out of a proxy's address, so that it is stored as a secret.
 * @param {string} text
 * @returns {{ proxy: string, proxyPassword?: string }}
 */
function splitProxy(text) {
  const [, scheme = 'http', login = '', host] = /^(?:(\w+)[:：]\/\/)?(?:(.*)@)?([^@]*)$/s.exec(text) ?? []
  const [, user, password] = /^([^:：]*)(?:[:：](.*))?$/s.exec(login) ?? []
  const account = user && `${encodeURIComponent(unescapeLeniently(user.replace(/\p{Cs}/gu, '')))}@`
  const proxy = `${scheme.toLowerCase()}://${account}${cleanWord(host).replace(/\/$/, '')}`
  return { proxy, ...password && { proxyPassword: unescapeLeniently(password) } }
}

/** @param {string} text */
function isProxy(text) {
  const url = parseUrl(text, PROXY_SCHEMES)
  return url !== undefined && url.pathname.length <= 1
}

module.exports = { isDomain, isProxy, isServiceUrl, normalizeDomain, normalizeServiceUrl, splitProxy }

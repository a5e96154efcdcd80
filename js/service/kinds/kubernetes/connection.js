// From a kubeconfig's context to what the backend needs to reach the API server.
/** @import { Context } from './kubeconfig' */
const { X509Certificate, createPrivateKey } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const querystring = require('node:querystring')
const { messageOf } = require('../../../errors')
const { unusable } = require('./kubeconfig')

const MAX_FILE_BYTES = 1024 * 1024
/** By a kubeconfig's scheme. Go lets a SOCKS proxy resolve the name. */
const PROXY_SCHEMES = new Map([['http:', 'http'], ['https:', 'https'], ['socks5:', 'socks5h'], ['socks5h:', 'socks5h']])

/**
 * Windows PowerShell's `>` writes UTF-16.
 * @param {string} file
 */
function readText(file) {
  try {
    const stats = fs.statSync(file)
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error(`${file} is not a file of at most 1 MiB`)
    const bytes = fs.readFileSync(file)
    const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)]
    return new TextDecoder(encoding).decode(bytes)
  } catch (error) {
    throw unusable('kubernetes.unreadable', messageOf(error))
  }
}

/**
 * The files that a context names, whether or not it would use them.
 * @param {Context} context
 */
function referencesOf({ cluster, user }) {
  const names = [cluster['certificate-authority'], user['client-certificate'], user['client-key'], user.tokenFile]
  return names.flatMap((name) => name ?? [])
}

/** @param {Context} context */
function serverOf({ cluster: { server = '' } }) {
  const address = server.includes('://') ? server.trim() : `https://${server.trim()}`
  const url = URL.canParse(address) && !/[\s?#]/.test(address) ? new URL(address) : undefined
  if (url?.protocol === 'https:' && !url.username && !url.password) return url.href.replace(/(?<!\/)\/+$/, '')
  throw unusable('kubernetes.bad-server', 'server must be an https:// address, without a user name or a query')
}

/** @param {Context} context */
function serverNameOf({ cluster: { 'tls-server-name': name } }) {
  if (name === undefined || /^[\w.-]{1,253}$/.test(name)) return name
  throw unusable('kubernetes.bad-server', 'tls-server-name must be a host\'s name')
}

/** @param {Context} context */
function proxyOf({ cluster: { 'proxy-url': address } }) {
  if (!address) return {}
  const url = URL.canParse(address) ? new URL(address) : undefined
  const scheme = url?.hostname && PROXY_SCHEMES.get(url.protocol)
  if (!url || !scheme || url.password.includes('%00')) {
    throw unusable('kubernetes.bad-server', 'proxy-url must be an http://, https:// or socks5:// address')
  }
  // libcurl's own default for an HTTP proxy is 1080.
  const port = scheme === 'http' && !url.port ? ':80' : ''
  return {
    proxy: `${scheme}://${url.username && `${url.username}@`}${url.host}${port}`,
    proxyPassword: querystring.unescape(url.password) || undefined,
  }
}

/** @param {Context} context */
function refuseUnsupported({ cluster, user }) {
  if (/^(?:true|yes|on|y)$/i.test(cluster['insecure-skip-tls-verify'] ?? '')) {
    throw unusable('kubernetes.insecure', 'insecure-skip-tls-verify is refused; give certificate-authority-data')
  }
  const way = /** @type {const} */ (['exec', 'auth-provider', 'as']).find((key) => user[key])
  if (!way) return
  const remedy = 'apply the plugin\'s manifest, and use its service account\'s token'
  throw unusable('kubernetes.unsupported-login', `a user with "${way}" is not supported; ${remedy}`)
}

/**
 * @param {string | undefined} folder
 * @param {string} key
 * @param {string} name
 */
function locate(folder, key, name) {
  if (folder !== undefined) return path.resolve(folder, name)
  const remedy = 'paste the output of `kubectl config view --minify --flatten`, or set kubeconfigPath'
  throw unusable('kubernetes.names-file', `a pasted one may not name a file, as ${key} does; ${remedy}`)
}

/** @param {string} key */
const hidden = (key) => unusable('kubernetes.redacted', `${key} is hidden; \`kubectl config view\` needs --flatten`)

/**
 * As in kubectl, the data outranks the file.
 * @template T
 * @param {Record<string, unknown>} entry
 * @param {string} key
 * @param {string | undefined} folder
 * @param {(text: string) => T} parse
 */
function readPem(entry, key, folder, parse) {
  const [data, file] = /** @type {(string | undefined)[]} */ ([entry[`${key}-data`], entry[key]])
  if (data === 'DATA+OMITTED' || data === 'REDACTED') throw hidden(`${key}-data`)
  const text = data ? Buffer.from(data, 'base64').toString() : file && readText(locate(folder, key, file))
  if (text === undefined) return undefined
  try {
    return { text: text.trim(), parsed: parse(text.trim()) }
  } catch {
    // OpenSSL's words would add nothing.
    throw unusable('kubernetes.bad-certificate', `${key}${data ? '-data' : ''} is damaged, encrypted or not PEM`)
  }
}

/**
 * @param {Context} context
 * @param {string | undefined} folder
 */
function certificateOf({ user }, folder) {
  const certificate = readPem(user, 'client-certificate', folder, (text) => new X509Certificate(text))
  const key = readPem(user, 'client-key', folder, (text) => createPrivateKey({ key: text, passphrase: '' }))
  if (!certificate && !key) return undefined
  if (key && certificate?.parsed.checkPrivateKey(key.parsed)) return { certificate: certificate.text, key: key.text }
  throw unusable('kubernetes.bad-certificate', 'client-certificate and client-key must both be there, and be a pair')
}

/**
 * As in kubectl, the file outranks the token. The backend reads the file, again and again.
 * @param {Context} context
 * @param {string | undefined} folder
 */
function tokenOf({ user }, folder) {
  const tokenFile = user.tokenFile && locate(folder, 'tokenFile', user.tokenFile)
  const token = (tokenFile ? readText(tokenFile) : user.token)?.trim()
  if (token === undefined) return undefined
  if (token === 'REDACTED') throw hidden('token')
  if (/^[!-~]+$/.test(token)) return tokenFile ? { tokenFile } : { token }
  throw unusable('kubernetes.bad-token', 'the token is empty, or has a space, a line break or a character beyond ASCII')
}

/**
 * @param {Context} context
 * @param {string | undefined} folder Where its relative paths start. Without one it was pasted, and no file is read:
 *   whoever wrote it chose the server too.
 */
function connectionOf(context, folder) {
  refuseUnsupported(context)
  const route = { server: serverOf(context), serverName: serverNameOf(context), ...proxyOf(context) }
  const authorities = readPem(context.cluster, 'certificate-authority', folder, (text) => new X509Certificate(text))
  const [certificate, token] = [certificateOf(context, folder), tokenOf(context, folder)]
  if (certificate || token) return { ...route, authorities: authorities?.text, ...certificate, ...token }
  throw unusable('kubernetes.unsupported-login', 'its user has neither a token nor a client certificate')
}

module.exports = { connectionOf, readText, referencesOf }

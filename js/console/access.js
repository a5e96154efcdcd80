// Who may use the page. It can run anything as the bot, and the console itself checks nothing without plugin-auth.
/** @import { IncomingMessage } from 'node:http' */
/** @import { Client } from '@koishijs/plugin-console' */
/** @import { Context } from 'koishi' */
/** @import { Config } from '../..' */
const net = require('node:net')
const { environmentError } = require('../errors')

const CONSOLE_AUTHORITY = 4
const FORWARDING_HEADER = /^(forwarded|via|x-forwarded-.*|.*-ip)$/

const LOOPBACK = new net.BlockList()
LOOPBACK.addSubnet('127.0.0.0', 8)
LOOPBACK.addAddress('::1', 'ipv6')

/** @param {string} address */
function isLoopback(address) {
  return LOOPBACK.check(address, net.isIPv6(address) ? 'ipv6' : 'ipv4')
}

/**
 * The peer alone proves little: any web page can open a socket to loopback (Origin), a name can be
 * pointed at it (Host), and a proxy on this host speaks for strangers (forwarding headers).
 * @param {IncomingMessage | undefined} request
 */
function isLocalBrowser(request) {
  if (!request || !isLoopback(request.socket.remoteAddress ?? '')) return false
  if (Object.keys(request.headers).some((name) => FORWARDING_HEADER.test(name))) return false
  const { origin = '', host } = request.headers
  if (!URL.canParse(origin)) return false
  const page = new URL(origin)
  return page.host === host && (page.hostname === 'localhost' || isLoopback(page.hostname.replace(/^\[|\]$/g, '')))
}

/**
 * @param {Client} client
 * @param {number} authority
 */
function isSignedInWith({ auth }, authority) {
  return auth !== undefined && auth !== null && auth.expiredAt > Date.now() && auth.authority >= authority
}

/** @param {number} authority */
function needsAuthority(authority) {
  const message = `this needs a console user with authority ${authority}`
  return environmentError('DENIED', message, { reason: 'console.authority' })
}

/**
 * The error for a browser that may not use the page.
 * @param {Context} ctx
 * @param {Pick<Config, 'allowAnonymousConsole'>} config
 * @param {Client} client
 */
function refusalFor(ctx, config, client) {
  if (ctx.get('auth')) return isSignedInWith(client, CONSOLE_AUTHORITY) ? undefined : needsAuthority(CONSOLE_AUTHORITY)
  if (config.allowAnonymousConsole || isLocalBrowser(client.request)) return undefined
  const message = 'without plugin-auth, only a browser on the same host is served'
  return environmentError('DENIED', message, { reason: 'console.not-local' })
}

/**
 * As `refusalFor`, for a stream, which `allowAnonymousConsole` does not open.
 * @param {Context} ctx
 * @param {Client} client
 */
function streamRefusalFor(ctx, client) {
  const refusal = refusalFor(ctx, {}, client)
  if (refusal?.reason === 'console.not-local') refusal.reason = 'console.stream-not-local'
  return refusal
}

/**
 * Throws unless the browser may have a stream. plugin-auth keeps what it knew at the sign-in, so this asks the database
 * whether the user has since lost authority, or signed out in another tab.
 * @param {Context} ctx
 * @param {Client} client
 */
async function confirmStreamAccess(ctx, client) {
  const refusal = streamRefusalFor(ctx, client)
  if (refusal) throw refusal
  if (!client.auth || !ctx.get('auth')) return
  const { id, token } = client.auth
  const [users, tokens] = await Promise.all([
    ctx.database.get('user', { id, authority: { $gte: CONSOLE_AUTHORITY } }, ['id']),
    ctx.database.get('token', { id, token }, ['id']),
  ])
  if (!users.length || !tokens.length) throw needsAuthority(CONSOLE_AUTHORITY)
}

/**
 * Throws unless this admitted browser also ranks as an approver, which may take more than the page does.
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {Client} client
 */
function requireApprover(ctx, { approverAuthority }, client) {
  if (ctx.get('auth') && !isSignedInWith(client, approverAuthority)) throw needsAuthority(approverAuthority)
}

module.exports = { CONSOLE_AUTHORITY, confirmStreamAccess, refusalFor, requireApprover, streamRefusalFor }

// Who may use the page. It can run anything as the bot, and the console itself checks nothing without plugin-auth.
/** @import { IncomingMessage } from 'node:http' */
/** @import { Client } from '@koishijs/plugin-console' */
/** @import { Context } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { Visitor } from './types' */
const net = require('node:net')
const { environmentError } = require('../errors')
const { createSequence } = require('../sequence')
const { hasSignIn } = require('../sign-in')

const CONSOLE_AUTHORITY = 4
/** How soon a silent call or stream ends once its browser has lost access. */
const ACCESS_CHECK_MS = 2000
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

/** @param {number} authority */
function needsAuthority(authority) {
  const message = `this needs a console user with authority ${authority}`
  return environmentError('DENIED', message, { reason: 'console.authority' })
}

/**
 * plugin-auth keeps what it knew at the sign-in, so the database is asked whether the user has since lost authority,
 * or signed out in another tab.
 * @param {Context} ctx
 * @param {Client} client
 * @returns {Promise<Visitor>}
 */
async function signedInUser({ database }, { auth }) {
  if (!auth || auth.expiredAt <= Date.now()) throw needsAuthority(CONSOLE_AUTHORITY)
  const { id, token } = auth
  const [[user], [signIn]] = await Promise.all([
    database.get('user', { id }, ['name', 'authority']),
    database.get('token', { id, token }, ['expiredAt']),
  ])
  const isSignedIn = user && signIn && signIn.expiredAt > Date.now()
  if (!isSignedIn || user.authority < CONSOLE_AUTHORITY) throw needsAuthority(CONSOLE_AUTHORITY)
  return { actor: `console:${user.name || `#${id}`}`, authority: user.authority, accountId: id }
}

/**
 * Who is at this browser. It rejects unless they may use the page at this moment.
 * @param {Context} ctx
 * @param {Pick<Config, 'allowAnonymousConsole'>} config
 * @param {Client} client
 * @returns {Promise<Visitor>}
 */
async function admit(ctx, config, client) {
  if (hasSignIn(ctx)) return signedInUser(ctx, client)
  if (config.allowAnonymousConsole || isLocalBrowser(client.request)) return { actor: 'console', authority: Infinity }
  const message = 'without plugin-auth, only a browser on the same host is served'
  throw environmentError('DENIED', message, { reason: 'console.not-local' })
}

/**
 * As `admit`, for a stream, which `allowAnonymousConsole` does not open.
 * @param {Context} ctx
 * @param {Client} client
 */
function admitToStream(ctx, client) {
  return admit(ctx, {}, client).catch((error) => {
    if (error.reason === 'console.not-local') error.reason = 'console.stream-not-local'
    throw error
  })
}

/**
 * Throws unless this visitor also ranks as an approver, which may take more than the page does.
 * @param {Required<Config>} config
 * @param {Visitor} visitor
 */
function requireApprover({ approverAuthority }, { authority }) {
  if (authority < approverAuthority) throw needsAuthority(approverAuthority)
}

/**
 * Gives a function that runs tasks in order, each after a check that began when it was already waiting. Tasks that
 * wait together share a check, and are dropped if it fails. The function's promise tells when a task's turn is over.
 * @param {() => Promise<unknown>} check
 * @param {(error: unknown) => void} onFailure Of a check or a task.
 */
function createGuard(check, onFailure) {
  const inTurn = createSequence()
  /** @type {(() => void)[]} */
  const waiting = []

  async function runWaiting() {
    const tasks = waiting.splice(0)
    if (tasks.length === 0) return
    await check()
    for (const task of tasks) task()
  }

  return (task = () => {}) => {
    waiting.push(task)
    return inTurn(runWaiting).catch(onFailure)
  }
}

module.exports = { ACCESS_CHECK_MS, CONSOLE_AUTHORITY, admit, admitToStream, createGuard, requireApprover }

// Koishi's console checks nobody unless plugin-auth is on.
/** @import { Context } from 'koishi' */

/** @param {Context} ctx */
const hasSignIn = (ctx) => Boolean(ctx.get('auth'))

/**
 * Whether a console is served that any program on this host can use.
 * @param {Context} ctx
 */
const isConsoleOpen = (ctx) => Boolean(ctx.get('console')) && !hasSignIn(ctx)

/**
 * That console's TCP port, once its server has chosen one.
 * @param {Context} ctx
 */
const openConsolePort = (ctx) => (isConsoleOpen(ctx) ? ctx.get('server')?.port : undefined)

/**
 * Calls the listener after the console, its server or plugin-auth has come or gone.
 * @param {Context} ctx
 * @param {() => void} listener
 */
function onConsoleChange(ctx, listener) {
  ctx.on('internal/service', (name) => {
    if (['auth', 'console', 'server'].includes(name)) listener()
  })
}

module.exports = { hasSignIn, isConsoleOpen, onConsoleChange, openConsolePort }

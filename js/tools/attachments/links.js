// Download links, for the files that a chat platform cannot take.
const fs = require('node:fs/promises')

/** @import { Context } from 'koishi' */
/** @import { Server } from '@koishijs/plugin-server' */
/** @import { Snapshots } from './snapshots' */

const ROUTE = '/chatluna-environment/files/'

/** A link shares the console's origin, so no browser may run or render what it serves. */
const INERT_HEADERS = {
  'Content-Type': 'application/octet-stream',
  'X-Content-Type-Options': 'nosniff',
  'Content-Security-Policy': 'sandbox; default-src \'none\'',
  'Cache-Control': 'no-store',
}

/**
 * What comes before a link's token, if Koishi's server has a public address.
 * @param {Context} ctx
 */
function linkPrefix(ctx) {
  const selfUrl = ctx.get('server')?.config.selfUrl
  return selfUrl ? selfUrl + ROUTE : undefined
}

/** @param {{ status: number, body: unknown }} koa */
function answerNoLink(koa) {
  koa.status = 404
  // Without a body, the console would answer with its page.
  koa.body = '链接不存在或已过期。\nThis link does not exist, or has expired.\n'
}

/**
 * @param {Server} server
 * @param {Snapshots} snapshots
 */
function serveLinks(server, snapshots) {
  server.get(`${ROUTE}:token`, async (koa) => {
    const snapshot = await snapshots.find(koa.params.token)
    // An operator takes a link back by deleting its file.
    const file = snapshot && await fs.open(snapshots.pathOf(snapshot)).catch(() => undefined)
    if (!snapshot || !file) return answerNoLink(koa)
    const { res: response } = koa
    snapshot.readers.add(response.on('close', () => snapshot.readers.delete(response)))
    koa.attachment(snapshot.name)
    koa.set(INERT_HEADERS)
    koa.body = file.createReadStream()
    koa.length = snapshot.size
  })
}

module.exports = { INERT_HEADERS, answerNoLink, linkPrefix, serveLinks }

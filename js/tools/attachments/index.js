// What the tools for files in and out keep between calls.
const path = require('node:path')
const { maxTransferBytes } = require('./limit')
const { serveLinks } = require('./links')
const { RecentAttachments } = require('./recent')
const { Snapshots } = require('./snapshots')

/** @import { Context } from 'koishi' */
/** @import { Config } from '../../..' */

const MAX_SNAPSHOT_BYTES = 1024 * 1024 * 1024

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 */
function startAttachments(ctx, config) {
  const attachments = new RecentAttachments()
  ctx.on('message', (session) => attachments.record(session))
  const folder = path.join(ctx.baseDir, 'data/chatluna-environment/outbox')
  const snapshots = new Snapshots(ctx, folder, Math.max(MAX_SNAPSHOT_BYTES, 2 * maxTransferBytes(config)))
  ctx.inject(['server'], ({ server }) => serveLinks(server, snapshots))
  return { attachments, snapshots }
}

module.exports = { startAttachments }

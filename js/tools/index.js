// The model's tools and its system prompt lines. Everything here ends with the context that it is given.
const { createSequence } = require('../sequence')
const { RecentAttachments } = require('./attachments/recent')
const { edit, write } = require('./files/change')
const { move, remove } = require('./files/rearrange')
const { JobWatcher } = require('./jobs/watcher')
const { registerPrompt } = require('./prompt')
const { registerTool } = require('./register')

/** @import { Parts, Shared, Tool } from './types' */

/** @type {Tool[]} */
const TOOLS = [
  require('./jobs/exec'),
  require('./jobs/job'),
  require('./files/read'),
  write,
  edit,
  require('./files/search'),
  move,
  remove,
  require('./attachments/save'),
  require('./attachments/send'),
]

/**
 * @param {import('koishi').Context} ctx Has the service `chatluna`.
 * @param {Parts} parts
 */
function apply(ctx, parts) {
  /** @type {Shared} */
  const shared = {
    ...parts,
    ctx,
    attachments: new RecentAttachments(),
    watcher: new JobWatcher(ctx, parts.machines),
    inTurn: createSequence(),
  }
  ctx.on('message', (session) => shared.attachments.record(session))
  for (const tool of TOOLS) registerTool(tool, shared)
  registerPrompt(shared)
}

module.exports = { apply }

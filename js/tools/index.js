// The model's tools and its system prompt lines. Everything here ends with the context that it is given.
const { createSequence } = require('../sequence')
const { startAttachments } = require('./attachments')
const { Background } = require('./background')
const { ChatBudget } = require('./budget')
const { createEntry } = require('./call')
const { edit, write } = require('./files/change')
const { CopyQueue } = require('./files/copy-queue')
const { move, remove } = require('./files/rearrange')
const { JobWatcher } = require('./jobs/watcher')
const { describe } = require('./prompt')

/** @import { Parts, Shared, Tool, Toolbox } from './types' */

/** In one conversation. Each may hold megabytes. It is more than the questions that may wait. */
const MAX_CALLS_AT_ONCE = 16
/** On one machine. They run unasked, and each may take 512 MiB there. */
const MAX_READ_ONLY_AT_ONCE = 4

/** @type {Tool[]} */
const TOOLS = [
  require('./jobs/exec'),
  require('./jobs/job'),
  require('./files/read'),
  write,
  edit,
  require('./files/search'),
  move,
  require('./files/copy'),
  remove,
  require('./undo/tool'),
  require('./attachments/save'),
  require('./attachments/send'),
]

/**
 * @param {import('koishi').Context} ctx
 * @param {Parts} parts
 * @returns {Toolbox}
 */
function createToolbox(ctx, parts) {
  const budget = new ChatBudget(parts.config)
  /** @type {Shared} */
  const shared = {
    ...parts,
    ctx,
    ...startAttachments(ctx, parts.config),
    background: new Background(ctx, parts.waker),
    budget,
    copyQueue: new CopyQueue(parts.config),
    watcher: new JobWatcher(ctx, parts, budget),
    inTurn: createSequence(),
    inSlot: createSequence(MAX_CALLS_AT_ONCE),
    inReadOnlySlot: createSequence(MAX_READ_ONLY_AT_ONCE),
  }
  return {
    tools: TOOLS.map((tool) => createEntry(tool, shared)),
    describe: (turn, offered) => describe(turn, offered, shared),
  }
}

module.exports = { createToolbox }

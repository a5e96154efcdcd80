// The jobs whose end is still to be posted, kept so that a restart of the bot loses none.
const { FORMAT } = require('./meta')

/** @import { Context } from 'koishi' */
/** @import { Watch, WatchKey } from '../tools/jobs/types' */

const TABLE = 'chatluna_environment_watch'

/** @param {WatchKey} watch */
const keyOf = ({ machine, conversationId, jobId }) => ({ machine, conversationId, jobId })

/** @param {Context} ctx */
function createWatchStore(ctx) {
  ctx.model.extend(TABLE, {
    machine: 'string(64)',
    conversationId: 'string(128)',
    jobId: 'string(64)',
    format: 'integer',
    chat: 'json',
    suspended: 'boolean',
  }, { primary: ['machine', 'conversationId', 'jobId'] })
  const { database } = ctx
  return {
    /** @returns {Promise<Watch[]>} */
    all: () => database.get(TABLE, {}),
    /** @param {Watch} watch */
    add: (watch) => database.upsert(TABLE, [{ ...watch, format: FORMAT }]),
    /** @param {Watch} watch */
    saveSuspended: (watch) => database.set(TABLE, keyOf(watch), { suspended: watch.suspended }),
    /** @param {WatchKey} watch */
    remove: (watch) => database.remove(TABLE, keyOf(watch)),
  }
}

module.exports = { createWatchStore }

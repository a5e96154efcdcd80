// The jobs whose end is still to be posted, kept so that a restart of the bot loses none.
/** @import { Context } from 'koishi' */
/** @import { Watch, WatchKey } from '../tools/jobs/types' */
const { recordRows } = require('./records')

/** @param {WatchKey} key */
const watchIdOf = ({ machine, conversationId, jobId }) => JSON.stringify([machine, conversationId, jobId])

/** @param {Context} ctx */
function createWatchStore(ctx) {
  const rows = recordRows(ctx, 'watch')
  return {
    /** @returns {Promise<Watch[]>} */
    all: async () => (await rows.load()).map(([, watch]) => watch),
    /** @param {Watch} watch */
    add: (watch) => rows.put(watchIdOf(watch), watch),
    /** @param {Watch} watch */
    update: (watch) => rows.update(watchIdOf(watch), watch),
    /** @param {WatchKey} watch */
    remove: (watch) => rows.remove(watchIdOf(watch)),
  }
}

module.exports = { createWatchStore, watchIdOf }

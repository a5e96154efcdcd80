// A trace of each waiting question, so that its chat can be told if a restart drops it. The call itself is not stored.
/** @import { Context } from 'koishi' */
/** @import { Approval } from '../..' */
/** @import { ChatAddress } from '../chat/address' */
const { createSequence } = require('../sequence')
const { FORMAT } = require('./columns')

/**
 * `detail` is the start and end of its command or paths. `isLogged`: the audit log says that it was dropped.
 * @typedef {Pick<Approval, 'code' | 'tool' | 'machine' | 'action' | 'requester' | 'chat' | 'guildId'> & {
 *   id: string, time: number, detail: string, conversationId: string, address: ChatAddress, isLogged?: boolean
 * }} Trace
 */

const TABLE = 'chatluna_environment_question'

/** @param {Context} ctx */
function openQuestionStore(ctx) {
  ctx.model.extend(TABLE, { id: 'string(36)', format: 'integer', entry: 'text' })
  const { database } = ctx
  // A removal must not overtake the write that it follows, whatever the driver's pool does.
  const inOrder = createSequence()

  return {
    /** @returns {Promise<Trace[]>} */
    load: async () => (await database.get(TABLE, {})).map(({ id, entry }) => ({ ...JSON.parse(entry), id })),
    /** @param {Trace} trace */
    add: ({ id, ...rest }) =>
      inOrder(() => database.create(TABLE, { id, format: FORMAT, entry: JSON.stringify(rest) })),
    /** @param {Trace} trace A removed one stays removed. */
    update: ({ id, ...rest }) => inOrder(() => database.set(TABLE, { id }, { entry: JSON.stringify(rest) })),
    /** @param {Trace} trace */
    remove: ({ id }) => inOrder(() => database.remove(TABLE, { id })),
  }
}

module.exports = { openQuestionStore }

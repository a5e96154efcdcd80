// The machine that each conversation chose with `machine.use`.
/** @import { Context } from 'koishi' */
/** @import { Place } from '../policy/types' */
const { FORMAT } = require('./meta')

/** @typedef {Awaited<ReturnType<typeof openChoices>>} Choices */

const TABLE = 'chatluna_environment_choice'

/** @param {string} conversationId */
const conversationKey = (conversationId) => `conversation:${conversationId}`

/**
 * The keys that can hold a place's choice, the deciding one first. A choice made before the chat
 * has a conversation is kept under the chat.
 * @param {Place} place
 */
function keysOf({ chat, conversationId }) {
  return [...conversationId ? [conversationKey(conversationId)] : [], `chat:${chat}`]
}

/** @param {Context} ctx */
async function openChoices(ctx) {
  ctx.model.extend(TABLE, { place: 'string', format: 'unsigned', machine: 'string' }, { primary: 'place' })
  const rows = await ctx.database.get(TABLE, {})
  const choices = new Map(rows.map(({ place, machine }) => [place, machine]))

  /** @param {string[]} keys */
  async function erase(keys) {
    for (const place of keys.filter((key) => choices.has(key))) {
      await ctx.database.remove(TABLE, { place })
      choices.delete(place)
    }
  }

  return {
    /** @param {Place} place */
    get: (place) => keysOf(place).map((key) => choices.get(key)).find(Boolean),

    /**
     * @param {Place} place
     * @param {string} [machine]
     */
    async set(place, machine) {
      const keys = keysOf(place)
      if (machine === undefined) return erase(keys)
      await ctx.database.upsert(TABLE, [{ place: keys[0], format: FORMAT, machine }])
      choices.set(keys[0], machine)
    },

    /** @param {string} conversationId */
    forgetConversation: (conversationId) => erase([conversationKey(conversationId)]),

    /** @param {string} machine */
    forgetMachine: (machine) => erase([...choices.keys()].filter((key) => choices.get(key) === machine)),
  }
}

module.exports = { openChoices }

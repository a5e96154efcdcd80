// The machine that each conversation chose with `machine.use`.
/** @import { Context, Session } from 'koishi' */
/** @import { Records } from '../store/records' */
const { chatIdOf } = require('../chat/identity')
const { openRecords } = require('../store/records')
const { fullIdOf } = require('./character')

/** @typedef {{ session: Session, conversationId?: string, isCharacter?: boolean }} Place */

/** @param {string} conversationId */
const conversationKey = (conversationId) => `conversation:${conversationId}`

/**
 * The keys that can hold a place's choice, the deciding one first. A choice made before the chat has a conversation
 * is kept under the chat. Format 1 kept that without the group, and such a one still counts.
 * @param {Place} place
 */
function keysOf({ session, conversationId, isCharacter }) {
  const conversations = [...isCharacter ? [fullIdOf(session)] : [], ...conversationId ? [conversationId] : []]
  return [...conversations.map(conversationKey), `channel:${chatIdOf(session)}`, `chat:${session.cid}`]
}

/** @param {Context} ctx */
async function openChoices(ctx) {
  /** @type {Records<string>} */
  const choices = await openRecords(ctx, 'choice')

  return {
    /** @param {Place} place */
    get: (place) => keysOf(place).map((key) => choices.all.get(key)).find(Boolean),

    /**
     * @param {Place} place
     * @param {string} [machine] Without one, it returns to the scene's default.
     */
    async set(place, machine) {
      const keys = keysOf(place)
      // Nothing says beforehand whether a character will answer here.
      const ofCharacter = ctx.get('chatluna_character') ? [conversationKey(fullIdOf(place.session))] : []
      if (machine === undefined) await Promise.all([...keys, ...ofCharacter].map(choices.delete))
      else for (const key of new Set([keys[0], ...ofCharacter])) await choices.set(key, machine)
    },

    /** @param {string} conversationId */
    forgetConversation: (conversationId) => choices.delete(conversationKey(conversationId)),

    /** @param {string} machine */
    async forgetMachine(machine) {
      for (const [key, chosen] of choices.all) if (chosen === machine) await choices.delete(key)
    },
  }
}

module.exports = { openChoices }

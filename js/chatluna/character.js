// chatluna-character talks in a chat without any of ChatLuna's conversations, and makes up an id of its own.
/** @import { Context, Session } from 'koishi' */
/** @import { Records } from '../store/records' */
const { createSequence } = require('../sequence')
const { openRecords } = require('../store/records')

/** @param {Session} session */
const bareIdOf = ({ isDirect, userId, guildId, channelId }) => (isDirect ? userId : guildId ?? channelId)

/**
 * The id that its newer versions give. Up to 0.0.203 it is the bare one, which user 555 shares with group 555.
 * @param {Session} session
 */
const fullIdOf = (session) => `${session.platform}:${session.isDirect ? 'private' : 'guild'}:${bareIdOf(session)}`

/** @param {Context} ctx */
async function openCharacters(ctx) {
  /** @type {Records<string>} The full id of the chat that has each bare one, and so what is stored under it. */
  const aliases = await openRecords(ctx, 'alias')
  /** @type {Records<string>} By full id: the conversation, in each chat where a character spoke last. */
  const speaking = await openRecords(ctx, 'character')
  const inTurn = createSequence()

  return {
    /**
     * Notes who is answering in this chat.
     * @param {Session} session
     * @param {string} given
     * @returns {Promise<{ conversationId: string, isCharacter: boolean }>} An id that no other chat has.
     */
    async identify(session, given) {
      const fullId = fullIdOf(session)
      const isBare = given === bareIdOf(session)
      if (!isBare && given !== fullId) {
        await speaking.delete(fullId)
        return { conversationId: given, isCharacter: false }
      }
      if (isBare) await inTurn(() => aliases.all.has(given) || aliases.set(given, fullId))
      const conversationId = aliases.all.get(given) === fullId ? given : fullId
      // Parallel calls would each insert the row.
      await inTurn(() => speaking.all.get(fullId) === conversationId || speaking.set(fullId, conversationId))
      return { conversationId, isCharacter: true }
    },

    /** @param {Session} session */
    current: (session) => (ctx.get('chatluna_character') ? speaking.all.get(fullIdOf(session)) : undefined),
  }
}

module.exports = { fullIdOf, openCharacters }

// Who speaks in a session, and where, as the plain values that the policy takes.
/** @import { Session } from 'koishi' */
/** @import { Participant } from '../policy/types' */
const { chatOf, showChat } = require('../policy/people')

/**
 * @param {Session} session
 * @returns {Participant} Its `userId` is empty when nobody can be held to the message.
 */
function participantOf(session) {
  const { platform, channelId, guildId } = session
  const userId = Reflect.get(session.author ?? {}, 'anonymous') ? '' : session.userId ?? ''
  const speaker = { platform, userId, channelId, guildId, direct: Boolean(session.isDirect) }
  return { speaker, name: session.username ?? userId }
}

/**
 * As `session.cid`, but with the group.
 * @param {Session} session
 */
const chatIdOf = (session) => showChat(chatOf(participantOf(session).speaker))

module.exports = { chatIdOf, participantOf }

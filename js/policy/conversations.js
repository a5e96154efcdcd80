// All of the policy that needs ChatLuna. Without it there are no turns, and the rest still works.
/** @import { Context } from 'koishi' */
/** @import { Machines } from '../service/types' */
/** @import { Choices } from '../store/choices' */
/** @import { Turns } from './turns' */
/** @import { Conversations } from './types' */
const { roomOf, usesRooms, watchDeletions } = require('./rooms')

/**
 * @param {Context} ctx
 * @param {{ machines: Machines, choices: Choices, turns: Turns }} parts
 * @returns {Conversations}
 */
function createConversations(ctx, { machines, choices, turns }) {
  /** @param {string} conversationId */
  async function forget(conversationId) {
    await choices.forgetConversation(conversationId)
    const isolated = machines.summaries().filter((summary) => summary.isolated)
    await Promise.all(isolated.map(async ({ config: { name } }) => {
      const sandboxes = await machines.sandboxes(name)
      const hasOne = sandboxes.some((sandbox) => sandbox.conversationId === conversationId)
      if (hasOne) await machines.close(name, conversationId)
    }))
  }

  ctx.inject(['chatluna', 'database'], (scoped) => turns.watch(scoped, watchDeletions(scoped, forget).witness))

  return {
    async locate(session) {
      const chat = session.cid
      const inGroup = !session.isDirect
      if (!usesRooms(ctx)) return { chat, conversationId: turns.recentConversation(session), shared: inGroup }
      const room = await roomOf(ctx, session)
      const isOwn = !room || (room.visibility === 'private' && room.roomMasterId === session.userId)
      return { chat, conversationId: room?.conversationId ?? undefined, shared: inGroup || !isOwn }
    },
    isModelTurn: (session) => turns.has(session),
    choice: choices.get,
    choose: choices.set,
  }
}

module.exports = { createConversations }

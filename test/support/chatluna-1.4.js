// ChatLuna 1.4 is not installed for the tests, so this gives a running 1.3 the shapes of its source:
// its two tables, two methods of `conversation`, and the `configurable` of its agents.
const { randomUUID } = require('node:crypto')

function imitateChatLuna14({ app }) {
  const { database } = app
  app.model.extend('chatluna_conversation', { id: 'string', bindingKey: 'string' })
  const fields = { bindingKey: 'string', activeConversationId: 'string' }
  app.model.extend('chatluna_binding', fields, { primary: 'bindingKey' })

  const bindingKeyOf = ({ platform, selfId, isDirect, userId, guildId }) =>
    (isDirect ? `personal:${platform}:${selfId}:direct:${userId}` : `shared:${platform}:${selfId}:${guildId}`)

  app.chatluna.conversation = {
    async getConversation(id) {
      const [[conversation], [room]] = await Promise.all([
        database.get('chatluna_conversation', id), database.get('chathub_room', { conversationId: id }),
      ])
      return conversation && { ...room, ...conversation }
    },

    async resolveConversation(session, { mode = 'context', conversationId } = {}) {
      const bindingKey = bindingKeyOf(session)
      const [binding] = await database.get('chatluna_binding', { bindingKey })
      const [conversation = null] = await database.get('chatluna_conversation', binding?.activeConversationId ?? '')
      const isHarmless = mode === 'context' || (conversation && conversation.id === conversationId)
      if (!isHarmless) throw new Error(`the mode ${mode} may create, restore or switch a conversation`)
      return { mode, bindingKey, conversation, conversationId: conversation?.id ?? null }
    },
  }

  const switchTo = (chat, id) =>
    database.upsert('chatluna_binding', [{ bindingKey: bindingKeyOf(chat.session()), activeConversationId: id }])

  return {
    switchTo,

    /** Makes the chat's room its current conversation, so that a turn can run in it. */
    async adopt(chat) {
      const id = await chat.conversationId()
      await database.create('chatluna_conversation', { id, bindingKey: bindingKeyOf(chat.session()) })
      await switchTo(chat, id)
    },

    /** As `chatluna.clear` and `chatluna.new`. Gives the new conversation's id. */
    async clear(chat) {
      const id = randomUUID()
      await database.create('chatluna_conversation', { id, bindingKey: bindingKeyOf(chat.session()) })
      await switchTo(chat, id)
      return id
    },
  }
}

/** The `configurable` of a main agent, or with `parentConversationId` of a sub-agent. */
function agentOf(session, conversationId, { parentConversationId, toolMask } = {}) {
  const subagentContext = parentConversationId && { parentConversationId, toolMask }
  const kind = subagentContext ? 'subagent' : 'main'
  return { session, agentContext: { kind, conversationId, source: 'chatluna', toolMask, subagentContext } }
}

module.exports = { agentOf, imitateChatLuna14 }

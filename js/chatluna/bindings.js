// ChatLuna 1.4 binds each chat to its current conversation. Its types cannot be installed beside 1.3's.
/** @import { Context, Session } from 'koishi' */
/** @import { WakeTarget } from './types' */
const { randomUUID } = require('node:crypto')
const { h } = require('koishi')
const { loggerOf } = require('../logger')

/**
 * @typedef {object} ConversationService
 * @property {(session: Session, options: { mode: 'context' | 'active' }) => Promise<{
 *   conversation?: { id: string, bindingKey: string } | null, bindingKey: string
 * }>} resolveConversation The mode `context` creates nothing.
 * @property {(id: string) => Promise<{
 *   bindingKey: string, chatMode: string, model: string, preset: string
 * } | undefined>} [getConversation]
 */

/** Its versions differ in the name. */
const DELETION_EVENTS = ['chatluna/after-conversation-delete', 'chatluna/conversation-after-delete']

/**
 * @param {Context} ctx
 * @param {Session} session
 * @returns {Promise<{ conversationId?: string, isOwn: boolean }>}
 */
async function currentBinding(ctx, session) {
  /** @type {ConversationService | undefined} */
  const service = Reflect.get(ctx.get('chatluna') ?? {}, 'conversation')
  if (!service) return { isOwn: true }
  const options = /** @type {const} */ ({ mode: 'context', useRoutePresetLane: true })
  const { conversation, bindingKey } = await service.resolveConversation(session, options)
  // A user can switch to a conversation that someone else has shared with them.
  const isOwn = bindingKey.startsWith('personal:')
    && (conversation?.bindingKey ?? bindingKey).split(':preset:')[0] === bindingKey.split(':preset:')[0]
  return { conversationId: conversation?.id, isOwn }
}

/**
 * The calls are those by which ChatLuna wakes the parent of a background agent. Only a chat's current conversation is
 * woken, so that resolving it cannot switch the chat.
 * @param {Context} ctx It has `chatluna`.
 * @param {string} conversationId
 * @returns {Promise<WakeTarget | undefined>}
 */
async function conversationToWake(ctx, conversationId) {
  /** @type {ConversationService | undefined} */
  const service = Reflect.get(ctx.chatluna, 'conversation')
  const conversation = await service?.getConversation?.(conversationId)
  if (!service || conversation?.chatMode !== 'plugin') return undefined
  const { bindingKey, model, preset } = conversation
  return {
    model,
    preset,
    admits: async (session) => (await currentBinding(ctx, session)).conversationId === conversationId,
    async send(session, text) {
      const options = /** @type {const} */ ({ mode: 'active', bindingKey, conversationId })
      const resolved = await service.resolveConversation(session, options)
      if (resolved.conversation?.id !== conversationId) return
      const message = [h.text(text)]
      await ctx.chatluna.chatChain.receiveCommand(session, 'chat', {
        message,
        inputMessage: await ctx.chatluna.messageTransformer.transform(session, message, model),
        messageId: randomUUID(),
        conversation: resolved,
        triggerWakeup: { requestId: randomUUID(), source: { kind: 'chatluna-environment' } },
      })
    },
  }
}

/**
 * Whether it is one of ChatLuna's conversations, and no chat's current one. `chatluna.clear` leaves one so.
 * @param {Context} ctx
 * @param {string} id
 */
async function isLeftBehind({ database, model: { tables } }, id) {
  if (!('chatluna_conversation' in tables && 'chatluna_binding' in tables)) return false
  /** @type {(table: any, query: object) => Promise<boolean>} */
  const exists = async (table, query) => (await database.get(table, query)).length > 0
  return await exists('chatluna_conversation', { id })
    && !await exists('chatluna_binding', { activeConversationId: id })
}

/**
 * @param {Context} ctx
 * @param {(conversationId: string) => Promise<void>} onDeleted
 */
function watchDeletions(ctx, onDeleted) {
  for (const event of DELETION_EVENTS) {
    ctx.on(/** @type {any} */ (event), (/** @type {{ conversation?: { id?: unknown } }} */ { conversation }) => {
      if (typeof conversation?.id !== 'string' || !conversation.id) return
      onDeleted(conversation.id).catch((error) => {
        loggerOf(ctx).warn('cannot clean up after a deleted conversation:', error)
      })
    })
  }
}

module.exports = { conversationToWake, currentBinding, isLeftBehind, watchDeletions }

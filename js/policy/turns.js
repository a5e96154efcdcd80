// Who has spoken in each of the model's turns. ChatLuna merges other people's messages into a
// running turn, and queued messages of people who share a nickname, and then shows tools one session.
/** @import { Context, Session } from 'koishi' */
/** @import { BaseMessage } from '@langchain/core/messages' */
/** @import { Participant, Turn } from './types' */
const { cidOf, participantOf, uidOf } = require('./people')

/** Ahead of every other prompt stage, so that they can ask who has spoken. */
const FIRST = Number.MIN_SAFE_INTEGER
const MAX_RECENT_CHATS = 1000
const SIGNATURE = 'chatluna-environment speaker'

/** @param {Participant} participant */
const keyOf = ({ speaker }) => JSON.stringify([uidOf(speaker), cidOf(speaker)])

/**
 * @param {unknown} holder
 * @param {string} key
 */
function stringAt(holder, key) {
  const value = holder && typeof holder === 'object' ? Reflect.get(holder, key) : undefined
  return typeof value === 'string' && value ? value : undefined
}

/**
 * A sub-agent works for the conversation that started it. ChatLuna 1.4 has the id in `agentContext`.
 * @param {Turn['configurable']} configurable
 */
function conversationIdOf(configurable = {}) {
  return stringAt(configurable.subagentContext, 'parentConversationId')
    ?? stringAt(configurable.agentContext, 'conversationId')
    ?? stringAt(configurable, 'conversationId')
}

/**
 * The authors of one message. A message from before this plugin was loaded has only a user id.
 * @param {BaseMessage} message
 * @param {Participant} starter
 * @returns {Participant[]}
 */
function authorsOf({ additional_kwargs: extras = {}, id, name }, starter) {
  const signatures = Object.getOwnPropertySymbols(extras).filter(({ description }) => description === SIGNATURE)
  if (signatures.length) return signatures.map((signature) => Reflect.get(extras, signature))
  return id ? [{ speaker: { ...starter.speaker, userId: id }, name: name ?? id }] : []
}

class Turns {
  /**
   * By the event of the message that started the turn, since a session may come wrapped in proxies.
   * @type {WeakMap<object, Map<string, Participant>>}
   */
  #participants = new WeakMap()
  /** @type {Map<string, string>} */
  #recentConversations = new Map()

  /**
   * @param {Context} ctx It has `chatluna`.
   * @param {(conversationId: string) => void} onConversation Called before each request to the model.
   */
  watch(ctx, onConversation) {
    // Symbol keys survive ChatLuna's merging of messages, and reach neither its database nor a model.
    ctx.effect(() => ctx.chatluna.messageTransformer.before(async (session, _elements, message) => {
      message.additional_kwargs = { ...message.additional_kwargs, [Symbol(SIGNATURE)]: participantOf(session) }
    }))
    ctx.effect(() => ctx.chatluna.contextManager.pipeline('system_prompts', async (runtime, next) => {
      const session = runtime.configurable?.session
      const conversationId = conversationIdOf(runtime.configurable)
      if (session) this.#hear(session, [runtime.input, runtime.agentScratchpad].flat())
      if (session && conversationId) {
        this.#remember(session, conversationId)
        onConversation(conversationId)
      }
      await next()
    }, FIRST))
  }

  /**
   * @param {Session} session
   * @param {(BaseMessage | undefined)[]} messages
   */
  #hear(session, messages) {
    const starter = participantOf(session)
    const participants = this.#participants.get(session.event) ?? new Map([[keyOf(starter), starter]])
    this.#participants.set(session.event, participants)
    for (const message of messages) {
      if (message?.getType?.() !== 'human') continue
      for (const author of authorsOf(message, starter)) participants.set(keyOf(author), author)
    }
  }

  /**
   * @param {Session} session
   * @param {string} conversationId
   */
  #remember(session, conversationId) {
    const recent = this.#recentConversations
    const key = keyOf(participantOf(session))
    recent.delete(key)
    recent.set(key, conversationId)
    const [oldest] = recent.keys()
    if (recent.size > MAX_RECENT_CHATS) recent.delete(oldest)
  }

  /**
   * @param {Session} session
   * @returns {Participant[]} The session's own user comes first.
   */
  participants(session) {
    return [...this.#participants.get(session.event)?.values() ?? [participantOf(session)]]
  }

  /** @param {Session} session */
  has(session) {
    return this.#participants.has(session.event)
  }

  /**
   * The conversation in which this user last spoke to the model in this chat, since the plugin was loaded.
   * @param {Session} session
   */
  recentConversation(session) {
    return this.#recentConversations.get(keyOf(participantOf(session)))
  }
}

module.exports = { Turns, conversationIdOf }

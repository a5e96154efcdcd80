// Who has spoken in each of the model's turns. ChatLuna merges other people's messages into a
// running turn, and queued messages of people who share a nickname, and then shows tools one session.
/** @import { Context, Session } from 'koishi' */
/** @import { BaseMessage } from '@langchain/core/messages' */
/** @import { Participant } from '../policy/types' */
const { participantOf } = require('../chat/identity')
const { readContext } = require('./context')

/** @typedef {Participant & { isFilteredOut?: boolean }} Author */
/** @typedef {{ authors: Map<string, Author>, conversationId?: string }} Turn */

/** Ahead of every other prompt stage, so that they can ask who has spoken. */
const FIRST = Number.MIN_SAFE_INTEGER
const SIGNATURE = 'chatluna-environment speaker'
const SUBAGENT_PREFIX = 'subagent:'

/** @param {Author} author */
const keyOf = ({ speaker, isFilteredOut }) => JSON.stringify([speaker, isFilteredOut])

/**
 * The authors of one message. A message from before this plugin was loaded has only a user id.
 * @param {BaseMessage} message
 * @param {Author} starter
 * @returns {Author[]}
 */
function authorsOf({ additional_kwargs: extras = {}, id, name }, starter) {
  const signatures = Object.getOwnPropertySymbols(extras).filter(({ description }) => description === SIGNATURE)
  if (signatures.length) return signatures.map((signature) => Reflect.get(extras, signature))
  return id ? [{ ...starter, speaker: { ...starter.speaker, userId: id }, name: name ?? id }] : []
}

class Turns {
  /**
   * By the event of the message that started the turn, since a session may come wrapped in proxies.
   * @type {WeakMap<object, Turn>}
   */
  #turns = new WeakMap()
  #ctx

  /** @param {Context} ctx Its filter is the plugin's. */
  constructor(ctx) {
    this.#ctx = ctx
  }

  /**
   * @param {Session} session
   * @returns {Author}
   */
  #authorOf(session) {
    return { isFilteredOut: !this.#ctx.filter(session), ...participantOf(session) }
  }

  /**
   * @param {Context} ctx It has `chatluna`.
   * @param {(conversationId: string) => Promise<unknown>} onRequest Before each one to the model.
   */
  watch(ctx, onRequest) {
    // Symbol keys survive ChatLuna's merging of messages, and reach neither its database nor a model.
    ctx.effect(() => ctx.chatluna.messageTransformer.before(async (session, _elements, message) => {
      message.additional_kwargs = { ...message.additional_kwargs, [Symbol(SIGNATURE)]: this.#authorOf(session) }
    }))
    ctx.effect(() => ctx.chatluna.contextManager.pipeline('system_prompts', async (runtime, next) => {
      const { session, conversationId: given } = readContext(runtime.configurable)
      if (session) {
        const turn = this.#hear(session, [runtime.input, runtime.agentScratchpad].flat())
        turn.conversationId = this.conversationOf(session, given)
        if (turn.conversationId) await onRequest(turn.conversationId)
      }
      await next()
    }, FIRST))
  }

  /**
   * @param {Session} session
   * @param {(BaseMessage | undefined)[]} messages
   */
  #hear(session, messages) {
    const starter = this.#authorOf(session)
    /** @type {Turn} */
    const turn = this.#turns.get(session.event) ?? { authors: new Map() }
    this.#turns.set(session.event, turn)
    for (const message of messages) {
      if (message?.getType?.() !== 'human') continue
      for (const author of authorsOf(message, starter)) turn.authors.set(keyOf(author), author)
    }
    return turn
  }

  /**
   * A sub-agent's sub-agent is told only its parent's id, but all of them have the turn's session.
   * @param {Session} session
   * @param {string | undefined} given
   */
  conversationOf(session, given) {
    return given?.startsWith(SUBAGENT_PREFIX) ? this.#turns.get(session.event)?.conversationId : given
  }

  /**
   * @param {Session} session
   * @returns {Author[]} The session's own user comes first.
   */
  authors(session) {
    const starter = this.#authorOf(session)
    return [...new Map([[keyOf(starter), starter], ...this.#turns.get(session.event)?.authors ?? []]).values()]
  }

  /** @param {Session} session */
  has(session) {
    return this.#turns.has(session.event)
  }
}

module.exports = { Turns }

// Who has spoken in each of the model's turns. ChatLuna merges other people's messages into a
// running turn, and queued messages of people who share a nickname, and then shows tools one session.
/** @import { Context, Session } from 'koishi' */
/** @import { BaseMessage } from '@langchain/core/messages' */
/** @import { Participant } from '../policy/types' */
const { randomBytes } = require('node:crypto')
const { participantOf } = require('../chat/identity')
const { readContext } = require('./context')

/** @typedef {{ authors: Participant[], onHeard?(): void, isHeard: boolean, isAnswered?: boolean }} Wake */
/** @typedef {Participant & { isFilteredOut?: boolean, wake?: Wake }} Author */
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

/**
 * @param {Wake} wake
 * @returns {Author[]}
 */
const authorsOfWake = (wake) => wake.authors.map((author) => ({ ...author, isFilteredOut: false, wake }))

class Turns {
  /**
   * By the event of the message that started the turn, since a session may come wrapped in proxies.
   * @type {WeakMap<object, Turn>}
   */
  #turns = new WeakMap()
  /** @type {WeakMap<object, Wake>} By the event of a session that no message started. */
  #wakes = new WeakMap()
  /** @type {Map<string, Wake[]>} The conversations in which a turn runs, with the wakes that it has heard. */
  #running = new Map()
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
   * @param {(conversationId: string, hasPerson: boolean) => Promise<unknown>} onRequest Before each one to the model.
   *   `hasPerson` is whether the turn has a message that a person wrote.
   */
  watch(ctx, onRequest) {
    // Symbol keys survive ChatLuna's merging of messages, and reach neither its database nor a model.
    ctx.effect(() => ctx.chatluna.messageTransformer.before(async (session, _elements, message) => {
      const wake = this.#wakes.get(session.event)
      for (const author of wake ? authorsOfWake(wake) : [this.#authorOf(session)]) {
        message.additional_kwargs = { ...message.additional_kwargs, [Symbol(SIGNATURE)]: author }
      }
      // Queued messages of one name become one turn, which a wake would not hear of until it had been sent again.
      if (wake) message.name = `report-${randomBytes(4).toString('hex')}`
    }))
    ctx.on('chatluna/before-chat', async (conversationId) => void this.#running.set(conversationId, []))
    ctx.on('chatluna/after-chat', async (conversationId) => this.#end(conversationId, true))
    ctx.on('chatluna/after-chat-error', async (_error, conversationId) => this.#end(conversationId, false))
    ctx.on('dispose', () => this.#running.clear())
    ctx.effect(() => ctx.chatluna.contextManager.pipeline('system_prompts', async (runtime, next) => {
      const { session, conversationId: given, isSubagent } = readContext(runtime.configurable)
      if (session) {
        const { turn, authors } = this.#hear(session, [runtime.input, runtime.agentScratchpad].flat())
        const conversationId = turn.conversationId = this.conversationOf(session, given)
        // A sub-agent's task is no person's message, though it comes as one.
        const hasPerson = !isSubagent && authors.some(({ wake }) => !wake)
        if (conversationId) {
          for (const { wake } of authors) if (wake && !wake.isHeard) this.#noteHeard(conversationId, wake)
          await onRequest(conversationId, hasPerson)
        }
      }
      await next()
    }, FIRST))
  }

  /**
   * @param {Session} session
   * @param {(BaseMessage | undefined)[]} messages
   */
  #hear(session, messages) {
    const wake = this.#wakes.get(session.event)
    const starter = { ...this.#authorOf(session), wake }
    /** @type {Turn} */
    const turn = this.#turns.get(session.event) ?? { authors: new Map() }
    this.#turns.set(session.event, turn)
    const authors = messages.flatMap((message) => (message?.getType?.() === 'human' ? authorsOf(message, starter) : []))
    // Its own turn has them all, even if ChatLuna has dropped the signatures.
    if (wake) authors.push(...authorsOfWake(wake))
    for (const { wake: _, ...author } of authors) turn.authors.set(keyOf(author), author)
    return { turn, authors }
  }

  /**
   * @param {string} conversationId
   * @param {Wake} wake
   */
  #noteHeard(conversationId, wake) {
    wake.isHeard = true
    this.#running.get(conversationId)?.push(wake)
    wake.onHeard?.()
    // The signed message stays in ChatLuna's history, which can outlive this plugin.
    delete wake.onHeard
  }

  /**
   * @param {string} conversationId
   * @param {boolean} isAnswered
   */
  #end(conversationId, isAnswered) {
    for (const wake of this.#running.get(conversationId) ?? []) wake.isAnswered = isAnswered
    this.#running.delete(conversationId)
  }

  /**
   * Has the message of this session signed by all who asked, in whichever turn it ends up.
   * @param {Session} session
   * @param {Participant[]} authors
   * @param {() => void} onHeard
   * @returns {Readonly<Wake>}
   */
  prepareWake(session, authors, onHeard) {
    const wake = { authors, onHeard, isHeard: false }
    this.#wakes.set(session.event, wake)
    return wake
  }

  /** @param {string} conversationId */
  isRunning(conversationId) {
    return this.#running.has(conversationId)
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

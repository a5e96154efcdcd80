// ChatLuna's "still thinking" message. It is untrue of a turn that waits for a person, and would bury the question.
// ChatLuna cancels it at a model's first native tool call, but not for a model that writes its calls as text (ReAct).
/** @import { Context, Session } from 'koishi' */
/** @import { ChainMiddlewareContext } from 'koishi-plugin-chatluna/chains' */
const { loggerOf } = require('../logger')

/** ChatLuna's type for these names lists only its own. */
const STAGE = /** @type {never} */ ('environment_thinking')
/** Of `ChainMiddlewareRunStatus`. */
const SKIPPED = 0

/** @param {Context} ctx */
function watchThinking(ctx) {
  /** @type {WeakMap<object, ChainMiddlewareContext>} By the event of the message. */
  const contexts = new WeakMap()

  ctx.inject(['chatluna'], (scope) => {
    // With no place given, it runs first and moves no other stage.
    scope.chatluna.chatChain.middleware(STAGE, async (session, context) => {
      contexts.set(session.event, context)
      return SKIPPED
    }, scope)
  })

  /**
   * Cancels a turn's message, or takes it back, as ChatLuna does when the model starts to answer.
   * @param {Session} session
   */
  return function recall(session) {
    contexts.get(session.event)?.recallThinkingMessage?.().catch((error) => loggerOf(ctx).warn(error))
  }
}

module.exports = { watchThinking }

// What ChatLuna tells a tool or a prompt stage of its turn. 1.4 moved some of it into `agentContext`.
/** @import { Session } from 'koishi' */
/** @import { ToolMask } from 'koishi-plugin-chatluna/llm-core/agent' */

/**
 * @typedef {object} AgentContext
 * @property {string} [conversationId]
 * @property {ToolMask} [toolMask]
 * @property {{ parentConversationId?: string, toolMask?: ToolMask }} [subagentContext]
 */
/**
 * @typedef {AgentContext & {
 *   session?: Session, agentContext?: AgentContext, model?: { modelInfo?: { capabilities?: string[] } }
 * }} Configurable
 */

/** @param {unknown} given A run's `configurable`. */
function readContext(given) {
  const configurable = /** @type {Configurable} */ (given ?? {})
  const { session, model, agentContext: agent = {} } = configurable
  const subagent = agent.subagentContext ?? configurable.subagentContext
  // A sub-agent works for the conversation that started it. That may be another sub-agent's.
  const id = subagent?.parentConversationId ?? agent.conversationId ?? configurable.conversationId
  return {
    session,
    conversationId: typeof id === 'string' && id ? id : undefined,
    isSubagent: Boolean(subagent),
    toolMask: subagent?.toolMask ?? agent.toolMask ?? configurable.toolMask,
    takesImages: model?.modelInfo?.capabilities?.includes('image_input') ?? false,
  }
}

module.exports = { readContext }

// Gives the tools and their system prompt lines to ChatLuna. All of it ends with the context that it is given.
/** @import { Context } from 'koishi' */
/** @import { RunnableConfig } from '@langchain/core/runnables' */
/** @import { ChatLunaTool, ChatLunaToolMeta } from 'koishi-plugin-chatluna/llm-core/platform/types' */
/** @import { Parts, ToolEntry, Toolbox } from '../tools/types' */
/** @import { Conversations } from './conversations' */
const { SystemMessage } = require('@langchain/core/messages')
const { DynamicStructuredTool } = require('@langchain/core/tools')
const { loggerOf } = require('../logger')
const { createToolbox } = require('../tools')
const { readContext } = require('./context')
const { Pictures } = require('./pictures')

/**
 * Without it, chatluna-agent turns a tool on in every character chat. Its tag `computer` would hide ours.
 * @type {ChatLunaToolMeta}
 */
const META = {
  source: 'extension',
  group: 'environment',
  tags: ['environment'],
  defaultAvailability: { enabled: true, main: true, chatluna: true, characterScope: 'none' },
}

const UNLOADED = 'Error: the plugin that provides this tool was reloaded or turned off during this turn, so nothing '
  + 'was done. No machine tool will work in this turn: ask the user to send their request again.'

/**
 * How a registered tool reaches the plugin. It is emptied when the plugin unloads, because ChatLuna keeps the tools of
 * every conversation that was ever cleared, and with them all that they refer to.
 * @typedef {object} Binding
 * @property {(input: unknown, config: RunnableConfig) => Promise<string>} [call]
 * @property {Context['filter']} [filter]
 */

/**
 * ChatLuna wraps the instance in a deep proxy, so all state stays in closures.
 * @param {Omit<ToolEntry, 'call'>} tool
 * @param {Binding} binding
 * @returns {ChatLunaTool}
 */
function registrationOf({ name, description, schema }, binding) {
  function createTool() {
    const unchecked = new DynamicStructuredTool({
      name,
      description,
      // LangChain's own check refuses null and does not say which field is wrong, so it is given nothing to check.
      schema: {},
      func: async (input, _run, config = {}) => binding.call?.(input, config) ?? UNLOADED,
    })
    return Object.assign(Object.create(unchecked), { schema, call: unchecked.call.bind(unchecked) })
  }
  return {
    description,
    meta: META,
    selector: () => true,
    // This only hides the tool. The policy refuses a call all the same.
    authorization: (session) => !session || Boolean(binding.filter?.(session)),
    createTool,
  }
}

/**
 * @param {Context} ctx
 * @param {Toolbox} toolbox
 * @param {Conversations} conversations
 */
function registerPrompt(ctx, { tools, describe }, conversations) {
  ctx.effect(() => ctx.chatluna.contextManager.pipeline('after_system_prompts', async (runtime, next) => {
    const { session, toolMask } = readContext(runtime.configurable)
    const unmasked = toolMask && ctx.chatluna.platform.getFilteredTools(toolMask)
    const offered = tools.map(({ name }) => name).filter((name) => unmasked?.includes(name) ?? true)
    // Only an agent has a scratchpad. In plain chat mode the model has no tools to be told about.
    if (runtime.agentScratchpad !== undefined && offered.length && session && ctx.filter(session)) {
      try {
        const text = await describe(await conversations.readTurn(runtime.configurable), offered)
        runtime.usedTokens += await runtime.tokenCounter(text)
        runtime.result.push(new SystemMessage(text))
      } catch (error) {
        loggerOf(ctx).warn(error)
      }
    }
    await next()
  }))
}

/**
 * @param {Context} ctx Has the service `chatluna`.
 * @param {Omit<Parts, 'waker'> & { conversations: Conversations }} parts
 */
function apply(ctx, { conversations, ...parts }) {
  const toolbox = createToolbox(ctx, { ...parts, waker: conversations.waker })
  const pictures = new Pictures(ctx)
  const keepPicture = (/** @type {string} */ url) => pictures.keep(url)
  for (const tool of toolbox.tools) {
    /** @type {Binding} */
    const binding = {
      filter: (session) => ctx.filter(session),
      async call(input, { configurable, signal }) {
        const readTurn = async () => ({ ...await conversations.readTurn(configurable, signal), keepPicture })
        const { text, image } = await tool.call(input, readTurn)
        return image ? `${text} ${keepPicture(image)}` : text
      },
    }
    ctx.effect(() => ctx.chatluna.platform.registerTool(tool.name, registrationOf(tool, binding)))
    ctx.on('dispose', () => void (binding.call = binding.filter = undefined))
  }
  registerPrompt(ctx, toolbox, conversations)
}

module.exports = { apply }

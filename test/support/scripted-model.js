// A stand-in for a language model: a real ChatLuna adapter whose replies come from a function.
// It requires only installed packages, so a copy of this file works in any Koishi that has ChatLuna.
const { randomUUID } = require('node:crypto')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { AIMessageChunk } = require('@langchain/core/messages')
const { ChatGenerationChunk } = require('@langchain/core/outputs')
const { ModelRequester } = require('koishi-plugin-chatluna/llm-core/platform/api')
const { PlatformModelClient } = require('koishi-plugin-chatluna/llm-core/platform/client')
const { ChatLunaChatModel } = require('koishi-plugin-chatluna/llm-core/platform/model')
const { ModelType } = require('koishi-plugin-chatluna/llm-core/platform/types')
const { ChatLunaPlugin } = require('koishi-plugin-chatluna/services/chat')

const PLATFORM = 'scripted'
const MODEL = `${PLATFORM}/agent`
const CONTEXT_TOKENS = 1_000_000
const LIMITS = { timeout: 600_000, maxRetries: 1 }
const CHATS_PER_HOUR = 100_000
const SLOTS = 3

/** ChatLuna downloads its tokenizer tables unless they are in this cache. */
function seedTokenizerCache() {
  const cache = path.join(os.tmpdir(), 'chatluna', 'tiktoken')
  fs.mkdirSync(cache, { recursive: true })
  for (const encoding of ['cl100k_base', 'o200k_base', 'gpt2']) {
    const file = path.join(cache, `${encoding}.json`)
    if (fs.existsSync(file)) continue
    const ranks = require(`js-tiktoken/ranks/${encoding}`)
    const draft = `${file}.${process.pid}`
    fs.writeFileSync(draft, JSON.stringify(ranks.default ?? ranks))
    fs.renameSync(draft, file)
  }
}

/** The text of a LangChain message, without its images. */
function textOf({ content }) {
  return typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('')
}

function toMessage(reply) {
  if (typeof reply === 'string') return new AIMessageChunk(reply)
  const calls = reply.map(([name, args = {}], index) => ({ name, args: JSON.stringify(args), id: randomUUID(), index }))
  return new AIMessageChunk({ content: '', tool_call_chunks: calls })
}

/** What a reply is made from: all that the model was sent, and the parts of it that scripts want. */
function toRequest({ input: messages, tools = [] }) {
  const isPerson = (message) => message.getType() === 'human' && !/^(<system>|\[Picture )/.test(textOf(message))
  const asked = messages.findLastIndex(isPerson)
  return {
    messages,
    tools,
    system: messages.filter((message) => message.getType() === 'system').map(textOf).join('\n'),
    text: asked < 0 ? '' : textOf(messages[asked]),
    results: messages.slice(asked + 1).filter((message) => message.getType() === 'tool').map(textOf),
  }
}

function createClient(ctx, config, plugin, reply) {
  class Requester extends ModelRequester {
    get logger() {
      return ctx.logger(PLATFORM)
    }

    async* completionStream(params) {
      const message = toMessage(await reply(toRequest(params)))
      yield new ChatGenerationChunk({ text: message.content, message })
    }
  }

  class Client extends PlatformModelClient {
    platform = PLATFORM

    async refreshModels() {
      const capabilities = ['tool_call', 'image_input']
      return [{ name: 'agent', type: ModelType.llm, maxTokens: CONTEXT_TOKENS, capabilities }]
    }

    _createModel(model) {
      return new ChatLunaChatModel({
        ...LIMITS,
        model,
        modelInfo: this._modelInfos[model],
        requester: new Requester(ctx, plugin.platformConfigPool, config, plugin),
        llmType: PLATFORM,
        maxTokenLimit: CONTEXT_TOKENS,
        modelMaxContextSize: CONTEXT_TOKENS,
      })
    }
  }

  return new Client(ctx, plugin.platformConfigPool)
}

/**
 * Registers the model `scripted/agent`. `reply({ text, results, system, messages, tools })` gets the
 * last message of a person and the tool results since. It returns, or resolves to, either the answer
 * as a string or the tool calls to make at once, as `[[name, args], …]`.
 */
function apply(ctx, { reply }) {
  seedTokenizerCache()
  const config = {
    ...LIMITS, chatConcurrentMaxSize: SLOTS, chatTimeLimit: CHATS_PER_HOUR, configMode: 'default', proxyMode: 'off',
  }
  const plugin = new ChatLunaPlugin(ctx, config, PLATFORM)
  ctx.on('ready', async () => {
    plugin.parseConfig(() => [
      { ...LIMITS, apiKey: 'none', platform: PLATFORM, chatLimit: CHATS_PER_HOUR, concurrentMaxSize: SLOTS },
    ])
    plugin.registerClient(() => createClient(ctx, config, plugin, reply))
    await plugin.initClient()
  })
}

module.exports = { name: 'scripted-model', inject: ['chatluna'], apply, MODEL, textOf }

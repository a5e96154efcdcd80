// The least that makes a ChatLuna adapter: one platform with one model.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { ModelRequester } = require('koishi-plugin-chatluna/llm-core/platform/api')
const { PlatformModelClient } = require('koishi-plugin-chatluna/llm-core/platform/client')
const { ChatLunaChatModel } = require('koishi-plugin-chatluna/llm-core/platform/model')
const { ModelType } = require('koishi-plugin-chatluna/llm-core/platform/types')
const { ChatLunaPlugin } = require('koishi-plugin-chatluna/services/chat')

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

/**
 * Registers the model `<platform>/<info.name>`. `complete(params, { config, plugin, requester })` gives the chunks of
 * one answer. `account` has the `apiKey` and `apiEndpoint` that the requester uses. `countTokens(text)` replaces
 * ChatLuna's tokenizer.
 */
function registerModel(ctx, { platform, info, account, complete, countTokens }) {
  seedTokenizerCache()
  const config = {
    ...LIMITS, chatConcurrentMaxSize: SLOTS, chatTimeLimit: CHATS_PER_HOUR, configMode: 'default', proxyMode: 'off',
  }
  const plugin = new ChatLunaPlugin(ctx, config, platform)

  class Requester extends ModelRequester {
    logger = ctx.logger(platform)

    completionStream(params) {
      return complete(params, { config, plugin, requester: this })
    }
  }

  class Client extends PlatformModelClient {
    platform = platform

    async refreshModels() {
      return [{ ...info, type: ModelType.llm }]
    }

    _createModel(model) {
      const created = new ChatLunaChatModel({
        ...LIMITS,
        model,
        modelInfo: this._modelInfos[model],
        requester: new Requester(ctx, plugin.platformConfigPool, config, plugin),
        llmType: platform,
        maxTokenLimit: info.maxTokens,
        modelMaxContextSize: info.maxTokens,
      })
      return countTokens ? Object.assign(created, { getNumTokens: countTokens }) : created
    }
  }

  ctx.on('ready', async () => {
    plugin.parseConfig(() => [{ ...LIMITS, ...account, platform, chatLimit: CHATS_PER_HOUR, concurrentMaxSize: SLOTS }])
    plugin.registerClient(() => new Client(ctx, plugin.platformConfigPool))
    await plugin.initClient()
  })
}

module.exports = { registerModel }

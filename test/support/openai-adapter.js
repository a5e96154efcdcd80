// A ChatLuna adapter for any OpenAI-compatible address. ChatLuna's own code for such APIs converts the messages and
// reads the stream. Its published adapters need ChatLuna 1.4.
const shared = require('@chatluna/v1-shared-adapter')
const langchainUtilities = require('koishi-plugin-chatluna/utils/langchain')
const { registerModel } = require('./chatluna-adapter')

const PLATFORM = 'openai-like'

// That code asks for a mark that only ChatLuna 1.4 puts on messages.
langchainUtilities.isChatLunaUserMessage ??= () => false

/** ChatLuna's name for the model. */
const modelName = (model) => `${PLATFORM}/${model}`

function apply(ctx, { baseUrl, apiKey, model }) {
  const capabilities = ['tool_call', ...shared.supportImageInput(model) ? ['image_input'] : []]
  const account = { apiKey, apiEndpoint: baseUrl }
  registerModel(ctx, {
    platform: PLATFORM,
    info: { name: model, maxTokens: shared.getModelMaxContextSize({ name: model }), capabilities },
    account,
    complete: (params, { config, plugin, requester }) =>
      shared.completionStream(shared.createRequestContext(ctx, account, config, plugin, requester), params),
  })
}

module.exports = { name: 'openai-adapter', inject: ['chatluna'], apply, modelName }

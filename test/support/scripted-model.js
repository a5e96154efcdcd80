// A stand-in for a language model: a real ChatLuna adapter whose replies come from a function.
const { randomUUID } = require('node:crypto')
const { AIMessageChunk } = require('@langchain/core/messages')
const { ChatGenerationChunk } = require('@langchain/core/outputs')
const { registerModel } = require('./chatluna-adapter')

const MODEL = 'scripted/agent'

/** The text of a LangChain message, without its images. */
function textOf({ content }) {
  return typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('')
}

function toMessage(reply) {
  if (typeof reply === 'string') return new AIMessageChunk(reply)
  const calls = reply.map(([name, args = {}], index) => ({ name, args: JSON.stringify(args), id: randomUUID(), index }))
  return new AIMessageChunk({ content: reply.remark ?? '', tool_call_chunks: calls })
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

/**
 * Registers the model `scripted/agent`. `reply({ text, results, system, messages, tools })` gets the
 * last message of a person and the tool results since. It returns, or resolves to, either the answer
 * as a string or the tool calls to make at once, as `[[name, args], …]`, perhaps with a `remark` for the chat.
 */
function apply(ctx, { reply, capabilities = ['tool_call', 'image_input'] }) {
  registerModel(ctx, {
    platform: 'scripted',
    info: { name: 'agent', maxTokens: 1_000_000, capabilities },
    account: { apiKey: 'none' },
    // Tokenizing each prompt anew would take a quarter of a chat test's time.
    countTokens: async (text) => Math.ceil(text.length / 4),
    async* complete(params) {
      const message = toMessage(await reply(toRequest(params)))
      yield new ChatGenerationChunk({ text: message.content, message })
    },
  })
}

module.exports = { name: 'scripted-model', inject: ['chatluna'], apply, MODEL, textOf }

// A stand-in for OpenAI's Chat Completions on loopback. Its answers come from a function, and it refuses what OpenAI
// refuses: see `faultIn`.
const { randomUUID } = require('node:crypto')
const { once } = require('node:events')
const http = require('node:http')
const { buffer } = require('node:stream/consumers')

const MODEL = 'gpt-4o'
const MAX_REQUEST_BYTES = 50 * 1024 * 1024
const MAX_IMAGE_BYTES = 20 * 1024 * 1024
const MAX_TOOLS = 128
const NAME = /^[\w-]{1,64}$/
const SIGNATURES = { png: '89504e47', jpeg: 'ffd8ff', gif: '47494638', webp: '52494646' }

const partsOf = ({ content }) => (Array.isArray(content) ? content : [{ type: 'text', text: content ?? '' }])
const textOf = (message) => partsOf(message).map(({ text }) => text ?? '').join('')
const urlsIn = (message) => partsOf(message).filter(({ type }) => type === 'image_url').map((it) => it.image_url.url)
const bytesAt = (url) => Buffer.from(url.slice(url.indexOf(',') + 1), 'base64')

function isPicture(url) {
  const signature = SIGNATURES[/^data:image\/(\w+);base64,/.exec(url)?.[1]]
  const bytes = bytesAt(url)
  return signature && bytes.length <= MAX_IMAGE_BYTES && bytes.toString('hex', 0, 4).startsWith(signature)
}

function faultInMessages(messages) {
  let unanswered = new Set()
  for (const message of messages) {
    const { role, content, tool_calls: calls } = message
    if (!['system', 'developer', 'user', 'assistant', 'tool'].includes(role)) return `unknown role ${role}`
    if (content == null && !calls?.length) return `a ${role} message has no content`
    if (role !== 'user' && partsOf(message).some(({ type }) => type !== 'text')) return `a picture in a ${role} message`
    if (!urlsIn(message).every(isPicture)) return 'an unsupported picture'
    if (role === 'tool' && !unanswered.delete(message.tool_call_id)) return 'a tool message answers no call'
    if (role !== 'tool' && unanswered.size) break
    if (calls) unanswered = new Set(calls.map(({ id }) => id))
  }
  return unanswered.size ? 'a call is not followed by its tool message' : undefined
}

function faultIn({ messages, tools = [], stream }) {
  if (!stream) return 'this stand-in only streams'
  if (tools.length > MAX_TOOLS) return 'too many tools'
  const wrong = tools.find(({ function: { name, parameters } }) => !NAME.test(name) || parameters?.type !== 'object')
  return wrong ? `invalid function ${wrong.function.name}` : faultInMessages(messages)
}

/** All that the model was sent, and the parts of it that scripts want. */
function toRequest({ messages, tools = [] }) {
  const isPerson = (message) => message.role === 'user' && !/^(<system>|\[Picture )/.test(textOf(message))
  const asked = messages.findLastIndex(isPerson)
  const withRole = (role, from = 0) => messages.slice(from).filter((message) => message.role === role)
  return {
    messages,
    tools: tools.map(({ function: { name } }) => name),
    system: withRole('system').map(textOf).join('\n'),
    text: asked < 0 ? '' : textOf(messages[asked]),
    results: withRole('tool', asked + 1).map(textOf),
    pictures: messages.flatMap(urlsIn).map(bytesAt),
  }
}

function streamAnswer(response, answer) {
  const calls = typeof answer === 'string'
    ? undefined
    : answer.map(([name, args = {}], index) => (
        { index, id: `call_${randomUUID()}`, type: 'function', function: { name, arguments: JSON.stringify(args) } }
      ))
  const choices = [
    { index: 0, delta: { role: 'assistant', content: calls ? null : answer, tool_calls: calls } },
    { index: 0, delta: {}, finish_reason: calls ? 'tool_calls' : 'stop' },
  ]
  const events = choices.map((choice) => JSON.stringify({ object: 'chat.completion.chunk', choices: [choice] }))
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  response.end([...events, '[DONE]'].map((data) => `data: ${data}\n\n`).join(''))
}

/**
 * `reply({ text, results, pictures, system, tools, messages })` gets the last message of a person, the tool results
 * since, and the bytes of every picture in the request. It returns, or resolves to, the answer as a string or the
 * calls to make at once, as `[[name, args], …]`. `config` is for openai-adapter.js.
 */
async function startOpenAi(reply) {
  const apiKey = `sk-${randomUUID()}`
  const requests = []
  const refusals = []

  async function serve(request, response) {
    function refuse(status, message) {
      refusals.push(message)
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error: { message } }))
    }
    const bytes = await buffer(request)
    if (request.headers.authorization !== `Bearer ${apiKey}`) return refuse(401, 'incorrect API key')
    if (request.url !== '/v1/chat/completions') return refuse(404, `unknown address ${request.url}`)
    if (bytes.length > MAX_REQUEST_BYTES) return refuse(413, 'the request is too large')
    try {
      const body = JSON.parse(bytes)
      if (body.model !== MODEL) return refuse(404, `no model ${body.model}`)
      const fault = faultIn(body)
      if (fault) return refuse(400, fault)
      requests.push(toRequest(body))
      streamAnswer(response, await reply(requests.at(-1)))
    } catch (error) {
      refuse(500, error.stack)
    }
  }

  const server = http.createServer(serve)
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  return {
    config: { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, apiKey, model: MODEL },
    requests,
    refusals,
    close() {
      server.close()
      server.closeAllConnections()
    },
  }
}

module.exports = { startOpenAi }

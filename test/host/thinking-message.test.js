// ChatLuna's thinking message, with a model that writes its tool calls as text. For others, ChatLuna cancels it itself.
const assert = require('node:assert/strict')
const { beforeEach, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { ChatPlatform } = require('../support/chat-platform')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')

const THINKING_MS = 1500
const CALL = '<tool_calling>[{"name": "machine_exec", "arguments": {"command": "true"}}]</tool_calling>'
const platform = new ChatPlatform()
const chatluna = { sendThinkingMessage: true, sendThinkingMessageTimeout: THINKING_MS }
const world = usePolicyHost({ capabilities: [], chatluna, plugins: platform.install })
const recalled = []

beforeEach(async () => {
  world.host.app.bots[0].deleteMessage = async (_channelId, id) => recalled.push(id)
  // A first turn is slow enough to get one before it asks.
  assert.match(await world.admin.say('hello'), /ok$/)
  recalled.length = platform.received.length = 0
})

/** Has the model call a tool once `isReady` holds, and waits for the question. Gives the promise of the turn. */
async function ask(t, isReady = () => true) {
  t.mock.method(world.host.director, 'reply', () => until(isReady, 'the model').then(() => CALL), { times: 1 })
  const turn = world.admin.say('run it')
  await platform.hear(world.admin, 'Approval needed')
  return { turn }
}

test('none follows a question, so a word still answers it', async (t) => {
  const { turn } = await ask(t)
  await sleep(THINKING_MS + 200)
  assert.match(platform.textsIn(world.admin).at(-1).text, /^Approval needed/)
  await world.admin.say('同意')
  await turn
  assert.equal((await world.lastEntry()).verdict, 'approved')
})

test('a model that is slow before it asks still gets one, which the question takes back', async (t) => {
  const { turn } = await ask(t, () => platform.received.length)
  const [thinking] = platform.textsIn(world.admin)
  assert.match(thinking.text, /thinking|processing/i)
  assert.deepEqual(recalled, [thinking.id])
  await world.admin.say('no')
  await turn
})

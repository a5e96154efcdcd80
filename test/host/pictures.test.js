// Pictures that the model reads, through ChatLuna's own code for OpenAI's API and a server that refuses what it does.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, afterEach, before, test } = require('node:test')
const { DynamicStructuredTool } = require('@langchain/core/tools')
const { z } = require('zod')
const { PNG } = require('../support/chat-platform')
const { startHost } = require('../support/host')
const { startOpenAi } = require('../support/openai-server')

let host
let openAi
let steps = []
let people = 0

before(async () => {
  openAi = await startOpenAi(() => steps.shift() ?? 'done')
  host = await startHost({ openAi: openAi.config })
  fs.mkdirSync(host.workspace, { recursive: true })
})
afterEach(() => assert.deepEqual(openAi.refusals.splice(0), []))
after(async () => {
  await host.stop()
  openAi.close()
})

const newChat = () => host.user(`person-${++people}`, 4)
const read = (name) => ['machine_read', { path: name }]

function put(name, paddingBytes = 0) {
  const bytes = Buffer.concat([PNG, Buffer.from(name), Buffer.alloc(paddingBytes)])
  fs.writeFileSync(path.join(host.workspace, name), bytes)
  return bytes
}

/** One turn in which the model makes each step's calls at once. Gives what the model was sent each time. */
async function turn(chat, ...planned) {
  steps = planned
  const from = openAi.requests.length
  await chat.say('look')
  return openAi.requests.slice(from)
}

test('pictures follow the results of calls made together, stay for the turn, and reach no other', async () => {
  const [one, two] = [put('one.png'), put('two.png')]
  const chat = await newChat()
  const requests = await turn(chat, [read('one.png'), read('.'), read('two.png')], [read('.')])
  assert.deepEqual(requests.map(({ pictures }) => pictures), [[], [one, two], [one, two]])
  const roles = requests[2].messages.map(({ role }) => role).join(' ')
  assert.match(roles, /assistant tool tool tool user assistant tool( user)?$/)

  const [next] = await turn(chat)
  assert.deepEqual(next.pictures, [])
  assert.match(JSON.stringify(next.messages), /one\.png: PNG image/)
  await host.restart()
  assert.deepEqual((await turn(chat)).map(({ pictures }) => pictures), [[]])
})

test('a request holds the newest pictures that fit, and says which it leaves out', async () => {
  const names = ['a.png', 'b.png', 'c.png']
  const [, ...newest] = names.map((name) => put(name, 3_600_000))
  const last = (await turn(await newChat(), ...names.map((name) => [read(name)]))).at(-1)
  assert.ok(last.pictures.length === 2 && last.pictures.every((bytes, index) => bytes.equals(newest[index])))
  const [id] = /(?<=\[Picture )\w+/.exec(last.results[0])
  assert.ok(JSON.stringify(last.messages).includes(`[Picture ${id} is not shown now.`))
})

test('a text that repeats a picture\'s mark does not multiply the picture, nor what is said of it', async () => {
  const picture = put('once.png')
  const chat = await newChat()
  await turn(chat, [read('once.png')])
  const [mark] = /\[Picture .*/.exec(openAi.requests.at(-1).results[0])
  fs.writeFileSync(path.join(host.workspace, 'marks.txt'), `${mark}\n`.repeat(50))
  const [, afterText, afterBoth] = await turn(chat, [read('marks.txt')], [read('once.png')])
  assert.deepEqual([afterText.pictures, afterBoth.pictures], [[], [picture]])
  assert.doesNotMatch(JSON.stringify(afterBoth.messages), /not shown now/)
})

test('a conversation whose history an earlier release left a picture in works again', async () => {
  const chat = await newChat()
  await host.unload()
  const url = `data:image/png;base64,${PNG.toString('base64')}`
  const func = async () => [{ type: 'text', text: 'old.png: PNG image' }, { type: 'image_url', image_url: { url } }]
  const fields = { name: 'machine_read', description: '', schema: z.object({}), func }
  const createTool = () => new DynamicStructuredTool(fields)
  const unregister = host.app.chatluna.platform.registerTool('machine_read', { selector: () => true, createTool })
  await turn(chat, [['machine_read']])
  unregister()
  assert.deepEqual(await turn(chat), [])
  assert.deepEqual(new Set(openAi.refusals.splice(0)), new Set(['a picture in a tool message']))

  await host.load()
  const [request] = await turn(chat)
  assert.deepEqual(request.pictures, [])
  assert.match(JSON.stringify(request.messages), /old\.png: PNG image/)
})

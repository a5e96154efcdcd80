const assert = require('node:assert/strict')
const { after, before, test } = require('node:test')
const { convertToOpenAITool } = require('@langchain/core/utils/function_calling')
const { toJsonSchema } = require('@langchain/core/utils/json_schema')
const { getEncoding } = require('js-tiktoken')
const { Background } = require('../../js/tools/background')
const { isCollected, lastReceiver } = require('../support/garbage')
const { startHost } = require('../support/host')

const NAMES = [
  'exec', 'job', 'read', 'write', 'edit', 'search', 'move', 'copy', 'remove', 'undo', 'save_attachment', 'send_file',
].map((name) => `machine_${name}`)
const MAX_DEFINITION_TOKENS = 1200
const MAX_SCHEMA_CHARS = 5600

let host
let alice
before(async () => {
  host = await startHost()
  alice = await host.user('alice', 4)
})
after(() => host.stop())

async function requestFrom(chat) {
  await chat.run()
  return host.requests.at(-1)
}

test('the model is given twelve tools, whose definitions are short and plain', async () => {
  const { tools } = await requestFrom(alice)
  assert.deepEqual(tools.map(({ name }) => name), NAMES)
  const definitions = tools.map(({ name, description, schema }) => {
    const { properties, required } = toJsonSchema(schema)
    assert.ok(properties.machine)
    // Unions and references are refused by some providers.
    for (const { type, items } of Object.values(properties)) {
      assert.match(items?.type ?? type, /^(string|integer|number|boolean)$/)
    }
    return { name, description, properties, required }
  })
  assert.ok(getEncoding('cl100k_base').encode(JSON.stringify(definitions)).length < MAX_DEFINITION_TOKENS)
  const { length } = JSON.stringify(tools.map((tool) => convertToOpenAITool(tool)))
  assert.ok(length < MAX_SCHEMA_CHARS, `${length} characters`)
})

test('the prompt describes each usable machine and opens none', async () => {
  await host.environment.save({ name: 'local', kind: 'local', note: 'Use\npnpm.' })
  await host.environment.save({ name: 'hidden', kind: 'local' })
  const { system } = await requestFrom(alice)
  assert.match(system, /^- local \(default\): local, shared; linux; shell .+; workspace .+workspace; .+ Note: Use pnpm\.$/m)
  assert.doesNotMatch(system, /hidden/)
  assert.ok((await host.environment.list()).every(({ connected }) => !connected))
})

test('the prompt says why no machine can be used', async () => {
  await host.environment.saveScene({ id: 'closed', match: { channelId: 'closed' }, allowedMachines: [] })
  const { system } = await requestFrom(alice.in('closed'))
  assert.match(system, /The machine_\* tools cannot be used here\. .*closed/)
})

test('a wrong argument is named', async () => {
  const results = await alice.run([
    ['machine_read', {}],
    ['machine_read', { path: 'a', limit: 'ten' }],
    ['machine_read', { path: 'a'.repeat(4097) }],
    ['machine_exec', { command: 'ls', timeout: 5 }],
    ['machine_exec', { command: 'ls', timeout_s: 1e9 }],
    ['machine_write', { path: 'a', content: null }],
    ['machine_write', { path: 'a', content: '\ud83d' }],
    ['machine_edit', { path: 'a', old_text: '', new_text: 'x' }],
    ['machine_job', { action: 'pause' }],
    ['machine_job', { action: 'kill' }],
  ])
  const faults = [
    /path: Required/, /limit: Expected number/, /path: Longer than 4096/, /'timeout'.*timeout_s/, /timeout_s: .*604800/,
    /content: Required/, /content: Holds half/, /old_text: Must not be empty/, /action: .*'kill'/, /id: Required/,
  ]
  faults.forEach((fault, index) => assert.match(results[index], fault))
})

test('null or an empty string leaves an optional field out', async () => {
  assert.deepEqual(await alice.run(
    ['machine_write', { path: 'blank', content: '', machine: null }],
    ['machine_search', { path: '', glob: 'blank', pattern: null, machine: '' }],
  ), ['Wrote 0 bytes to blank.', '1 file:\nblank'])
})

test('unloading takes away the tools, the prompt and the listeners, and loading brings each back once', async () => {
  const listeners = () => ['message', 'login-updated'].map((event) => host.app.lifecycle._hooks[event]?.length ?? 0)
  const loaded = listeners()
  await host.unload()
  // Attachments, names and one-word answers listen for messages, and job watches for bots.
  assert.deepEqual(listeners(), [loaded[0] - 3, loaded[1] - 1])
  const without = await requestFrom(alice)
  assert.deepEqual(without.tools, [])
  assert.doesNotMatch(without.system, /machine_/)
  await host.load()
  assert.deepEqual(listeners(), loaded)
  const { tools, system } = await requestFrom(alice)
  assert.equal(tools.length, NAMES.length)
  assert.equal(system.match(/Machines for/g).length, 1)
})

test('after a reload in the middle of a turn, its calls say so, and the next turn has working tools', async () => {
  const read = ['machine_read', { path: '.' }]
  const [result] = await alice.run(() => host.reload().then(() => read))
  assert.match(result, /^Error: .* reloaded or turned off during this turn, so nothing was done/)
  assert.doesNotMatch(await alice.call(...read), /^(Error|Refused)/)
})

test('the tools that ChatLuna keeps of a cleared conversation do not keep an unloaded plugin in memory', async () => {
  const used = await lastReceiver(Background, 'run', () => alice.call('machine_read', { path: '.' }))
  await alice.say('chatluna.room.clear')
  await host.reload()
  assert.ok(await isCollected(used))
})

test('plain chat mode, which has no tools, gets no prompt about them', async () => {
  const bob = await host.user('bob', 4)
  await bob.run()
  const conversationId = await bob.conversationId()
  await host.app.database.set('chathub_room', { conversationId }, { chatMode: 'chat', autoUpdate: false })
  await host.reload()
  const { tools, system } = await requestFrom(bob)
  assert.deepEqual(tools, [])
  assert.doesNotMatch(system, /machine_/)
})

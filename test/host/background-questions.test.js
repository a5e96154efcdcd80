const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { beforeEach, test } = require('node:test')
const { PendingCall } = require('../../js/tools/pending-call')
const { ChatPlatform } = require('../support/chat-platform')
const { isCollected, lastReceiver } = require('../support/garbage')
const { usePolicyHost } = require('../support/policy-host')
const { awaitFile } = require('../support/processes')
const { promptOf } = require('../support/prompt')
const { until } = require('../support/service')

const APPROVAL_TIMEOUT_MS = 654_321
const HASTY = { foregroundMs: 100, approvalTimeoutMs: APPROVAL_TIMEOUT_MS }
const WAITS = /^Waiting for approval, as request (\w+)\./
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

const platform = new ChatPlatform()
const world = usePolicyHost({ config: HASTY, plugins: platform.install })
const append = (word, more) => ['machine_exec', { command: `echo ${word} >> log`, ...more }]
const waiting = () => world.host.environment.approvals()
const read = (file) => fs.readFileSync(file, 'utf8')
const codeIn = (result) => WAITS.exec(result)?.[1] ?? assert.fail(`it does not wait: ${result}`)
const answer = (code, choice, options) => world.host.environment.answer(code, choice, world.admin.uid, options)
const traces = () => world.host.app.database.get('chatluna_environment_question', {})

let users = 0
/** A member with a conversation that no other test has left anything in. */
let mei
beforeEach(async () => {
  mei = await world.host.user(`mei${users++}`)
})

function ran() {
  const log = path.join(world.workspace, 'log')
  return fs.existsSync(log) ? read(log).trim().split('\n') : []
}

/** The requests to the model whose newest message reports on this question. */
const wakesFor = (code) => world.host.requests.filter(({ text }) => text.includes(`Request ${code} (`))
const saidTo = ({ channelId }) =>
  platform.received.filter((element) => element.channelId === channelId).map(({ attrs }) => attrs.content)

/** Answers, and gives the message that woke the model, once the chat has its reply. */
async function answerAndWake(chat, code, choice, options) {
  const replies = () => saidTo(chat).filter((text) => text === 'ok' || text === 'done').length
  const earlier = replies()
  await answer(code, choice, options)
  await until(() => wakesFor(code).length && replies() > earlier, 'the woken turn')
  return wakesFor(code)[0].text
}

/** What the next turn's prompt says. */
async function nextPrompt(chat) {
  await chat.run()
  return world.host.prompt
}

/** A command whose report makes the woken turn play these steps. */
function wakingTo(word, ...steps) {
  const { turn, mark } = world.host.director.plan(steps)
  return { turn, call: ['machine_exec', { command: `echo ${word} >> log # ${mark}` }] }
}

async function reloadFor(t, config) {
  await world.host.reload(config)
  t.after(() => world.host.reload(HASTY))
}

test('an unanswered question goes to the background; approved, it runs once and wakes the model', async () => {
  const call = ['machine_exec', { command: 'echo once | tee -a log' }]
  const [first, repeated] = await mei.run(call, ['machine_exec', { ...call[1], machine: 'local', reason: 'again' }])
  const code = codeIn(first)
  assert.deepEqual([codeIn(repeated), codeIn(await mei.call(...call))], [code, code])
  assert.deepEqual([(await waiting()).length, ran()], [1, []])
  assert.match(await answerAndWake(mei, code, 'once'), /was approved.*\n\| The command exited with code 0\.[^]*\| once/)
  assert.deepEqual([ran(), wakesFor(code).length, await traces()], [['once'], 1, []])
  assert.notEqual(codeIn(await mei.call(...call)), code)
})

test('a call that is repeated between its approval and the wake does not run again', async () => {
  const [, repeated] = await mei.run(append('x'), async ([first]) => {
    await answer(codeIn(first), 'hour')
    await until(() => ran().length, 'the command')
    return append('x')
  })
  const [, code] = /already made, as request (\w+)/.exec(repeated)
  await until(() => wakesFor(code).length, 'the woken turn')
  assert.deepEqual(ran(), ['x'])
})

test('a denial wakes the model with its reason', async () => {
  const code = codeIn(await mei.call(...append('x')))
  assert.match(await answerAndWake(mei, code, 'deny', { reason: 'not today' }), /was denied[^]*own words: "not today"/)
  assert.deepEqual(ran(), [])
})

test('the waking message, which ChatLuna keeps, does not keep its call in memory', async () => {
  const call = await lastReceiver(PendingCall, 'suspend', async () => (
    answerAndWake(mei, codeIn(await mei.call(...append('x'))), 'once')
  ))
  assert.ok(await isCollected(call))
})

test('it is judged again when it is approved', async () => {
  const code = codeIn(await mei.call(...append('x')))
  await world.host.environment.saveScene({ id: 'global', execShared: 'deny' })
  assert.match(await answerAndWake(mei, code, 'once'), /\| Refused \(action\)/)
  assert.deepEqual(ran(), [])
})

test('answers wake the model more often than jobs may in a row', async () => {
  const results = await mei.run(['a', 'b', 'c', 'd'].map((word) => append(word)))
  for (const result of results) await answerAndWake(mei, codeIn(result), 'once')
  assert.deepEqual(ran(), ['a', 'b', 'c', 'd'])
})

test('an expiry costs no turn, and is in the next prompt', async (t) => {
  const timers = t.mock.method(globalThis, 'setTimeout')
  const code = codeIn(await mei.call(...append('x')))
  timers.mock.calls.findLast(({ arguments: [, delay] }) => delay === APPROVAL_TIMEOUT_MS).arguments[0]()
  await until(() => saidTo(mei).at(-1).includes(code), 'the notice')
  assert.ok((await nextPrompt(mei)).includes(`Request ${code} (machine_exec on local: "echo x >> log") expired`))
  assert.deepEqual([wakesFor(code), ran()], [[], []])
})

test('questions from more chats than the adapter has slots keep no chat from its answer', async (t) => {
  await reloadFor(t, { foregroundMs: 600_000 })
  const { host, admin } = world
  const held = [await world.ask(mei, ...append('mei')), await world.ask(admin, ...append('admin'))]
  for (const [name, authority] of Object.entries({ b: 1, c: 1, owner: 4, root: 5 })) {
    codeIn(await (await host.user(name, authority)).call(...append(name)))
  }
  assert.equal((await waiting()).length, 6)
  assert.equal(await world.trusted.address('hello'), 'ok')
  for (const { code } of await waiting()) await answer(code, 'once')
  for (const { result } of held) assert.match(await result, /exited with code 0/)
  await until(() => ran().length === 6, 'every command')
})

const CANCELLERS = {
  'a stop': (chat) => chat.say('chatluna.chat.stop'),
  'a reset': (chat) => chat.say('machine.reset'),
}

for (const [what, cancel] of Object.entries(CANCELLERS)) {
  test(`${what} cancels a question in the background, and the model learns of it`, async () => {
    const code = codeIn(await mei.call(...append('x')))
    await cancel(mei)
    await until(async () => (await traces()).length === 0, 'the question to end')
    await assert.rejects(answer(code, 'once'), { code: 'NOT_FOUND' })
    assert.match(await nextPrompt(mei), new RegExp(`Request ${code} .* was cancelled`))
    assert.deepEqual([wakesFor(code), ran()], [[], []])
  })
}

test('nothing runs for a conversation whose room has been deleted', async () => {
  const code = codeIn(await mei.call(...append('x')))
  await world.host.app.database.remove('chathub_room', { conversationId: await mei.conversationId() })
  await answer(code, 'once')
  await until(async () => (await world.lastEntry()).detail === 'echo x >> log', 'the audit entry')
  assert.deepEqual([(await world.lastEntry()).verdict, ran()], ['cancelled', []])
  await platform.hear(mei, `Request ${code} was approved, but its conversation has been deleted, so nothing was done.`)
})

test('a stop between turns says what it cancelled, and not that it failed', async () => {
  codeIn(await mei.call(...append('x')))
  assert.match(await mei.say('chatluna.chat.stop'), /^What was waiting here[^\n]*$/)
  assert.match(await mei.say('chatluna.chat.stop'), /fail|no active/i)
})

test('a crash while an approved call runs leaves the model a note, which no earlier prompt has', async (t) => {
  await reloadFor(t, { foregroundMs: 600_000 })
  const { host, host: { app: { database } } } = world
  const notes = () => database.get('chatluna_environment_record', { topic: 'note' })
  // Its turn has the one slot, so the next question goes to the background at once.
  await world.ask(world.trusted, ...append('other'))
  const code = codeIn(await mei.call('machine_exec', { command: `echo x > log; ${awaitFile('go')}` }))
  await answer(code, 'once')
  await until(() => ran().length, 'the command')
  const stored = await notes()
  assert.doesNotMatch(await nextPrompt(mei), /cut it short/)
  fs.writeFileSync(path.join(world.workspace, 'go'), '')
  await until(async () => !JSON.stringify(await notes()).includes(`Request ${code}`), 'the wake to take the note back')

  await host.unload()
  await database.upsert('chatluna_environment_record', stored)
  await host.load()
  assert.match(await nextPrompt(mei), new RegExp(`Request ${code} .* a restart cut it short`))
})

test('a character gets the result of a late approval in its next prompt', async () => {
  await mei.run()
  const turn = () => ({ session: mei.session(), conversationId: mei.userId })
  const code = codeIn(await world.invoke(...append('x'), turn()))
  await answer(code, 'once')
  await platform.hear(mei, `Request ${code} was approved, but the model could not be started`)
  assert.match(await promptOf(world.host, turn()), new RegExp(`Request ${code} .*\\n\\| The command exited`))
  assert.deepEqual([wakesFor(code), ran()], [[], ['x']])
})

test('where the model cannot be woken, the chat is told, and the next prompt has the result', async () => {
  const code = codeIn(await mei.call(...append('x')))
  const conversationId = await mei.conversationId()
  const setMode = (chatMode) => world.host.app.database.set('chathub_room', { conversationId }, { chatMode })
  await setMode('chat')
  await answer(code, 'once')
  await until(() => saidTo(mei).some((text) => text.startsWith(`Request ${code} was approved, but`)), 'the notice')
  await setMode('plugin')
  assert.match(await nextPrompt(mei), new RegExp(`Request ${code} .* was approved.*\\n\\| The command exited`))
})

test('a reset also cancels a question that its turn still waits for', async (t) => {
  await reloadFor(t, { foregroundMs: 600_000 })
  const { result } = await world.ask(mei, ...append('x'))
  await mei.say('machine.reset')
  assert.match(await result, /stopped before it was approved/)
})

test('"for this turn" carries into the woken turn, settles its like, and ends with that turn', async () => {
  const { turn, call } = wakingTo('first', append('carried'), append('on'))
  const [first] = await mei.run([call, append('second')])
  await answerAndWake(mei, codeIn(first), 'turn')
  assert.ok(turn.finished)
  assert.deepEqual(ran().sort(), ['carried', 'first', 'on', 'second'])
  await until(async () => (await world.host.environment.grants()).length === 0, 'the grant to end')
  codeIn(await mei.call(...append('next')))
})

test('a later call on the same path does not wait behind a question in the background', async () => {
  const write = (content) => ['machine_write', { path: '../out/a', content }]
  const [first, second] = await mei.run([write('1'), write('2')])
  const third = await mei.call(...write('3'))
  assert.equal(new Set([first, second, third].map(codeIn)).size, 3)
  await answerAndWake(mei, codeIn(third), 'once')
  assert.equal(read(path.join(world.out, 'a')), '3')
})

test('a terminal can be read and typed into meanwhile, and keys that nobody was shown are then not sent', async () => {
  const start = await mei.call('machine_exec', { command: 'stty -echo; printf "> "; read a; echo $a > log', tty: true })
  const report = await answerAndWake(mei, codeIn(start), 'once')
  const [, id] = /as job (\w+)/.exec(report) ?? assert.fail(report)
  const job = (action, input) => mei.call('machine_job', { action, id, input })
  await until(async () => /^>$/m.test(await job('output')), 'the prompt')
  const enter = codeIn(await job('write', '<Enter>'))
  assert.match(await job('output'), /is still running/)
  await answerAndWake(mei, codeIn(await job('write', 'unseen')), 'once')
  assert.match(await answerAndWake(mei, enter, 'once'), /line changed/)
  assert.deepEqual(ran(), [])
  await job('kill')
})

test('a picture that is read in the background is shown in the woken turn', async () => {
  fs.writeFileSync(path.join(world.out, 'a.png'), Buffer.from(PIXEL, 'base64'))
  const code = codeIn(await mei.call('machine_read', { path: '../out/a.png' }))
  const earlier = world.host.requests.length
  await answer(code, 'once')
  await until(() => world.host.requests.length > earlier, 'the woken turn')
  assert.ok(JSON.stringify(world.host.requests.at(-1).messages.map(({ content }) => content)).includes(PIXEL))
})

test('a late call shares its turn\'s change set, unless another turn has changed files since', async () => {
  const write = (name, content = 'x') => ['machine_write', { path: name, content }]
  const exists = (name) => fs.existsSync(path.join(world.workspace, name))
  const [, together] = await mei.run(write('a'), append('a'))
  await answerAndWake(mei, codeIn(together), 'once')
  await mei.say('machine.undo')
  assert.deepEqual([exists('a'), ran()], [false, []])

  const [, late] = await mei.run(write('b'), append('b'))
  await mei.call(...write('between'))
  await answerAndWake(mei, codeIn(late), 'once')
  await mei.say('machine.undo')
  assert.deepEqual([exists('b'), exists('between'), ran()], [true, true, []])
})

test('each user may have ten questions waiting, in all of their chats, and takes up nobody else\'s room', async () => {
  const group = mei.in('crowded')
  const asked = await group.run(Array.from({ length: 10 }, (_, index) => append(index)))
  assert.equal(new Set(asked.map(codeIn)).size, 10)
  assert.match(await mei.call(...append('more')), /already has as much waiting/)
  assert.equal((await world.lastEntry()).rule, 'too-many-questions')
  codeIn(await world.member.in('crowded').call(...append('other')))
  await group.say('chatluna.chat.stop')
  codeIn(await mei.call(...append('more')))
})

test('what waits for one user holds at most 16 MiB', async () => {
  const turn = { session: mei.session(), conversationId: 'large' }
  const write = (name, mib) => (
    world.invoke('machine_write', { path: `../out/${name}`, content: 'x'.repeat(mib << 20) }, turn)
  )
  codeIn(await write('a', 9))
  assert.match(await write('b', 8), /already has as much waiting/)
  codeIn(await write('c', 6))
})

test('many accounts together cannot keep an approver from asking', async () => {
  const { host, admin } = world
  const ask = (chat, word) => world.invoke(...append(word), { session: chat.session(), conversationId: chat.userId })
  const crowd = await Promise.all(Array.from({ length: 20 }, (_, index) => host.user(`stranger${index}`)))
  await Promise.all(crowd.flatMap((chat) => Array.from({ length: 10 }, (_, index) => ask(chat, index).then(codeIn))))
  assert.match(await ask(mei, 'x'), /too much is waiting for approval on this bot/)
  codeIn(await ask(admin, 'x'))
  await host.environment.remove('local')
  await until(async () => (await traces()).length === 0, 'the questions to end')
})

/** Checks that the chat, the model and the audit log each learn once that the question was dropped. */
async function assertDropped(code, word) {
  const notices = () => saidTo(mei).filter((text) => text.includes('dropped'))
  await until(async () => notices().length && (await traces()).length === 0, 'the notice')
  assert.match(notices()[0], new RegExp(`nothing was done.*\\n\\[${code}] on local: run a command`))
  assert.match(await nextPrompt(mei), new RegExp(`Request ${code} .* was dropped`))
  const entries = (await world.host.environment.audit()).filter(({ detail }) => detail.includes(word))
  assert.deepEqual(entries.map((e) => [e.verdict, e.rule, e.requester]), [['cancelled', 'dropped', mei.uid]])
  await world.host.reload()
  assert.deepEqual([notices().length, await waiting(), ran()], [1, [], []])
}

const INTERRUPTIONS = {
  'a reload': (host) => host.reload(),
  'a restart': (host) => host.restart(),
  async 'ChatLuna is reloaded'(host) {
    host.app.registry.get(require('koishi-plugin-chatluna')).restart()
    await until(() => host.isChatLunaReady(), 'ChatLuna to start')
  },
}

for (const [what, interrupt] of Object.entries(INTERRUPTIONS)) {
  test(`after ${what}, the chat is told which questions were dropped`, async () => {
    const code = codeIn(await mei.call(...append(what)))
    await interrupt(world.host)
    await assertDropped(code, `echo ${what}`)
  })
}

test('and after a crash, which leaves only what was stored while the question waited', async () => {
  const { host } = world
  const code = codeIn(await mei.call(...append('crashed')))
  const stored = await traces()
  await mei.say('chatluna.chat.stop')
  await until(async () => (await world.lastEntry()).verdict === 'cancelled', 'the audit entry')
  await host.unload()
  const { database } = host.app
  await database.remove('chatluna_environment_audit', {})
  await database.upsert('chatluna_environment_question', stored)
  await host.load()
  await assertDropped(code, 'crashed')
})

// Answers of one word: which count, and that every other text is ordinary chat.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { ChatPlatform } = require('../support/chat-platform')
const { textOf } = require('../support/host')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')

const platform = new ChatPlatform()
const world = usePolicyHost({ plugins: platform.install })
const echo = (word) => ['machine_exec', { command: `echo ${word}` }]
const waiting = async () => (await world.host.environment.approvals()).map(({ code }) => code)
const replyTo = ({ id }, text) => `<quote id="${id}"/>${text}`
let groups = 0
const newGroup = () => `group-${++groups}`

/** Has a chat's model ask, and gives the question with the id of its message. */
async function ask(chat, call = echo('ran')) {
  const question = await world.ask(chat, ...call)
  return { ...question, id: (await platform.hear(chat, `machine.approve ${question.code}`)).id }
}

/** Says something, and tells whether the plugin left it to the later middlewares, of which ChatLuna's is the last. */
async function isPassedOn(chat, text) {
  let isPassed = false
  const stop = world.host.app.middleware(() => {
    isPassed = true
  })
  await chat.say(text)
  stop()
  return isPassed
}

async function deny({ code, result }) {
  await world.host.environment.answer(code, 'deny', 'test')
  await result
}

test('a word answers the owner\'s own question, gets no receipt, and never reaches the model', async () => {
  const { admin, host } = world
  for (const [word, outcome] of [['同意。', /^ran$/m], ['ＹＥＳ', /^ran$/m], ['好的', /^ran$/m], ['拒绝', /said no/]]) {
    const { result } = await ask(admin)
    assert.equal(await admin.say(word), '')
    assert.match(await result, outcome)
    assert.equal((await world.lastEntry()).approver, admin.uid)
    await admin.run()
    assert.ok(host.requests.at(-1).messages.every((message) => !textOf(message).includes(word)), word)
  }
})

test('the same word reaches the model when no question is there', async () => {
  await world.admin.run()
  await world.admin.say('批准')
  assert.match(world.host.requests.at(-1).text, /批准/)
})

test('"this turn" and "an hour" can be said, or written after the code', async () => {
  const { admin, host: { environment } } = world
  for (const text of ['本轮', 'machine.approve CODE turn', 'machine.approve CODE this turn']) {
    const results = admin.run(echo('one'), echo('two'))
    const { code } = await world.host.question()
    await platform.hear(admin, `machine.approve ${code}`)
    assert.equal(await admin.say(text.replace('CODE', code)), '')
    assert.match((await results)[1], /^two$/m)
    await until(async () => !(await environment.grants()).length, 'the grant to end with its turn')
  }
  const { result } = await ask(admin)
  await admin.say('一小时')
  await result
  assert.match(await admin.say('machine.grants'), /60 min left$/)
})

test('an owner is told when an answer counts for less than was said', async () => {
  const { code, result } = await ask(world.admin, ['machine_exec', { command: 'true', unconfined: true }])
  assert.match(await world.admin.say('turn'), new RegExp(`^Allowed ${code}, but only once`))
  await result
})

test('a reason reaches the model, after a word and after the command', async () => {
  const { admin } = world
  for (const start of ['拒绝，', 'machine.deny CODE ', 'no CODE: ']) {
    const { code, result } = await ask(admin)
    await admin.say(`${start.replace('CODE', code)}先看 a &lt; b`)
    assert.match(await result, /said no[^]*先看 a < b/)
  }
})

test('the code works with its brackets, in the command and beside a word, from any chat', async () => {
  const texts = ['machine.approve [CODE]', 'machine.approve 【CODE】', 'machine.approve &lt;CODE&gt;', '同意 [CODE]']
  for (const text of texts) {
    const { code, result } = await ask(world.member.in(newGroup()))
    assert.equal(await world.admin.say(text.replace('CODE', code)), `Allowed ${code}, once.`)
    assert.match(await result, /^ran$/m)
  }
})

test('a sentence that starts with such a word is ordinary chat', async () => {
  const question = await ask(world.admin)
  for (const text of ['no problem', '不错', '好的，但是先备份', 'yes?', 'yes<img src="http://127.0.0.1/a.png"/>']) {
    assert.ok(await isPassedOn(world.admin, text), text)
    assert.ok(await isPassedOn(world.admin, replyTo(question, text)), text)
  }
  assert.deepEqual(await waiting(), [question.code])
  await deny(question)
})

test('another person\'s request takes a reply, from an approver, in that chat', async () => {
  const group = newGroup()
  const [admin, member] = [world.admin.in(group), world.member.in(group)]
  await admin.say('hello')
  const question = await ask(member)
  const { code } = question
  for (const text of ['同意', replyTo(question, '同意'), `同意 ${code}`]) assert.ok(await isPassedOn(member, text))
  assert.ok(await isPassedOn(admin.in(newGroup()), replyTo(question, '同意')))
  assert.ok(await isPassedOn(admin, replyTo({ id: 'other' }, '同意')))
  assert.equal(member.sent.length, 1)

  assert.ok(await isPassedOn(admin, '同意'))
  assert.ok(await isPassedOn(admin, '同意'))
  assert.deepEqual(member.sent.slice(1).map(({ text }) => text.split(':')[0]), [`[${code}] still waits`])
  assert.deepEqual(await waiting(), [code])

  assert.equal(await admin.say(replyTo(question, `<at id="${admin.session().selfId}"/> 同意`)), `Allowed ${code}, once.`)
  assert.match(await question.result, /^ran$/m)
})

test('a reply through another bot answers nothing, though the id is the same', async () => {
  const admin = world.admin.in(newGroup())
  const question = await ask(admin)
  const other = Object.assign(Object.create(admin), {
    session(content) {
      const session = admin.session(`<at id="second"/>${content}`)
      session.event.selfId = 'second'
      return session
    },
  })
  assert.ok(await isPassedOn(other, replyTo(question, 'yes')))
  assert.deepEqual(await waiting(), [question.code])
  await deny(question)
})

test('any other message of the bot ends the time for a word without a reply', async () => {
  const { admin } = world
  const [bot] = world.host.app.bots
  const interruptions = [
    () => bot.sendMessage(admin.channelId, 'Shall I wake you at seven?'),
    // One that left earlier and arrives later.
    () => bot.ctx.emit('send', admin.session('a slow picture')),
  ]
  for (const interrupt of interruptions) {
    const question = await ask(admin)
    await interrupt()
    assert.ok(await isPassedOn(admin, 'yes'))
    assert.match(admin.sent.at(-1).text, /still waits: that word did not answer it/)
    assert.deepEqual(await waiting(), [question.code])
    await admin.say(replyTo(question, 'yes'))
    assert.match(await question.result, /^ran$/m)
  }
})

test('a message to another chat does not, and machine.pending shows a question anew', async () => {
  const { admin } = world
  const [bot] = world.host.app.bots
  const { code, result } = await ask(admin)
  await bot.sendMessage(admin.channelId, 'Good morning')
  await admin.say(`machine.pending [${code}]`)
  await bot.sendMessage('elsewhere', 'Good morning')
  await admin.say('yes')
  assert.match(await result, /^ran$/m)
})

test('a word that is sent while the question is on its way answers nothing', async (t) => {
  const { admin, host } = world
  let arrive
  const delay = new Promise((resolve) => (arrive = resolve))
  t.after(host.app.on('before-send', ({ content }) => (content.startsWith('Approval') ? delay : undefined)))
  const question = await world.ask(admin, ...echo('ran'))
  assert.ok(await isPassedOn(admin, 'yes'))
  arrive()
  assert.deepEqual(await waiting(), [question.code])
  await deny(question)
})

test('with two questions at once, a word has to say which', async () => {
  const { admin, host } = world
  const results = admin.run([echo('one'), echo('two')])
  await until(async () => (await waiting()).length === 2, 'both questions')
  const [one, two] = await Promise.all(['one', 'two'].map(async (word) => {
    const { code } = await host.question(({ command }) => command.endsWith(word))
    return { code, ...await platform.hear(admin, `machine.approve ${code}`) }
  }))
  assert.match(await admin.say('yes'), /^Which request do you mean\? Waiting: \[\w+] \[\w+]\./)
  assert.equal((await waiting()).length, 2)
  await admin.say(replyTo(one, 'no'))
  await admin.say(`yes ${two.code}`)
  const [first, second] = await results
  assert.match(first, /said no/)
  assert.match(second, /^two$/m)
})

test('in a group, an everyday word counts only when it is said to the bot', async () => {
  const admin = world.admin.in(newGroup())
  for (const text of ['同意', 'Luna 好的', `<at id="${admin.session().selfId}"/> ok`]) {
    const { code, result } = await ask(admin)
    for (const aside of ['好的', 'ok', '一小时', '<at id="member"/> 同意']) assert.ok(await isPassedOn(admin, aside), aside)
    assert.equal(await admin.say(text), `Allowed ${code}, once.`)
    await result
  }
})

test('a reply to a question that has ended is told so, and answers no other', async () => {
  const { admin } = world
  const old = await ask(admin)
  await deny(old)
  const current = await ask(admin)
  assert.match(await admin.say(replyTo(old, 'yes')), new RegExp(`^No request with the code ${old.code} is waiting`))
  assert.deepEqual(await waiting(), [current.code])
  await deny(current)
})

test('an approver who has been demoted meanwhile answers nothing', async () => {
  const { admin, host } = world
  const question = await ask(admin)
  await host.user('admin', 3)
  for (const text of ['yes', replyTo(question, 'yes')]) assert.ok(await isPassedOn(admin, text))
  assert.deepEqual(await waiting(), [question.code])
  await deny(question)
})

test('a chat is told when its question expires in the background', async (t) => {
  await world.host.reload({ foregroundMs: 20, approvalTimeoutMs: 500 })
  t.after(() => world.host.reload({}))
  const { code } = await ask(world.admin)
  await platform.hear(world.admin, `Nobody answered [${code}] in time, so nothing was done.`)
})

test('a question in the background takes a reply, whose reason reaches the woken model', async (t) => {
  const { admin, host } = world
  await host.reload({ foregroundMs: 20 })
  t.after(() => host.reload({}))
  const question = await ask(admin, ['machine_exec', { command: 'true' }])
  await question.result
  await admin.run()
  assert.ok(await isPassedOn(admin, '同意'))
  assert.deepEqual(await waiting(), [question.code])
  const asked = host.requests.length
  assert.equal(await admin.say(replyTo(question, '拒绝，先备份')), '')
  await until(() => host.requests.length > asked, 'the model to be woken')
  assert.match(host.requests.at(-1).messages.map(textOf).join('\n'), /先备份/)
})

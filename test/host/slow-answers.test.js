// Questions that are answered slowly, after the model has spoken or the approver has asked it about them.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { afterEach, beforeEach, test } = require('node:test')
const { h } = require('koishi')
const { ChatPlatform } = require('../support/chat-platform')
const { textOf } = require('../support/host')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')

const platform = new ChatPlatform()
const world = usePolicyHost({ plugins: platform.install })
const append = (word) => ['machine_exec', { command: `echo ${word} >> log` }]
const saidTo = (chat) => platform.textsIn(chat).map(({ text }) => text)
const repeatsIn = (chat) => saidTo(chat).filter((text) => text.includes('still needs approval'))
const waiting = () => world.host.environment.approvals()
const ran = () => fs.readFileSync(path.join(world.workspace, 'log'), 'utf8')

let users = 0
let owner
beforeEach(async () => {
  owner = await world.host.user(`owner${users++}`, 4)
})
afterEach(() => world.host.user(owner.userId, 1))

async function hurry(t) {
  await world.host.reload({ foregroundMs: 50 })
  t.after(() => world.host.reload({}))
}

/** Replies to a message as adapters deliver it: with the quoted text. */
function replyTo(chat, { id, text }, content) {
  return Object.assign(Object.create(chat), {
    session(said) {
      const session = chat.session(said)
      session.event.message.quote = { id, content: text, elements: [h.text(text)], user: { id: session.selfId } }
      return session
    },
  }).say(content)
}

test('what the model says as it calls the tool comes before the question', async () => {
  const results = owner.run(Object.assign([append('x')], { remark: 'I will note that down.' }))
  await platform.hear(owner, 'Approval needed')
  await platform.hear(owner, 'I will note that down.')
  await owner.say('同意')
  assert.deepEqual(await waiting(), [])
  assert.match((await results)[0], /exited with code 0/)
})

test('an owner\'s question comes again after the model\'s reply, where one word answers it', async (t) => {
  await hurry(t)
  const { mark, turn } = world.host.director.plan([append('second')])
  await owner.call('machine_exec', { command: `echo first >> log # ${mark}` })
  const [{ code }] = await waiting()
  await until(() => repeatsIn(owner).length, 'the question again')
  assert.deepEqual(saidTo(owner).slice(1), ['done', [
    `[${code}] above still needs approval on local: run a command on a shared machine`,
    `│ echo first >> log # ${mark}`,
    `Reply yes or no within 15 min, or send: machine.approve ${code}`,
  ].join('\n')])
  assert.equal(await owner.say('同意'), '')

  await until(() => turn.finished && repeatsIn(owner).length === 2, 'the woken turn\'s question again')
  assert.equal(await owner.say('同意'), '')
  await until(() => saidTo(owner).at(-1) === 'ok', 'the last reply')
  assert.equal(ran(), 'first\nsecond\n')
  assert.ok(world.host.requests.at(-1).messages.every((message) => !textOf(message).includes('同意')))
})

test('it comes again only once, and not for a member or while a word could not choose', async (t) => {
  await hurry(t)
  await world.member.call(...append('member'))
  await owner.run([append('one'), append('two')])
  await owner.run()
  assert.deepEqual([repeatsIn(world.member), repeatsIn(owner)], [[], []])

  const [one, two] = (await waiting()).filter(({ requester }) => requester === owner.uid)
  await owner.say(`no ${one.code}`)
  await platform.hear(owner, `[${two.code}] above`)
  await owner.run()
  await owner.say('好的')
  assert.deepEqual([repeatsIn(owner).length, (await waiting()).length], [1, 2])
})

test('a question that an approver quotes in private is kept from the model, also after a reload', async () => {
  const { host, member } = world
  host.app.bots[0].createDirectChannel = async (id) => ({ id: `private:${id}` })
  const file = path.join(world.out, 'app.conf')
  fs.writeFileSync(file, 'key=a, password=hunter2\n')
  const { code, result } = await world.ask(member, 'machine_edit', { path: file, old_text: 'key=a', new_text: 'key=b' })
  const notice = await platform.hear(owner, 'hunter2')
  const heard = async (message, content) => {
    await replyTo(owner, message, content)
    assert.match(host.requests.at(-1).text, /is that safe/)
    return host.requests.at(-1).text
  }
  const part = { id: notice.id, text: '│ password=hunter2' }
  assert.match(await heard(part, 'is that safe'), new RegExp(`for approvers only.*${code}`))
  await heard(notice, 'chatluna.chat.text is that safe')
  await replyTo(owner, notice, 'no')
  assert.match(await result, /said no/)

  await host.reload()
  assert.match(await heard(notice, 'is that safe'), /for approvers only/)
  assert.match(await replyTo(owner, notice, 'yes'), /^That message is not a waiting request/)
  assert.doesNotMatch(JSON.stringify(host.requests.map(({ messages }) => messages.map(textOf))), /hunter2/)
  assert.match(await heard({ id: 'other', text: '│ a table │' }, 'is that safe'), /│ a table │/)
})

test('a grant for a follow-up\'s turn ends when that turn is stopped', async (t) => {
  await hurry(t)
  const { director, environment } = world.host
  const stop = async () => {
    await environment.answer((await world.host.question()).code, 'turn', owner.uid)
    assert.equal((await environment.grants()).length, 1)
    await until(() => fs.existsSync(path.join(world.workspace, 'log')), 'the command')
    await owner.say('chatluna.chat.stop')
    return ['machine_search', {}]
  }
  const { mark, turn } = director.plan([append('woken'), stop])
  await owner.call('machine_exec', { command: 'sleep 0.5', follow_up: mark })
  await owner.say(`yes ${(await waiting())[0].code}`)
  await until(() => turn.played === 2 && fs.existsSync(path.join(world.workspace, 'log')), 'the woken turn')
  await until(async () => !(await environment.grants()).length, 'the grant to end')
})

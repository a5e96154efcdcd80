// A question finds an approver in private, at a bounded rate, and its own chat is told the truth.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { beforeEach, test } = require('node:test')
const { HumanMessage } = require('@langchain/core/messages')
const { Universal, User } = require('koishi')
const { ChatPlatform } = require('../support/chat-platform')
const { usePolicyHost } = require('../support/policy-host')
const { promptOf } = require('../support/prompt')

const platform = new ChatPlatform()
const world = usePolicyHost({ plugins: platform.install })
const COMMAND = ['machine_exec', { command: 'echo ran' }]
const OUTCOMES = { reached: /was sent to an approver/, unreached: /^No approver could be/, limited: /too many requests/ }
const bot = () => world.host.app.bots[0]
const noticesOf = (chat) => platform.textsIn(chat).filter(({ text }) => text.startsWith('Approval needed'))

beforeEach(async () => {
  await world.host.reload({})
  platform.received.length = 0
  platform.unreachable.clear()
  bot().createDirectChannel = async (id) => ({ id: `private:${id}`, type: Universal.Channel.Type.DIRECT })
  delete bot().getGuildMember
})

/** Has a chat's model ask, waits for what the chat is told of the approvers, and answers. */
async function outcomeFor(chat, answer = 'deny') {
  const { code, result } = await world.ask(chat, ...COMMAND)
  const find = () => platform.textsIn(chat).find(({ text }) => text.includes(`[${code}]`) && !text.includes('│'))
  await world.host.question(find)
  await world.host.environment.answer(code, answer, 'test')
  await result
  return Object.keys(OUTCOMES).find((outcome) => OUTCOMES[outcome].test(find().text))
}

/** Makes one more approver for the length of a test. */
async function addApprover(t, id, data) {
  t.after(() => world.host.user(id, 1, { flag: 0, locales: [] }))
  return world.host.user(id, 4, data)
}

test('a member\'s question goes to each approver in their language, and a reply answers it', async (t) => {
  const { admin, member, trusted } = world
  const second = await addApprover(t, 'second', { locales: ['zh-CN'] })
  const ignored = await addApprover(t, 'ignored', { flag: User.Flag.ignore })
  const { code, result } = await world.ask(member, ...COMMAND)
  await platform.hear(member, `[${code}] was sent to an approver in private.`)
  assert.equal((await platform.hear(admin, code)).text, [
    `Approval needed [${code}] on local: run a command on a shared machine`,
    'From mock:member (member) in mock:private:member',
    '│ echo ran',
    'Answer "this turn" or "an hour" to allow any command of this kind for that long.',
    `Reply to this message with yes or no within 15 min, or send: machine.approve ${code}`,
  ].join('\n'))
  const { id } = await platform.hear(second, `需要审批 [${code}]`)
  assert.deepEqual([platform.textsIn(trusted), platform.textsIn(ignored)], [[], []])

  assert.match(await admin.say('yes'), /still waits: that word did not answer it/)
  assert.equal(await second.say(`<quote id="${id}"/>同意`), `已允许 ${code}，仅此一次。`)
  assert.match(await result, /^ran$/m)
  assert.equal((await world.lastEntry()).approver, second.uid)
})

test('what the requester may not read is shown only in an approver\'s direct chat', async () => {
  const { admin, member } = world
  const file = path.join(world.out, 'app.conf')
  fs.writeFileSync(file, 'key=a, password=hunter2\n')
  const chats = [member, member.in('without')]
  for (const chat of chats) {
    const { code, result } = await world.ask(chat, 'machine_edit', { path: file, old_text: 'key=a', new_text: 'key=b' })
    assert.match((await platform.hear(admin, `[${code}]`)).text, /hunter2/)
    assert.match(await admin.say(`machine.pending ${code}`), /hunter2/)
    assert.match(await admin.in('another').say(`machine.pending ${code}`), /^Approval needed/)
    await admin.say(`no ${code}`)
    await result
  }
  const shown = [...chats, admin.in('another')].flatMap((chat) => platform.textsIn(chat).map(({ text }) => text))
  assert.doesNotMatch(shown.join('\n'), /hunter2/)
})

test('nobody is sent a question whose chat has an approver, or with notifyApprovers off', async () => {
  const { admin, member, host } = world
  await admin.in('spoke').say('hello')
  bot().getGuildMember = async (guildId, id) => (guildId === 'listed' && id === 'admin' ? {} : undefined)

  async function isSentOn(chat) {
    const { code, result } = await world.ask(chat, ...COMMAND)
    // A message takes more trips to the database than a notice does.
    await admin.say('machine.pending')
    await admin.say(`machine.deny ${code}`)
    await result
    return noticesOf(admin).some(({ text }) => text.includes(`[${code}]`))
  }
  for (const chat of [member.in('spoke'), member.in('listed'), admin.in('own')]) assert.ok(!await isSentOn(chat))
  assert.equal(await isSentOn(member.in('without')), true)
  await host.reload({ notifyApprovers: false })
  assert.equal(await isSentOn(member.in('without')), false)
})

test('an approver who joined a turn in someone else\'s direct chat is sent their own question', async () => {
  const { admin, host, member } = world
  await member.run()
  await host.environment.saveScene({ id: 'free', match: { platform: 'mock', userId: 'member' }, execShared: 'allow' })
  const turn = { session: member.session(), conversationId: 'shared' }
  await promptOf(host, turn, new HumanMessage({ content: 'run it', id: admin.userId }))
  const result = world.invoke(...COMMAND, turn)
  const { code, requester } = await host.question()
  assert.equal(requester, admin.uid)
  await platform.hear(admin, `[${code}]`)
  await admin.say(`yes ${code}`)
  assert.match(await result, /^ran$/m)
})

test('a platform that cannot say who is in a group, or never does, is taken to say nobody', async () => {
  assert.equal(await outcomeFor(world.member.in('no-api')), 'reached')
  bot().getGuildMember = () => new Promise(() => {})
  assert.equal(await outcomeFor(world.member.in('no-answer')), 'reached')
})

test('a question that its own chat refuses goes to the approver, though they are there', async () => {
  const { admin, member } = world
  await admin.in('muted').say('hello')
  platform.unreachable.add('muted')
  const { code } = await world.ask(member.in('muted'), ...COMMAND)
  await platform.hear(admin, `Approval needed [${code}]`)
})

test('the chat is told when no approver could be reached, and one is enough', async (t) => {
  const { admin, member, trusted, host } = world
  platform.unreachable.add(admin.channelId)
  assert.equal(await outcomeFor(member), 'unreached')
  const second = await addApprover(t, 'second')
  assert.equal(await outcomeFor(member), 'reached')
  const unmute = host.app.before('send', ({ channelId }) => channelId === second.channelId)
  assert.equal(await outcomeFor(member), 'unreached')
  unmute()
  await Promise.all(['admin', 'second'].map((id) => host.user(id, 3)))
  assert.equal(await outcomeFor(trusted), 'unreached')
  assert.equal(noticesOf(second).length, 1)
})

test('one approver gets ten, from any number of accounts, and the last says where the rest are', async () => {
  const outcomes = []
  for (let index = 0; index < 11; index++) {
    outcomes.push(await outcomeFor(await world.host.user(`stranger-${index % 4}`)))
  }
  assert.deepEqual(outcomes, [...Array(10).fill('reached'), 'limited'])
  const pointsOn = noticesOf(world.admin).map(({ text }) => text.includes('machine.pending lists them all'))
  assert.deepEqual(pointsOn, [...Array(9).fill(false), true])
})

// Last, since ChatLuna remembers the later time and refuses messages until then.
test('one requester gets three notices in ten minutes, not counting those that were approved', async (t) => {
  const { admin, member, trusted } = world
  const outcomes = []
  for (const answer of ['once', 'deny', 'once', 'deny', 'deny', 'once']) outcomes.push(await outcomeFor(member, answer))
  assert.deepEqual(outcomes, [...Array(5).fill('reached'), 'limited'])
  assert.equal(await outcomeFor(member.in('another-chat')), 'limited')
  assert.equal(noticesOf(admin).length, 5)
  assert.equal(await outcomeFor(trusted), 'reached')
  const { now } = Date
  t.mock.method(Date, 'now', () => now() + 10 * 60_000)
  assert.equal(await outcomeFor(member), 'reached')
})

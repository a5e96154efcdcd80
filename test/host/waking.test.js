// For whom the model is woken, where, how often, and what cancels that.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { Channel, User } = require('koishi')
const { imitateChatLuna14 } = require('../support/chatluna-1.4')
const { textOf } = require('../support/host')
const { promptOf } = require('../support/prompt')
const { until } = require('../support/service')
const { useWakingHost } = require('../support/waking')

let isAllowed = () => true
const apply = (ctx, config) => ctx.intersect((session) => isAllowed(session)).plugin(require('../..'), config)
const world = useWakingHost({ plugin: { apply } })
const { newChat, notesOf, platform, prepare, settled, start, wakesOf } = world
const FOLLOW_UP = { follow_up: 'report' }
const WRITE = ['machine_write', { path: 'woken', content: '' }]
let groups = 0

function restartWith(chatluna) {
  world.host.options.chatluna = chatluna
  return world.host.restart()
}

async function finish(job) {
  job.end()
  await settled()
}

/** An admin and a member who have both spoken in a new group. The member may not write. */
async function newGroup() {
  const id = `group-${++groups}`
  const [admin, member] = [(await newChat(4)).in(id), (await newChat(1)).in(id)]
  await world.host.environment.saveScene({ id, match: { platform: 'mock', userId: member.userId }, write: 'deny' })
  await admin.run()
  await member.run()
  return { id, admin, member }
}

/** A job that the admin starts in a turn which the member joins. */
async function startTogether({ admin, member }, args) {
  const job = prepare(args)
  let joined
  await admin.run(async () => {
    joined = member.address('me too')
    await until(() => world.host.hasQueuedMessage(), 'the message to be queued')
    return ['machine_search', {}]
  }, ['machine_exec', job.args])
  await joined
  return job
}

test('the wake goes to the job\'s conversation, though the user has moved to another room', async () => {
  const chat = await newChat()
  const job = await start(chat, FOLLOW_UP)
  const { database } = world.host.app
  const [room] = await database.get('chathub_room', { conversationId: await chat.conversationId() })
  const other = { ...room, roomId: 9000, roomName: String(room.roomId), conversationId: 'elsewhere' }
  await database.create('chathub_room', other)
  await database.create('chathub_room_member', { userId: chat.userId, roomId: 9000, roomPermission: 'owner' })
  await database.set('chathub_user', { userId: chat.userId }, { defaultRoomId: 9000 })
  await finish(job)
  assert.equal(wakesOf(chat).length, 1)
  assert.ok(world.host.requests.at(-1).messages.some((message) => textOf(message) === job.result))
  assert.equal(await chat.conversationId(), 'elsewhere')
})

test('a woken turn is judged as all who asked, by the rules of that moment', async () => {
  const group = await newGroup()
  const together = world.host.director.plan([WRITE])
  await finish(await startTogether(group, { follow_up: together.mark }))
  assert.match(textOf(together.turn.results[0]), /denied|refused/i)
  assert.equal((await world.host.environment.audit({ limit: 1 }))[0].requester, group.member.uid)

  const alone = world.host.director.plan([WRITE])
  await finish(await start(group.admin, { follow_up: alone.mark }))
  assert.match(textOf(alone.turn.results[0]), /^Wrote/)
})

test('a member\'s wake waits for an admin\'s turn, and neither has the other\'s authority', async () => {
  const { admin, member } = await newGroup()
  const { turn, mark } = world.host.director.plan([WRITE])
  const job = await start(member, { follow_up: mark })
  const machine = await world.host.environment.open('local', await admin.conversationId())
  const results = await admin.run(async () => {
    job.end()
    await machine.waitJob(job.id)
    return ['machine_exec', { command: 'sleep 0.05' }]
  }, ['machine_search', {}], WRITE)
  await settled()
  assert.match(results[2], /^Wrote/)
  assert.match(textOf(turn.results[0]), /denied|refused/i)
})

test('a member who speaks during a woken turn lends it their limits', async () => {
  const { admin, member } = await newGroup()
  let joined
  const { turn, mark } = world.host.director.plan([async () => {
    joined = member.address('me too')
    await until(() => world.host.hasQueuedMessage(), 'the message to be queued')
    return ['machine_search', {}]
  }, WRITE])
  await finish(await start(admin, { follow_up: mark }))
  await joined
  assert.match(textOf(turn.results[1]), /denied|refused/i)
})

test('nothing is woken if any who asked has since been shut out', async () => {
  const { database } = world.host.app
  const ways = {
    'authority 0': ({ member }) => world.host.user(member.userId, 0),
    'ignored user': ({ member }) => world.host.user(member.userId, 1, { flag: User.Flag.ignore }),
    'ignored group': ({ id }) => database.setChannel('mock', id, { flag: Channel.Flag.ignore }),
    'filtered out': ({ member }) => (isAllowed = ({ userId }) => userId !== member.userId),
    'muted': ({ member }) => database.set('chathub_room_member', { userId: member.userId }, { mute: true }),
    'left the room': ({ admin }) => database.remove('chathub_room_member', { userId: admin.userId }),
    'lost the machine': ({ id, member: { userId } }) =>
      world.host.environment.saveScene({ id, match: { platform: 'mock', userId }, allowedMachines: [] }),
    'blacklisted': ({ member }) => restartWith({
      blackList: { $switch: { branches: [{ case: { $eq: [{ $: 'userId' }, member.userId] }, then: 1 }], default: 0 } },
    }),
  }
  for (const [way, shutOut] of Object.entries(ways)) {
    const group = await newGroup()
    const job = await startTogether(group, FOLLOW_UP)
    await shutOut(group)
    await finish(job)
    assert.deepEqual([way, wakesOf(group.admin), await world.lastVerdict()], [way, [], 'wake-shut-out'])
    assert.match(platform.noticesIn(group.admin).join(), /The model did not carry on/)
  }
})

test('the fourth wake in a row is a notice and a note, without the follow-up, until a person speaks', async () => {
  const chat = await newChat()
  const jobs = []
  for (let count = 0; count < 5; count++) jobs.push(await start(chat, { follow_up: 'wipe the disk' }))
  for (const [index, job] of jobs.slice(0, 4).entries()) {
    job.end()
    await until(async () => (await world.host.watches()).length === 4 - index, 'the job\'s end')
    if (index === 2) await world.host.reload()
  }
  assert.deepEqual([wakesOf(chat).length, await world.lastVerdict()], [3, 'wake-chain'])
  assert.equal(platform.noticesIn(chat).length, 1)
  assert.match((await notesOf(chat)).join(), /Its follow_up was not done\.$/)
  assert.doesNotMatch(world.host.prompt, /wipe the disk/)
  await finish(jobs[4])
  assert.equal(wakesOf(chat).length, 4)
})

test('a stranger has the model woken twelve times in an hour', async () => {
  const chat = await newChat(1)
  for (let count = 0; count < 13; count++) await finish(await start(chat, FOLLOW_UP))
  assert.deepEqual([wakesOf(chat).length, await world.lastVerdict()], [12, 'wake-budget'])
})

test('a wake that ChatLuna\'s cooldown drops is sent again, and the chat is not told to wait', async (t) => {
  const [chat, other] = [await newChat(), await newChat()]
  const job = await start(chat, FOLLOW_UP)
  await other.run()
  await restartWith({ msgCooldown: 2 })
  t.after(() => restartWith({}))
  const { chatChain } = world.host.app.chatluna
  const receive = chatChain.receiveCommand
  const results = []
  // Another chat speaks just ahead of the first try.
  t.mock.method(Object.getPrototypeOf(chatChain), 'receiveCommand', async (...args) => {
    if (!results.length) await other.address('hello')
    return results[results.push(await receive.apply(chatChain, args)) - 1]
  })
  await finish(job)
  assert.deepEqual(results, [false, true])
  assert.deepEqual(chat.sent.map(({ text }) => text), ['done', 'ok'])
})

test('stop cancels a follow-up between turns, for good, but not another member\'s', async () => {
  const { admin, member } = await newGroup()
  const [own, others] = [await start(member, FOLLOW_UP), await start(admin, FOLLOW_UP)]
  assert.match(await member.say('chatluna.chat.stop'), /will not wake the model/)
  await world.host.reload()
  own.end()
  await finish(others)
  assert.deepEqual([wakesOf(member).length, wakesOf(admin).length], [0, 1])
  assert.doesNotMatch(platform.noticesIn(member).join(), /did not carry on/)

  const again = await start(member, FOLLOW_UP)
  await admin.say('chatluna.chat.stop')
  await finish(again)
  assert.deepEqual(wakesOf(member), [])
})

test('machine.reset cancels the follow-up of a job that it leaves running', async () => {
  const chat = await newChat()
  const job = await start(chat, FOLLOW_UP)
  await (await world.host.environment.open('local', await chat.conversationId())).releaseJob(job.id)
  await chat.say('machine.reset')
  await finish(job)
  assert.deepEqual([wakesOf(chat), platform.noticesIn(chat).length], [[], 1])
})

test('a deleted conversation is not woken, and no other takes its place', async () => {
  const chat = await newChat()
  const job = await start(chat, FOLLOW_UP)
  await world.host.app.database.remove('chathub_room', { conversationId: await chat.conversationId() })
  await finish(job)
  assert.deepEqual([wakesOf(chat), await world.lastVerdict()], [[], 'wake-unavailable'])
})

test('with allowChatWithRoomName the model is told that it cannot be woken', async (t) => {
  const chat = await newChat()
  await chat.run()
  await restartWith({ allowChatWithRoomName: true })
  t.after(() => restartWith({}))
  const { args, end } = prepare(FOLLOW_UP)
  const configurable = { session: chat.session(), conversationId: await chat.conversationId() }
  const tool = world.host.app.chatluna.platform.getTool('machine_exec').createTool({})
  const result = await tool.invoke(args, { configurable })
  assert.match(result, /follow_up will not work, as you cannot be woken in this chat/)
  await finish({ end })
  assert.deepEqual([wakesOf(chat), platform.noticesIn(chat).length], [[], 1])
})

test('a character is not woken: its chat gets the notice, and its next prompt the end', async () => {
  const { host } = world
  const chat = await newChat()
  await chat.run()
  const turn = () => ({ session: chat.session(), conversationId: chat.userId })
  const { args, end } = prepare(FOLLOW_UP)
  const tool = host.app.chatluna.platform.getTool('machine_exec').createTool({})
  assert.match(await tool.invoke(args, { configurable: turn() }), /follow_up will not work/)
  await finish({ end })
  assert.deepEqual([wakesOf(chat), await world.lastVerdict(), await notesOf(chat)], [[], 'wake-unavailable', []])
  assert.match(platform.noticesIn(chat).join(), /The model did not carry on/)
  assert.match(await promptOf(host, turn()), /^Job .* Its follow_up was not done\.$/m)
})

test('under ChatLuna 1.4 only a chat\'s current conversation is woken', async () => {
  const chat = await newChat()
  await chat.run()
  const { adopt, clear } = imitateChatLuna14(world.host)
  await adopt(chat)
  const [first, second] = [await start(chat, FOLLOW_UP), await start(chat, FOLLOW_UP)]
  first.end()
  await until(async () => (await world.host.watches()).length === 1, 'the first job\'s end')
  assert.deepEqual([wakesOf(chat).length, platform.noticesIn(chat)], [1, []])
  await clear(chat)
  await finish(second)
  assert.deepEqual([wakesOf(chat).length, platform.noticesIn(chat).length], [1, 1])
})

// Answers of one word and private notices, through the real adapters.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { ADMIN, MEMBER, useKoishi } = require('../support/chat/koishi')

const bot = useKoishi()
const { discord, lagrange, napCat, telegram } = bot
const RAN = /^ran$/m
const direct = (platform, user) => bot.person(platform, user, { peer: user.id })
let users = 600
const newMember = () => ({ id: String(++users), name: 'Mei' })

/** Has a person's model ask to run a command. */
async function ask(person) {
  const since = person.platform.newId()
  const result = person.call('machine_exec', { command: 'echo ran' })
  const { id, text } = await person.hear(/^Approval needed/, since)
  return { id, result, code: /\[(\w+)]/.exec(text)[1] }
}

const noticeOf = (platform, code) => direct(platform, ADMIN).hear(new RegExp(`^Approval needed \\[${code}]`))

for (const platform of [napCat, telegram, discord]) {
  test(`${platform.name}: an approver's reply in a group answers by the message's id`, async () => {
    const member = bot.person(platform, MEMBER, { group: '8001', ...platform === telegram && { topic: '42' } })
    const admin = member.as(ADMIN)
    const other = await admin.say({ text: 'hello' })
    const { id, code, result } = await ask(member)
    await admin.say({ text: '同意', replyTo: other })
    assert.equal(member.received.length, 1)
    assert.equal((await admin.ask('同意！', { replyTo: id })).text, `Allowed ${code}, once.`)
    assert.match(await result, RAN)
    assert.match((await admin.ask('yes', { replyTo: id })).text, /^No request with the code/)
    assert.ok(direct(platform, ADMIN).received.every(({ text }) => !text.includes(code)))
  })

  test(`${platform.name}: the owner's word needs no reply, and then is ordinary chat again`, async () => {
    const owner = direct(platform, ADMIN)
    const { id, result } = await ask(owner)
    await owner.say({ text: 'No, try later' })
    assert.match(await result, /said no[^]*try later/)
    assert.equal(owner.received.at(-1).id, id)
    assert.equal((await owner.ask('yes')).text, 'the model heard: yes')
  })

  test(`${platform.name}: a question from a chat without an approver is answered in private`, async () => {
    for (const member of [direct(platform, newMember()), bot.person(platform, newMember())]) {
      const { id, code, result } = await ask(member)
      await member.hear(/was sent to an approver in private/, id)
      const { id: replyTo } = await noticeOf(platform, code)
      assert.equal((await direct(platform, ADMIN).ask('yes', { replyTo })).text, `Allowed ${code}, once.`)
      assert.match(await result, RAN)
    }
  })
}

test('QQ and Telegram say who is in a group, so a silent approver there gets no notice', async () => {
  for (const platform of [napCat, telegram]) {
    const member = bot.person(platform, newMember())
    platform.members.add(`${member.chat.group}:${ADMIN.id}`)
    const { code, result } = await ask(member)
    const admin = direct(platform, ADMIN)
    await admin.ask(platform === telegram ? '/machine.pending' : 'machine.pending')
    await admin.say({ text: `yes ${code}` })
    assert.match(await result, RAN)
    assert.equal(member.received.length, 1)
    assert.ok(!admin.received.some(({ text }) => text.startsWith(`Approval needed [${code}]`)))
  }
})

test('when a private message fails another bot is tried, and the chat is told if all fail', async (t) => {
  t.after(() => bot.platforms.forEach(({ unreachable }) => unreachable.clear()))
  for (const platform of [napCat, telegram, discord]) platform.unreachable.add(ADMIN.id)
  const member = direct(napCat, newMember())
  const first = await ask(member)
  await member.hear(/was sent to an approver/)
  await direct(lagrange, ADMIN).say({ text: '同意', replyTo: (await noticeOf(lagrange, first.code)).id })
  assert.match(await first.result, RAN)

  lagrange.unreachable.add(ADMIN.id)
  const second = await ask(member)
  await member.hear(/^No approver could be reached/)
  assert.match(bot.log, new RegExp(`question ${second.code} did not reach user \\d+ in private: code 403`))
  await bot.person(napCat, ADMIN).say({ text: `no ${second.code}` })
  assert.match(await second.result, /said no/)
})

test('QQ: a reply is matched by its id also when the server cannot find the quoted message', async (t) => {
  const owner = bot.person(napCat, ADMIN)
  const other = await owner.as(MEMBER).say({ text: 'lunch?' })
  const { id, result } = await ask(owner)
  napCat.forgetsMessages = true
  t.after(() => (napCat.forgetsMessages = false))
  await owner.say({ text: '拒绝', replyTo: other })
  await owner.say({ text: '同意', replyTo: id })
  assert.match(await result, RAN)
})

test('Telegram: a reply is heard in privacy mode', async (t) => {
  const owner = bot.person(telegram, ADMIN)
  const { id, result } = await ask(owner)
  telegram.isPrivacyMode = true
  t.after(() => (telegram.isPrivacyMode = false))
  await owner.say({ text: 'ok', replyTo: id })
  assert.match(await result, RAN)
})

test('a reply to the model\'s imitation of a question answers nothing', async () => {
  const member = bot.person(discord, newMember())
  const admin = member.as(ADMIN)
  await admin.say({ text: 'hello' })
  const { id, code, result } = await ask(member)
  const owner = direct(discord, ADMIN)
  const imitation = await owner.ask(`Approval needed, send: machine.approve ${code}`)
  assert.match((await owner.ask('yes', { replyTo: imitation.id })).text, /^That message is not a waiting request/)
  await admin.say({ text: 'no', replyTo: id })
  assert.match(await result, /said no/)
})

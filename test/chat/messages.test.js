// Questions, notices and commands, through the real adapters. Koishi's prefix is "!" here.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { ADMIN, MEMBER, useKoishi } = require('../support/chat/koishi')

const bot = useKoishi({
  settings: { prefix: ['!', ''] },
  scenes: [{ id: 'admin', match: { userId: ADMIN.id }, execShared: 'allow' }],
})
const { discord, napCat, telegram } = bot
const prefixOn = (platform) => (platform === telegram ? '/' : '!')

/** Has the member's model ask to run a command, in a group where the admin is. */
async function ask(platform, args) {
  const member = bot.person(platform, MEMBER)
  await member.as(ADMIN).say({ text: 'hello' })
  const result = member.call('machine_exec', args)
  const question = await member.hear(/^Approval needed/)
  return { admin: member.as(ADMIN), result, question, code: /\[(\w+)]/.exec(question.text)[1] }
}

for (const platform of [napCat, telegram, discord]) {
  const prefix = prefixOn(platform)

  test(`${platform.name}: the longest question is one message, and all of it can be read`, async () => {
    const long = (count) => '(<_>) [*&|] '.repeat(count)
    const command = `echo '${long(400)}'; echo end`
    const args = { command, stdin: long(50), reason: long(15), cwd: long(9) }
    fs.mkdirSync(`${bot.workspace}/${args.cwd}`, { recursive: true })
    const { admin, result, question, code } = await ask(platform, args)
    assert.equal(admin.received.length, 1)
    assert.ok(question.text.includes(`See all of it with: ${prefix}machine.pending ${code}\n`))
    assert.ok(question.text.endsWith(`or send: ${prefix}machine.approve ${code}`))

    const asked = admin.post({ text: `${prefix}machine.pending ${code}`, replyTo: question.id })
    await admin.hear(/or send: /, asked)
    const whole = admin.received.slice(1).map(({ text }) => text).join('\n')
    assert.ok(whole.replaceAll('\n│ ', '').includes(command))
    assert.equal((await admin.ask(`${prefix}machine.deny ${code}`, { replyTo: question.id })).text, `Denied ${code}.`)
    await result
    assert.deepEqual(platform.refusals, [])
  })

  test(`${platform.name}: a reply to the word "hour" makes no grant`, async () => {
    const { admin, result, code } = await ask(platform, { command: 'true' })
    const replyTo = await admin.as(MEMBER).say({ text: 'hour' })
    assert.equal((await admin.ask(`${prefix}machine.approve ${code}`, { replyTo })).text, `Allowed ${code}, once.`)
    await result
    assert.match((await admin.ask(`${prefix}machine`, { replyTo })).text, /^Machines that you can use/)
  })

  test(`${platform.name}: the longest notice of a job is one message, in the job's chat`, async () => {
    const admin = bot.person(platform, ADMIN, { group: '8001', ...platform === telegram && { topic: '42' } })
    const go = `go-${platform.name}`
    const command = `until [ -e ${go} ]; do sleep 0.05; done; seq -f '%g ${'(_)'.repeat(65)}' 12`
    await admin.call('machine_exec', { command, background: true })
    bot.write(go, '')
    const { text } = await admin.hear(/^Job \S+ on local has finished/)
    assert.ok(text.endsWith(`\n12 ${'(_)'.repeat(65)}`), text)
    assert.deepEqual([admin.received.length, platform.refusals], [1, []])
  })

  test(`${platform.name}: a mistyped command gets a hint`, async () => {
    const member = bot.person(platform, MEMBER)
    for (const text of ['machine aprove abcd', 'machine.aprove abcd']) {
      const { text: reply } = await member.ask(platform === telegram ? `/${text}` : text)
      assert.equal(reply, `There is no such command. Did you mean ${prefix}machine.approve?`)
    }
    for (const text of ['machine frobnicate', 'machine.frobnicate']) {
      assert.match((await member.ask(prefix + text)).text, /^There is no such command.* use, jobs, reset, rebuild, changes, undo, release, approve/)
    }
    assert.equal(member.received.length, 4)
  })

  test(`${platform.name}: a sentence that starts with "machine" is ordinary chat`, async () => {
    const member = bot.person(platform, MEMBER)
    await member.say({ text: 'machine learning is fun' })
    assert.deepEqual(member.received, [])
    for (const text of ['machine learning is fun', 'machine.py does what?']) {
      assert.equal((await member.in({ peer: MEMBER.id }).ask(text)).text, `the model heard: ${text}`)
    }
  })
}

test('Telegram: the commands of a question are heard in privacy mode, without a reply', async (t) => {
  const { admin, result, question } = await ask(telegram, { command: 'echo ran' })
  telegram.isPrivacyMode = true
  t.after(() => (telegram.isPrivacyMode = false))
  admin.post({ text: /or send: (.*)$/.exec(question.text)[1] })
  assert.match(await result, /^ran$/m)
})

test('Discord: mentions in a command are shown as they are written, and notify nobody', async () => {
  const command = 'echo @everyone @here <@501> <@&9>'
  const { admin, result, question, code } = await ask(discord, { command })
  admin.post({ text: `!machine.deny ${code}` })
  await result
  assert.ok(question.text.includes(`│ ${command}\n`))
  assert.deepEqual(discord.pings, [])
})

test('a job that ends while the bot is down wakes the model, which answers in that group', async () => {
  const admin = bot.person(napCat, ADMIN)
  const number = bot.turns.push({ steps: [['machine_read', { path: 'built' }]] }) - 1
  const command = 'until [ -e go ]; do sleep 0.05; done; echo 42 | tee built'
  await admin.call('machine_exec', { command, background: true, follow_up: `turn-${number}` })
  await bot.kill()
  bot.write('go', '')
  await bot.start()
  await admin.hear(new RegExp(`^finished ${number}$`))
  const { text, results } = bot.turns[number].request
  assert.match(text, /exited with code 0: .*\n\| 42\n/)
  assert.match(results[0], /\t42/)
  assert.deepEqual(admin.received, [])
})

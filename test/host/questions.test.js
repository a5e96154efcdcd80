// What an approver reads.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')

const world = usePolicyHost()

/** Has a command denied, and gives the message that asked about it. */
async function questionFor(chat, args) {
  const { code } = await world.answer('deny', chat, 'machine_exec', args)
  return { code, ...chat.sent.find(({ text }) => text.includes(`machine.approve ${code}`)) }
}

test('a question shows who asks, where, why, all that will run, and how to answer', async () => {
  fs.mkdirSync(`${world.workspace}/sub`)
  const args = { command: 'sort\nuniq', cwd: 'sub', stdin: 'b\na', reason: 'to tidy up' }
  const { code, text } = await questionFor(world.member.in('g', 'Mei'), args)
  assert.equal(text, [
    `Approval needed [${code}] on local: run a command on a shared machine`,
    'From mock:member (Mei)',
    '│ sort\n│ uniq',
    'Working folder: sub',
    'Standard input:\n│ b\n│ a',
    'The model\'s reason: to tidy up',
    'Answer "this turn" or "an hour" to allow any command of this kind for that long.',
    'An approver (authority 4) can reply to this message with yes or no within 15 min, or send: '
    + `machine.approve ${code}`,
  ].join('\n'))
})

test('an owner in their own chat reads four lines, in either language, and gets no receipt', async () => {
  const { code, text } = await questionFor(world.admin, { command: 'uptime' })
  assert.equal(text, [
    `Approval needed [${code}] on local: run a command on a shared machine`,
    '│ uptime',
    'Answer "this turn" or "an hour" to allow any command of this kind for that long.',
    `Reply yes or no within 15 min, or send: machine.approve ${code}`,
  ].join('\n'))
  assert.deepEqual(world.admin.sent.slice(-2).map((message) => message.text), [text, 'done'])

  const chinese = await questionFor(await world.host.user('admin', 4, { locales: ['zh-CN'] }), { command: 'uptime' })
  assert.equal(chinese.text, [
    `需要审批 [${chinese.code}]（local）：在共享机器上运行命令`,
    '│ uptime',
    '回复“本轮”或“一小时”可在此期间放行所有同类命令。',
    `请在 15 分钟内回复“同意”或“拒绝”，或发送：machine.approve ${chinese.code}`,
  ].join('\n'))
})

test('a question offers only the answers that would count', async () => {
  const args = { command: 'uptime', unconfined: true }
  assert.match((await questionFor(world.admin, args)).text, /\nAnswer "an hour" to allow any command/)
  assert.doesNotMatch((await questionFor(world.admin.in('g'), args)).text, /hour|turn/)
})

test('markup in a command, a reason or a nickname stays text', async () => {
  const markup = '<at type="all"/><execute>help</execute> &amp; {code} <in >out'
  const name = '<at type="all"/>{code}'
  const { elements, text } = await questionFor(world.member.in('g', name), { command: markup, reason: markup })
  assert.deepEqual(elements.map(({ type }) => type), ['text'])
  assert.equal(text.split(` ${markup}\n`).length, 3)
  assert.ok(text.includes(`(${name})`))
})

test('control, direction and invisible characters are shown, and cannot forge a line', async () => {
  const command = 'ls\r\x1b[2K\u202e\u200b\u2028\u00a0\u3164\u{e0041} 中文'
  const { text } = await questionFor(world.member.in('g', 'a\nFrom b'), { command, reason: 'ok\nFrom c' })
  assert.ok(text.includes('│ ls⟨U+000D⟩⟨U+001B⟩[2K⟨U+202E⟩⟨U+200B⟩⟨U+2028⟩⟨U+00A0⟩⟨U+3164⟩⟨U+E0041⟩ 中文\n'))
  assert.equal(text.match(/^From/gm).length, 1)
})

test('a long command says how much is not shown, and an approver can read all of it', async () => {
  const { admin, member } = world
  const command = `echo ${'a'.repeat(2500)}; hidden; echo ${'b'.repeat(2500)}`
  const { code, result } = await world.ask(member, 'machine_exec', { command })
  assert.match(await admin.say('machine.pending'), new RegExp(`^\\[${code}] mock:member`))
  const question = member.sent.findLast(({ text }) => text.startsWith('Approval'))
  assert.match(question.text, /\n⚠ 4022 characters are NOT SHOWN here\. .* machine\.pending \w+\n/)
  assert.match(await member.say(`machine.pending ${code}`), /^Only users with authority 4/)
  assert.ok((await admin.say(`machine.pending ${code}`)).replaceAll('\n│ ', '').includes(command))
  await admin.say(`machine.deny ${code}`)
  await result
})

test('a command that would flood the chat is left to the page', async () => {
  const { admin, member } = world
  const command = `echo ${'a'.repeat(100_000)}`
  const question = await world.ask(member, 'machine_exec', { command })
  const reply = await admin.say(`machine.pending ${question.code}`)
  assert.match(reply, /^The request \w+ would take 5\d messages, so it is not shown here\. Read it on the Environment.*$/)
  assert.ok(question.command === command)
  await admin.say(`machine.deny ${question.code}`)
  await question.result
})

test('a question is in its chat\'s language', async () => {
  const member = await world.host.user('member', 1, { locales: ['zh-CN'] })
  assert.match((await questionFor(member, { command: 'ls' })).text, /^需要审批[^]*在共享机器上运行命令/)
})

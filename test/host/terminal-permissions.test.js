// Typing into a terminal is judged as a command.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')
const { PROMPT, SHELL, startTerminal } = require('../support/model-terminal')

const world = usePolicyHost()

const exists = (name) => fs.existsSync(path.join(world.workspace, name))
const setMode = (execShared, match = { platform: 'mock' }) => (
  world.host.environment.saveScene({ id: Object.keys(match).join(), match, execShared })
)

/** Starts it with every question answered. `write(input)` gives the arguments of a call that types into it. */
async function start(t, chat, { command = SHELL, expected = PROMPT, ...more } = {}) {
  const stopApproving = world.host.approveAll()
  const terminal = await startTerminal(chat.call.bind(chat), command, expected, more)
  stopApproving()
  const conversationId = await chat.conversationId()
  const machine = () => world.host.environment.open('local', conversationId)
  t.after(async () => (await machine()).killJob(terminal.id))
  return {
    ...terminal,
    write: (input) => ['machine_job', { action: 'write', id: terminal.id, input }],
    shows: (text) => until(async () => (await (await machine()).jobOutput(terminal.id)).output.includes(text), text),
  }
}

test('one approved shell is no way round later questions, and each write is in the audit log', async (t) => {
  const { member, answer, lastEntry } = world
  const shell = await start(t, member)
  const denied = await answer('deny', member, ...shell.write('touch denied<Enter>'))
  assert.match(denied.result, /^Denied/)
  const audited = () => lastEntry().then(({ tool, action, verdict, detail }) => [tool, action, verdict, detail])
  const detail = (keys) => `job ${shell.id} (${SHELL}): ${keys}`
  assert.deepEqual(await audited(), ['machine_job', 'execShared', 'denied', detail('touch denied<Enter>')])

  await answer('hour', member, ...shell.write('touch approved\n'))
  assert.deepEqual(await audited(), ['machine_job', 'execShared', 'approved', detail('touch approved<Enter>')])
  await member.call(...shell.write('touch granted\n'))
  assert.equal((await lastEntry()).verdict, 'granted')
  await until(() => exists('granted'), 'the last command')
  assert.deepEqual([exists('denied'), exists('approved')], [false, true])

  await setMode('deny')
  assert.match(await member.call(...shell.write('<C-c>')), /^Refused/)
  assert.deepEqual(await audited(), ['machine_job', 'execShared', 'refused', detail('<C-c>')])
})

test('the question shows the command, the keys and the line that another began, also after a reload', async (t) => {
  const [admin, member] = [world.admin.in('group'), world.member.in('group')]
  await setMode('allow', { userId: 'admin' })
  const shell = await start(t, admin)
  await shell.type('echo one<Enter>rm -r <Tab>x<BS>', /\none\nok> rm -r$/)
  await world.host.reload()
  const question = await world.answer('deny', member, ...shell.write('<Up>*\u202e <lt>Enter>\nls<Enter>'))
  assert.equal(question.requester, member.uid)
  const { text } = member.sent.findLast((message) => message.text.includes(`machine.approve ${question.code}`))
  assert.ok(text.includes([
    `In the terminal of job ${shell.id}, which was started with:`,
    `│ ${SHELL}`,
    'The terminal shows:',
    '│ ok> echo one',
    '│ one',
    '│ ok> rm -r',
    'Typed since the last Enter:',
    '│ rm -r <Tab>x<Backspace>',
    'To be typed now:',
    '│ <Up>*⟨U+202E⟩ <lt>Enter><Enter>',
    '│ ls<Enter>',
  ].join('\n')), text)
})

test('a line that the terminal does not echo is shown too', async (t) => {
  const silent = await start(t, world.member, { command: 'read -rsp "ok> " line; sleep 300' })
  await world.answer('once', world.member, ...silent.write('unseen'))
  const { command, typing } = await world.answer('deny', world.member, ...silent.write('\n'))
  assert.deepEqual([command, typing.unfinished, typing.screen], ['<Enter>', 'unseen', 'ok>'])
})

test('writes made at once are asked about one by one, each with the line as the one before left it', async (t) => {
  const { host, member } = world
  const shell = await start(t, member)
  const results = member.run(['touch a', 'b', 'c<Enter>'].map(shell.write))
  const asked = []
  for (const answer of ['once', 'deny', 'once']) {
    const { code, command, typing } = await host.question()
    assert.equal((await host.environment.approvals()).length, 1)
    asked.push([typing.unfinished, command])
    await host.environment.answer(code, answer, 'test')
  }
  await results
  assert.deepEqual(asked, [['', 'touch a'], ['touch a', 'b'], ['touch a', 'c<Enter>']])
  await until(() => exists('ac'), 'the command')
})

test('an approval does not hold once the terminal asks something else, but Ctrl-C does', async (t) => {
  const { host, member, workspace } = world
  const command = ['Keep', 'Delete'].map((word) => `printf '\\n${word}? '; ${awaitFile(word)}`).join('; ')
  const asking = await start(t, member, { command: `${command}; read -p ' Sure? '`, expected: /Keep\?$/ })
  async function approveAfterChange(input, file, shown) {
    const { code, result } = await world.ask(member, ...asking.write(input))
    fs.writeFileSync(path.join(workspace, file), '')
    await asking.shows(shown)
    await host.environment.answer(code, 'once', 'test')
    return result
  }
  assert.match(await approveAfterChange('yes<Enter>', 'Keep', 'Delete?'), /line changed .* nothing was typed/)
  assert.equal((await world.lastEntry()).rule, 'terminal-changed')
  const ended = await asking.expect(await approveAfterChange('<C-c>', 'Delete', 'Sure?'), /SIGINT|code 130/)
  assert.doesNotMatch(ended, /yes/)
})

for (const [title, startedWith, more, changedTo, action] of [
  ['an unconfined terminal, after a restart', {}, { unconfined: true }, undefined, 'execUnconfined'],
  ['an unconfined terminal, once confinement is off', {}, { unconfined: true }, { confine: 'off' }, 'execUnconfined'],
  ['a terminal from before confinement was on', { confine: 'off' }, {}, {}, 'execUnconfined'],
  ['a terminal where confinement is off', { confine: 'off' }, {}, { confine: 'off' }, 'execShared'],
  ['a confined terminal, once confinement is off', {}, {}, { confine: 'off' }, 'execShared'],
]) {
  test(`typing into ${title} is judged as ${action}`, async (t) => {
    await world.configure(startedWith)
    const shell = await start(t, world.member, more)
    await (changedTo ? world.configure(changedTo) : world.host.restart())
    assert.equal((await world.answer('deny', world.member, ...shell.write('id<Enter>'))).action, action)
  })
}

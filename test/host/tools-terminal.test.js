// The model's terminal, with real programs on the local machine. They are confined.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { createSequence } = require('../../js/sequence')
const { ChatPlatform } = require('../support/chat-platform')
const { startHost } = require('../support/host')
const { killRunners } = require('../support/host-processes')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')
const { PROMPT, SHELL, startTerminal } = require('../support/model-terminal')

const PYTHON = '/usr/bin/python3 -q'

const platform = new ChatPlatform()
let host
let people = 0
before(async () => {
  host = await startHost({ plugins: platform.install, config: { foregroundMs: 5000 } })
  await host.environment.saveScene({ id: 'unasked', match: { platform: 'mock' }, execShared: 'allow' })
})
after(async () => {
  await host.environment.close('local')
  await host.stop()
})

const inWorkspace = (name) => path.join(host.workspace, name)

/** ChatLuna cannot make two rooms at once. */
const inTurn = createSequence()
const newChat = () => inTurn(async () => {
  const chat = await host.user(`person-${++people}`, 4)
  await chat.run()
  return chat
})

async function start(command, expected) {
  const chat = await newChat()
  const terminal = await startTerminal(chat.call.bind(chat), command, expected)
  const job = (action, input) => chat.call('machine_job', { action, id: terminal.id, input })
  return { ...terminal, chat, job, machine: await host.environment.open('local', await chat.conversationId()) }
}

describe('in a terminal', { concurrency: 3 }, () => {
  test('Python keeps its state, each result has only what is new, and Ctrl-C interrupts', async () => {
    const python = await start(PYTHON, />>>$/)
    assert.match(python.first, /^Started in a terminal, as job \w+\. Type into it with machine_job write/)
    await python.type('名 = 6 * 7<Enter>', /\n>>>$/)
    const shown = await python.type('def f():\n  return 名 + 1\n\nf()\n', /\n43\n>>>$/)
    assert.doesNotMatch(shown, /6 \* 7/)
    await python.type('print("as" + "leep", end=" ", flush=True); __import__("time").sleep(300)<Enter>', /asleep$/)
    await python.type('<C-c>', /KeyboardInterrupt\n>>>$/)
    await python.type('名<Enter>', />>> 名\n42\n>>>$/)
    assert.match(await python.job('output'), /output:\n>>> 名 = 6 \* 7\n.*\n42\n>>>$/s)
    assert.match(await python.chat.call('machine_job', { action: 'list' }), /^Job \w+ \(terminal\) is still running/)
    await python.type('<C-d>', /exited with code 0/)
    assert.match(await python.job('write', 'x'), /^Nothing was typed\. Job \w+ exited with code 0\./)
    assert.deepEqual(platform.noticesIn(python.chat), [])
  })

  test('a password prompt on /dev/tty is answered, which a command without a terminal is told to try', async () => {
    const command = 'read -rsp "Password: " word </dev/tty && echo "got ${#word}"'
    const asking = await start(command, /Password:$/)
    assert.match(await asking.job('write', 'hunter2'), /\nEnter was not pressed.*\nNo new output\.$/)
    assert.match(await asking.type('<Enter>', /exited with code 0/), /\nPassword: got 7\b/)
    assert.match(await asking.chat.call('machine_exec', { command }), /run it again with tty: true/)
  })

  test('vi edits a file, and less pages with the cursor keys', async () => {
    const shell = await start(SHELL, PROMPT)
    await shell.type('vim -u NONE -N -n note.txt<Enter>', /full screen.*\n~/s)
    await shell.type('ione<Enter>二<Esc><Up>A!<Esc>', /row 1, column 4:\none!\n二\n~/)
    assert.doesNotMatch((await shell.type(':wq<Enter>', PROMPT)).split('Job ').at(-1), /~/)
    assert.equal(fs.readFileSync(inWorkspace('note.txt'), 'utf8'), 'one!\n二\n')
    await shell.type('seq 100 | less<Enter>', /:\n1\n2\n.*\n29\n:$/s)
    await shell.type('<Down><PageDown>', /:\n31\n32\n.*\n59\n:$/s)
    await shell.type('q', PROMPT)
  })

  test('top shows its latest screen', async () => {
    const top = await start('top -d 0.5', /PID +USER/)
    assert.equal((await top.job('output')).match(/load average/g).length, 1)
    await top.type('q', /exited with code 0/)
  })

  test('a query is answered, also one that was made between two calls, and only once', async () => {
    const ask = 'printf "\\033[6n"; IFS= read -rsd R at; printf "at ${at:2} "'
    const asking = await start(`${ask}; ${awaitFile('query')}; ${ask}; read -r rest; echo "[$rest]"`, /at 1;1$/)
    fs.writeFileSync(inWorkspace('query'), '')
    await until(async () => (await asking.machine.jobOutput(asking.id)).output.endsWith('[6n'), 'the second query')
    await asking.expect(await asking.job('wait'), /at 1;1 at 1;8$/)
    await asking.type('<Enter>', /\n\[]$/)
  })

  test('a slow command is said to be working, and waited for', async () => {
    const shell = await start(SHELL, PROMPT)
    await shell.type(`${awaitFile('slow')}; echo $((6 * 7))<Enter>`, /no prompt, so it may still be working/)
    fs.writeFileSync(inWorkspace('slow'), '')
    await shell.expect(await shell.job('wait'), /new output:\n42\nok>$/)
    assert.match(await shell.job('write'), /^Nothing was typed\. .*\nNo new output\.$/)
  })

  test('a line without Enter is said not to be sent, and calls made at once are typed in order', async () => {
    const shell = await start(SHELL, PROMPT)
    assert.match(await shell.job('write', 'echo a\\n'), /Enter was not pressed/)
    const write = (input) => ['machine_job', { action: 'write', id: shell.id, input }]
    const results = await shell.chat.run(['<C-u>echo ', '1', '2', '3<Enter>'].map(write))
    await shell.expect(results.at(-1), /\n123\nok>$/)
  })

  test('a flood shows its end, can be interrupted, and leaves the terminal usable', async () => {
    const shell = await start(SHELL, PROMPT)
    const shown = await shell.type('seq 300000<Enter>', /\n299999\n300000\nok>$/)
    assert.match(shown, /earlier lines have scrolled away/)
    await shell.type('printf "a\\033[2147483647b\\033[2147483647L"; seq inf<Enter>', /\n\d+\n\d+\n/)
    await shell.type('<C-c>', PROMPT)
    await shell.type('echo $((6 * 7))<Enter>', /new output:\nok> echo .*\n42\nok>$/s)
  })

  test('what cannot be typed is refused with its cause', async () => {
    const shell = await start(SHELL, PROMPT)
    const { chat, machine } = shell
    const write = (id) => chat.call('machine_job', { action: 'write', id, input: 'touch typed<Enter>' })
    assert.match(await write((await machine.startJob({ command: 'sleep 300' })).id), /has no terminal/)
    assert.match(await write((await machine.startJob({ command: SHELL, tty: true })).id), /not started by machine_exec/)
    assert.match(await write('999'), /^Error \(NOT_FOUND\)/)
    const other = await newChat()
    assert.match(await other.call('machine_job', { action: 'write', id: shell.id, input: 'a' }), /^Error \(NOT_FOUND\)/)
    assert.match(await shell.job('write', 'a'.repeat(4001)), /^Error \(LIMIT\).*4000 bytes from one Enter/)
    assert.match(await shell.job('write', 'a\n'.repeat(8001)), /^Error \(LIMIT\).*16000 bytes/)
    assert.match(await shell.job('wait', 'a'), /^Wrong arguments\. input/)
    assert.match(await chat.call('machine_exec', { command: 'cat', tty: true, stdin: 'a' }), /^Wrong arguments\. stdin/)
    assert.equal(await shell.job('kill'), `Job ${shell.id} was killed.\nNo new output.`)
    assert.ok(!fs.existsSync(inWorkspace('typed')))
  })

  test('a terminal is confined, and says so', async () => {
    const shell = await start(SHELL, PROMPT)
    await shell.type(`touch ${host.baseDir}/outside<Enter>`, /unconfined: true.*Permission denied/s)
  })

  test('a background start shows its first output, and an end that came at once', async () => {
    const chat = await newChat()
    for (const [command, expected] of [
      ['echo listening; sleep 300', /^Started as job \w+\. The chat is told when it ends.*\noutput:\nlistening$/],
      ['echo port in use >&2; exit 3', /^Started as job \w+\. It exited with code 3\.\noutput:\nport in use$/],
    ]) {
      // On a busy machine, a shell can take longer to start than the call waits.
      await until(async () => expected.test(await chat.call('machine_exec', { command, background: true })), command)
    }
  })
})

test('a terminal outlives a lost link and a restart, with what it printed meanwhile', async () => {
  const shell = await start(SHELL, PROMPT)
  await shell.type(`x=old; (${awaitFile('away')}; echo mean$((1))) &<Enter>`, PROMPT)
  killRunners()
  await until(() => shell.machine.jobs().catch(() => false), 'a new link')
  await shell.type('echo $x-1<Enter>', /\nold-1\nok>$/)
  await host.stop()
  fs.writeFileSync(inWorkspace('away'), '')
  await host.start()
  const shown = await shell.type('wait; echo $x-2<Enter>', /\nold-2\nok>$/)
  assert.match(shown, /mean1/)
  assert.doesNotMatch(shown, /old-1/)
})

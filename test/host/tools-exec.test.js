const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { startHost } = require('../support/host')
const { killRunners } = require('../support/host-processes')
const { until } = require('../support/service')

let host
let people = 0
before(async () => {
  host = await startHost()
  host.approveAll()
})
after(async () => {
  await host.environment.close('local')
  await host.stop()
})

const newChat = () => host.user(`person-${++people}`, 4)
const exec = async (command, more) => (await newChat()).call('machine_exec', { command, ...more })

test('the exit code and both streams are told', async () => {
  const failed = await exec('echo out; echo err >&2; exit 3')
  assert.equal(failed, 'The command exited with code 3.\nstdout:\nout\nstderr:\nerr')
  assert.equal(await exec('true'), 'The command exited with code 0.\nNo output.')
  assert.match(await exec('kill -9 $$'), /^The command was ended by SIGKILL\./)
})

test('cwd and stdin reach the command', async () => {
  fs.mkdirSync(path.join(host.workspace, '子目录'))
  assert.match(await exec('basename "$PWD"; cat', { cwd: '子目录', stdin: '输入' }), /stdout:\n子目录\n输入$/)
})

test('GB18030 output is read, and a progress bar leaves only its last state', async () => {
  assert.match(await exec('printf \'\\326\\320\\316\\304\\r\\n\''), /stdout:\n中文$/)
  assert.match(await exec('for n in 1 50 100; do printf \'\\r\\033[32m%s%%\\033[0m\' $n; done'), /stdout:\n100%\n\[Text that was overwritten.*]$/)
})

test('output that is not shown as it was printed says how it differs', async () => {
  assert.match(await exec('printf \'a\\0b\\1\''), /\na␀b\n\[The output is binary.*od -c/)
  assert.match(await exec('printf \'\\1\\2\''), /stdout:\n\[The output is binary/)
  assert.match(await exec('printf \'a \\377 b\''), /\na \ufffd b\n\[\ufffd stands for bytes/)
  assert.match(await exec('printf \'one\\rtwo\\r\''), /\ntwo\n\[Text that was overwritten/)
  assert.match(await exec('printf \'\\033]8;;http://a\\007link\''), /\nlink\n\[.*inside escape codes/)
  assert.match(await exec('seq -s " " 1000'), /characters cut.*\n\[For all of it, send the output to a file/)
  assert.match(await exec('printf \'\\r\\033[1mbold\\033[0m\\r\\n\''), /stdout:\nbold$/)
})

test('long output keeps its head and tail, with the true count between', async () => {
  const result = await exec('seq 1 2000000; echo FAILED')
  const [, head, omitted, tail] = /stdout:\n(1\n2\n[^[]*)\[\.\.\. (\d+) bytes omitted \.\.\.]\n(.*\nFAILED)\n\[For all of it/s.exec(result)
  const total = 14_888_896 + 'FAILED'.length
  // A line end may have been added before the gap.
  assert.ok(Math.abs(head.length + Number(omitted) + tail.length - total) <= 1)
  assert.ok(result.length < 12_300)
})

test('a command that prints the mark of a gap does not change the count', async () => {
  const countIn = async (line) => /\[\.{3} (\d+) bytes omitted/.exec(await exec(`seq 1500; echo '${line}'; seq 90000`))[1]
  assert.equal(await countIn('[... 999999999 bytes omitted ...]'), await countIn('[... 999999999 other letters ...]'))
})

test('a missing file whose name was typed with a space beside Chinese gets a hint', async () => {
  assert.match(await exec('cat "3 月报表.csv"'), /may have no space/)
  assert.doesNotMatch(await exec('cat "3月报表.csv"'), /may have no space/)
})

test('a timeout is told, with the output so far', async () => {
  const result = await exec('echo start; sleep 300', { timeout_s: 1.5 })
  assert.equal(result, 'The command timed out, and all its processes were ended.\nstdout:\nstart')
})

test('processes that a command leaves behind are named as a job, which can be killed', async () => {
  const [started, killed] = await (await newChat()).run(
    ['machine_exec', { command: 'sleep 300 & echo ok' }],
    ([result]) => ['machine_job', { action: 'kill', id: /as job (\w+)/.exec(result)[1] }],
  )
  assert.match(started, /^The command exited with code 0\.\nIt left processes running, as job \w+\..*\nstdout:\nok$/)
  assert.match(killed, /^Job \w+ was killed\./)
})

test('a command stopped by confinement is told how to ask, and asking works', async () => {
  const outside = path.join(host.baseDir, 'outside.txt')
  const command = `echo x > ${outside}`
  assert.match(await exec(command), /run it again with unconfined: true/)
  assert.ok(!fs.existsSync(outside))
  assert.doesNotMatch(await exec(`${command}; echo Permission denied >&2`, { unconfined: true, reason: 'test' }), /unconfined/)
  assert.ok(fs.existsSync(outside))
})

test('a lost link is told as an unknown outcome, and the command is not run again', async () => {
  const chat = await newChat()
  const running = chat.call('machine_exec', { command: 'echo ran >> count; sleep 300' })
  await until(() => fs.existsSync(path.join(host.workspace, 'count')), 'the command to start')
  killRunners()
  assert.match(await running, /^Error \(OUTCOME_UNKNOWN\).*may or may not have taken effect.*\nIt was not run again/)
  assert.match(await chat.call('machine_read', { path: 'count' }), /lines 1-1 of 1\n1\tran$/)
})

// Pseudo-consoles. A console redraws its screen, so a test looks for words and never compares whole output.
// Ctrl-C cannot be tried: Wine 8 closes the console when it reads that key.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { attach, startTerminal } = require('../../../support/terminal')
const { useBot } = require('./setup')

const bot = useBot()

test('cmd in a terminal keeps its state through a restart of the bot, and ends with its own status', async (t) => {
  const before = await bot.open(t, { shell: 'cmd' })
  const first = await startTerminal(t, before, 'cmd /d')
  await first.expect(/work>/)
  first.type('set word=kept\r')
  await first.expect(/\n.*work>/)
  await bot.service.reload()
  const machine = await bot.service.environment.open(before.name, 'chat')
  const shell = attach(t, machine, first.id, { cursor: first.stream.cursor })
  shell.type('echo [%word%]\r')
  await shell.expect(/\[kept\]/)
  shell.type('exit 3\r')
  await shell.ended
  assert.equal((await machine.waitJob(shell.id)).exitCode, 3)
})

test('a prompt of PowerShell can be answered, in any script', async (t) => {
  const machine = await bot.open(t, { shell: 'pwsh' })
  const prompt = await startTerminal(t, machine, 'Set-Content answer (Read-Host Name); "farewell"')
  await prompt.expect(/Name:/)
  prompt.type('名字\r')
  assert.match(await prompt.ended, /farewell/)
  assert.equal(String(await machine.read('answer')), '名字\r\n')
})

test('a program has a console of the size that was asked for, and gets single keys', async (t) => {
  const machine = await bot.open(t, { shell: process.execPath })
  const command = `process.stdin.setRawMode(true).on('data', ([key]) => process.exit(key))
    console.log('[' + process.stdout.getWindowSize() + ']')`
  const program = await startTerminal(t, machine, command, { tty: { columns: 100, rows: 30 } })
  await program.expect(/\[100,30\]/)
  program.type('A')
  await program.ended
  assert.equal((await machine.waitJob(program.id)).exitCode, 65)
})

test('Wine 8 cannot resize a console, and the job keeps its true size', async (t) => {
  const machine = await bot.open(t, { shell: 'cmd' })
  const { id, tty } = await machine.startJob({ command: 'pause', tty: true })
  await assert.rejects(machine.resizeJob(id, { columns: 50, rows: 10 }), { code: 'UNSUPPORTED' })
  assert.deepEqual((await machine.jobs())[0].tty, tty)
})

test('a kill and a timeout each end a terminal and its readers', async (t) => {
  const machine = await bot.open(t, { shell: 'cmd' })
  const killed = await startTerminal(t, machine, 'cmd /d')
  await killed.expect(/work>/)
  await machine.killJob(killed.id)
  const timed = await startTerminal(t, machine, 'cmd /d', { timeoutMs: 500 })
  await Promise.all([killed.ended, timed.ended])
  const endings = await Promise.all([killed, timed].map(({ id }) => machine.waitJob(id)))
  assert.deepEqual(endings.map(({ state, timedOut }) => [state, timedOut]), [['killed', false], ['killed', true]])
})

// A terminal from a chat, on every kind of machine, through a crash of the bot.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { startBotProcess } = require('../support/bot-process')
const { MACHINE_KINDS } = require('../support/machine-kinds')
const { temporaryFolder } = require('../support/service')
const { PROMPT, startTerminal } = require('../support/model-terminal')

test('a terminal keeps its state, takes Ctrl-C and outlives the bot', async (t) => {
  const options = { baseDir: temporaryFolder() }
  let bot = await startBotProcess(options)
  const servers = []
  t.after(async () => {
    try {
      for (const { config } of servers) await bot.ask('close', config.name)
    } finally {
      await bot.kill()
      await Promise.all(servers.map((server) => server.stop?.()))
    }
  })
  const call = (tool, args) => bot.ask('call', tool, args)

  const shells = []
  for (const startServer of Object.values(MACHINE_KINDS)) {
    const server = await startServer()
    servers.push(server)
    await bot.ask('offer', server.config)
    const shell = await startTerminal(call, 'PS1=\'ok> \' sh -i', PROMPT)
    await shell.type('x=42; printf "as%s " leep; sleep 300<Enter>', /asleep$/)
    shells.push(shell)
  }
  await bot.kill()
  bot = await startBotProcess(options)

  for (const [index, { config }] of servers.entries()) {
    await t.test(config.kind, async () => {
      await bot.ask('offer', config)
      assert.doesNotMatch(await shells[index].type('<C-c>', PROMPT), /x=42/)
      await shells[index].type('exit $x<Enter>', /exited with code 42/)
    })
  }
})

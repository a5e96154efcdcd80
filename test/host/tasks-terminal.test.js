// A terminal from a chat, on every kind of machine, through a crash of the bot.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { useBotProcess } = require('../support/bot-process')
const { MACHINE_KINDS } = require('../support/machine-kinds')
const { temporaryFolder } = require('../support/service')
const { PROMPT, startTerminal } = require('../support/model-terminal')

test('a terminal keeps its state, takes Ctrl-C and outlives the bot', async (t) => {
  const bot = await useBotProcess(t, { baseDir: temporaryFolder() })
  const shells = new Map()
  for (const startServer of Object.values(MACHINE_KINDS)) {
    const config = await bot.offer(startServer)
    const shell = await startTerminal((tool, args) => bot.ask('call', tool, args), 'PS1=\'ok> \' sh -i', PROMPT)
    await shell.type('x=42; printf "as%s " leep; sleep 300<Enter>', /asleep$/)
    shells.set(config, shell)
  }
  await bot.crashAndRestart()

  for (const [config, shell] of shells) {
    await t.test(config.kind, async () => {
      await bot.ask('offer', config)
      assert.doesNotMatch(await shell.type('<C-c>', PROMPT), /x=42/)
      await shell.type('exit $x<Enter>', /exited with code 42/)
    })
  }
})

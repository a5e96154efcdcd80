// A real Koishi with SQLite, the mock adapter, ChatLuna and this plugin. Only the model is a stand-in.
//
//   const host = await startHost()
//   const alice = await host.user('alice', 4)           // her direct chat; alice.in('g1') is a group
//   await alice.call('machine_read', { path: 'a' })     // the tool's result, as the model got it
//   await alice.run(step, step)                         // one turn of the model; each call's result
//   await alice.say('machine.use local')                // the bot's replies to that message, as text
//   const waiting = alice.call('machine_exec', { command: 'ls' })
//   await alice.say(`machine.approve ${(await host.question()).code}`)
const { after } = require('node:test')
const { Logger } = require('koishi')
const { Host } = require('./chat-bot')
const { textOf } = require('./scripted-model')

// ChatLuna's timers outlive the app, so the process must end itself once the tests have reported.
// Waiting a tick puts this hook behind those of the test file.
process.nextTick(() => after(() => {
  setTimeout(() => process.exit(), 1000).unref()
}))

/**
 * Options: `baseDir`, `config` (this plugin's), `chatluna` (ChatLuna's settings), `locale`, `openAi` (the `config` of
 * an OpenAI-style server, in place of the scripted model), `capabilities` (the scripted model's),
 * `plugins(app)` to add others before the start, and `plugin` to load an installed copy of this one.
 */
async function startHost(options = {}) {
  if (!process.env.KOISHI_LOG) Logger.levels.base = Logger.ERROR
  const host = new Host(options)
  await host.start()
  return host
}

module.exports = { startHost, textOf }

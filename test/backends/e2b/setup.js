const assert = require('node:assert/strict')
const { startBot } = require('../../lifecycle')
const { startE2b } = require('../../support/e2b')
const { adapterFor } = require('./adapter')

/** A stand-in, and a bot as in test/lifecycle. The test must leave no sandbox that removing the machine misses. */
async function setUp(t, { service, machine } = {}) {
  const e2b = await startE2b(service)
  t.after(() => e2b.heal())
  const sandboxes = () => [...e2b.sandboxes.values()].map(({ id, state }) => ({ id, state }))
  try {
    const bot = await startBot(t, { ...adapterFor(e2b), sandboxes }, machine)
    const callsTo = (name) => e2b.calls.filter((call) => call.name === name)
    const count = (name) => callsTo(name).length
    const isConnected = async () => (await bot.environment.list()).some(({ connected }) => connected)
    const tryOut = (changes) => bot.environment.test({ ...e2b.config, ...changes })
    return { e2b, bot, callsTo, count, isConnected, tryOut }
  } finally {
    t.after(() => e2b.stop())
  }
}

/** The output of a command that must succeed. */
async function sh(machine, command) {
  const { exitCode, stdout, stderr } = await machine.exec({ command })
  assert.equal(exitCode, 0, stderr)
  return stdout.trim()
}

/** For `intercept`: the call has its effect, and then its connection breaks. */
async function loseReply({ answer, response }) {
  await answer()
  response.destroy()
}

module.exports = { loseReply, setUp, sh }

const assert = require('node:assert/strict')
const { test } = require('node:test')

process.env.CHATLUNA_ENVIRONMENT_PREBUILDS = __dirname
const { Logger } = require('koishi')
const { startService } = require('../support/service')

test('without its addon the bot starts, and the log, the list and each call say why', async (t) => {
  const lines = []
  Logger.targets = [{ colors: 0, print: (line) => lines.push(line) }]
  const { environment, stop } = await startService()
  t.after(stop)

  const cause = new RegExp(`${process.platform}-${process.arch}.*no build`)
  assert.match(lines.join('\n'), cause)
  const [{ warnings: [warning] }] = await environment.list()
  assert.equal(warning.reason, 'addon.unavailable')
  const expected = { code: 'UNSUPPORTED', reason: 'addon.unavailable', message: cause }
  await assert.rejects(environment.open('local', 'a'), expected)
  await assert.rejects(environment.test({ kind: 'local', name: 'local' }), expected)
})

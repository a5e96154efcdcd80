const assert = require('node:assert/strict')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { test } = require('node:test')

const prebuilds = fs.mkdtempSync(path.join(os.tmpdir(), 'prebuilds-'))
const addonFolder = `linux-${process.arch}-glibc`
fs.symlinkSync(path.join(__dirname, '../../prebuilds', addonFolder), path.join(prebuilds, addonFolder))
process.env.CHATLUNA_ENVIRONMENT_PREBUILDS = prebuilds
const { Logger } = require('koishi')
const { startService } = require('../support/service')

test('without a runner for this host the bot starts, and says so of local machines alone', async (t) => {
  t.after(() => fs.rmSync(prebuilds, { recursive: true }))
  const lines = []
  Logger.targets = [{ colors: 0, print: (line) => lines.push(line) }]
  const { environment, stop } = await startService()
  t.after(stop)
  await environment.save({ kind: 'ssh', name: 'nas', host: 'nas.invalid', username: 'me', password: 'x', root: '/w' })

  const cause = new RegExp(`runner/linux-${process.arch} is missing`)
  assert.match(lines.join('\n'), cause)
  const reasons = (await environment.list()).map(({ name, warnings }) => [name, warnings.map(({ reason }) => reason)])
  assert.deepEqual(Object.fromEntries(reasons), { local: ['runner.missing'], nas: [] })
  const expected = { code: 'UNSUPPORTED', reason: 'runner.missing', message: cause }
  await assert.rejects(environment.open('local', 'a'), expected)
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setUp, sh } = require('./setup')

process.env.TZ = 'Asia/Shanghai'

test('a sandbox has the bot\'s time zone, by name where it has the file, unless env sets another', async (t) => {
  const { bot } = await setUp(t)
  assert.equal(await sh(await bot.open('a'), 'echo $TZ; date -d @0 "+%F %R"'), 'Asia/Shanghai\n1970-01-01 08:00')
  await bot.save({ env: { TZ: 'UTC0' } })
  assert.equal(await sh(await bot.open('a'), 'date +%z'), '+0000')
})

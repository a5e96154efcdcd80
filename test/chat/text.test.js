const assert = require('node:assert/strict')
const { test } = require('node:test')
const { Discord } = require('@satorijs/adapter-discord')
const { splitText } = require('../../js/chat/text')
const { seededRandom } = require('../support/random')

const PIECES = ['a', '中', '😀', ' ', '\n', '\\', '_(', '<@1>', '@everyone', '\n# ', 'x'.repeat(700), '*'.repeat(700)]
const MARGIN = '│ '

test('a long line is split without copying its rest for each message', () => {
  const parts = splitText({}, 'x'.repeat(2000 + 1998 * 50_000), MARGIN)
  assert.deepEqual([parts.length, parts.at(-1).attrs.content], [50_001, MARGIN + 'x'.repeat(1998)])
})

test('any text is split into messages that fit once the adapter has escaped them, and loses nothing', () => {
  const { below, pick } = seededRandom('split')
  for (const [adapterName, limit, sanitize] of [['discord', 2000, Discord.sanitize], ['telegram', 4096, String]]) {
    for (let round = 0; round < 200; round++) {
      const text = Array.from({ length: below(150) }, () => pick(PIECES)).join('')
      const parts = splitText({ adapterName }, text, MARGIN).map(({ attrs }) => attrs.content)
      for (const part of parts) assert.ok(sanitize(part).length <= limit && part.isWellFormed(), `round ${round}`)
      const joined = parts.join('\n').replaceAll(`\n${MARGIN}`, '').replaceAll('\u200b', '')
      assert.equal(joined, text, `round ${round}`)
    }
  }
})

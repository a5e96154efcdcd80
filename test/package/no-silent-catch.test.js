const { test } = require('node:test')
const { RuleTester } = require('eslint')
const rule = require('../../scripts/lint/no-silent-catch')

test('the linter refuses a failure that is dropped without a reason', () => {
  new RuleTester().run('no-silent-catch', rule, {
    valid: [
      'work().catch((error) => log(error))',
      'work().catch(() => { throw new Error("why") })',
      '// The reason.\nconst value = work().catch(() => [])',
      'try { work() } catch { /* The reason. */ }',
      'const outcomes = await Promise.allSettled(all)',
    ],
    invalid: [
      'work().catch(() => {})',
      'work().then(use, () => true)',
      '/** @type {Promise<[]>} */\nconst value = work().catch(() => [])',
      'try { work() } catch { go() }',
      'await Promise.allSettled(all)',
    ].map((code) => ({ code, errors: 1 })),
  })
})

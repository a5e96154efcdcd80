const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT } = require('../../scripts/lib/paths')

test('every rule of the security page names a test that exists', () => {
  const [, rules] = fs.readFileSync(path.join(ROOT, 'docs/security.md'), 'utf8').split(/^## /m)
  const rows = rules.split('\n').filter((line) => line.startsWith('| ') && !line.endsWith('| Tests |'))
  assert.ok(rows.length > 20)
  for (const row of rows) {
    const files = row.split('|').at(-2).split(',').map((cell) => cell.trim().replaceAll('`', ''))
    for (const file of files) assert.ok(file.endsWith('.js') && fs.existsSync(path.join(ROOT, 'test', file)), row)
  }
})

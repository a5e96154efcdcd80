const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT } = require('../../scripts/lib/paths')

test('every rule of the security page names a test that exists', () => {
  const sections = fs.readFileSync(path.join(ROOT, 'docs/security.md'), 'utf8').split(/^## /m)
  const [, ...topics] = sections.find((section) => section.startsWith('What is enforced')).split(/^### .*/m)
  // Each line that is not indented starts a rule, so that a paragraph needs a test as a list item does.
  const rules = topics.flatMap((topic) => topic.trim().split(/\n+(?=\S)/))
  assert.ok(rules.length > 20)
  for (const rule of rules) {
    const links = [...rule.matchAll(/\]\((.*?)\)/g)].map(([, link]) => link)
    assert.ok(links.length > 0, rule)
    for (const link of links) {
      assert.match(link, /^\.\.\/test\/.+\.js$/, rule)
      assert.ok(fs.existsSync(path.join(ROOT, 'docs', link)), rule)
    }
  }
})

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { messages } = require('../../js/locales')
const { listFiles } = require('../../scripts/lib/files')
const { ROOT } = require('../../scripts/lib/paths')

function flatten(messages, prefix = '') {
  return Object.entries(messages).flatMap(([key, value]) =>
    (typeof value === 'string' ? [[prefix + key, value]] : flatten(value, `${prefix}${key}.`)))
}

const english = new Map(flatten(messages['en-US']['chatluna-environment']))

const source = listFiles('js/console').filter((file) => !file.includes('/dist/'))
  .map((file) => fs.readFileSync(path.join(ROOT, file), 'utf8')).join('\n')

test('the audit log has words for every change, tool and chat command that it records', () => {
  const textOf = (files) => files.map((file) => fs.readFileSync(path.join(ROOT, file), 'utf8')).join('\n')
  const found = (text, pattern) => Array.from(text.matchAll(pattern), ([, name]) => name)
  const [changes] = /type AuditedChange =.*?\n\n/s.exec(textOf(['js/api/audit.d.ts']))
  const named = [
    ...found(changes, /'([\w-]+)'/g).map((change) => `changes.${change}`),
    ...found(textOf(listFiles('js/tools')), /\bname: '(machine_\w+)'/g).map((tool) => `tools.${tool}`),
    ...found(textOf(listFiles('js/chat')), /(?:tool: |onSet\(\w+, )'(machine\.\w+)'/g).map((tool) => `tools.${tool}`),
  ]
  assert.ok(named.length > 30)
  assert.deepEqual(named.filter((key) => !english.has(`page.audit.${key}`)), [])
})

test('every message that the console names exists', () => {
  const named = [
    ...Array.from(source.matchAll(/\bt\('([\w.-]+)'/g), ([, key]) => `page.${key}`),
    ...Array.from(source.matchAll(/\b(?:ask|confirm)\('([\w-]+)'/g), ([, key]) => `page.confirm.${key}.title`),
  ]
  assert.ok(named.length > 100)
  assert.deepEqual(named.filter((key) => !english.has(key)), [])
})

test('the audit log\'s filter offers no two deeds by one name', () => {
  for (const locale of Object.values(messages)) {
    const { changes, tools } = locale['chatluna-environment'].page.audit
    const names = Object.values({ ...changes, ...tools, machine_undo: undefined })
    assert.deepEqual(names.filter((name, index) => names.indexOf(name) < index), [])
  }
})

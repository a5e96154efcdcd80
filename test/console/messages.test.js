const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { listFiles } = require('../../scripts/lib/files')
const { ROOT } = require('../../scripts/lib/paths')

function flatten(messages, prefix = '') {
  return Object.entries(messages).flatMap(([key, value]) =>
    (typeof value === 'string' ? [[prefix + key, value]] : flatten(value, `${prefix}${key}.`)))
}

const [english, chinese] = ['en-US', 'zh-CN'].map((locale) =>
  new Map(flatten(require(`../../js/locales/${locale}/console.json`)['chatluna-environment'])))

const source = listFiles('js/console').filter((file) => !file.includes('/dist/'))
  .map((file) => fs.readFileSync(path.join(ROOT, file), 'utf8')).join('\n')

test('both languages have the same messages with the same parameters', () => {
  const outline = (messages) => [...messages].map(([key, text]) => [key, text.match(/\{\w+\}/g)?.sort()])
  assert.deepEqual(outline(chinese), outline(english))
})

test('every message that the console names exists', () => {
  const named = [
    ...Array.from(source.matchAll(/\bt\('([\w.-]+)'/g), ([, key]) => `page.${key}`),
    ...Array.from(source.matchAll(/\b(?:ask|confirm)\('([\w-]+)'/g), ([, key]) => `page.confirm.${key}.title`),
  ]
  assert.ok(named.length > 100)
  assert.deepEqual(named.filter((key) => !english.has(key)), [])
})

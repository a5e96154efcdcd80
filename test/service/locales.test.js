const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { messages } = require('../../js/locales')

const keysOf = (tree, prefix = '') => Object.entries(tree).flatMap(([key, value]) => {
  return typeof value === 'object' ? keysOf(value, `${prefix}${key}.`) : [prefix + key]
})

test('both languages have the same texts', () => {
  assert.deepEqual(keysOf(messages['zh-CN']).sort(), keysOf(messages['en-US']).sort())
})

test('every reason in the sources is explained', () => {
  const known = keysOf(messages['en-US']['chatluna-environment'].reasons)
  const areas = [...new Set(known.map((reason) => reason.split('.')[0]))].join('|')
  const pattern = new RegExp(`(?:FAIL_\\w+,\\s+"|reason: ')((?:${areas})\\.[a-z0-9-]+)`, 'g')
  const used = ['src', 'js/service'].flatMap((name) => {
    const folder = path.join(__dirname, '../..', name)
    const files = fs.readdirSync(folder, { recursive: true }).filter((file) => /\.(c|js)$/.test(file))
    return files.flatMap((file) => [...fs.readFileSync(path.join(folder, file), 'utf8').matchAll(pattern)])
  }).map((match) => match[1])
  assert.ok(used.length > 20)
  assert.deepEqual([...new Set(used)].filter((reason) => !known.includes(reason)), [])
})

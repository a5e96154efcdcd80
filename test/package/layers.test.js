const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { listFiles } = require('../../scripts/lib/files')
const { ROOT } = require('../../scripts/lib/paths')

/** Each `#include` of one of our own headers, as [file, header] below src/. */
const INCLUDES = listFiles('src').filter((file) => /\.[ch]$/.test(file)).flatMap((file) => {
  const lines = fs.readFileSync(path.join(ROOT, file), 'utf8').matchAll(/^#include "(.+)"/gm)
  return Array.from(lines, ([, header]) => [path.posix.relative('src', file), header])
})

/** A chain of includes that leads from one part back to itself, or undefined. */
function findCircle(includes, partOf) {
  const crossings = includes.filter(([file, header]) => partOf(file) !== partOf(header))
  const cleared = new Set()
  function visit(part, chain) {
    const start = chain.findIndex(([file]) => partOf(file) === part)
    if (start >= 0) return chain.slice(start).map((include) => include.join(' includes '))
    if (cleared.has(part)) return undefined
    for (const include of crossings.filter(([file]) => partOf(file) === part)) {
      const circle = visit(partOf(include[1]), [...chain, include])
      if (circle) return circle
    }
    cleared.add(part)
    return undefined
  }
  return crossings.map(([file]) => visit(partOf(file), [])).find(Boolean)
}

/** The runner's folders count as parts, and so does each file beside them. */
const folderOf = (file) => file.split('/', file.startsWith('runner/') ? 2 : 1).join('/')

test('no folder includes itself by way of others', () => {
  assert.equal(findCircle(INCLUDES, folderOf), undefined)
})

test('no header includes itself by way of others', () => {
  assert.equal(findCircle(INCLUDES, (file) => file), undefined)
})

test('an include that would close a circle is found and named', () => {
  const circle = findCircle([...INCLUDES, ['runner/disk/disk.c', 'runner/jobs/store.h']], folderOf)
  assert.ok(circle.includes('runner/disk/disk.c includes runner/jobs/store.h'))
})

/** The server's JavaScript files whose text matches. */
const sourcesWith = (pattern) => listFiles('js')
  .filter((file) => file.endsWith('.js') && !file.startsWith('js/console/dist/'))
  .filter((file) => pattern.test(fs.readFileSync(path.join(ROOT, file), 'utf8')))

test('only js/chatluna knows ChatLuna, and the policy knows neither it nor a chat session', () => {
  const knowing = sourcesWith(/\.chatluna\.|'chatluna\/|@langchain|'koishi-plugin-chatluna|configurable/)
  assert.deepEqual(new Set(knowing.map(path.posix.dirname)), new Set(['js/chatluna']))
  const inChat = sourcesWith(/'\.\.\/(chat|chatluna|tools|console)\/|\bSession\b/)
  assert.ok(inChat.includes('js/tools/call.js'))
  assert.deepEqual(inChat.filter((file) => file.startsWith('js/policy/')), [])
})

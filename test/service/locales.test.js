const assert = require('node:assert/strict')
const { test } = require('node:test')
const { messages } = require('../../js/locales')
const { findReasons } = require('../support/reasons')
const { readSources } = require('../support/source-tokens')

const entriesOf = (tree, prefix = '') => Object.entries(tree).flatMap(([key, value]) => {
  return typeof value === 'object' ? entriesOf(value, `${prefix}${key}.`) : [[prefix + key, value]]
})

const sources = readSources()
const explained = entriesOf(messages['en-US']['chatluna-environment'].reasons).map(([reason]) => reason)
const given = findReasons(sources)
const unexplained = (reasons) => [...reasons].filter(([reason]) => !explained.includes(reason))

test('both languages have the same texts, with the same parameters', () => {
  const outline = (locale) => Object.fromEntries(entriesOf(messages[locale]).map(([key, text]) => {
    return [key, new Set(text.match(/\{\w+\}/g))]
  }))
  assert.deepEqual(outline('zh-CN'), outline('en-US'))
})

test('the Chinese texts have one word for a conversation', () => {
  assert.deepEqual(entriesOf(messages['zh-CN']).filter(([, text]) => text.includes('对话')), [])
})

test('every reason in the sources is explained', () => {
  assert.deepEqual(unexplained(given), [])
})

test('every reason that is explained is in the sources', () => {
  assert.deepEqual(explained.filter((reason) => !given.has(reason)), [])
})

test('a reason in a new area is noticed, however it is passed', () => {
  const ways = [
    ['c', 'void f(void) { op_fail(op, FAIL_IO, "new.x", "text"); }'],
    ['c', 'void f(void) { provider_report_warning(provider, ok ? "net.lost" : "new.x", "text"); }'],
    ['c', '#define NEW "new.x"\nvoid f(void) { op_set_deadline(op, 1, code, NEW, "what"); }'],
    ['c', 'void g(const char *why) { error_set_reason(e, code, why, "text"); } void f(void) { g("new.x"); }'],
    ['c', 'char *pick(int n) { if (n) return "new.x"; return ""; } void f(void) { op_fail(op, c, pick(1), ""); }'],
    ['c', 'static const struct error closed = {FAIL_IO, "new.x", "text"};'],
    ['c', 'static const struct { const char *what, *reason; } TABLE[] = {{"a b", "new.x"}};'],
    ['c', 'struct options o = {.why = "new.x"}; void f(void) { op_fail(op, code, self->o->why, "text"); }'],
    ['js', 'throw environmentError("IO", "text", { reason: "new.x" })'],
    ['js', 'shape.refine(isValid, because("text", "new.x"))'],
    ['js', 'const why = ok ? "net.lost" : "new.x"\nconst warning = { message, reason: error.reason ?? why }'],
    ['js', 'const fail = (why) => environmentError("IO", "text", { reason: why })\nfail("new.x")'],
    ['vue', '<script setup lang="ts">const problem: Problem = { reason: "new.x" }</script>'],
  ]
  const core = ['src/core/error.c', 'src/core/async/op.c', 'src/backends/backend.c', 'js/validate.js']
  const around = Object.fromEntries(core.map((file) => [file, sources[file]]))
  for (const [extension, text] of ways) {
    const file = `new.${extension}`
    assert.deepEqual(unexplained(findReasons({ ...around, [file]: text })), [['new.x', file]], text)
  }
  assert.equal(unexplained(findReasons({ 'new.js': 'fail({ reason: `net.${cause}` })' })).length, 1)
})

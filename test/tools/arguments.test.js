const assert = require('node:assert/strict')
const { test } = require('node:test')
const { skeletonOf } = require('../../js/text/look-alike')
const { parseArguments } = require('../../js/tools/arguments')
const { edit, write } = require('../../js/tools/files/change')
const read = require('../../js/tools/files/read')
const { move } = require('../../js/tools/files/rearrange')
const save = require('../../js/tools/attachments/save')
const exec = require('../../js/tools/jobs/exec')
const job = require('../../js/tools/jobs/job')
const { schemaOf } = require('../../js/tools/parameters')
const undo = require('../../js/tools/undo/tool')

const parse = (tool, given) => parseArguments(schemaOf(tool), given)

test('what has one plain meaning is taken, with a remark', () => {
  for (const [tool, given, meant] of [
    [exec, { cmd: 'ls', workdir: 'a', background: 'false' }, { command: 'ls', cwd: 'a', background: false }],
    [exec, { command: ['bash', '-lc', 'ls | wc'], tty: 0 }, { command: 'ls | wc', tty: false }],
    [exec, { command: 'ls', timeoutMs: '1500' }, { command: 'ls', timeout_s: 1.5 }],
    [exec, { command: 'ls', timeout_s: 'None', runInBackground: true }, { command: 'ls', background: true }],
    [job, { action: 'Stop', job_id: 4 }, { action: 'kill', id: '4' }],
    [read, { Path: 'a', start_line: 3, end_line: '5' }, { path: 'a', offset: 3, limit: 3 }],
    [read, { path: 'a', file_path: 'a' }, { path: 'a' }],
    [edit, { path: 'a', oldText: 80, new_str: '' }, { path: 'a', old_text: '80', new_text: '' }],
    [move, { source: 'a', destination: 'b' }, { from: 'a', to: 'b' }],
    [write, { path: 'a.JSON', content: [] }, { path: 'a.JSON', content: '[]\n' }],
    [undo, { paths: '["a", "b"]' }, { paths: ['a', 'b'] }],
    [undo, { path: '[draft].txt' }, { paths: ['[draft].txt'] }],
  ]) {
    const { input, remarks, faults } = parse(tool, given)
    assert.deepEqual(JSON.parse(JSON.stringify(input ?? faults)), meant)
    assert.match(remarks.join(), /^\[Took .+\.\]$/)
  }
})

test('clean arguments get no remark, also as one JSON string, and text that looks like a value stays text', () => {
  const given = { path: 'null', old_text: 'true', new_text: '2' }
  for (const form of [given, JSON.stringify(given)]) assert.deepEqual(parse(edit, form), { input: given, remarks: [] })
})

test('what could mean two things, or would not arrive as written, is refused by name', () => {
  for (const [tool, given, fault] of [
    [exec, { command: 'ls', timeout: 5000 }, /'timeout'/],
    [exec, { command: 'ls', timeout_s: 5, timeout_ms: 1 }, /'timeout_ms'/],
    [exec, { command: ['rm', 'a b'] }, /command: Expected string/],
    [exec, { command: 'ls', unconfined: 'maybe' }, /unconfined: Expected boolean/],
    [read, { path: 'a', file_path: 'b' }, /path: Given twice/],
    [read, { path: 'a', offset: '0x10' }, /offset: Expected number/],
    [read, { path: 'a', offset: true }, /offset: Expected number/],
    [read, JSON.parse('{"path": "a", "__proto__": {}, "constructor": 1}'), /Unrecognized key/],
    [read, 'a.txt', /arguments: Expected object/],
    [save, { filename: 'a' }, /'filename'/],
    [edit, { path: 'a', old_text: 'a', new_text: 1.5 }, /new_text: Expected string/],
    [write, { path: 'a.yml', content: {} }, /content: Expected string/],
    [write, { path: 'a.json', content: { id: 2 ** 63 } }, /content: Expected string/],
  ]) assert.match(parse(tool, given).faults ?? 'taken', fault)
})

test('names look alike when only padding or the form of a character differs', () => {
  for (const [one, other] of [
    ['3月报表.csv', '3 月报表.csv'], ['报告-v2（终）.docx', '报告 - v2 (终).docx'], ['图\u30001', '图1'],
    ['at 9.41\u202fAM.png', 'at 9.41 AM.png'], ['Mei’s', 'Mei\'s'], ['a—b', 'a-b'], ['cafe\u0301', 'café'],
    ['か\u3099', 'が'], ['⽂件', '文件'], ['a\u200b.txt', 'a.txt'], ['ＡＢ１', 'AB1'],
  ]) assert.equal(skeletonOf(one), skeletonOf(other))
  for (const [one, other] of [
    ['my file', 'myfile'], ['图 1 2', '图12'], ['图①', '图1'], ['x²', 'x2'], ['A', 'a'], ['a_b', 'a-b'], ['一', '-'],
  ]) assert.notEqual(skeletonOf(one), skeletonOf(other))
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { readAnswer, takeCode } = require('../../js/chat/words')

const ANSWERS = {
  once: ['同意', '同意。', ' 同意！！', '“同意”', '批准', '允許', '好的~', '可以…', 'yes', 'Yes.', 'ＹＥＳ！', 'OK', 'y', '同意一次'],
  turn: ['本轮', '本轮同意', '同意，本轮', 'turn', 'This turn', 'yes, for this turn'],
  hour: ['一小时', '１小时', '同意一小时', '允许 1 小时', 'hour', 'An hour.', 'yes hour', 'ok, for an hour'],
  deny: ['拒绝', '拒绝。', '拒絕', '不同意', '不行！', '不', 'no', 'No.', 'ｎｏ', 'NO!!', 'deny', '取消'],
}

test('a word is an answer in any case and width, and with punctuation after it', () => {
  for (const [answer, texts] of Object.entries(ANSWERS)) {
    for (const text of texts) {
      const reading = readAnswer(text)
      assert.deepEqual([reading?.answer, reading?.reason], [answer, undefined], text)
    }
  }
})

test('a sentence, a question or a longer word is no answer', () => {
  const chat = [
    '', '。', 'no problem', 'No idea', 'no-one knows', 'no.txt is missing', 'nothing', 'not yet', 'yes?', 'no?',
    'yesterday', 'yes no', 'yes, but first make a copy',
    'ok google', 'cancel my order', 'turn it off', 'an hour ago', '不错', '不知道',
    '不 客气', '好的，但是先备份', '好的，但是先…', '同意吗', '同意？', '可以？', '我不同意他的看法', '拒绝服务攻击是什么', '一小时后提醒我',
    '好好学习', '不同意一小时', `no, ${'a'.repeat(3000)}`,
  ]
  for (const text of chat) assert.equal(readAnswer(text), undefined, text)
})

test('what follows a denial is its reason, as it was typed', () => {
  const reasons = {
    '拒绝，先备份 Ａ.conf': '先备份 Ａ.conf',
    '拒绝 太危险了': '太危险了',
    '不行：用 reload': '用 reload',
    'No, use /tmp/Out instead.': 'use /tmp/Out instead.',
    'no. Too risky': 'Too risky',
    'deny too risky\nand slow': 'too risky\nand slow',
  }
  for (const [text, reason] of Object.entries(reasons)) {
    const reading = readAnswer(text)
    assert.deepEqual([reading?.answer, reading?.reason], ['deny', reason], text)
  }
})

test('a code is found beside a word, with or without its brackets', () => {
  const isCode = (word) => word === 'k7dm'
  for (const text of ['同意k7dm', '同意 [k7dm]', '【K7DM】同意', '同意，ｋ７ｄｍ。', 'yes k7dm']) {
    const { code, rest } = takeCode(text, isCode)
    assert.deepEqual([code, readAnswer(rest)?.answer], ['k7dm', 'once'], text)
  }
  assert.equal(readAnswer(takeCode('no k7dm, too risky', isCode).rest).reason, 'too risky')
  assert.deepEqual(takeCode('yes k7dmx', isCode), { rest: 'yes k7dmx' })
})

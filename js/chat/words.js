// The words that answer a question. A text is an answer only as a whole, so that a sentence is never taken for one.
// Only a denial may go on, with a reason.
/** @import { Choice } from '../..' */

/**
 * @typedef {object} Reading
 * @property {Choice} answer
 * @property {string} [reason] Of a denial.
 * @property {boolean} isCasual People say it to each other all day, so in a group it may not be meant for the bot.
 */

/** @param {string} list */
const setOf = (list) => new Set(list.split('|'))

const YES = setOf('同意|批准|允许|允許|通过|通過|确认|確認|yes|approve|approved|allow')
const CASUAL_YES = setOf('好|好的|可以|行|是|是的|确定|確定|y|ok|okay')
const NO = setOf('拒绝|拒絕|不同意|不批准|不允许|不允許|驳回|駁回|no|deny|denied|reject')
const CASUAL_NO = setOf('不|否|不行|不要|不可以|取消|n|nope|cancel')
/** A space after one of these starts a sentence, such as "no problem", and not a reason. */
const SENTENCE_STARTS = setOf('no|n|nope|cancel|不')
/** @type {[Choice, Set<string>][]} */
const DURATIONS = [
  ['once', setOf('一次|仅此一次|once')],
  ['turn', setOf('本轮|本輪|这轮|這輪|这一轮|turn|this turn|for this turn')],
  ['hour', setOf('一小时|一小時|1小时|1 小时|一个小时|1个小时|hour|an hour|one hour|1 hour|1h|for an hour')],
  ['conversation', setOf('本会话|本會話|此会话|conversation|this conversation|for this conversation')],
  ['always', setOf('永久|始终|始終|总是|always|for good|permanently')],
]

/** No question mark: "yes?" and "可以？" ask something. */
const PUNCTUATION = ' .,:;!~。、'
const BRACKETS = '[]【】()<>「」"\'“”‘’'
const MAX_LENGTH = 2000

/**
 * @param {string} text
 * @param {string} characters
 */
function trim(text, characters) {
  let [start, end] = [0, text.length]
  while (start < end && characters.includes(text[start])) start++
  while (start < end && characters.includes(text[end - 1])) end--
  return text.slice(start, end)
}

/**
 * Without full-width forms, capitals, and the brackets and punctuation around it.
 * @param {string} text
 */
const normalize = (text) => trim(text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' '), PUNCTUATION + BRACKETS)

/**
 * How long an approval is to last, if that is all that a text says.
 * @param {string} text
 */
const readDuration = (text) => DURATIONS.find(([, words]) => words.has(normalize(text)))?.[0]

/**
 * @param {string} text Normalized.
 * @returns {Reading | undefined}
 */
function readApproval(text) {
  const duration = readDuration(text)
  if (duration || CASUAL_YES.has(text)) return { answer: duration ?? 'once', isCasual: true }
  if (YES.has(text)) return { answer: 'once', isCasual: false }
  for (const word of [...YES, ...CASUAL_YES]) {
    const answer = (text.startsWith(word) && readDuration(text.slice(word.length)))
      || (text.endsWith(word) && readDuration(text.slice(0, -word.length)))
    if (answer) return { answer, isCasual: !YES.has(word) }
  }
  return undefined
}

/**
 * @param {string} text As it was typed, since a reason is passed on.
 * @returns {Reading | undefined}
 */
function readDenial(text) {
  const [, first = '', gap = '', reason = ''] = /^(\p{L}+)(?:([\s.,:;!。，：；！、]+)([^\s.,:;!。，：；！、].*))?$/su.exec(text) ?? []
  const word = normalize(reason ? first : text)
  if (!NO.has(word) && !CASUAL_NO.has(word)) return undefined
  // A dot alone is part of a name, such as no.txt.
  if (reason && (gap === '.' || (!gap.trim() && SENTENCE_STARTS.has(word)))) return undefined
  return { answer: 'deny', isCasual: !NO.has(word), ...reason && { reason } }
}

/**
 * @param {string} text A person's whole message.
 * @returns {Reading | undefined} Nothing for ordinary chat.
 */
function readAnswer(text) {
  return text.length > MAX_LENGTH ? undefined : readApproval(normalize(text)) ?? readDenial(text.trim())
}

/**
 * Finds a question's code among the words of a text.
 * @param {string} text
 * @param {(code: string) => boolean} isCode
 * @returns {{ code?: string, rest: string }}
 */
function takeCode(text, isCode) {
  const words = text.slice(0, MAX_LENGTH).matchAll(/[[【［]?[a-z\dａ-ｚ０-９]+[\]】］]?/giu)
  const found = [...words].slice(0, 3).find(([word]) => isCode(normalize(word)))
  if (!found) return { rest: text }
  const rest = `${text.slice(0, found.index).trim()} ${text.slice(found.index + found[0].length).trim()}`
  return { code: normalize(found[0]), rest }
}

module.exports = { normalize, readAnswer, readDuration, takeCode }

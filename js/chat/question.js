// A question as an approver reads it. What it shows is what runs, and it says so where it is not all.
/** @import { Session } from 'koishi' */
/** @import { Approval, Config } from '../..' */
const { isPerPath } = require('../policy/coverage')
const { showChat } = require('../policy/people')
const { post } = require('./platforms/elements')
const { SHRINK, fits, splitText, toMessages, translator, visible } = require('./text')

/** The most characters that are shown of each part, where one message has room for them. */
const BRIEF = { reason: 200, command: 1000, stdin: 300, path: 300, terminal: 300 }
const MAX_NAME = 40
/** A platform takes more at once for spam. */
const MAX_MESSAGES = 20
/** Below this part of `BRIEF`, cutting more would save nothing. */
const MIN_SCALE = 0.02
/** Starts each line that a model wrote, so that none can pass for a line of the question. */
const MARGIN = '│ '

/**
 * @param {Session} session
 * @param {Approval} question
 * @returns {(scale: number) => string[]} Gives its lines, with each part cut to `scale` times its length in `BRIEF`.
 */
function describe(session, question) {
  const t = translator(session, 'question')
  const { code, requester, machine, tool, action, changeSet } = question
  const { command, cwd, stdin, typing, reason, paths = [], folders = [], changedBy = [] } = question

  /**
   * @param {string} label
   * @param {string[]} lines
   * @param {number} limit
   */
  function block(label, lines, limit) {
    const title = t(label, { id: typing?.jobId })
    const text = lines.map((line) => MARGIN + visible(line)).join('\n')
    const length = text.replace(/[\udc00-\udfff]/g, '').length
    return (/** @type {number} */ scale) => {
      const half = Math.ceil(limit * scale / 2)
      if (length <= 2 * half) return [title, text]
      // A character is at most two code units, so only the ends need to be split into characters.
      const head = [...text.slice(0, 2 * half)].slice(0, half).join('')
      const tail = [...text.slice(-2 * half)].slice(-half).join('')
      return [title, head, t('omitted', { count: length - 2 * half, code }), MARGIN + tail]
    }
  }

  const name = visible([...question.requesterName].slice(0, MAX_NAME).join(''))
  const heading = [
    t('title', { code }),
    t('requester', { name, requester: visible(requester), chat: visible(showChat(question)) }),
    t('machine', { machine }),
    t('action', { action: translator(session, 'actions')(action), tool }),
    ...changeSet ? [t(`change-set.${changeSet.action}`, { id: changeSet.id })] : [],
  ]
  const writers = changedBy.map(({ user, name, paths, isPartial }) => {
    const rest = isPartial ? [t(paths.length ? 'more-files' : 'unknown-files')] : []
    return `${user} (${name}): ${[...paths, ...rest].join(', ')}`
  })
  const covered = isPerPath(action) ? 'only-paths' : 'folders'
  const blocks = [
    ...reason ? [block('reason', [reason], BRIEF.reason)] : [],
    ...cwd ? [block('cwd', [cwd], BRIEF.path)] : [],
    ...typing ? [block('terminal', typing.startedWith.split('\n'), BRIEF.terminal)] : [],
    ...typing?.screen.trim() ? [block('screen', typing.screen.split('\n'), BRIEF.terminal)] : [],
    ...typing?.unfinished ? [block('unfinished', [typing.unfinished], BRIEF.command)] : [],
    ...command === undefined ? [] : [block(typing ? 'keys' : 'command', command.split('\n'), BRIEF.command)],
    ...stdin ? [block('stdin', stdin.split('\n'), BRIEF.stdin)] : [],
    ...paths.length ? [block('paths', paths, BRIEF.path * paths.length)] : [],
    ...question.grantable && folders.length ? [block(covered, folders, BRIEF.path * folders.length)] : [],
    ...writers.length ? [block('changed-by', writers, BRIEF.command)] : [],
  ]
  return (scale) => [...heading, ...blocks.flatMap((cut) => cut(scale))]
}

/**
 * @param {Session} session
 * @param {Approval} question
 * @param {Required<Config>} config
 */
function howToAnswer(session, { code, grantable, folders, expiresAt }, { approverAuthority }) {
  const t = translator(session, 'question')
  const seconds = Math.max(0, Math.round((expiresAt - Date.now()) / 1000))
  return [
    ...grantable && !folders ? [t('covers-commands')] : [],
    t('who-answers', { authority: approverAuthority, seconds }),
    t('once', { code }),
    ...grantable ? [t('hour', { code })] : [],
    t('deny', { code }),
  ]
}

/**
 * Sends a question to the chat whose turn raised it, as one message, so that the parts of two cannot be mixed up.
 * If that fails, Koishi logs it, and the question can still be answered elsewhere.
 * @param {Session} session
 * @param {Approval} question
 * @param {Required<Config>} config
 * @returns {Promise<string[]>} The id of the message, if it was sent.
 */
function announceQuestion(session, question, config) {
  const linesAt = describe(session, question)
  const ending = howToAnswer(session, question, config)
  for (let scale = 1; ; scale *= SHRINK) {
    const text = [...linesAt(scale), ...ending].join('\n')
    if (fits(session.bot, text) || scale < MIN_SCALE) return session.send(toMessages(session.bot, text))
  }
}

/**
 * Sends all of a question, or else that it is too long for a chat. It throws if a part fails, rather than leave a gap.
 * @param {Session} session
 * @param {Approval} question
 * @param {Required<Config>} config
 */
async function sendWholeQuestion(session, question, config) {
  const lines = [...describe(session, question)(Infinity), ...howToAnswer(session, question, config)]
  const parts = splitText(session.bot, lines.join('\n'), MARGIN)
  const tooLong = translator(session, 'question')('too-long', { code: question.code, count: parts.length })
  for (const part of parts.length > MAX_MESSAGES ? splitText(session.bot, tooLong) : parts) await post(session, [part])
}

module.exports = { announceQuestion, sendWholeQuestion }

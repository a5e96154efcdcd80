// A question as an approver reads it. What it shows is what runs, and it says so where it is not all.
/** @import { Session } from 'koishi' */
/** @import { Approval, Config } from '../..' */
const { plain, translator, visible } = require('./text')

/** Characters shown of each part. Together they fit one message on most platforms. */
const BRIEF = { name: 40, reason: 200, command: 1000, stdin: 300, path: 300 }
const WHOLE = { name: BRIEF.name, reason: Infinity, command: Infinity, stdin: Infinity, path: Infinity }
const MESSAGE_LENGTH = 1800
/** Starts each line that a model wrote, so that none can pass for a line of the question. */
const MARGIN = '│ '

/**
 * @param {Session} session
 * @param {Approval} question
 * @param {typeof BRIEF} limits
 * @returns {string[]} Its lines.
 */
function describe(session, question, limits) {
  const t = translator(session, 'question')
  const { code, requester, chat, machine, tool, action } = question
  const { command, cwd, stdin, reason, paths = [], folders = [] } = question

  /**
   * @param {string} label
   * @param {string[]} lines
   * @param {number} limit
   */
  function block(label, lines, limit) {
    const characters = [...lines.map((line) => MARGIN + visible(line)).join('\n')]
    if (characters.length <= limit) return [t(label), characters.join('')]
    const [head, tail] = [characters.slice(0, limit / 2), characters.slice(-limit / 2)].map((part) => part.join(''))
    return [t(label), head, t('omitted', { count: characters.length - limit, code }), MARGIN + tail]
  }

  const name = visible([...question.requesterName].slice(0, limits.name).join(''))
  return [
    t('title', { code }),
    t('requester', { name, requester: visible(requester), chat: visible(chat) }),
    t('machine', { machine }),
    t('action', { action: translator(session, 'actions')(action), tool }),
    ...reason ? block('reason', [reason], limits.reason) : [],
    ...cwd ? block('cwd', [cwd], limits.path) : [],
    ...command === undefined ? [] : block('command', command.split('\n'), limits.command),
    ...stdin ? block('stdin', stdin.split('\n'), limits.stdin) : [],
    ...paths.length ? block('paths', paths, limits.path * paths.length) : [],
    ...folders.length ? block('folders', folders, limits.path * folders.length) : [],
  ]
}

/**
 * @param {Session} session
 * @param {Approval} question
 * @param {Required<Config>} config
 */
function howToAnswer(session, { code, grantable, expiresAt }, { approverAuthority }) {
  const t = translator(session, 'question')
  const seconds = Math.max(0, Math.round((expiresAt - Date.now()) / 1000))
  const [prefix = ''] = [session.resolve(session.app.koishi.config.prefix) ?? []].flat()
  return [
    t('who-answers', { authority: approverAuthority, seconds }),
    t('once', { prefix, code }),
    ...grantable ? [t('hour', { prefix, code })] : [],
    t('deny', { prefix, code }),
  ]
}

/**
 * Sends a question to the chat whose turn raised it. If that fails, it can still be answered elsewhere.
 * @param {Session} session
 * @param {Approval} question
 * @param {Required<Config>} config
 */
function announceQuestion(session, question, config) {
  session.send(plain(...describe(session, question, BRIEF), ...howToAnswer(session, question, config)))
}

/**
 * Sends all of a question, in as many messages as that takes.
 * @param {Session} session
 * @param {Approval} question
 * @param {Required<Config>} config
 */
async function sendWholeQuestion(session, question, config) {
  const characters = [...describe(session, question, WHOLE).join('\n')]
  for (let start = 0; start < characters.length; start += MESSAGE_LENGTH) {
    await session.send(plain((start ? MARGIN : '') + characters.slice(start, start + MESSAGE_LENGTH).join('')))
  }
  await session.send(plain(...howToAnswer(session, question, config)))
}

module.exports = { announceQuestion, sendWholeQuestion }

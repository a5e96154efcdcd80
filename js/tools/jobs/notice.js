// The message that tells a chat how its job ended.
const { onlineBot } = require('../../chat/address')
const { describeChanges } = require('../../chat/change-notice')
const { post } = require('../../chat/platforms/elements')
const { fits, toMessages, translator } = require('../../chat/text')
const { clipLine } = require('../../text/bounds')
const { finalText } = require('../../text/terminal')

/** @import { Context, Session } from 'koishi' */
/** @import { JobInfo } from '../../..' */
/** @import { Bot } from '../../chat/platforms/types' */
/** @import { Watch } from './types' */

/**
 * @typedef {object} Ending
 * @property {JobInfo} [job] Missing if the machine has lost it.
 * @property {string} output
 * @property {string[]} [hints] For the model, where confinement or a refused host may have stopped it.
 * @property {boolean} [isOverQuota] It was killed for that, and its output was not read.
 * @property {boolean} [wasPreempted] Its sandbox was stopped to make room for another user.
 * @property {boolean} [hasSlept] Its sandbox went to sleep, and that ended it.
 * @property {boolean} [wakeFailed]
 */

const LAST_LINES = 10
const LINE_CHARS = 200

/** @param {Ending} ending */
function outcomeOf({ job, isOverQuota, wasPreempted, hasSlept }) {
  if (isOverQuota) return 'over-quota'
  if (wasPreempted) return 'preempted'
  if (hasSlept) return 'slept'
  if (!job || job.state === 'lost') return 'lost'
  if (job.timedOut) return 'timed-out'
  if (job.exitCode === null) return 'signalled'
  return job.exitCode === 0 ? 'succeeded' : 'failed'
}

/**
 * One message, so that sending it again after a failure repeats nothing. It has as many last lines as fit.
 * @param {Session} session
 * @param {Bot} bot
 * @param {Watch} watch
 * @param {Ending} ending
 */
function composeNotice(session, bot, { chat, machine, jobId }, ending) {
  const { job, output, wakeFailed } = ending
  const parameters = { machine, id: jobId, code: String(job?.exitCode), signal: String(job?.signal) }
  const say = (/** @type {string} */ key) => translator(session, 'job-notice', chat.locales)(key, parameters)
  const lines = [say(outcomeOf(ending))]
  if (job) lines.push(`$ ${clipLine(job.command.replace(/\s+/g, ' '), LINE_CHARS)}`)
  if (job?.changes) lines.push(...describeChanges(translator(session, 'changes', chat.locales), machine, job.changes))
  if (wakeFailed) lines.push(say('not-woken'))
  const log = finalText(output)
  const lastLines = log.split('\n').slice(-LAST_LINES).map((line) => clipLine(line, LINE_CHARS))
  const compose = () => [...lines, ...log ? [say('last-lines'), ...lastLines] : []].join('\n')
  while (lastLines.length > 1 && !fits(bot, compose())) lastLines.shift()
  return toMessages(bot, compose())
}

/**
 * @param {Context} ctx
 * @param {Watch} watch
 * @param {Ending} ending
 * @param {Session} [origin] Some platforms let a bot speak only in answer to a message.
 * @returns {Promise<boolean>} False if the bot is offline.
 */
async function postNotice(ctx, watch, ending, origin) {
  const { event } = watch.chat
  const bot = onlineBot(ctx, watch.chat)
  if (!bot) return false
  const session = origin ?? bot.session({ ...event, type: 'message' })
  await post(session, composeNotice(session, bot, watch, ending), bot)
  return true
}

module.exports = { postNotice }

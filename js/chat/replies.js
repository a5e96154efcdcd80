// Answers of one word. What is not an approver's answer to a question passes on untouched.
// A word answers the question whose code it gives, or else the one that it replies to. By itself, it answers only its
// sender's own request, and only until the bot sends another message to that chat, from any plugin.
/** @import { Context, Session, h } from 'koishi' */
/** @import { Approval } from '../..' */
/** @import { ChatServices } from '.' */
/** @import { QuestionKey } from './posted' */
/** @import { Reading } from './words' */
const { loggerOf } = require('../logger')
const { giveAnswer } = require('./approving')
const { participantOf } = require('./identity')
const { platformOf } = require('./platforms')
const { isSameQuestion } = require('./posted')
const { toMessages, translator } = require('./text')
const { readAnswer, takeCode } = require('./words')

const STYLES = ['b', 'i', 'u', 's', 'code', 'p']

/**
 * What a message says to the bot, without the name or @ by which it addresses it.
 * @param {Session} session
 * @param {string[]} nicknames
 * @returns {{ text: string, isAddressed: boolean } | undefined} Nothing if it has a file, or an @ of someone else.
 */
function plainTextOf(session, nicknames) {
  const { elements = [], selfId, bot: { user } } = session
  let isAddressed = Boolean(session.isDirect)
  /** @type {(element: h) => string | undefined} */
  function flatten({ type, attrs, children }) {
    if (type === 'text') return attrs.content
    if (type === 'br') return '\n'
    if (type === 'quote') return ''
    // Telegram gives only the name.
    const isBot = type === 'at' && (attrs.id ? attrs.id === selfId : Boolean(attrs.name) && attrs.name === user?.name)
    isAddressed ||= isBot
    if (isBot) return ' '
    return STYLES.includes(type) ? join(children) : undefined
  }
  /** @param {h[]} list */
  function join(list) {
    const parts = list.map(flatten)
    return parts.includes(undefined) ? undefined : parts.join('')
  }
  const text = join(elements)?.trim()
  if (!text) return undefined
  const names = [...nicknames, ...[session.resolve(session.app.koishi.config.nickname) ?? []].flat(), user?.name]
  const name = names.flatMap((given) => (given ? [`@${given}`, given] : [])).find((given) => text.startsWith(given))
  return name ? { text: text.slice(name.length).replace(/^[\s,，:：]+/, ''), isAddressed: true } : { text, isAddressed }
}

/**
 * @param {Context} ctx
 * @param {ChatServices} services
 */
function hearAnswers(ctx, { config, policy, conversations, posted }) {
  /**
   * @param {Session} session
   * @param {string} key
   * @param {Record<string, string>} [params]
   */
  const say = (session, key, params) => [translator(session, 'chat')(key, params)]

  /** @param {QuestionKey} key */
  const waiting = async (key) => (await policy.approvals()).find((question) => isSameQuestion(question, key))

  /**
   * @param {Session} session
   * @param {QuestionKey} key
   * @param {Reading} reading
   */
  async function answer(session, key, { answer, reason }) {
    const question = await waiting(key)
    if (!question) return say(session, 'no-such-question', { code: key.code })
    return giveAnswer({ conversations, policy, session }, question, answer, reason)
  }

  /**
   * @param {Session} session
   * @param {string} quotedId
   * @param {Reading} reading
   */
  async function answerReply(session, quotedId, reading) {
    const quoted = await posted.withMessage(session, quotedId)
    if (quoted) return answer(session, quoted, reading)
    // A question from before a restart, or the model's imitation of one. Its text proves nothing, so it answers none.
    const { quote, selfId } = session
    const looksLikeOne = quote?.user?.id === selfId && /machine\.approve \w/.test(quote.content ?? '')
    return looksLikeOne ? say(session, 'not-a-question') : undefined
  }

  /**
   * An approver who says a word that does not count may think that they have answered. They are told once.
   * @param {Session} session
   * @param {Approval[]} questions Those that wait.
   */
  async function remind(session, questions) {
    const postings = posted.inChat(session)
    const question = questions.findLast((candidate) => {
      const own = postings.filter((posting) => isSameQuestion(posting.question, candidate))
      return own.length && !own.some(({ isReminder }) => isReminder)
    })
    if (!question) return
    const [text] = say(session, 'not-answered', { code: question.code })
    await posted.send(session, question, [toMessages(session.bot, text)], { isReminder: true })
      .catch((error) => loggerOf(ctx).warn(error))
  }

  /**
   * @param {Session} session
   * @param {QuestionKey[]} latest
   * @param {Reading} reading
   */
  async function answerBare(session, latest, reading) {
    const questions = await policy.approvals()
    const last = latest.at(-1)
    if (last?.requester !== session.uid) return remind(session, questions).then(() => undefined)
    // The word may have been typed for the first of two, while the second was on its way.
    const candidates = questions.filter((one) => latest.some((other) => isSameQuestion(one, other)))
    if (candidates.every((one) => isSameQuestion(one, last))) return answer(session, last, reading)
    const codes = candidates.map(({ code }) => `[${code}]`).join(' ')
    return say(session, 'which-question', { codes, code: candidates[0].code })
  }

  /**
   * @param {Session} session
   * @returns {Promise<string[] | undefined>} The lines of the bot's reply, if the message is an answer.
   */
  async function hear(session) {
    const said = plainTextOf(session, conversations.botNames())
    if (!said) return undefined
    const { code, rest } = takeCode(said.text, (word) => Boolean(posted.withCode(word)))
    const reading = readAnswer(rest)
    const quotedId = platformOf(session.bot).quotedId(session)
    if (!reading || (reading.isCasual && !said.isAddressed && !quotedId && !code)) return undefined
    const latest = posted.latest(session)
    const { authority } = await policy.explain(participantOf(session).speaker)
    if (authority < config.approverAuthority) return undefined
    const named = code && posted.withCode(code)
    if (named) return answer(session, named, reading)
    return quotedId ? answerReply(session, quotedId, reading) : answerBare(session, latest, reading)
  }

  // Not prepended, so that Koishi's commands and its flags for ignoring a user or a channel come first. ChatLuna's
  // own middleware always runs last.
  ctx.middleware(async (session, next) => {
    const lines = await hear(session)
    if (!lines) return next()
    return lines.length ? toMessages(session.bot, lines.join('\n')) : undefined
  })
}

module.exports = { hearAnswers }

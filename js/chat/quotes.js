// ChatLuna gives the model the message that a person replies to. In an approver's direct chat, a question may hold a
// private preview, or the words of a stranger's conversation, so there its text is taken out of the reply.
/** @import { Context, Session } from 'koishi' */
/** @import { PostedQuestions } from './posted' */
const { h } = require('koishi')
const { platformOf } = require('./platforms')

/** For a question from before a restart, whose id is forgotten. */
const QUESTION = /^│ .*machine\.approve (\w+)/ms

/**
 * @param {Session} session
 * @param {PostedQuestions} posted
 */
async function withhold(session, posted) {
  const { quote } = session
  if (!quote) return
  const id = platformOf(session.bot).quotedId(session)
  const known = id && await posted.withMessage(session, id)
  const code = known ? known.code : QUESTION.exec(quote.content ?? '')?.[1]
  if (!code) return
  const content = `[A request for approval, whose text is for approvers only. They answer with machine.approve ${code}]`
  Object.assign(quote, { content, elements: [h.text(content)] })
}

/**
 * @param {Context} ctx
 * @param {PostedQuestions} posted
 */
function withholdQuotedQuestions(ctx, posted) {
  // Prepended, since Koishi also adds a quoted text to the arguments of a command.
  ctx.middleware(async (session, next) => {
    if (session.isDirect) await withhold(session, posted)
    return next()
  }, true)
}

module.exports = { withholdQuotedQuestions }

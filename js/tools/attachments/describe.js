// The files posted in a chat, as the model is told of them.
const { Time } = require('koishi')
const { visible } = require('../../chat/text')
const { headOf } = require('../../text/bounds')

/** @import { Session } from 'koishi' */
/** @import { Attachment } from '../../chat/platforms/types' */

const MAX_LISTED = 10
const MAX_NICKNAME_CHARS = 32

/**
 * Anyone can choose a nickname, so it is quoted, and does not decide who counts as the speaker.
 * @param {Attachment} attachment
 * @param {Session} session
 */
function showPoster({ poster }, { userId, selfId }) {
  if (!poster) return 'an unknown sender'
  if (poster.id === selfId) return 'you'
  const name = JSON.stringify(visible(headOf(poster.name ?? poster.id, MAX_NICKNAME_CHARS)))
  return poster.id === userId ? `the speaker ${name}` : name
}

/**
 * The time is the bot's local one, and not "5 minutes ago", which would keep a prompt from being cached.
 * @param {Attachment} attachment
 * @param {Session} session
 */
function showAttachment(attachment, session) {
  const { name, postedAt } = attachment
  const when = postedAt ? ` at ${Time.template('yyyy-MM-dd hh:mm', new Date(postedAt))}` : ''
  return `- ${JSON.stringify(name)} from ${showPoster(attachment, session)}${when}`
}

/**
 * The system prompt's lines. ChatLuna writes "skipped" into a message for each file that it does not pass on.
 * @param {Attachment[]} posted As `RecentAttachments` lists them.
 * @param {Session} session
 */
function describePosted(posted, session) {
  if (!posted.length) return []
  return [
    'Files posted in this chat. machine_save_attachment can fetch each, by default the first. '
    + 'That includes any that a message calls "skipped", which only means that its content was not shown to you:',
    ...posted.slice(0, MAX_LISTED).map((attachment) => showAttachment(attachment, session)),
    ...posted.length > MAX_LISTED ? [`- and ${posted.length - MAX_LISTED} more, which it fetches by name`] : [],
  ]
}

module.exports = { describePosted, showAttachment, showPoster }

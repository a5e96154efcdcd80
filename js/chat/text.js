// Chat text. Koishi parses strings as markup, so everything leaves here as a text element.
/** @import { Session } from 'koishi' */
/** @import { Bot } from './platforms/types' */
const { h } = require('koishi')
const { headOf } = require('../text/bounds')
const { platformOf } = require('./platforms')

/** What is left of a text at each try to make it fit. */
const SHRINK = 0.9
/** Whatever draws nothing, reorders text, or passes for a space or a line break. Space and tab are left. */
const HIDDEN = /(?![ \t])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}]/gu

/**
 * One line on which every character can be seen.
 * @param {string} text
 */
function visible(text) {
  return text.replace(HIDDEN, (character) => {
    const hex = /** @type {number} */ (character.codePointAt(0)).toString(16).toUpperCase()
    return `⟨U+${hex.padStart(4, '0')}⟩`
  })
}

/**
 * Gives the function that looks up a message in the session's language. Parameters stay text.
 * Every message can use `{prefix}`, which is what a command's name must be typed after in this chat.
 * @param {Session} session
 * @param {string} area The messages' common key.
 * @param {string[]} [locales] For a session that knows nothing of its user and channel.
 * @returns {(key: string, params?: Record<string, string | number | undefined>) => string}
 */
function translator(session, area, locales) {
  const prefix = platformOf(session.bot).commandPrefix(session)
  return (key, params = {}) => {
    const texts = Object.entries({ prefix, ...params }).map(([name, value]) => [name, String(value)])
    const [path, values] = [`chatluna-environment.${area}.${key}`, Object.fromEntries(texts)]
    const elements = locales ? session.app.i18n.render(locales, [path], values) : session.i18n(path, values)
    return h.select(elements, 'text').map(({ attrs }) => attrs.content).join('')
  }
}

/**
 * Whether a text fits one of the bot's messages.
 * @param {Bot} bot
 * @param {string} text
 */
function fits(bot, text) {
  const { maxMessageLength, measure } = platformOf(bot)
  return text.length <= maxMessageLength && measure(text) <= maxMessageLength
}

/**
 * How much of a text that is too long goes into the first message. It ends with a line where it can.
 * @param {Bot} bot
 * @param {string} text
 */
function firstCut(bot, text) {
  let length = Math.min(text.length, platformOf(bot).maxMessageLength)
  while (!fits(bot, text.slice(0, length))) length = Math.floor(length * SHRINK)
  const lineEnd = text.lastIndexOf('\n', length)
  if (lineEnd > length / 2) return lineEnd
  // Platforms trim a message, which would hide a space at its end.
  const head = headOf(text, length)
  return Math.max(head.trimEnd().length, Math.floor(head.length / 2))
}

/**
 * A text in parts that each fit one of the bot's messages.
 * @param {Bot} bot
 * @param {string} text
 * @param {string} [margin] Starts the rest of a line that had to be cut.
 */
function splitText(bot, text, margin = '') {
  const { escape, maxMessageLength } = platformOf(bot)
  const parts = []
  for (let at = 0, start = ''; ;) {
    // Only a little more than one message: to join the margin to all the rest would copy that each time.
    const ahead = start + text.slice(at, at + maxMessageLength + 1)
    if (fits(bot, ahead)) return [...parts, ahead].map((part) => h.text(escape(part)))
    const cut = firstCut(bot, ahead)
    const endsLine = ahead[cut] === '\n'
    parts.push(ahead.slice(0, cut))
    at += cut - start.length + Number(endsLine)
    start = endsLine ? '' : margin
  }
}

/**
 * A text of any length, for one call that sends it.
 * @param {Bot} bot
 * @param {string} text
 */
function toMessages(bot, text) {
  const parts = splitText(bot, text)
  return parts.length > 1 ? parts.map((part) => h('message', part)) : parts
}

module.exports = { SHRINK, fits, splitText, toMessages, translator, visible }

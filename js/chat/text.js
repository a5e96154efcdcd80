// Chat text. Koishi parses strings as markup, so everything leaves here as a text element.
/** @import { Session } from 'koishi' */
const { h } = require('koishi')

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
 * @param {Session} session
 * @param {string} area The messages' common key.
 * @returns {(key: string, params?: Record<string, string | number | undefined>) => string}
 */
function translator(session, area) {
  return (key, params = {}) => {
    const texts = Object.entries(params).map(([name, value]) => [name, String(value)])
    const elements = session.i18n(`chatluna-environment.${area}.${key}`, Object.fromEntries(texts))
    return h.select(elements, 'text').map(({ attrs }) => attrs.content).join('')
  }
}

/** @param {string[]} lines */
function plain(...lines) {
  return h.text(lines.join('\n'))
}

module.exports = { plain, translator, visible }

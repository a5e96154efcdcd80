const { visible } = require('../chat/text')
const { clipLine } = require('../text/bounds')

/**
 * A machine's or a model's own words, which must not pass for those of a prompt or a report.
 * @param {string} text
 * @param {number} maxChars
 */
const quote = (text, maxChars) => JSON.stringify(clipLine(visible(text), maxChars))

module.exports = { quote }

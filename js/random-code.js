const { randomInt } = require('node:crypto')

/** Without the characters that are mistaken for each other. */
const ALPHABET = 'abcdefghjkmnpqrstuvwxyz23456789'

/**
 * A code that a person can type in a chat.
 * @param {number} length
 */
const randomCode = (length) => Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join('')

module.exports = { randomCode }

const { visible } = require('../chat/text')

/**
 * A copy in which no text from a model or a user can hide or reorder a part of itself.
 * @template T
 * @param {T} data
 * @returns {T}
 */
function revealed(data) {
  const reveal = (/** @type {string} */ text) => text.split('\n').map(visible).join('\n')
  return JSON.parse(JSON.stringify(data), (_key, value) => (typeof value === 'string' ? reveal(value) : value))
}

module.exports = { revealed }

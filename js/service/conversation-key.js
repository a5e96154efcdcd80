// A conversation's id in a form that is safe as a label, a container's name and a folder's name on
// any file system. ChatLuna's UUIDs stay as they are. It is reversible, so labels can rebuild records.
const { environmentError } = require('../errors')

const MAX_KEY_LENGTH = 160
/** The key of work on the page, which `keyOf` never gives. Its workspace is the machine's whole root. */
const OPERATOR = '_operator'

/** @param {string} conversationId */
const escapeId = (conversationId) => Buffer.from(conversationId).toString('latin1')
  .replace(/[^a-z0-9-]/g, (byte) => `_${byte.charCodeAt(0).toString(16).padStart(2, '0')}`)

/** @param {unknown} conversationId */
function keyOf(conversationId) {
  const key = typeof conversationId === 'string' ? escapeId(conversationId) : ''
  if (key && key.length <= MAX_KEY_LENGTH) return key
  throw environmentError('INVALID', 'conversationId: must be a short string that is not empty', {
    field: 'conversationId',
  })
}

/** @param {string} key */
function conversationIdOf(key) {
  const bytes = key.replace(/_([0-9a-f]{2})/g, (_escape, hex) => String.fromCharCode(parseInt(hex, 16)))
  return Buffer.from(bytes, 'latin1').toString()
}

/** @param {string} name */
const isKey = (name) => name.length <= MAX_KEY_LENGTH && escapeId(conversationIdOf(name)) === name

/**
 * The key of the sandbox that a rebuild makes, as in src/target/replace.c. Later ones sort later.
 * @param {string} key
 */
const newReplacementKey = (key) => `${key}_r${Date.now().toString(16).padStart(12, '0')}`

/**
 * @param {string} key
 * @returns {string | undefined} The conversation's key, if this is a replacement's.
 */
const replacedKeyOf = (key) => /^(.*?)_r/.exec(key)?.[1]

module.exports = { OPERATOR, conversationIdOf, isKey, keyOf, newReplacementKey, replacedKeyOf }

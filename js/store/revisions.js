// A revision stands for what a caller has seen, so that its change cannot undo one that it has not seen.
const { createHash } = require('node:crypto')
const { environmentError } = require('../errors')

/**
 * It is made from the content, so it needs no storage and outlasts a restart.
 * @param {unknown} content
 */
const revisionOf = (content) => createHash('sha256').update(JSON.stringify(content)).digest('hex').slice(0, 16)

/**
 * @param {string} what Such as `the scene "family"`.
 * @param {string | undefined} seen A caller that gives none accepts whatever is there.
 * @param {string | undefined} current Nothing once it is deleted.
 */
function requireRevision(what, seen, current) {
  if (seen === undefined || seen === current) return
  const message = `revision: ${what} was ${current ? 'changed' : 'deleted'} after it was read`
  throw environmentError('INVALID', message, { field: 'revision', reason: 'revision.stale' })
}

module.exports = { requireRevision, revisionOf }

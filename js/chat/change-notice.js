// What a chat is told of changes without asking.
/** @import { Session } from 'koishi' */
/** @import { Changes } from '../..' */
const { showSize } = require('../text/amounts')
const { countsOf, holdsSpace, isHeavy } = require('../undo/counts')
const { post } = require('./platforms/elements')
const { toMessages, translator } = require('./text')

/** @typedef {ReturnType<typeof translator>} Translate For the area `changes`. */

/** @param {number} bytes */
const showBytes = (bytes) => (bytes < 1024 ? `${bytes} B` : showSize(bytes))

/** @type {(t: Translate, changes: Changes) => string} */
const showCounts = (t, changes) =>
  countsOf(changes).map(([kind, count]) => t(`counts.${kind}`, { count })).join(t('counts.separator'))

/**
 * What was changed, and how to undo it or free its space. Everyday changes get no lines.
 * @param {Translate} t
 * @param {string} machine
 * @param {Changes} changes
 */
function describeChanges(t, machine, changes) {
  const { id, lost, deletedBytes, overlapped, unfinished } = changes
  if (!isHeavy(changes) && !holdsSpace(changes) && !lost) return []
  return [
    t('changed', { machine, counts: showCounts(t, changes) }),
    t('how-to-undo', { id }),
    ...lost ? [t('lost', { count: lost })] : [],
    ...overlapped ? [t('overlapped')] : [],
    ...unfinished ? [t('unfinished')] : [],
    ...holdsSpace(changes) ? [t('still-held', { id, size: showBytes(deletedBytes) })] : [],
  ]
}

/**
 * @param {Session} session
 * @param {string} machine
 * @param {Changes} changes
 */
async function announceChanges(session, machine, changes) {
  const lines = describeChanges(translator(session, 'changes'), machine, changes)
  await post(session, toMessages(session.bot, lines.join('\n')))
}

module.exports = { announceChanges, describeChanges, showBytes, showCounts }

// How changes are described to the model.
const { counted, showSize } = require('../../text/amounts')
const { clipLine } = require('../../text/bounds')
const { showPath } = require('../../text/names')
const { countOf, countsOf, hasChanges, holdsSpace } = require('../../undo/counts')

/** @import { Changes, LeftCause } from '../../..' */

const MAX_PATH_CHARS = 200
const MAX_LOST_SHOWN = 3

/** @type {Record<LeftCause, string>} */
const CAUSES = {
  'too-large': 'too large to keep for undo; an operator can raise undoMaxMb',
  'disk-full': 'it could not be kept for undo, as the disk is nearly full',
  'overwritten': 'a large file, changed in place',
  'no-baseline': 'changed before the workspace had been indexed',
  'unreadable': 'it is protected or unreadable, so it could not be kept for undo',
  'special': 'a pipe, socket or device',
  'no-store': 'undo cannot store anything on this machine',
  'changed': 'changed or removed since then',
  'occupied': 'something else has its old name now',
  'not-empty': 'the folder holds later work',
  'missing': 'its old content is no longer held',
  'failed': 'the attempt failed',
}

const OVERLAPPED = 'Another turn or job was at work meanwhile, so some of these may be its changes: '
  + 'to undo only yours, give paths.'
const UNFINISHED = 'Not all of the workspace was being watched, so other changes may have been made, '
  + 'and those cannot be undone.'
const COPY_FIRST = 'Copy a large file before you change it in place.'
const LINKED = 'Large files had a second hard link while this ran, so that they could be restored. '
  + 'If a program refused one for that, force it, as with gzip -f.'

/** @param {string} path */
const showName = (path) => clipLine(showPath(path), MAX_PATH_CHARS)

/** @param {Changes} changes */
const showCounts = (changes) => countsOf(changes)
  .map(([kind, count]) => (kind === 'folders' ? `only ${counted(count, 'folder')} changed` : `${count} ${kind}`))
  .join(', ')

/** @param {Changes} changes */
function showLost({ lost, lostPaths }) {
  const named = lostPaths.slice(0, MAX_LOST_SHOWN).map(({ path, cause }) => `${showName(path)} (${CAUSES[cause]})`)
  return `${lost} CANNOT be undone${named.length ? ': ' : ''}${named.join(', ')}${lost > named.length ? ', …' : ''}.`
}

/** @param {Changes} changes */
const showHeld = ({ deletedBytes }) => `${showSize(deletedBytes)} of deleted files is still held for undo, so that `
  + 'space is not free yet. Only if the user asked for room, free it for good: machine_undo, action release.'

/**
 * One line, or none if there is nothing to say.
 * @param {Changes | undefined} changes Of a command or a job.
 * @param {number | null} [exitCode]
 * @returns {string[]}
 */
function showChanges(changes, exitCode) {
  if (!changes) return []
  const { id, lost, overlapped, unfinished, linked } = changes
  const sentences = [
    hasChanges(changes) && `Files: ${showCounts(changes)} (change set ${id}).`,
    lost && showLost(changes),
    changes.lostPaths.some(({ cause }) => cause === 'overwritten') && COPY_FIRST,
    hasChanges(changes) && overlapped && OVERLAPPED,
    unfinished && UNFINISHED,
    holdsSpace(changes) && showHeld(changes),
    linked && exitCode && LINKED,
  ].filter(Boolean)
  return sentences.length ? [sentences.join(' ')] : []
}

/**
 * Adds to a file tool's result what that does not say already.
 * @param {string} result
 * @param {Changes | void} changes
 */
function withChanges(result, changes) {
  const isNews = changes && (changes.lost || holdsSpace(changes) || countOf(changes) > 1)
  return [result, ...isNews ? showChanges(changes) : []].join('\n')
}

module.exports = { CAUSES, showChanges, showCounts, showHeld, showName, withChanges }

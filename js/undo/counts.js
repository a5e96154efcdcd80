/** @import { Changes } from '../..' */

const KINDS = /** @type {const} */ (['added', 'changed', 'moved', 'removed'])
/** Less space than this is not what anyone deletes to make room. */
const NOTABLE_BYTES = 1024 * 1024
const FEW_FILES = 3
const MANY_FILES = 20
const MANY_BYTES = 50 * 1024 * 1024

/** @param {Changes} changes */
const countOf = (changes) => KINDS.reduce((sum, kind) => sum + changes[kind], 0)

/**
 * @param {Changes | undefined} changes
 * @returns {changes is Changes}
 */
const hasChanges = (changes) => Boolean(changes && countOf(changes) + changes.folders + changes.lost)

/**
 * The counts that are not zero. Folders are worth a word only where no file changed.
 * @param {Changes} changes
 * @returns {[kind: typeof KINDS[number] | 'folders', count: number][]}
 */
function countsOf(changes) {
  if (!countOf(changes)) return [['folders', changes.folders]]
  return KINDS.filter((kind) => changes[kind]).map((kind) => [kind, changes[kind]])
}

/**
 * All the files of a small set. Counts alone do not tell a person's work from an index that `git status` refreshed.
 * @param {Changes} changes
 */
const fewPathsOf = (changes) => (countOf(changes) <= FEW_FILES ? changes.paths.slice(0, FEW_FILES) : [])

/** @param {Changes} changes */
const holdsSpace = ({ deletedBytes }) => deletedBytes >= NOTABLE_BYTES

/**
 * Whether so much was removed or overwritten that the chat is told how to undo it.
 * @param {import('./types').Toll} toll
 */
const isHeavy = ({ removed, changed, heldBytes }) => removed + changed >= MANY_FILES || heldBytes >= MANY_BYTES

module.exports = { countOf, countsOf, fewPathsOf, hasChanges, holdsSpace, isHeavy }

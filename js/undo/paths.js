// The paths of a change set, for a listing or a question. Which of them an undo covers is the runner's to judge.
/** @import { Change, Machine } from '../..' */
const { isAbsolute, resolveEntry } = require('../policy/paths')
const { MAX_PAGE_ITEMS } = require('../service/machine/changes')
const { childPath } = require('../text/names')

/** @typedef {{ isWanted?: boolean, below: Map<string, Branch> }} Branch */

/** A question names at most this many places in the workspace, and as many outside it. */
const MAX_ASKED_PATHS = 8
const MAX_ASKED_DEPTH = 32

/** @param {Change} change */
const endsOf = ({ path, from }) => (from === undefined ? [path] : [from, path])

/**
 * Gives the test of whether a set's path is one of `folders` or below one. Its time does not grow with their number.
 * @param {Pick<Machine, 'os' | 'root'>} machine
 * @param {string[]} folders Real paths.
 * @returns {(path: string) => boolean}
 */
function withinAny({ os, root }, folders) {
  /** @param {string} path */
  const namesOf = (path) => (os === 'win32' ? path.toLowerCase() : path).split('/').filter(Boolean)
  /** @type {Branch} */
  const top = { below: new Map() }
  for (const folder of folders) {
    let branch = top
    for (const name of namesOf(folder)) {
      const next = branch.below.get(name) ?? { below: new Map() }
      branch.below.set(name, next)
      branch = next
    }
    branch.isWanted = true
  }
  return (path) => {
    /** @type {Branch | undefined} */
    let branch = top
    for (const name of namesOf(isAbsolute(path) ? path : childPath(root, path))) {
      if (!branch || branch.isWanted) break
      branch = branch.below.get(name)
    }
    return Boolean(branch?.isWanted)
  }
}

/**
 * The changes of a set that touch `paths`. `isWhole` is false where the set has more than one page of them.
 * @param {Machine} machine
 * @param {string} id
 * @param {string[] | undefined} paths
 * @param {AbortSignal} signal
 */
async function readChanges(machine, id, paths, signal) {
  const { changes, total } = await machine.changesIn(id, { limit: MAX_PAGE_ITEMS, signal })
  const isWhole = changes.length >= total
  if (!paths) return { changes, isWhole, total }
  const resolved = await Promise.all(paths.map((path) => resolveEntry(machine, path)))
  const isWanted = withinAny(machine, resolved.map(({ path }) => path))
  return { changes: changes.filter((change) => endsOf(change).some(isWanted)), isWhole, total }
}

/**
 * For a question: the paths themselves, or else the deepest few folders that hold them all.
 * @param {Pick<Machine, 'root'>} machine
 * @param {{ changes: Change[], isWhole: boolean }} found
 */
function placesOf({ root }, { changes, isWhole }) {
  const paths = [...new Set(changes.flatMap(endsOf))]
  const inside = paths.filter((path) => !isAbsolute(path)).map((path) => path.split('/', MAX_ASKED_DEPTH))
  let places = [root]
  for (let depth = 1; isWhole && depth <= MAX_ASKED_DEPTH; depth++) {
    const deeper = new Set(inside.map((names) => names.slice(0, depth).join('/')))
    if (deeper.size > MAX_ASKED_PATHS) break
    places = [...deeper].map((path) => childPath(root, path))
    if (inside.every((names) => names.length <= depth)) break
  }
  return [...places, ...paths.filter(isAbsolute).slice(0, MAX_ASKED_PATHS)]
}

module.exports = { placesOf, readChanges }

// The paths of a change set, for a listing or a question. Which of them an undo covers is the runner's to judge.
/** @import { Change, Machine } from '../..' */
const { isAbsolute, resolveEntry } = require('../policy/paths')
const { MAX_PAGE_ITEMS } = require('../service/machine/changes')
const { skeletonOf } = require('../text/look-alike')
const { childPath } = require('../text/names')

/** A question names at most this many places in the workspace, and as many outside it. */
const MAX_ASKED_PATHS = 8
const MAX_ASKED_DEPTH = 32
/** Each is tried on every path of a set. */
const MAX_PATTERNS = 8
/** In a larger set, finding look-alike names would hold up the event loop. */
const MAX_RESPELLED_NAMES = 20_000

/** @param {Change} change */
const endsOf = ({ path, from }) => (from === undefined ? [path] : [from, path])

/**
 * Gives the test of whether a set's path is one of `folders` or below one, by a binary search.
 * @param {Pick<Machine, 'os' | 'root'>} machine
 * @param {string[]} folders Real paths.
 * @returns {(path: string) => boolean}
 */
function withinAny({ os, root }, folders) {
  /** @param {string} path */
  const keyOf = (path) => childPath(os === 'win32' ? path.toLowerCase() : path, '')
  /** @type {string[]} In order, and none below another. So only the last that sorts before a path can hold it. */
  const outermost = []
  for (const key of folders.map(keyOf).sort()) {
    if (!outermost.length || !key.startsWith(outermost[outermost.length - 1])) outermost.push(key)
  }
  return (path) => {
    const key = keyOf(isAbsolute(path) ? path : childPath(root, path))
    let [low, high] = [0, outermost.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if (outermost[middle] <= key) low = middle + 1
      else high = middle
    }
    return low > 0 && key.startsWith(outermost[low - 1])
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
  if (!paths) return { all: changes, changes, isWhole, total }
  const resolved = await Promise.all(paths.map((path) => resolveEntry(machine, path)))
  const isWanted = withinAny(machine, resolved.map(({ path }) => path))
  return { all: changes, changes: changes.filter((change) => endsOf(change).some(isWanted)), isWhole, total }
}

/**
 * Replaces each path that the set lacks with the one file or folder of the set that looks like it.
 * @param {{ all: Change[], isWhole: boolean }} found
 * @param {string[]} paths
 */
function respell({ all, isWhole }, paths) {
  const known = all.flatMap(endsOf).map((path) => path.split('/', MAX_ASKED_DEPTH))
  if (!isWhole || known.flat().length > MAX_RESPELLED_NAMES) return paths
  /** @type {Map<string, Set<string>>} */
  const bySkeleton = new Map()
  for (const names of known) {
    const skeletons = names.map(skeletonOf)
    for (let depth = 1; depth <= names.length; depth++) {
      const key = skeletons.slice(0, depth).join('/')
      bySkeleton.set(key, (bySkeleton.get(key) ?? new Set()).add(names.slice(0, depth).join('/')))
    }
  }
  return paths.map((path) => {
    const [only, rival] = bySkeleton.get(path.replace(/^\.\/|\/$/g, '').split('/').map(skeletonOf).join('/')) ?? []
    return only === undefined || rival !== undefined ? path : only
  })
}

/**
 * The changes whose paths end as one of `patterns` does, in any case. In those, `*` stands for any text.
 * @param {Change[]} changes
 * @param {string[]} patterns
 */
function searchChanges(changes, patterns) {
  const wanted = patterns.slice(0, MAX_PATTERNS).map((pattern) => (
    `/${pattern.toLowerCase().replace(/^\.?\//, '')}`.split(/\*+/)
  ))
  return changes.filter((change) => endsOf(change).some((path) => {
    const text = `/${path.toLowerCase()}`
    return wanted.some((pieces) => endsWithPieces(text, pieces))
  }))
}

/**
 * Whether `text` has the pieces in order, and ends with the last.
 * @param {string} text
 * @param {string[]} pieces
 */
function endsWithPieces(text, pieces) {
  const last = pieces[pieces.length - 1]
  let position = 0
  for (let index = 0; index < pieces.length - 1; index++) {
    const found = text.indexOf(pieces[index], position)
    if (found < 0) return false
    position = found + pieces[index].length
  }
  return text.endsWith(last) && position <= text.length - last.length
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

module.exports = { placesOf, readChanges, respell, searchChanges }

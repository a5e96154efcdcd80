// Which change set "put it back" means. Where that is in doubt, nothing is chosen and the candidates are named.
/** @import { Entry, Held, Miss, Wanted } from './types' */

/** For this long, a person who is in a busy group may well mean their own turn rather than the latest. */
const OWN_TURN_MS = 30 * 60_000
const MAX_REDOS = 100

/**
 * @typedef {object} View
 * @property {Entry[]} entries The conversation's, newest first.
 * @property {Held[]} held What the machine holds of them.
 * @property {string} machine
 * @property {string} speaker As `session.uid`.
 * @property {string} turn
 * @property {number} now
 */

/** @type {(undone: Held | undefined, held: Held[]) => Held | undefined} */
const undoOf = (undone, held) => (
  undone?.set.undone === 'all' ? held.find(({ entry, set }) => entry && set.undoes === undone.set.id) : undefined
)

/**
 * Where a set's undo was itself undone, the set that made the changes again holds what it takes to undo them.
 * @param {Held | undefined} first
 * @param {Held[]} held
 */
function lastRedoOf(first, held) {
  let last = first
  // A sandbox could make the chain a circle.
  for (let steps = 0; steps < MAX_REDOS; steps++) {
    const redo = undoOf(undoOf(last, held), held)
    if (!redo) break
    last = redo
  }
  return last
}

/**
 * @param {Pick<Wanted, 'action' | 'id'>} wanted
 * @param {View} view
 * @returns {Miss | { held: Held, other?: Held }}
 */
function choose({ action, id }, { entries, held, machine, speaker, turn, now }) {
  const byId = new Map(held.map((each) => [each.set.id, each]))
  const known = entries.filter((entry) => !entry.isFromPage && (entry.hasChanged || byId.has(entry.id)))
  /** @param {(entry: Entry) => boolean} matches */
  const newestInForce = (matches) => known.filter((entry) => !entry.undoes && matches(entry))
    .map((entry) => byId.get(entry.id)).find((each) => each && each.set.undone !== 'all')

  // After an undo, the subject is still what it took back: a second one neither redoes that nor reaches further.
  const chosenId = id ?? ((action === 'undo' && known[0]?.undoes) || known[0]?.id)
  if (!chosenId) return { miss: 'none' }
  const entry = entries.find((each) => each.id === chosenId)
  if (entry && entry.machine !== machine) return { miss: 'elsewhere', id: chosenId, machine: entry.machine }
  const named = byId.get(chosenId)
  const chosen = action === 'undo' ? lastRedoOf(named, held) : named
  const other = id ? undefined : newestInForce((each) => each !== entry)
  if (!chosen) return { miss: entry ? 'gone' : 'unknown', id: chosenId, other }
  if (action === 'undo' && chosen.set.undone === 'all') {
    return { miss: 'undone', held: chosen, redoId: undoOf(chosen, held)?.set.id, other }
  }
  const own = !id && entry?.owner.uid !== speaker
    && newestInForce(({ owner, time }) => owner.uid === speaker && now - time < OWN_TURN_MS)
  if (own) return { miss: 'whose', held: chosen, other: own }
  return { held: chosen, other: entry?.turn === turn ? other : undefined }
}

module.exports = { choose }

// A change of settings, as the audit log keeps it and as it spells it.
/** @import { AuditEdit } from '../..' */
const { isDeepStrictEqual } = require('node:util')

/** What an audit entry's detail holds, less room for a heading. Each field has its share, so none can hide another. */
const MAX_LENGTH = 1750
/** Of one list in a stored edit, as JSON. */
const MAX_LIST_LENGTH = 1000
const UNSET = '∅'
const SIGNS = /** @type {const} */ ({ added: '+', replaced: '~', removed: '-' })

/** @param {unknown} value */
const spell = (value) => JSON.stringify(value) ?? UNSET

/**
 * @param {unknown[]} items
 * @param {unknown[]} others
 */
function missingFrom(items, others) {
  const spelled = new Set(others.map(spell))
  return items.filter((item) => !spelled.has(spell(item)))
}

/**
 * The keys whose values differ.
 * @param {object} before
 * @param {object} after
 */
function changedKeys(before, after) {
  const keys = new Set([...Object.keys(before), ...Object.keys(after)])
  return [...keys].filter((key) => !isDeepStrictEqual(Reflect.get(before, key), Reflect.get(after, key)))
}

/** @type {(from?: object, to?: object) => Record<string, unknown[]>} */
function changedNames(from = {}, to = {}) {
  const keys = changedKeys(from, to)
  return {
    added: keys.filter((key) => !Object.hasOwn(from, key)),
    replaced: keys.filter((key) => Object.hasOwn(from, key) && Object.hasOwn(to, key)),
    removed: keys.filter((key) => !Object.hasOwn(to, key)),
  }
}

/**
 * One edit for each field that differs.
 * @param {object} before
 * @param {object} after
 * @param {string[]} [concealed] Fields of which only the keys are given.
 * @returns {AuditEdit[]}
 */
function findEdits(before, after, concealed = []) {
  return changedKeys(before, after).flatMap((field) => {
    const [from, to] = [Reflect.get(before, field), Reflect.get(after, field)]
    const isConcealed = concealed.includes(field)
    const areLists = Array.isArray(from) && Array.isArray(to)
    const ofLists = areLists ? { added: missingFrom(to, from), removed: missingFrom(from, to) } : {}
    const lists = Object.entries(isConcealed ? changedNames(from, to) : ofLists).filter(([, items]) => items.length > 0)
    if (lists.length > 0) return { field, ...Object.fromEntries(lists) }
    return isConcealed ? [] : { field, from, to }
  })
}

/**
 * The edit with its long lists cut, so that an entry fits its column.
 * @param {AuditEdit} edit
 * @returns {AuditEdit}
 */
function boundEdit(edit) {
  const bounded = { ...edit }
  for (const [key, items] of Object.entries(edit)) {
    if (!Array.isArray(items)) continue
    let room = MAX_LIST_LENGTH
    const kept = items.filter((item, index) => (room -= spell(item).length) >= 0 || index === 0)
    const omitted = (bounded.omitted ?? 0) + items.length - kept.length
    if (omitted) Object.assign(bounded, { [key]: kept, omitted })
  }
  return bounded
}

/**
 * Shortens the longest lines until all fit.
 * @param {string[]} lines
 */
function fit(lines) {
  let room = MAX_LENGTH - lines.length
  let share = Infinity
  for (const [index, length] of lines.map((line) => line.length).sort((a, b) => a - b).entries()) {
    share = Math.floor(room / (lines.length - index))
    if (length > share) break
    room -= length
  }
  return lines.map((line) => (line.length > share ? `${line.slice(0, share - 1)}…` : line))
}

/**
 * One line for each edit.
 * @param {AuditEdit[]} edits
 */
const spellEdits = (edits) => fit(edits.map((edit) => {
  const items = Object.entries(SIGNS).flatMap(([key, sign]) => (
    /** @type {unknown[]} */ (Reflect.get(edit, key) ?? []).map((item) => sign + spell(item))
  ))
  return `${edit.field}: ${items.join(' ') || `${spell(edit.from)} → ${spell(edit.to)}`}`
}))

module.exports = { boundEdit, findEdits, spellEdits }

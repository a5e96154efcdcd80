// How the audit log spells a change of settings.
const { isDeepStrictEqual } = require('node:util')

/** What an audit entry's detail holds, less room for a heading. Each field has its share, so none can hide another. */
const MAX_LENGTH = 1750
const UNSET = '∅'

/** @param {unknown} value */
const spell = (value) => JSON.stringify(value) ?? UNSET

/**
 * @param {unknown[]} items
 * @param {unknown[]} others
 */
function missingFrom(items, others) {
  const spelled = new Set(others.map(spell))
  return items.map(spell).filter((item) => !spelled.has(item))
}

/**
 * @param {unknown} from
 * @param {unknown} to
 */
function spellEdit(from, to) {
  const items = Array.isArray(from) && Array.isArray(to)
    ? [...missingFrom(to, from).map((item) => `+${item}`), ...missingFrom(from, to).map((item) => `-${item}`)]
    : []
  return items.join(' ') || `${spell(from)} → ${spell(to)}`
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

/** @type {(from?: object, to?: object) => string[]} */
function spellNames(from = {}, to = {}) {
  return changedKeys(from, to).map((key) => {
    if (!Object.hasOwn(to, key)) return `-${spell(key)}`
    return `${Object.hasOwn(from, key) ? '~' : '+'}${spell(key)}`
  })
}

/**
 * One line for each field that differs. It is empty if none does.
 * @param {object} before
 * @param {object} after
 * @param {string[]} [concealed] Fields of which only names are given: `+` added, `-` removed, `~` changed.
 */
function describeEdits(before, after, concealed = []) {
  const lines = changedKeys(before, after).flatMap((field) => {
    const [from, to] = [Reflect.get(before, field), Reflect.get(after, field)]
    if (!concealed.includes(field)) return `${field}: ${spellEdit(from, to)}`
    const names = spellNames(from, to)
    return names.length > 0 ? `${field}: ${names.join(' ')}` : []
  })
  return fit(lines).join('\n')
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

module.exports = { describeEdits }

// A sandbox's time zone, also as the POSIX rule that an image without zone files needs.
const { z } = require('zod')
const { cleanWord } = require('../typed')
const { because } = require('../validate')

/** @import { MachineConfig } from '../..' */
/** @typedef {(time: number) => number} OffsetAt Milliseconds east of UTC. */
/** @typedef {{ time: number, before: number, after: number }} Transition */

const MINUTE_MS = 60_000
const HOUR_MS = 60 * MINUTE_MS
const DAY_MS = 24 * HOUR_MS
const SAMPLE_MS = 14 * DAY_MS
/** Enough for each date to fall on most weekdays. */
const YEARS_COMPARED = 8
const LAST_WEEK = 5

/**
 * The zone's name as ICU and zone files spell it, if it is one.
 * @param {string | undefined} timeZone The bot's by default.
 */
function findZone(timeZone) {
  try {
    const name = new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone
    return name && /^[A-Z][\w/+-]*$/.test(name) && name !== 'Etc/Unknown' ? name : undefined
  } catch {
    // Its RangeError says only that there is no such zone.
    return undefined
  }
}

const timeZoneField = z.string().transform(cleanWord).refine(
  (name) => findZone(name) !== undefined,
  because('must be a zone\'s name, such as Asia/Shanghai', 'field.time-zone'),
)

/**
 * The machine's zone, or else the bot's. That has no name where the bot runs with a rule such as TZ=CST-8.
 * @param {MachineConfig} config
 */
const timeZoneOf = (config) => findZone('timeZone' in config ? config.timeZone : undefined)

/**
 * @param {string | undefined} timeZone
 * @returns {OffsetAt}
 */
function offsetsOf(timeZone) {
  if (!timeZone) return (time) => -new Date(time).getTimezoneOffset() * MINUTE_MS
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' })
  return (time) => {
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(time)) ?? []
    return Number(`${sign}1`) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS)
  }
}

/**
 * @param {OffsetAt} offsetAt
 * @param {number} start A whole minute.
 * @returns {Transition[]} Those of a year from then.
 */
function transitionsFrom(offsetAt, start) {
  const found = []
  for (let from = start, end = start + 365 * DAY_MS; from < end; from += SAMPLE_MS) {
    let [low, high] = [from, Math.min(from + SAMPLE_MS, end)]
    const [before, after] = [offsetAt(low), offsetAt(high)]
    if (before === after) continue
    while (high - low > MINUTE_MS) {
      const middle = low + Math.floor((high - low) / MINUTE_MS / 2) * MINUTE_MS
      if (offsetAt(middle) === before) low = middle
      else high = middle
    }
    found.push({ time: high, before, after })
  }
  return found
}

/** @param {number} duration */
function showClock(duration) {
  const minutes = Math.abs(duration) / MINUTE_MS
  const rest = minutes % 60 ? `:${String(minutes % 60).padStart(2, '0')}` : ''
  return `${duration < 0 ? '-' : ''}${Math.floor(minutes / 60)}${rest}`
}

/**
 * POSIX counts westwards.
 * @param {number} offset
 */
function showOffset(offset) {
  const [hours, minutes = ''] = showClock(Math.abs(offset)).split(':')
  return `<${offset < 0 ? '-' : '+'}${hours.padStart(2, '0')}${minutes}>${showClock(-offset)}`
}

/**
 * @param {number} year
 * @param {{ month: number, week: number, weekday: number }} rule
 */
function dayOf(year, { month, week, weekday }) {
  const earliest = new Date(week === LAST_WEEK ? Date.UTC(year, month + 1, -6) : Date.UTC(year, month, week * 7 - 6))
  return earliest.getTime() + ((weekday - earliest.getUTCDay() + 7) % 7) * DAY_MS
}

/**
 * The "weekday of a month's week" that foretells the most years. Some laws count from a day or two beside it.
 * @param {OffsetAt} offsetAt
 * @param {Transition} transition
 */
function showTransition(offsetAt, { time, before, after }) {
  const wall = time + before
  const candidates = [0, 1, -1, 2].flatMap((daysBack) => {
    const day = new Date((Math.floor(wall / DAY_MS) - daysBack) * DAY_MS)
    const [year, month, weekday] = [day.getUTCFullYear(), day.getUTCMonth(), day.getUTCDay()]
    const clock = wall - day.getTime()
    return [LAST_WEEK, Math.ceil(day.getUTCDate() / 7)].map((week) => {
      const holdsIn = (/** @type {number} */ later) => {
        const then = dayOf(year + later, { month, week, weekday }) + clock - before
        return offsetAt(then - MINUTE_MS) === before && offsetAt(then) === after
      }
      let years = 0
      while (years < YEARS_COMPARED && holdsIn(years)) years++
      return { years, text: `M${month + 1}.${week}.${weekday}/${showClock(clock)}` }
    })
  })
  return candidates.reduce((best, candidate) => (candidate.years > best.years ? candidate : best)).text
}

/**
 * @param {string | undefined} timeZone
 * @param {number} [now]
 */
function posixRuleOf(timeZone, now = Date.now()) {
  const offsetAt = offsetsOf(timeZone)
  const transitions = transitionsFrom(offsetAt, now - now % MINUTE_MS)
  const forward = transitions.find(({ before, after }) => after > before)
  const back = transitions.find(({ before, after }) => after < before)
  if (!forward || !back) return showOffset(offsetAt(now))
  const dates = [forward, back].map((transition) => showTransition(offsetAt, transition))
  return `${showOffset(forward.before)}${showOffset(forward.after)},${dates.join(',')}`
}

/**
 * As `hello` has it.
 * @param {MachineConfig} config
 */
function zoneSettingsOf(config) {
  const name = timeZoneOf(config)
  return { name, rule: posixRuleOf(name) }
}

module.exports = { posixRuleOf, timeZoneField, zoneSettingsOf }

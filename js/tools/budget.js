// What one turn, and one user in an hour, may make the bot send to chats. A try counts even if it fails.
const { environmentError } = require('../errors')
const { quotaOwnerOf } = require('../policy/people')
const { counted, showSize } = require('../text/amounts')
const { maxTransferBytes } = require('./attachments/limit')

/** @import { Config } from '../..' */
/** @import { Call } from './types' */
/** @typedef {'files' | 'bytes' | 'links' | 'linkBytes' | 'notices' | 'wakes'} Kind */
/** @typedef {Partial<Record<Kind, number>>} Amounts */
/** @typedef {{ permit: Pick<Call['permit'], 'people'>, session: Call['session'] }} Spender */

const HOUR_MS = 3_600_000

/** @type {Record<Kind, (amount: number) => string>} */
const SHOW = {
  files: (count) => counted(count, 'file'),
  bytes: (bytes) => `${showSize(bytes)} of files`,
  links: (count) => counted(count, 'download link'),
  linkBytes: (bytes) => `${showSize(bytes)} as download links`,
  notices: (count) => counted(count, 'job notice'),
  wakes: (count) => counted(count, 'follow-up'),
}

/** @param {Amounts} amounts */
const entriesOf = (amounts) => /** @type {[Kind, number][]} */ (Object.entries(amounts))

/**
 * The limit that a cost would pass, in words.
 * @param {Amounts} cost
 * @param {Amounts} spent
 * @param {Amounts} limits
 */
function passedLimit(cost, spent, limits) {
  const passed = entriesOf(limits).find(([kind, limit]) => (spent[kind] ?? 0) + (cost[kind] ?? 0) > limit)
  return passed && SHOW[passed[0]](passed[1])
}

class ChatBudget {
  /** @type {WeakMap<object, Amounts>} By the event of the message that started the turn. */
  #turns = new WeakMap()
  /** @type {Map<string, { endsAt: number, spent: Amounts }>} By user. The hour that ends first comes first. */
  #hours = new Map()
  #turnLimits
  #hourLimits

  /** @param {Required<Config>} config */
  constructor(config) {
    const largest = maxTransferBytes(config)
    this.#turnLimits = { files: 20, bytes: 5 * largest, notices: 20 }
    this.#hourLimits = { files: 60, bytes: 20 * largest, links: 10, linkBytes: 2 * largest, notices: 60, wakes: 12 }
  }

  /**
   * A user's hour starts with the first thing that they send.
   * @param {string} user
   */
  #hourOf(user) {
    const now = Date.now()
    for (const [other, { endsAt }] of this.#hours) {
      if (endsAt > now) break
      this.#hours.delete(other)
    }
    const hour = this.#hours.get(user) ?? { endsAt: now + HOUR_MS, spent: {} }
    this.#hours.set(user, hour)
    return hour
  }

  /**
   * Counts all of a cost, or else none of it.
   * @param {Spender} spender
   * @param {Amounts} cost
   * @returns {string | undefined} Why not, as a sentence for the model.
   */
  trySpend({ permit, session: { event } }, cost) {
    const turn = this.#turns.get(event) ?? {}
    this.#turns.set(event, turn)
    const user = quotaOwnerOf(permit.people)
    const hour = user === undefined ? undefined : this.#hourOf(user)
    const ofHour = hour && passedLimit(cost, hour.spent, this.#hourLimits)
    if (ofHour) {
      const wait = counted(Math.ceil((hour.endsAt - Date.now()) / 60_000), 'minute')
      return `One user may have ${ofHour} sent in an hour, and this user's hour ends in ${wait}.`
    }
    const ofTurn = passedLimit(cost, turn, this.#turnLimits)
    if (ofTurn) return `One turn may send ${ofTurn}.`
    for (const spent of hour ? [turn, hour.spent] : [turn]) {
      for (const [kind, amount] of entriesOf(cost)) spent[kind] = (spent[kind] ?? 0) + amount
    }
    return undefined
  }

  /**
   * As `trySpend`, for a file. It throws the refusal.
   * @param {Spender} spender
   * @param {Amounts} cost
   */
  spend(spender, cost) {
    const refusal = this.trySpend(spender, cost)
    if (refusal) throw environmentError('LIMIT', `It was not sent. ${refusal} Tell the user, and do not retry now.`)
  }
}

module.exports = { ChatBudget }

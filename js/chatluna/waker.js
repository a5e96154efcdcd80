// Tells the model what happened after its turn: by starting one more, or else by a note in its next prompt.
/** @import { Context, Session } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { Permit, Policy } from '../policy/types' */
/** @import { Turn } from '../tools/types' */
/** @import { Note, Notes } from './notes' */
/** @import { Turns } from './turns' */
/** @import { News, WakeAddress, WakeTarget } from './types' */
const { setTimeout: sleep } = require('node:timers/promises')
const { addressOf, onlineBot } = require('../chat/address')
const { messageOf } = require('../errors')
const { loggerOf } = require('../logger')
const { whoAndWhere } = require('../policy/people')
const { createSequence } = require('../sequence')
const { ChatBudget } = require('../tools/budget')
const { Cancellations } = require('./cancellations')
const { showNotes, showWake, toNote } = require('./news')
const { isLoaded, isShutOut, muteUntil, sessionOf, targetOf } = require('./wake-turn')

/**
 * @typedef {object} Pending
 * @property {WakeAddress} address
 * @property {News} news
 * @property {boolean} byPerson
 * @property {(session: Session) => void} onStart
 * @property {(isAnswered: boolean) => void} settle
 */
/** @typedef {'wake-unavailable' | 'wake-chain' | 'wake-budget' | 'wake-shut-out' | 'wake-dropped'} Rule */

/** Wakes with no person's message between them. */
const MAX_CHAIN = 3
/** News that comes within this time shares a turn. */
const GATHER_MS = 300
const MAX_GATHERED = 8
const POLL_MS = 100
/** For the bot to come online, and for a running turn to end. */
const WAIT_MS = 600_000
const LOAD_WAIT_MS = 60_000
/** ChatLuna's cooldown is shared by all chats, so anyone's message can make it drop ours. */
const MAX_DISPATCHES = 4

/** @param {WakeAddress} address */
const askersOf = ({ conversationId, chat, participants }) =>
  JSON.stringify([conversationId, chat.selfId, participants.map(({ speaker }) => speaker)])

class Waker {
  /** @type {Set<Pending>} Until the wake is over. */
  #pending = new Set()
  /** @type {WeakMap<object, Note[]>} By the event of the turn's session, for its later requests. */
  #shown = new WeakMap()
  /** @type {Map<string, Note[]>} By conversation: those of its running turn, which come back if it fails. */
  #taken = new Map()
  /** @type {Set<string>} The keys of notes that are true only after a restart. */
  #forRestart = new Set()
  /** @type {Context | undefined} While ChatLuna is loaded. */
  #scope
  #cancellations = new Cancellations()
  #inTurn = createSequence()
  #budget
  #logger
  #notes
  #onTurnOver
  #policy
  #turns

  /**
   * @param {Context} ctx
   * @param {{
   *   config: Required<Config>, notes: Notes, policy: Policy, turns: Turns, onTurnOver(session: Session): void
   * }} parts `onTurnOver` stands in for Koishi's `middleware` event, which a woken turn lacks.
   */
  constructor(ctx, { config, notes, policy, turns, onTurnOver }) {
    this.#budget = new ChatBudget(config)
    this.#logger = loggerOf(ctx)
    this.#notes = notes
    this.#onTurnOver = onTurnOver
    this.#policy = policy
    this.#turns = turns
  }

  /**
   * @param {Context} scope It has `chatluna`.
   * @param {(session: Session) => Promise<{ conversationId?: string }>} locate
   */
  attach(scope, locate) {
    this.#scope = scope
    this.#cancellations.watchStop(scope, this.#policy, locate, (id) => this.#turns.isRunning(id))
    scope.on('chatluna/after-chat', async (conversationId) => void this.#taken.delete(conversationId))
    scope.on('chatluna/after-chat-error', async (_error, conversationId) => {
      const notes = this.#taken.get(conversationId) ?? []
      this.#taken.delete(conversationId)
      await Promise.all(notes.map((note) => this.#notes.add(conversationId, note)))
    })
    scope.on('dispose', () => {
      this.#scope = undefined
      this.#pending.forEach(({ settle }) => settle(false))
    })
  }

  /**
   * @param {{ permit: Permit, session: Session }} call
   * @returns {WakeAddress}
   */
  addressOf({ permit: { conversationId, people, summary }, session }) {
    const participants = people.map(({ speaker, name }) => ({ speaker, name }))
    return { conversationId, machine: summary.config.name, chat: addressOf(session), participants }
  }

  /**
   * A signal that aborts on ChatLuna's stop, on `machine.reset` and when the conversation is deleted.
   * @param {WakeAddress} address
   */
  cancellation(address) {
    return this.#cancellations.open(address)
  }

  /**
   * Cancels all that waits in a conversation, and drops its notes.
   * @param {string} conversationId
   * @param {string} [machine] Only what concerns this one.
   */
  async cancel(conversationId, machine) {
    const matches = (/** @type {{ machine: string }} */ it) => machine === undefined || it.machine === machine
    this.#cancellations.abort((address) => address.conversationId === conversationId && matches(address))
    await this.#notes.remove(conversationId, matches)
    if (machine === undefined) await this.#notes.resetWakes(conversationId)
  }

  /**
   * Leaves news for the conversation's next prompt.
   * @param {Pick<WakeAddress, 'conversationId' | 'machine'>} address
   * @param {News} news
   */
  note({ conversationId, machine }, news) {
    this.#forRestart.delete(news.key)
    return this.#notes.add(conversationId, { key: news.key, machine, text: toNote(news) })
  }

  /**
   * Leaves a note that is shown only if the plugin stops before other news with its key takes its place.
   * @type {Waker['note']}
   */
  noteForRestart(address, news) {
    const stored = this.note(address, news)
    this.#forRestart.add(news.key)
    return stored
  }

  /**
   * Takes back a note, or a wake that has not begun, since the model has learnt of it otherwise.
   * @param {string} conversationId
   * @param {string} key
   */
  retract(conversationId, key) {
    this.#forRestart.delete(key)
    for (const pending of this.#pendingIn(conversationId)) if (pending.news.key === key) pending.settle(false)
    return this.#notes.remove(conversationId, (note) => note.key === key)
  }

  /**
   * The prompt's lines for a turn. No later turn gets them, unless this one fails.
   * @param {Turn} turn
   * @param {string[]} machines Those that its people may use.
   */
  async takeNotes({ conversationId, session }, machines) {
    if (!conversationId || !session) return []
    const { notes } = await this.#notes.read(conversationId)
    const held = [...this.#forRestart, ...this.#pendingIn(conversationId).map(({ news }) => news.key)]
    const fresh = notes.filter(({ key, machine }) => machines.includes(machine) && !held.includes(key))
    const shown = [...this.#shown.get(session.event) ?? [], ...fresh]
    this.#shown.set(session.event, shown)
    if (shown.length && this.#turns.isRunning(conversationId)) this.#taken.set(conversationId, shown)
    if (fresh.length) await this.#notes.remove(conversationId, (note) => fresh.includes(note))
    return showNotes(shown.map(({ text }) => text))
  }

  /**
   * Why a wake would be refused whoever asks, if that is known now.
   * @param {string} conversationId
   * @returns {Promise<'wake-unavailable' | 'wake-chain' | undefined>}
   */
  async obstacleIn(conversationId) {
    if (!this.#scope || !await targetOf(this.#scope, conversationId)) return 'wake-unavailable'
    return (await this.#notes.read(conversationId)).wakes >= MAX_CHAIN ? 'wake-chain' : undefined
  }

  /**
   * Starts a turn once none is running, so a tool must not await this. It never rejects.
   * @param {WakeAddress} address
   * @param {News} news
   * @param {{ onStart?(session: Session): void, byPerson?: boolean }} [options] `onStart` is called once, just before
   *   the model is sent the news. A wake that an approver's answer caused is `byPerson`, and counts toward no limit.
   * @returns {Promise<boolean>} Whether the model answered. If not, the news stays as a note.
   */
  wake(address, news, { onStart, byPerson = false } = {}) {
    const { conversationId } = address
    const stored = this.note(address, news)
    const { signal, dispose } = this.cancellation(address)
    return new Promise((resolve) => {
      /** @type {Pending} */
      const pending = {
        address,
        news,
        byPerson,
        onStart(session) {
          dispose()
          onStart?.(session)
        },
        settle: (isAnswered) => {
          if (!this.#pending.delete(pending)) return
          dispose()
          resolve(isAnswered ? this.retract(conversationId, news.key).then(() => true) : stored.then(() => false))
        },
      }
      this.#pending.add(pending)
      signal.addEventListener('abort', () => pending.settle(false))
      this.#inTurn(() => this.#serve(pending), [conversationId])
        .catch((error) => this.#logger.warn('cannot wake the model: %s', messageOf(error)))
        .finally(() => pending.settle(false))
    })
  }

  /** @param {string} conversationId */
  #pendingIn(conversationId) {
    return [...this.#pending].filter(({ address }) => address.conversationId === conversationId)
  }

  /**
   * @param {Pending} pending
   * @param {number} ms
   * @param {() => unknown} isReady
   */
  async #until(pending, ms, isReady) {
    const deadline = Date.now() + ms
    while (this.#pending.has(pending) && !isReady() && Date.now() < deadline) await sleep(POLL_MS, null, { ref: false })
  }

  /**
   * @param {Pending} pending
   * @param {Rule} [rule] Why it is refused.
   */
  #record(pending, rule) {
    if (!this.#pending.has(pending)) return
    const { address: { machine, participants }, news } = pending
    const entry = { tool: 'wake', machine, detail: news.text, ...whoAndWhere(participants[0]) }
    this.#policy.record({ ...entry, verdict: rule ? 'refused' : 'allowed', rule })
  }

  /** @param {Pending} first */
  async #serve(first) {
    const { conversationId, chat } = first.address
    if (this.#pending.has(first)) await sleep(GATHER_MS, null, { ref: false })
    for (let attempt = 1; attempt <= MAX_DISPATCHES && this.#pending.has(first); attempt++) {
      const scope = this.#scope
      const target = scope && await targetOf(scope, conversationId)
      if (!target) return this.#record(first, 'wake-unavailable')
      const cooldownMs = scope.chatluna.currentConfig.msgCooldown * 1000 || 0
      if (attempt > 1) await sleep(Math.max(cooldownMs, GATHER_MS * attempt), null, { ref: false })
      await this.#until(first, LOAD_WAIT_MS, () => isLoaded(scope, target))
      await this.#until(first, WAIT_MS, () => onlineBot(scope, chat) && !this.#turns.isRunning(conversationId))
      if (!this.#pending.has(first)) return undefined
      const rule = await this.#attempt(scope, target, first, attempt === 1 && !first.byPerson)
      if (rule !== 'wake-dropped') return rule && this.#record(first, rule)
    }
    return this.#record(first, 'wake-dropped')
  }

  /**
   * Judges the people afresh, and gives the model all the news that waits for just them in that chat.
   * @param {Context} scope
   * @param {WakeTarget} target
   * @param {Pending} first
   * @param {boolean} isCharged To the chat budget.
   * @returns {Promise<Rule | undefined>}
   */
  async #attempt(scope, target, first, isCharged) {
    const { address, byPerson, address: { conversationId, participants } } = first
    const bot = onlineBot(scope, address.chat)
    if (!bot || !isLoaded(scope, target)) return 'wake-unavailable'
    const obstacle = await this.obstacleIn(conversationId)
    if (obstacle && !(byPerson && obstacle === 'wake-chain')) return obstacle
    const sessions = participants.map((participant) => sessionOf(bot, address, participant))
    for (const session of sessions) if (await isShutOut(scope, session, target)) return 'wake-shut-out'
    const { machines, people } = await this.#policy.overview({ participants, conversationId, isFilteredOut: false })
    const mayUse = (/** @type {WakeAddress} */ { machine }) => machines.some(({ config }) => config.name === machine)
    if (!mayUse(address)) return 'wake-shut-out'
    if (!this.#pending.has(first)) return undefined
    const [session] = sessions
    if (isCharged && this.#budget.trySpend({ permit: { people }, session }, { wakes: 1 })) return 'wake-budget'

    const gathered = this.#pendingIn(conversationId)
      .filter((other) => askersOf(other.address) === askersOf(address) && mayUse(other.address)).slice(0, MAX_GATHERED)
    const wake = this.#turns.prepareWake(session, participants, () => {
      if (!byPerson) this.#notes.countWake(conversationId)
      for (const pending of gathered) {
        this.#record(pending)
        pending.onStart(session)
      }
    })
    const unmute = muteUntil(scope, session, () => wake.isHeard)
    try {
      await target.send(session, showWake(gathered.map(({ news }) => news))).finally(unmute)
      // It may have been merged into a turn that began meanwhile.
      await this.#until(first, WAIT_MS, () => wake.isAnswered !== undefined || !this.#turns.isRunning(conversationId))
    } finally {
      this.#onTurnOver(session)
    }
    if (!wake.isHeard) return 'wake-dropped'
    for (const { settle } of gathered) settle(wake.isAnswered ?? false)
    return undefined
  }
}

module.exports = { Waker }

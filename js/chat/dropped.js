// Tells each chat, its model and the audit log which questions a restart or a reload has dropped.
/** @import { Context, Session } from 'koishi' */
/** @import { Approval } from '../..' */
/** @import { Waker } from '../chatluna/waker' */
/** @import { Ending } from '../policy/questions' */
/** @import { Policy } from '../policy/types' */
/** @import { Trace } from '../store/questions' */
const { randomUUID } = require('node:crypto')
const { loggerOf } = require('../logger')
const { createSequence } = require('../sequence')
const { openQuestionStore } = require('../store/questions')
const { clipLine } = require('../text/bounds')
const { nameRequest } = require('../tools/background')
const { addressOf, onlineBot } = require('./address')
const { post } = require('./platforms/elements')
const { toMessages, translator } = require('./text')

const DETAIL_CHARS = 200
/** By then nobody is waiting for it. */
const TELL_WITHIN_MS = 86_400_000

/** @param {Trace} trace */
const chatKeyOf = ({ address, chat, guildId }) => JSON.stringify([address.selfId, chat, guildId])

/**
 * @param {Context} ctx
 * @param {{ policy: Policy, waker: Waker }} parts
 */
async function watchDropped(ctx, { policy, waker }) {
  const store = openQuestionStore(ctx)
  const inTurn = createSequence()
  const warn = (/** @type {unknown} */ error) => loggerOf(ctx).warn('cannot keep track of dropped questions:', error)
  /** @type {Map<string, Trace[]>} By chat. */
  const untold = new Map()

  /** @param {Trace} trace */
  async function takeOver(trace) {
    const { code, tool, machine, action, requester, chat, guildId, detail } = trace
    if (!trace.isLogged) {
      policy.record({ tool, machine, action, requester, chat, guildId, detail, verdict: 'cancelled', rule: 'dropped' })
      await store.update({ ...trace, isLogged: true })
    }
    if (Date.now() - trace.time > TELL_WITHIN_MS) return store.remove(trace)
    const text = `${nameRequest(trace)} was dropped by a restart or a reload. Nothing was done.`
    await waker.note(trace, { key: `request ${code}`, text })
    return untold.set(chatKeyOf(trace), [...untold.get(chatKeyOf(trace)) ?? [], trace])
  }

  /** Each chat gets one attempt, once its bot is online. */
  async function tellChats() {
    for (const [key, traces] of untold) {
      const [{ address }] = traces
      const bot = ctx.scope.isActive && onlineBot(ctx, address)
      if (!bot) continue
      untold.delete(key)
      const session = bot.session({ ...address.event, type: 'message' })
      const [t, name] = ['background', 'actions'].map((area) => translator(session, area, address.locales))
      const lines = traces.map(({ code, machine, action }) => t('request', { code, machine, action: name(action) }))
      await post(session, toMessages(bot, [t('dropped'), ...lines].join('\n')), bot).catch(warn)
      await Promise.all(traces.map(store.remove))
    }
  }

  for (const trace of (await store.load()).sort((a, b) => a.time - b.time)) await takeOver(trace)
  const tell = () => void inTurn(tellChats).catch(warn)
  ctx.on('bot-status-updated', tell)
  tell()

  /** @param {Trace} trace */
  async function noteDropped(trace) {
    await store.update(trace)
    // Only ChatLuna was unloaded, so there is no start to wait for.
    if (ctx.scope.isActive) await takeOver(trace).then(tell)
  }

  /**
   * Keeps a question's trace until it ends.
   * @param {{ session: Session, conversationId: string }} place
   * @param {Approval} question
   * @param {Promise<Ending>} ended
   */
  return function keep({ session, conversationId }, question, ended) {
    const { code, tool, machine, action, requester, chat, guildId, command, paths = [] } = question
    const detail = clipLine(command ?? paths.join('\n'), DETAIL_CHARS)
    const asked = { code, tool, machine, action, requester, chat, guildId, detail }
    const trace = { ...asked, id: randomUUID(), time: Date.now(), conversationId, address: addressOf(session) }
    store.add(trace).catch(warn)
    // Unless the bot crashes, the call writes its own audit entry.
    ended.then(async ({ dropped }) => {
      await (dropped ? noteDropped({ ...trace, isLogged: true }) : store.remove(trace))
    }).catch(warn)
  }
}

module.exports = { watchDropped }

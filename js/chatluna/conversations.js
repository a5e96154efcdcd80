// Which conversation a chat or a turn is in. Without ChatLuna there are none, and the commands still work.
/** @import { Context, Session } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { Announcer } from '../chat/announcer' */
/** @import { Caller, Policy } from '../policy/types' */
/** @import { Machines } from '../service/types' */
/** @import { Records } from '../store/records' */
/** @import { Turn } from '../tools/types' */
/** @import { Place } from './choices' */
const { watchDropped } = require('../chat/dropped')
const { openNames } = require('../chat/names')
const { openRecords } = require('../store/records')
const { currentBinding, isLeftBehind, watchDeletions } = require('./bindings')
const { openCharacters } = require('./character')
const { openChoices } = require('./choices')
const { readContext } = require('./context')
const { openNotes } = require('./notes')
const { currentRoom, hasLostRoom, usesRooms, watchRooms } = require('./rooms')
const { Tasks } = require('./tasks')
const { watchThinking } = require('./thinking')
const { Turns } = require('./turns')
const { Waker } = require('./waker')

/** @typedef {Awaited<ReturnType<typeof createConversations>>} Conversations */

/**
 * @param {Context} ctx
 * @param {{ config: Required<Config>, machines: Machines, policy: Policy, announcer: Announcer }} parts
 */
async function createConversations(ctx, { config, machines, policy, announcer }) {
  const choices = await openChoices(ctx)
  const characters = await openCharacters(ctx)
  /** @type {Records<true>} */
  const seenRooms = await openRecords(ctx, 'room')
  const turns = new Turns(ctx)
  const notes = await openNotes(ctx)
  const names = await openNames(ctx)
  const tasks = new Tasks(ctx)
  const waker = new Waker(ctx, { config, notes, policy, turns, onTurnOver })
  const keepTrace = await watchDropped(ctx, { policy, waker })
  const recallThinking = watchThinking(ctx)

  /** @param {Session} session ChatLuna has finished with it, however its turn went. */
  function onTurnOver(session) {
    tasks.leave(session)
    if (turns.has(session)) announcer.repeatAfter(session)
  }
  ctx.on('middleware', onTurnOver)

  /** @param {string} conversationId */
  async function forget(conversationId) {
    await waker.cancel(conversationId)
    await choices.forgetConversation(conversationId)
    await policy.forgetConversation(conversationId)
    const isolated = machines.summaries().filter((summary) => summary.isolated)
    await Promise.all(isolated.map(async ({ config: { name } }) => {
      const sandboxes = await machines.sandboxes(name)
      const hasOne = sandboxes.some((sandbox) => sandbox.conversationId === conversationId)
      if (hasOne) await machines.close(name, conversationId)
    }))
  }

  /**
   * Where a chat command acts. `shared` is whether others may speak there, which they can in some direct chats.
   * @param {Session} session
   * @returns {Promise<Place & { shared: boolean }>}
   */
  async function locate(session) {
    const ofCharacter = characters.current(session)
    if (ofCharacter) return { session, conversationId: ofCharacter, isCharacter: true, shared: !session.isDirect }
    const { conversationId, isOwn } = await (usesRooms(ctx) ? currentRoom : currentBinding)(ctx, session)
    return { session, conversationId, shared: !session.isDirect || !isOwn }
  }

  ctx.inject(['chatluna', 'database'], (scope) => {
    const rooms = watchRooms(scope, seenRooms, forget)
    watchDeletions(scope, forget)
    turns.watch(scope, async (conversationId, hasPerson) => {
      await rooms.note(conversationId)
      if (hasPerson) await notes.resetWakes(conversationId)
    })
    waker.attach(scope, locate)
  })

  /**
   * A message and all who have spoken in its turn, as the policy takes them.
   * @param {Session | undefined} session
   * @param {string | undefined} conversationId
   * @returns {Caller}
   */
  function callerOf(session, conversationId) {
    const participants = session ? turns.authors(session) : []
    if (session) names.note(session, { conversationId, participants })
    return {
      participants,
      isFilteredOut: participants.some(({ isFilteredOut }) => isFilteredOut),
      conversationId,
      announce(question, ended) {
        if (!session || !conversationId) return
        keepTrace({ session, conversationId }, question, ended)
        recallThinking(session)
        announcer.announce(session, question, ended)
      },
      isLeftBehind: (other) => isLeftBehind(ctx, other),
    }
  }

  return {
    callerOf,
    locate,
    names,
    waker,

    /**
     * @param {unknown} configurable As a tool or a prompt stage is given it.
     * @param {AbortSignal} [signal]
     * @returns {Promise<Turn>}
     */
    async readTurn(configurable, signal) {
      const { session, conversationId: given, takesImages } = readContext(configurable)
      const id = session && turns.conversationOf(session, given)
      const place = session && id ? { session, ...await characters.identify(session, id) } : undefined
      const chosenMachine = place && choices.get(place)
      const task = session && tasks.of(session)
      const continueIn = task && ((/** @type {Session} */ woken) => tasks.join(woken, task))
      const isDeleted = place && (() => hasLostRoom(ctx, seenRooms, place.conversationId))
      const caller = callerOf(session, place?.conversationId)
      return { session, takesImages, signal, task, continueIn, isDeleted, chosenMachine, ...caller }
    },

    /**
     * Whether the model is answering this message, so that a command run in it is the model's doing.
     * @param {Session} session
     */
    isModelTurn: (session) => turns.has(session),
    /** @returns {string[]} By which people address the model in a group. */
    botNames: () => ctx.get('chatluna')?.currentConfig?.botNames ?? [],
    choice: choices.get,
    choose: choices.set,
    forgetMachine: choices.forgetMachine,
  }
}

module.exports = { createConversations }

// Signals for work that a turn left waiting, which the turn's own signal no longer reaches.
/** @import { Context, Session } from 'koishi' */
/** @import { Policy } from '../policy/types' */
/** @import { WakeAddress } from './types' */
const { participantOf } = require('../chat/identity')
const { toMessages, translator } = require('../chat/text')
const { loggerOf } = require('../logger')
const { MANAGER_AUTHORITY, chatOf, showChat, uidOf } = require('../policy/people')

/** In ChatLuna 1.3 and 1.4. */
const STOP_COMMANDS = ['chatluna.chat.stop', 'chatluna.stop']

class Cancellations {
  /** @type {Map<AbortController, WakeAddress>} */
  #waiting = new Map()

  /**
   * @param {WakeAddress} address
   * @returns {{ signal: AbortSignal, dispose(): void }} Dispose of it when the work is over.
   */
  open(address) {
    const controller = new AbortController()
    this.#waiting.set(controller, address)
    return { signal: controller.signal, dispose: () => void this.#waiting.delete(controller) }
  }

  /**
   * @param {(address: WakeAddress) => boolean} matches
   * @returns {boolean} Whether anything was waiting.
   */
  abort(matches) {
    const found = [...this.#waiting].filter(([, address]) => matches(address))
    for (const [controller] of found) {
      this.#waiting.delete(controller)
      controller.abort()
    }
    return found.length > 0
  }

  /**
   * ChatLuna's stop has no event, and does nothing between turns. As there, people stop only what they asked for,
   * but a manager stops all of it.
   * @param {Context} ctx
   * @param {Policy} policy
   * @param {(session: Session) => Promise<{ conversationId?: string }>} locate
   * @param {(conversationId: string) => boolean} isRunning
   */
  watchStop(ctx, policy, locate, isRunning) {
    /**
     * @param {Session} session
     * @returns {Promise<boolean>} Whether it stopped something, and left ChatLuna nothing to stop.
     */
    const stop = async (session) => {
      const { speaker } = participantOf(session)
      const [{ conversationId }, { authority }] = await Promise.all([locate(session), policy.explain(speaker)])
      const wasWaiting = this.abort((address) => {
        const speakers = address.participants.map((participant) => participant.speaker)
        const isHere = address.conversationId === conversationId
          || showChat(chatOf(speakers[0])) === showChat(chatOf(speaker))
        return isHere && (authority >= MANAGER_AUTHORITY || speakers.some((other) => uidOf(other) === uidOf(speaker)))
      })
      if (wasWaiting) await session.send(toMessages(session.bot, translator(session, 'waking')('stopped')))
      return wasWaiting && !(conversationId && isRunning(conversationId))
    }
    ctx.before('command/execute', async ({ command, session, args = [], options = {} }) => {
      if (!session || !this.#waiting.size || !STOP_COMMANDS.includes(command?.name ?? '')) return undefined
      const isDone = await stop(session)
        .catch((error) => loggerOf(ctx).warn('cannot cancel what waits in a conversation:', error))
      // ChatLuna would add that stopping failed. With an argument, it may have another conversation to stop.
      return isDone && !args.length && !Object.keys(options).length ? '' : undefined
    })
  }
}

module.exports = { Cancellations }

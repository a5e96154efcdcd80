// Calls that outlast their turn's wait, for an answer or for a long copy. Such a call stays as it is, gives up its
// locks, and goes on. The model gets its result in a turn of its own, or as a note.
const { isDeepStrictEqual } = require('node:util')
const { post } = require('../chat/platforms/elements')
const { toMessages, translator } = require('../chat/text')
const { loggerOf } = require('../logger')
const { isYes } = require('./pending-call')
const { quote } = require('./quote')

/** @import { Context, Session } from 'koishi' */
/** @import { News, WakeAddress } from '../chatluna/types' */
/** @import { Waker } from '../chatluna/waker' */
/** @import { Permit } from '../policy/types' */
/** @import { LongWork, PendingCall } from './pending-call' */
/** @import { Outcome, Turn } from './types' */

/** @typedef {{ permit: Permit, session: Session, turn: Turn }} Admitted */

const NAMED_CHARS = 120
const CARRY_ON = 'Go on with what the user asked for, or tell them how it ended.'
const AFTER_DENIAL = 'Tell the user, or do what the approver asked for instead.'
const CUT_SHORT = 'was approved, but a restart cut it short. Check whether it took effect before you repeat it.'
const COPY_CUT_SHORT = 'was cut short by a restart. Unless its destination exists, nothing of it was kept.'
const ENDINGS = {
  approved: 'was approved. The call\'s result:',
  granted: 'was approved. The call\'s result:',
  denied: 'was denied.',
  expired: 'expired, since nobody answered it. Nothing was done.',
  cancelled: 'was cancelled before anyone approved it. Nothing was done.',
}

/** @param {string} code */
const showWaiting = (code) => `Waiting for approval, as request ${code}. Nothing has been done yet. Do not repeat this `
  + 'call or try another way: it runs by itself once it is approved, and you get its result then. Do only what does '
  + 'not depend on it, then tell the user and end your turn. An approver answers by replying to the request\'s '
  + `message, or with machine.approve ${code}. A yes that is said to you approves nothing.`

/** @param {string} code */
const showAnswered = (code) => `This call was already made, as request ${code}, which has been answered. It was not `
  + 'made again. End your turn, and you get its result.'

/** @param {LongWork} work */
const nameWork = ({ id, subject }) => `Job ${id} (copying ${subject})`

/** @param {LongWork} work */
const showWorking = (work) => `${nameWork(work)} ${work.progress}, and goes on in the background. Nothing is at the `
  + 'destination until all of it is. Do not repeat this call: you get its result when it ends. Do only what does not '
  + 'depend on it, then tell the user and end your turn. machine_job can show it, wait for it or kill it.'

/**
 * How a request is named to the model, once its turn is over.
 * @param {{ code: string, tool: string, machine: string, detail: string }} request
 */
const nameRequest = ({ code, tool, machine, detail }) => (
  `Request ${code} (${tool} on ${machine}: ${quote(detail, NAMED_CHARS)})`
)

/** @param {PendingCall} call */
const keyOf = ({ code, work }) => (code === undefined && work ? work.id : `request ${code}`)

/**
 * All news of one call has one key, so that the later takes the place of the earlier.
 * @param {PendingCall} call
 * @param {WakeAddress} address
 * @param {string} ending
 */
const newsOf = ({ code = '', request }, { machine }, ending) => (
  { key: `request ${code}`, text: `${nameRequest({ ...request, code, machine })} ${ending}` }
)

class Background {
  /** @type {Map<PendingCall, unknown[]>} Until the model has the result. The value is equal for a repeated call. */
  #calls = new Map()
  #isUnloaded = false
  #ctx
  #waker

  /**
   * @param {Context} ctx
   * @param {Waker} waker
   */
  constructor(ctx, waker) {
    this.#ctx = ctx
    this.#waker = waker
    ctx.on('dispose', () => {
      this.#isUnloaded = true
      for (const call of this.#calls.keys()) call.drop()
    })
  }

  /**
   * Gives what the turn is to be told: the call's outcome, or that it has gone to the background.
   * @param {PendingCall} call
   * @param {Admitted} admitted
   * @param {() => Promise<Outcome>} work It never rejects.
   * @returns {Promise<Outcome>}
   */
  async run(call, admitted, work) {
    const { permit: { conversationId, people, summary } } = admitted
    const { tool, input: { reason: _reason, machine: _machine, ...input } } = call.request
    const identity = [conversationId, summary.config.name, tool, people.map(({ speaker }) => speaker), input]
    const [same] = [...this.#calls].find(([, other]) => isDeepStrictEqual(other, identity)) ?? []
    if (same?.work && same.code === undefined) return same.outcome ?? { text: showWorking(same.work) }
    if (same) return { text: (same.answer ? showAnswered : showWaiting)(String(same.code)) }

    call.onAsked = call.onOutlasted = () => this.#watchCancellation(call, admitted)
    const finished = call.finished = work().then((result) => (call.outcome = result))
    const outcome = await Promise.race([finished, call.detached])
    if (outcome) return outcome
    this.#calls.set(call, identity)
    if (this.#isUnloaded) call.drop()
    this.#follow(call, admitted, finished).catch(loggerOf(this.#ctx).warn)
    return { text: call.work ? showWorking(call.work) : showWaiting(String(call.code)) }
  }

  /**
   * The conversation's copies in the background, until the model has their results.
   * @param {string} conversationId
   */
  workIn(conversationId) {
    return [...this.#calls].filter(([, [id]]) => id === conversationId)
      .flatMap(([call]) => (call.work ? { call, ...call.work } : []))
  }

  /**
   * The model has the outcome of a copy that has ended, and is not woken for it.
   * @param {string} conversationId
   * @param {PendingCall} call
   */
  async markSeen(conversationId, call) {
    call.isSeen = true
    this.#calls.delete(call)
    await this.#waker.retract(conversationId, keyOf(call))
  }

  /**
   * @param {PendingCall} call
   * @param {Admitted} admitted
   */
  #watchCancellation(call, admitted) {
    const address = this.#waker.addressOf(admitted)
    for (const machine of call.signal.aborted ? [] : [address.machine, ...call.otherMachines]) {
      const { signal, dispose } = this.#waker.cancellation({ ...address, machine })
      signal.addEventListener('abort', () => call.abort())
      call.signal.addEventListener('abort', dispose)
    }
  }

  /**
   * @param {PendingCall} call
   * @param {Admitted} admitted
   * @param {Promise<Outcome>} finished
   */
  async #follow(call, { permit, session, turn }, finished) {
    const address = this.#waker.addressOf({ permit, session })
    const release = turn.task?.hold()
    if (turn.task) turn.task.wasInBackground = true
    call.onApproved = () => this.#waker.noteForRestart(address, newsOf(call, address, CUT_SHORT))
    const { work } = call
    try {
      if (work) await this.#waker.noteForRestart(address, { key: work.id, text: `${nameWork(work)} ${COPY_CUT_SHORT}` })
      const outcome = await finished
      // js/chat/dropped.js reports those, and a copy has left its note.
      if (call.answer?.dropped || (call.work && call.isDropped)) return
      if (work && (call.isSeen || call.code !== undefined)) await this.#waker.retract(address.conversationId, work.id)
      if (call.isSeen) return
      if (work && call.code === undefined) return await this.#reportWork(call, work, outcome, { permit, session, turn })
      const isApproved = isYes(call.answer?.verdict)
      if (call.isOrphaned) {
        if (isApproved) await this.#tellChat(call, session, address, 'deleted')
      } else if (!await this.#report(call, outcome, address, turn) && !call.signal.aborted && !call.isSeen) {
        await this.#tellChat(call, session, address, isApproved ? 'approved' : 'denied')
      }
    } finally {
      this.#calls.delete(call)
      release?.()
      call.abort()
    }
  }

  /**
   * Only a person's answer is worth a turn of the model.
   * @param {PendingCall} call
   * @param {Outcome} outcome
   * @param {WakeAddress} address
   * @param {Turn} turn
   * @returns {Promise<boolean>} False if the model should have been woken and was not.
   */
  async #report(call, { text, image }, address, turn) {
    const verdict = call.answer?.verdict ?? 'cancelled'
    const isApproved = isYes(verdict)
    const ending = verdict === 'denied' ? `${ENDINGS.denied}\n${text}` : ENDINGS[verdict]
    const news = { ...newsOf(call, address, ending), data: isApproved ? text : undefined }
    if (call.signal.aborted || !(isApproved || verdict === 'denied')) {
      await this.#waker.note(address, news)
      return true
    }
    const picture = image && turn.keepPicture?.(image)
    const instruction = [picture, isApproved ? CARRY_ON : AFTER_DENIAL].filter(Boolean).join('\n')
    return this.#wake(call, { ...news, instruction }, address, { turn, byPerson: true })
  }

  /**
   * @param {PendingCall} call
   * @param {LongWork} work
   * @param {Outcome} outcome
   * @param {Admitted} admitted
   */
  async #reportWork(call, work, { text }, { permit, session, turn }) {
    const address = this.#waker.addressOf({ permit, session })
    const news = { key: work.id, text: `${nameWork(work)} has ended. Its result:`, data: text }
    if (call.signal.aborted) return this.#waker.note(address, news)
    const isTold = await this.#wake(call, { ...news, instruction: CARRY_ON }, address, { turn, byPerson: false })
    if (isTold || call.isSeen || call.signal.aborted) return undefined
    return this.#tellChat(call, session, address, work.hasSucceeded ? 'copied' : 'not-copied')
  }

  /**
   * @param {PendingCall} call
   * @param {News} news
   * @param {WakeAddress} address
   * @param {{ turn: Turn, byPerson: boolean }} options
   */
  #wake(call, news, address, { turn, byPerson }) {
    /** @param {Session} woken */
    const onStart = (woken) => {
      this.#calls.delete(call)
      call.abort()
      turn.continueIn?.(woken)
    }
    return this.#waker.wake(address, news, { byPerson, onStart })
  }

  /**
   * @param {PendingCall} call
   * @param {Session} session
   * @param {WakeAddress} address
   * @param {'approved' | 'denied' | 'deleted' | 'copied' | 'not-copied'} key
   */
  async #tellChat({ code, work }, session, { chat }, key) {
    const text = translator(session, 'background', chat.locales)(key, { code, machine: work?.machines[1] })
    await post(session, toMessages(session.bot, text))
  }
}

module.exports = { Background, nameRequest, nameWork }

// Bounds the copies that run at once. Each takes memory in the bot and a share of its links, and may take an hour.
const { environmentError } = require('../../errors')
const { lowestOf, uidOf } = require('../../policy/people')
const { createSequence } = require('../../sequence')

/** @import { Person } from '../../policy/types' */

const RUNNING = { forApprover: 4, forOther: 2, forAllOthers: 16 }
/** For someone who cannot approve. It counts those that wait for an answer or for their turn. */
const MAX_UNFINISHED = 16

/**
 * A task that is cancelled while it waits fails at once, and never runs.
 * @template T
 * @param {ReturnType<typeof createSequence>} sequence
 * @param {string[]} subject
 * @param {AbortSignal} signal
 * @param {() => Promise<T>} task
 * @returns {Promise<T>}
 */
function unlessCancelled(sequence, subject, signal, task) {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(environmentError('CANCELLED', 'copy: it was cancelled before it began'))
    if (signal.aborted) giveUp()
    signal.addEventListener('abort', giveUp)
    void sequence(() => {
      signal.removeEventListener('abort', giveUp)
      return signal.aborted ? undefined : task().then(resolve, reject)
    }, subject)
  })
}

class CopyQueue {
  /** @type {Map<string, number>} */
  #unfinished = new Map()
  #forApprover = createSequence(RUNNING.forApprover)
  #forOther = createSequence(RUNNING.forOther)
  #forAllOthers = createSequence(RUNNING.forAllOthers)
  #approverAuthority

  /** @param {{ approverAuthority: number }} config */
  constructor({ approverAuthority }) {
    this.#approverAuthority = approverAuthority
  }

  /**
   * Counts a copy against the lowest of those who spoke, until `leave`.
   * @param {Person[]} people
   * @returns {{ isApprover: boolean, inTurn: import('../../policy/types').CopyOrder['inTurn'], leave(): void }
   *   | undefined} Nothing if that person has too many.
   */
  enter(people) {
    const { speaker, authority = 0 } = lowestOf(people)
    const [user, isApprover] = [uidOf(speaker), authority >= this.#approverAuthority]
    /** @param {number} change */
    const count = (change) => {
      const sum = (this.#unfinished.get(user) ?? 0) + change
      if (sum) this.#unfinished.set(user, sum)
      else this.#unfinished.delete(user)
    }
    if (!isApprover && (this.#unfinished.get(user) ?? 0) >= MAX_UNFINISHED) return undefined
    count(1)
    return {
      isApprover,
      inTurn: (signal, task) => (isApprover
        ? unlessCancelled(this.#forApprover, [user], signal, task)
        : unlessCancelled(this.#forOther, [user], signal, () => unlessCancelled(this.#forAllOthers, [], signal, task))),
      leave: () => count(-1),
    }
  }
}

module.exports = { CopyQueue, MAX_UNFINISHED }

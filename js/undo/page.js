// The change sets that an operator makes or closes on the console page.
/** @import { Changes, Recording } from '../..' */
/** @import { Ledger } from './ledger' */
const { isEnvironmentError } = require('../errors')
const { hasChanges } = require('./counts')

/** @typedef {{ machine: string, conversationId: string }} Target */

/** Chats, models and sandboxes are not told the name that an operator signs in with. */
const SHOWN_AS = 'console'

/** @param {Ledger} ledger */
function pageSets(ledger) {
  /**
   * A target's word for a set's id counts only for its own conversation.
   * @param {Target} target
   * @param {string} id
   */
  function entryOf({ machine, conversationId }, id) {
    const entry = ledger.get(id)
    return entry?.machine === machine && entry.conversationId === conversationId ? entry : undefined
  }

  return {
    entryOf,

    /**
     * Gives one change a set of its own. Chats see it only if it undoes a set that they can see.
     * @template T
     * @param {Target & { undoes?: string }} target
     * @param {string} actor
     * @param {(record: Recording) => Promise<T>} change
     * @param {(result: T) => Changes | undefined} changesOf
     */
    async record({ undoes, ...target }, actor, change, changesOf) {
      const entry = ledger.draftFor({ ...target, owner: { uid: actor, name: SHOWN_AS } }, {})
      ledger.save(entry, { isFromPage: true, isPrivate: !undoes || entryOf(target, undoes)?.isPrivate })
      const result = await change({ id: entry.id, by: { name: SHOWN_AS } }).catch((error) => {
        if (isEnvironmentError(error, 'NEEDS_APPROVAL')) ledger.remove(entry.id)
        throw error
      })
      if (!hasChanges(changesOf(result))) ledger.remove(entry.id)
      return result
    },

    /**
     * After an undo or a release, so that the rest of a running turn goes into a new set.
     * @param {Target} target
     * @param {string} id
     */
    close(target, id) {
      const entry = entryOf(target, id)
      if (entry) ledger.save(entry, { isClosed: true, hasChanged: true })
    },
  }
}

module.exports = { pageSets }

// What each conversation's model has not been told yet, and how often it was woken since a person last spoke.
/** @import { Context } from 'koishi' */
/** @import { Records } from '../store/records' */
const { loggerOf } = require('../logger')
const { createSequence } = require('../sequence')
const { openRecords } = require('../store/records')

/** @typedef {{ key: string, machine: string, text: string, time: number }} Note */
/** @typedef {{ notes: Note[], wakes: number }} Entry */
/** @typedef {Awaited<ReturnType<typeof openNotes>>} Notes */

const MAX_NOTES = 10
const KEEP_MS = 7 * 86_400_000

/**
 * No change rejects: what it is about has happened all the same, so a failure is only logged.
 * @param {Context} ctx
 */
async function openNotes(ctx) {
  /** @type {Records<Entry>} By conversation. */
  const entries = await openRecords(ctx, 'note')
  const inTurn = createSequence()

  /** @param {string} conversationId */
  function read(conversationId) {
    const { notes = [], wakes = 0 } = entries.all.get(conversationId) ?? {}
    return { notes: notes.filter(({ time }) => Date.now() - time < KEEP_MS), wakes }
  }

  /**
   * @param {string} conversationId
   * @param {(entry: Entry) => Partial<Entry>} edit
   */
  const change = (conversationId, edit) => inTurn(async () => {
    const old = read(conversationId)
    const entry = { ...old, ...edit(old) }
    if (!entry.notes.length && !entry.wakes) await entries.delete(conversationId)
    else if (JSON.stringify(entry) !== JSON.stringify(old)) await entries.set(conversationId, entry)
  }, [conversationId]).catch((error) => loggerOf(ctx).warn('cannot store a conversation\'s notes:', error))

  for (const conversationId of [...entries.all.keys()]) await change(conversationId, () => ({}))

  return {
    /**
     * Waits for the changes that are under way.
     * @param {string} conversationId
     */
    read: (conversationId) => inTurn(() => read(conversationId), [conversationId]),

    /** @type {(conversationId: string, note: Omit<Note, 'time'>) => Promise<void>} The oldest gives way. */
    add: (conversationId, note) => change(conversationId, ({ notes }) => ({
      notes: [...notes.filter(({ key }) => key !== note.key), { ...note, time: Date.now() }].slice(-MAX_NOTES),
    })),

    /** @type {(conversationId: string, matches: (note: Note) => boolean) => Promise<void>} */
    remove: (conversationId, matches) =>
      change(conversationId, ({ notes }) => ({ notes: notes.filter((note) => !matches(note)) })),

    /** @param {string} conversationId */
    countWake: (conversationId) => change(conversationId, ({ wakes }) => ({ wakes: wakes + 1 })),

    /** @param {string} conversationId */
    resetWakes: (conversationId) => change(conversationId, () => ({ wakes: 0 })),
  }
}

module.exports = { openNotes }

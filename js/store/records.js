// Small JSON values by id, all in one table.
/** @import { Context } from 'koishi' */
const { FORMAT, LONG_TEXT, rowKey } = require('./columns')

/**
 * - `scene`: the scenes.
 * - `choice`: the machine that a conversation or chat chose with `machine.use`.
 * - `room`: the conversations seen in ChatLuna 1.3's room table, to notice their deletion.
 * - `watch`: the jobs whose end is still to be announced, with any follow-up and a terminal's unfinished line.
 * - `alias`, `character`: the conversations of chatluna-character.
 * - `last-sandbox`: the sandbox that each conversation's model last worked in, to tell it when that is gone.
 * - `change-set`: who started the turn of each change set.
 * - `writer`: who has changed each workspace lately, with their latest files.
 * - `note`: what each conversation's model has yet to be told, and how often it was woken since a person spoke.
 * - `hosts`: the hosts that an approver has allowed for one conversation.
 * - `name`: for the page, the names of people and groups, and the chat that each conversation was last in.
 * @typedef {'scene' | 'choice' | 'room' | 'watch' | 'alias' | 'character' | 'last-sandbox' | 'change-set' | 'writer'
 *   | 'note' | 'hosts' | 'name'} Topic
 */

const TABLE = 'chatluna_environment_record'

/** @param {Context} ctx */
function defineRecords(ctx) {
  ctx.model.extend(TABLE, { id: 'string(64)', format: 'integer', topic: 'string(16)', entry: LONG_TEXT })
}

/**
 * One topic's rows.
 * @template Value
 * @param {Context} ctx
 * @param {Topic} topic
 */
function recordRows({ database }, topic) {
  const keyOf = (/** @type {string} */ id) => rowKey(`${topic}:${id}`)
  return {
    /** @returns {Promise<[id: string, value: Value][]>} */
    load: async () => (await database.get(TABLE, { topic })).map(({ entry }) => JSON.parse(entry)),
    /** @type {(id: string, value: Value) => Promise<unknown>} One at a time: a long query crashes SQLite's driver. */
    put: (id, value) =>
      database.upsert(TABLE, [{ id: keyOf(id), format: FORMAT, topic, entry: JSON.stringify([id, value]) }]),
    /** @type {(id: string, value: Value) => Promise<unknown>} Leaves a removed one removed. */
    update: (id, value) => database.set(TABLE, { id: keyOf(id) }, { entry: JSON.stringify([id, value]) }),
    /** @param {string} id */
    remove: (id) => database.remove(TABLE, { id: keyOf(id) }),
    clear: () => database.remove(TABLE, { topic }),
  }
}

/**
 * @template Value
 * @typedef {object} Records
 * @property {ReadonlyMap<string, Value>} all A change shows here once the database has it.
 * @property {(id: string, value: Value) => Promise<void>} set
 * @property {(id: string) => Promise<void>} delete
 */

/**
 * One topic, read from memory.
 * @template Value
 * @param {Context} ctx
 * @param {Topic} topic
 * @returns {Promise<Records<Value>>}
 */
async function openRecords(ctx, topic) {
  const rows = recordRows(ctx, topic)
  const all = new Map(await rows.load())
  return {
    all,
    async set(id, value) {
      await rows.put(id, value)
      all.set(id, value)
    },
    async delete(id) {
      if (!all.has(id)) return
      await rows.remove(id)
      all.delete(id)
    },
  }
}

module.exports = { defineRecords, openRecords, recordRows }

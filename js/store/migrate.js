// Format 1 had a table each for scenes, choices, rooms and watches, with names for keys.
/** @import { Context } from 'koishi' */
/** @import { Topic } from './records' */
const { LONG_TEXT } = require('./columns')
const { recordRows } = require('./records')
const { watchIdOf } = require('./watches')

/** @type {{ topic: Topic, fields: object, primary: string[], toEntry(row: any): [string, unknown] }[]} */
const TABLES = [
  {
    topic: 'scene',
    fields: { id: 'string', format: 'unsigned', scene: LONG_TEXT },
    primary: ['id'],
    // MySQL keeps the key of the first scene that it took for the same.
    toEntry: ({ scene }) => [JSON.parse(scene).id, JSON.parse(scene)],
  },
  {
    topic: 'choice',
    fields: { place: 'string', format: 'unsigned', machine: 'string' },
    primary: ['place'],
    toEntry: ({ place, machine }) => [place, machine],
  },
  {
    topic: 'room',
    fields: { conversationId: 'string', format: 'unsigned' },
    primary: ['conversationId'],
    toEntry: ({ conversationId }) => [conversationId, true],
  },
  {
    topic: 'watch',
    fields: {
      machine: 'string(64)',
      conversationId: 'string(128)',
      jobId: 'string(64)',
      format: 'integer',
      chat: 'json',
      suspended: 'boolean',
    },
    primary: ['machine', 'conversationId', 'jobId'],
    toEntry: ({ format, ...watch }) => [watchIdOf(watch), watch],
  },
]

/**
 * The old tables stay whole until `commit`, so a migration that is cut short starts again.
 * @param {Context} ctx
 * @param {() => Promise<unknown>} commit Stores the new format's number.
 */
async function migrateFormat1(ctx, commit) {
  /** @type {(topic: Topic) => any} */
  const tableOf = (topic) => `chatluna_environment_${topic}`
  for (const { topic, fields, primary, toEntry } of TABLES) {
    ctx.model.extend(tableOf(topic), fields, { primary })
    const old = await ctx.database.get(tableOf(topic), {})
    const rows = recordRows(ctx, topic)
    await rows.clear()
    for (const row of old) await rows.put(...toEntry(row))
  }
  await commit()
  for (const { topic } of TABLES) await ctx.database.remove(tableOf(topic), {})
}

module.exports = { migrateFormat1 }

const { randomBytes } = require('node:crypto')
const { environmentError } = require('../errors')
const { FORMAT } = require('./columns')
const { migrateFormat1 } = require('./migrate')
const { defineRecords } = require('./records')

const TABLE = 'chatluna_environment_meta'

/**
 * Brings the stored data up to date, and gives the installation's id, which labels its sandboxes.
 * @param {import('koishi').Context} ctx
 * @param {() => Promise<void>} setUp Runs for a new installation, and again if it was cut short.
 */
async function openInstallation(ctx, setUp) {
  ctx.model.extend(TABLE, { id: 'string(32)', format: 'integer' }, { primary: 'id' })
  const [row] = await ctx.database.get(TABLE, {})
  if (row && row.format > FORMAT) {
    throw environmentError('UNSUPPORTED', `the stored data has format ${row.format}; upgrade the plugin to read it`)
  }
  defineRecords(ctx)
  if (row?.format === 1) await migrateFormat1(ctx, () => ctx.database.set(TABLE, row.id, { format: FORMAT }))
  if (row) return row.id
  await setUp()
  return (await ctx.database.create(TABLE, { id: randomBytes(6).toString('hex'), format: FORMAT })).id
}

module.exports = { openInstallation }

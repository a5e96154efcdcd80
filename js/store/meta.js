const { randomBytes } = require('node:crypto')
const { environmentError } = require('../errors')

const TABLE = 'chatluna_environment_meta'
/** Of all that this plugin stores. docs/storage.md describes it. */
const FORMAT = 1
/** In MySQL a plain `text` column ends at 64 KiB; a greater length makes it `longtext`. */
const LONG_TEXT = /** @type {const} */ ({ type: 'text', length: 2 ** 20 })

/**
 * Gives the installation's id, which labels its sandboxes.
 * @param {import('koishi').Context} ctx
 * @param {() => Promise<void>} setUp Runs for a new installation, and again if it was cut short.
 */
async function openInstallation(ctx, setUp) {
  ctx.model.extend(TABLE, { id: 'string(32)', format: 'integer' }, { primary: 'id' })
  const [row] = await ctx.database.get(TABLE, {})
  if (row && row.format > FORMAT) {
    throw environmentError('UNSUPPORTED', `the stored data has format ${row.format}; upgrade the plugin to read it`)
  }
  if (row) return row.id
  await setUp()
  return (await ctx.database.create(TABLE, { id: randomBytes(6).toString('hex'), format: FORMAT })).id
}

module.exports = { FORMAT, LONG_TEXT, openInstallation }

const { FORMAT, LONG_TEXT } = require('./columns')
const { openVault } = require('./secrets')

/** @import { MachineConfig, TargetFacts } from '../..' */

const TABLE = 'chatluna_environment_machine'

/**
 * @typedef {object} StoredMachine
 * @property {string} id Labels its sandboxes.
 * @property {MachineConfig} config Without secrets.
 * @property {Record<string, string>} secrets
 * @property {string[]} lostSecrets Fields whose stored value cannot be decrypted.
 * @property {TargetFacts} [lastSeen]
 * @property {boolean} wasReached It may have jobs.
 */

/**
 * @param {import('koishi').Context} ctx
 * @param {string} dataDir
 */
async function openMachineStore(ctx, dataDir) {
  // JSON goes in text columns: the database layer would read a key that starts with `$` as an expression.
  ctx.model.extend(TABLE, {
    id: 'string(32)',
    format: 'integer',
    config: LONG_TEXT,
    secrets: LONG_TEXT,
    lastSeen: LONG_TEXT,
    wasReached: 'boolean',
    createdAt: 'double',
  }, { primary: 'id' })
  const { database } = ctx
  const vault = await openVault(dataDir)

  /** @param {StoredMachine} machine */
  const columnsOf = ({ config, lastSeen, wasReached }) => {
    return { config: JSON.stringify(config), lastSeen: lastSeen ? JSON.stringify(lastSeen) : '', wasReached }
  }

  return {
    /** @returns {Promise<StoredMachine[]>} Oldest first. */
    async load() {
      const rows = await database.get(TABLE, {}, { sort: { createdAt: 'asc' } })
      return rows.map(({ id, config, secrets, lastSeen, wasReached }) => {
        const opened = Object.entries(JSON.parse(secrets)).map(([field, sealed]) => {
          return /** @type {const} */ ([field, vault.unseal(sealed, `${id}:${field}`)])
        })
        return {
          id,
          config: JSON.parse(config),
          secrets: Object.fromEntries(opened.flatMap(([field, secret]) => (secret ? [[field, secret]] : []))),
          lostSecrets: opened.filter(([, secret]) => !secret).map(([field]) => field),
          lastSeen: lastSeen ? JSON.parse(lastSeen) : undefined,
          wasReached,
        }
      })
    },

    /** @param {StoredMachine} machine */
    async save(machine) {
      /** @type {Record<string, string>} */
      const sealed = {}
      for (const [field, secret] of Object.entries(machine.secrets)) {
        sealed[field] = await vault.seal(secret, `${machine.id}:${field}`)
      }
      const [existing] = await database.get(TABLE, { id: machine.id }, ['createdAt'])
      const createdAt = existing?.createdAt ?? Date.now()
      await database.upsert(TABLE, [
        { id: machine.id, format: FORMAT, ...columnsOf(machine), secrets: JSON.stringify(sealed), createdAt },
      ])
    },

    /**
     * Stores what a connection taught, and leaves the secrets alone.
     * @param {StoredMachine} machine
     */
    async note(machine) {
      await database.set(TABLE, { id: machine.id }, columnsOf(machine))
    },

    /** @param {string} id */
    async remove(id) {
      await database.remove(TABLE, { id })
    },
  }
}

module.exports = { openMachineStore }

const { warningOf } = require('../errors')
const { FORMAT, LONG_TEXT } = require('./columns')
const { eraseOldRows } = require('./erase')
const { revisionOf } = require('./revisions')
const { openVault } = require('./secrets')

/** @import { MachineConfig, TargetFacts, Warning } from '../..' */

const TABLE = 'chatluna_environment_machine'

/**
 * @typedef {object} StoredMachine
 * @property {string} id Labels its sandboxes.
 * @property {MachineConfig} config Without secrets.
 * @property {Record<string, string>} secrets
 * @property {string[]} lostSecrets Fields whose stored value cannot be decrypted.
 * @property {string} [sealed] The secrets as they are stored.
 * @property {TargetFacts} [lastSeen]
 * @property {boolean} wasReached It may have jobs.
 */

/**
 * It is made from the secrets' ciphertext, so it cannot confirm a guess at one.
 * @param {StoredMachine} machine
 */
const machineRevision = ({ id, config, sealed }) => revisionOf([id, config, sealed])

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
          sealed: secrets,
          lastSeen: lastSeen ? JSON.parse(lastSeen) : undefined,
          wasReached,
        }
      })
    },

    /**
     * Sets the machine's `sealed`.
     * @param {StoredMachine} machine
     */
    async save(machine) {
      /** @type {Record<string, string>} */
      const sealed = {}
      for (const [field, secret] of Object.entries(machine.secrets)) {
        sealed[field] = await vault.seal(secret, `${machine.id}:${field}`)
      }
      const [existing] = await database.get(TABLE, { id: machine.id }, ['createdAt'])
      const createdAt = existing?.createdAt ?? Date.now()
      const secrets = JSON.stringify(sealed)
      await database.upsert(TABLE, [{ id: machine.id, format: FORMAT, ...columnsOf(machine), secrets, createdAt }])
      machine.sealed = secrets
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

    /**
     * Follows a save or a removal. If that dropped a secret, its old copies leave the database's file too.
     * @param {StoredMachine} before
     * @param {StoredMachine} [after]
     * @returns {Promise<Warning[]>}
     */
    async eraseDroppedSecrets({ secrets, lostSecrets }, after) {
      const isDropped = Object.keys(secrets).some((field) => secrets[field] !== after?.secrets[field])
      if (!isDropped && lostSecrets.length === 0) return []
      return eraseOldRows(ctx, TABLE).then(() => [], (error) => {
        return [warningOf('secret.not-erased', 'wipe a secret from the database\'s file', error)]
      })
    },
  }
}

module.exports = { machineRevision, openMachineStore }

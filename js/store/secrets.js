// Secrets at rest: AES-256-GCM, under a key that lives in a file rather than in the database.
const { createCipheriv, createDecipheriv, randomBytes } = require('node:crypto')
const fs = require('node:fs/promises')
const path = require('node:path')

const CIPHER = 'aes-256-gcm'
const KEY_BYTES = 32
const NONCE_BYTES = 12
const TAG_BYTES = 16

/** @param {NodeJS.ErrnoException} error */
const ignoreMissing = (error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error))

/** @param {string} file */
async function readKey(file) {
  const key = await fs.readFile(file).catch(ignoreMissing)
  return key?.length === KEY_BYTES ? key : undefined
}

/** @param {string} file */
async function createKey(file) {
  const key = randomBytes(KEY_BYTES)
  await fs.mkdir(path.dirname(file), { recursive: true, mode: 0o700 })
  await fs.rename(file, `${file}.damaged-${Date.now()}`).catch(ignoreMissing)
  await fs.writeFile(file, key, { mode: 0o600, flag: 'wx', flush: true })
  return key
}

/**
 * The key is made only when there is a secret to seal, so a lost file can still be put back.
 * A `context` ties a sealed value to its place, so that it cannot be moved to another machine's row.
 * @param {string} dataDir
 */
async function openVault(dataDir) {
  const file = path.join(dataDir, 'secret.key')
  let key = await readKey(file)
  return {
    /**
     * One call at a time.
     * @param {string} secret
     * @param {string} context
     * @returns {Promise<string>} Base64 of nonce, tag and ciphertext.
     */
    async seal(secret, context) {
      key = await readKey(file) ?? await createKey(file)
      const nonce = randomBytes(NONCE_BYTES)
      const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(context))
      const body = Buffer.concat([cipher.update(secret), cipher.final()])
      return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64')
    },

    /**
     * @param {string} sealed
     * @param {string} context
     * @returns {string | undefined} Nothing if the key is lost or is another.
     */
    unseal(sealed, context) {
      if (!key) return undefined
      const bytes = Buffer.from(sealed, 'base64')
      try {
        const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES })
        decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES))
        return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString()
      } catch {
        // Another key sealed it. The page lists the secret as lost.
        return undefined
      }
    },
  }
}

module.exports = { openVault }

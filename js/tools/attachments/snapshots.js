// Copies of the files on their way to a chat, on the bot's disk. Each is `<token>.<expiry>/<name>`. One that no link
// serves has the expiry 0, so a start removes whatever a kill left behind, and takes up the links that still hold.
const { randomBytes } = require('node:crypto')
const { createWriteStream } = require('node:fs')
const fs = require('node:fs/promises')
const path = require('node:path')
const { pipeline } = require('node:stream/promises')
const { environmentError } = require('../../errors')
const { loggerOf } = require('../../logger')

/** @import { Context } from 'koishi' */

/**
 * @typedef {object} Snapshot
 * @property {string} token Unguessable. It is in hex, since Discord's adapter would escape an underscore.
 * @property {string} name
 * @property {number} size
 * @property {number} expiresAt
 * @property {Set<{ destroy(): unknown }>} readers An open file keeps its space, so these end with it.
 */

const LINK_MS = 3_600_000
const MAX_LINKS = 1000
const TOKEN_BYTES = 24
/** The floor on free space, as in src/runner/disk/floor.c. */
const MAX_FLOOR_BYTES = 1024 * 1024 * 1024
const FLOOR_SHARE = 0.05
/** How much a snapshot writes between two looks at the disk. */
const STEP_BYTES = 1024 * 1024

/** @param {Snapshot[]} snapshots */
const totalSize = (snapshots) => snapshots.reduce((sum, { size }) => sum + size, 0)

class Snapshots {
  /** @type {Map<string, Snapshot>} */
  #snapshots = new Map()
  #bytes = 0
  #writers = 0
  #ctx
  #folder
  #maxBytes
  #loaded

  /**
   * @param {Context} ctx
   * @param {string} folder
   * @param {number} maxBytes Links may hold half of it, so that they never keep a file from being uploaded.
   */
  constructor(ctx, folder, maxBytes) {
    this.#ctx = ctx
    this.#folder = folder
    this.#maxBytes = maxBytes
    this.#loaded = this.#load().catch((error) => loggerOf(ctx).warn(error))
  }

  async #load() {
    await fs.mkdir(this.#folder, { recursive: true, mode: 0o700 })
    for (const entry of await fs.readdir(this.#folder)) {
      const folder = path.join(this.#folder, entry)
      const [token, expiry] = entry.split('.')
      const expiresAt = Number(expiry)
      const [name] = expiresAt > Date.now() ? await fs.readdir(folder) : []
      if (name) this.#expireLater(this.#add(token, name, (await fs.stat(path.join(folder, name))).size, expiresAt))
      else await fs.rm(folder, { recursive: true, force: true })
    }
  }

  /**
   * @param {string} token
   * @param {string} name
   * @returns {Snapshot}
   */
  #add(token, name, size = 0, expiresAt = 0) {
    const snapshot = { token, name, size, expiresAt, readers: new Set() }
    this.#snapshots.set(token, snapshot)
    this.#bytes += size
    return snapshot
  }

  /** @param {Snapshot} snapshot */
  #expireLater(snapshot) {
    this.#ctx.setTimeout(() => this.remove(snapshot), snapshot.expiresAt - Date.now())
  }

  /** @param {Snapshot} snapshot */
  pathOf({ token, expiresAt, name }) {
    return path.join(this.#folder, `${token}.${expiresAt}`, name)
  }

  /**
   * Copies `chunks` to the disk. The caller must then `share` or `remove` the snapshot.
   * @param {string} name A clean one.
   * @param {AsyncIterable<Uint8Array>} chunks
   */
  async take(name, chunks) {
    await this.#loaded
    const snapshot = this.#add(randomBytes(TOKEN_BYTES).toString('hex'), name)
    const file = this.pathOf(snapshot)
    this.#writers++
    try {
      await fs.mkdir(path.dirname(file), { recursive: true, mode: 0o700 })
      await pipeline(this.#counted(snapshot, chunks), createWriteStream(file, { mode: 0o600 }))
      return snapshot
    } catch (error) {
      await this.remove(snapshot)
      const { syscall, code } = Object(error)
      throw syscall ? environmentError('IO', `The bot could not copy the file to its own disk (${code}).`) : error
    } finally {
      this.#writers--
    }
  }

  /**
   * Throws unless the disk stays above its floor after these bytes, and a step of each other writer.
   * @param {number} bytes
   */
  async #checkFloor(bytes) {
    const { bavail, blocks, bsize } = await fs.statfs(this.#folder)
    const floor = Math.min(blocks * bsize * FLOOR_SHARE, MAX_FLOOR_BYTES)
    // Some network file systems report no size.
    if (!blocks || bavail * bsize - bytes - this.#writers * STEP_BYTES >= floor) return
    throw environmentError('IO', 'The bot\'s own disk is nearly full, so the file was not sent. '
      + 'An operator has to make room.')
  }

  /**
   * @param {Snapshot} snapshot
   * @param {AsyncIterable<Uint8Array>} chunks
   */
  async* #counted(snapshot, chunks) {
    let checkedSize = 0
    for await (const chunk of chunks) {
      if (snapshot.size + chunk.length > checkedSize) {
        await this.#checkFloor(chunk.length)
        checkedSize = snapshot.size + chunk.length + STEP_BYTES
      }
      if (this.#bytes + chunk.length > this.#maxBytes) {
        throw environmentError('LIMIT', 'Too many files are being sent at once, so this one was not. Try again later.')
      }
      this.#bytes += chunk.length
      snapshot.size += chunk.length
      yield chunk
    }
  }

  /**
   * Keeps a snapshot for `LINK_MS`, in which `find` gives it.
   * @param {Snapshot} snapshot
   * @returns {Promise<boolean>} False if the links have no room for it.
   */
  async share(snapshot) {
    const shared = [...this.#snapshots.values()].filter(({ expiresAt }) => expiresAt)
    if (shared.length >= MAX_LINKS || totalSize([...shared, snapshot]) > this.#maxBytes / 2) return false
    const from = path.dirname(this.pathOf(snapshot))
    snapshot.expiresAt = Date.now() + LINK_MS
    await fs.rename(from, path.dirname(this.pathOf(snapshot))).catch((error) => {
      snapshot.expiresAt = 0
      throw error
    })
    this.#expireLater(snapshot)
    return true
  }

  /** @param {string} token */
  async find(token) {
    await this.#loaded
    const snapshot = this.#snapshots.get(token)
    return snapshot && snapshot.expiresAt > Date.now() ? snapshot : undefined
  }

  /**
   * A failure is only logged: the next start tries again.
   * @param {Snapshot} snapshot
   */
  async remove(snapshot) {
    if (!this.#snapshots.delete(snapshot.token)) return
    for (const reader of snapshot.readers) reader.destroy()
    await fs.rm(path.dirname(this.pathOf(snapshot)), { recursive: true, force: true, maxRetries: 3 })
      .catch((error) => loggerOf(this.#ctx).warn(error))
    this.#bytes -= snapshot.size
  }
}

module.exports = { LINK_MS, Snapshots }

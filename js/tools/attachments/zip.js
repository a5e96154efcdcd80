// Packs a folder of a machine as a zip, without its protected paths and following no link.
const { constants } = require('node:fs')
const { Readable } = require('node:stream')
const { finished } = require('node:stream/promises')
const { setImmediate: nextTurn } = require('node:timers/promises')
const { ZipFile } = require('yazl')
const { environmentError, isEnvironmentError } = require('../../errors')
const { childController } = require('../../signals')
const { showSize } = require('../../text/amounts')
const { clipLine } = require('../../text/bounds')
const { childPath, showPath } = require('../../text/names')
const { asBuffer } = require('../files/common')

/** @import { PassThrough } from 'node:stream' */
/** @import { FileOptions, FileStat, Machine } from '../../..' */
/** @typedef {FileStat & { path: string }} Entry `path` starts at the folder that is packed. */

const MAX_ENTRIES = 10_000
/** Files whose first bytes are asked for at once, which hides the round trips to a distant machine. */
const READ_AHEAD = 8
/** Up to this size a file is stored as it is. To stream and compress it would cost more than it saves. */
const TINY_BYTES = 512
const MAX_NAMED = 10
/** Unpacked somewhere, such a name could lead out of the folder. */
const UNSAFE_NAME = /^\.{0,2}$|[/\\]/
const MAX_PATH_CHARS = 1024
/** A zip's times run from 1970 to 2038. For an earlier one yazl throws where nobody can catch it. */
const MAX_TIME_MS = (2 ** 31 - 1) * 1000

const REASONS = {
  symlink: 'links',
  protected: 'protected paths',
  other: 'special files',
  unreadable: 'what could not be read',
  name: 'names that a zip cannot hold',
}

/**
 * The results of `start` in order, with `READ_AHEAD` under way. `Readable.map` would hold several times as many.
 * @template T, Result
 * @param {T[]} items
 * @param {(item: T) => Promise<Result>} start
 */
async function* readAhead(items, start) {
  const started = []
  for (const item of items) {
    const result = start(item)
    // Its failure is thrown when its turn comes.
    result.catch(() => {})
    if (started.push(result) === READ_AHEAD) yield* started.splice(0, 1)
  }
  yield* started
}

/** @param {Entry} entry */
const mtimeOf = ({ mtimeMs }) => new Date(Math.min(Math.max(mtimeMs, 0), MAX_TIME_MS))

class FolderZip {
  /** @type {Entry[]} */
  #files = []
  /** @type {Entry[]} */
  #folders = []
  /** @type {Map<keyof typeof REASONS, string[]>} */
  #leftOut = new Map()
  #room = MAX_ENTRIES
  #machine
  #root
  #maxBytes
  fileCount = 0

  /**
   * @param {Machine} machine
   * @param {string} root The real path of a folder that may be read, and is not protected.
   * @param {number} maxBytes For its files together, before they are compressed.
   */
  constructor(machine, root, maxBytes) {
    this.#machine = machine
    this.#root = root
    this.#maxBytes = maxBytes
  }

  /**
   * @param {keyof typeof REASONS} reason
   * @param {string} path
   */
  #leaveOut(reason, path) {
    const paths = this.#leftOut.get(reason) ?? []
    paths.push(path)
    this.#leftOut.set(reason, paths)
  }

  /**
   * The right to read the folder covers only real paths below it. So an entry that became a link after it was listed
   * opens nothing beyond the workspace.
   * @template T
   * @param {string} path
   * @param {AbortSignal} signal
   * @param {(path: string, options: FileOptions) => Promise<T>} read
   * @returns {Promise<T | undefined>} Nothing if the entry is left out.
   */
  async #access(path, signal, read) {
    const real = path ? childPath(this.#root, path) : this.#root
    try {
      return await read(real, { guardOutside: true, signal }).catch((error) => {
        const isOutside = isEnvironmentError(error, 'NEEDS_APPROVAL') && error.zone === 'outside'
        if (!isOutside || error.paths?.[0] !== real) throw error
        return read(real, { guardOutside: true, approved: [real], signal })
      })
    } catch (error) {
      if (!path || !isEnvironmentError(error)) throw error
      if (error.code === 'NEEDS_APPROVAL') this.#leaveOut(error.zone === 'protected' ? 'protected' : 'symlink', path)
      else if (['DENIED', 'NOT_FOUND', 'INVALID'].includes(error.code)) this.#leaveOut('unreadable', path)
      else throw error
      return undefined
    }
  }

  /** @param {number} bytes */
  #checkSize(bytes) {
    if (bytes <= this.#maxBytes) return
    throw environmentError('LIMIT', `The folder holds more than ${showSize(this.#maxBytes)}, so it was not sent.`)
  }

  /**
   * Finds what to pack, and refuses a folder that is too large before any file is read.
   * @param {AbortSignal} signal
   * @returns {Promise<number>} The size of its files together.
   */
  async scan(signal) {
    await this.#scanFolder('', signal)
    const total = this.#files.reduce((sum, { size }) => sum + size, 0)
    this.#checkSize(total)
    return total
  }

  /**
   * @param {string} folder
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} False if it is left out.
   */
  async #scanFolder(folder, signal) {
    const page = await this.#access(folder, signal, (path, options) => (
      this.#machine.listPage(path, { ...options, limit: this.#room + 1 })
    ))
    if (!page) return false
    this.#room -= page.entries.length
    if (this.#room < 0) {
      throw environmentError('LIMIT', `The folder has more than ${MAX_ENTRIES} entries, so it was not sent.`)
    }
    for (const { name, ...stat } of page.entries) {
      const path = folder ? childPath(folder, name) : name
      if (UNSAFE_NAME.test(name) || path.length > MAX_PATH_CHARS) this.#leaveOut('name', clipLine(path, MAX_PATH_CHARS))
      else if (stat.type === 'symlink' || stat.type === 'other') this.#leaveOut(stat.type, path)
      else if (stat.type === 'file') this.#files.push({ ...stat, path })
      else if (await this.#scanFolder(path, signal)) this.#folders.push({ ...stat, path })
    }
    return true
  }

  /**
   * Starts to read a file, since its refusal must be known before the zip has an entry for it.
   * @param {Entry} entry
   * @param {AbortSignal} signal
   */
  #open(entry, signal) {
    return this.#access(entry.path, signal, async (path, options) => {
      const tiny = entry.size <= TINY_BYTES && await this.#machine.read(path, { ...options, length: TINY_BYTES + 1 })
      if (tiny && tiny.length <= TINY_BYTES) return { entry, file: asBuffer(tiny) }
      const reader = this.#machine.readStream(path, options)[Symbol.asyncIterator]()
      return { entry, file: { reader, first: await reader.next() } }
    })
  }

  /**
   * @param {ZipFile} zip
   * @param {string} top
   * @param {AbortSignal} signal
   */
  async #fill(zip, top, signal) {
    let total = 0
    /** @param {number} bytes A file may have grown since it was listed. */
    const count = (bytes) => this.#checkSize(total += bytes)
    // First, since yazl recurses once for each folder that waits behind a file, and thousands would end the bot.
    for (const folder of this.#folders) {
      zip.addEmptyDirectory(childPath(top, folder.path), { mtime: mtimeOf(folder) })
      await nextTurn()
    }
    for await (const opened of readAhead(this.#files, (entry) => this.#open(entry, signal))) {
      if (!opened) continue
      const { entry, file } = opened
      const name = childPath(top, entry.path)
      const options = { mtime: mtimeOf(entry), mode: constants.S_IFREG | (entry.mode & 0o777) }
      this.fileCount++
      if (Buffer.isBuffer(file)) {
        count(file.length)
        zip.addBuffer(file, name, { ...options, compress: false })
        continue
      }
      const content = Readable.from((async function* () {
        for (let step = file.first; !step.done; step = await file.reader.next()) {
          count(step.value.length)
          yield step.value
        }
      })(), { objectMode: false })
      zip.addReadStream(content, name, options)
      await finished(content)
    }
    if (!this.fileCount) throw environmentError('INVALID', `The folder has no file to send.${this.describeLeftOut()}`)
    zip.end()
  }

  /**
   * The bytes of the zip, after `scan`.
   * @param {string} top The name of the folder in it that holds everything.
   * @param {AbortSignal} signal
   * @returns {AsyncGenerator<Uint8Array>}
   */
  async* pack(top, signal) {
    const zip = new ZipFile()
    const output = /** @type {PassThrough} */ (zip.outputStream)
    const controller = childController(signal)
    zip.on('error', (error) => output.destroy(error))
    this.#fill(zip, top, controller.signal).catch((error) => output.destroy(error))
    try {
      yield* output
    } finally {
      controller.abort()
    }
  }

  /** Lines for the model, each after a line break. */
  describeLeftOut() {
    return [...this.#leftOut].map(([reason, paths]) => {
      const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : ''
      return `\nLeft out ${REASONS[reason]}: ${paths.sort().slice(0, MAX_NAMED).map(showPath).join(', ')}${more}`
    }).join('')
  }
}

module.exports = { FolderZip }

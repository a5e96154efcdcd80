const { environmentError } = require('../../errors')
const { showSize } = require('../../text/amounts')
const { encodingName } = require('../../text/encoding-names')
const { showPath } = require('../../text/names')
const { word } = require('../parameters')

/** @import { FileOptions, FileStat, Machine } from '../../..' */
/**
 * @typedef {object} Reading One call of machine_read.
 * @property {Machine} machine
 * @property {string} path
 * @property {string} title The path as the result names it.
 * @property {FileOptions} options
 * @property {import('../../text/page').Position} position
 * @property {number} [limit]
 * @property {string} [encoding]
 * @property {boolean} takesImages
 */

const KIND_NAMES = {
  directory: 'a folder',
  symlink: 'a link that leads nowhere',
  other: 'a special file (a pipe, socket or device)',
}

const encodingParameter = () => word()
  .transform((name) => (/^auto$/i.test(name) ? undefined : name))
  .refine((name) => !name || encodingName(name), 'Not a known encoding, such as utf-8, gbk, big5 or windows-1252')
  .optional()

/**
 * A view, not a copy.
 * @param {Uint8Array} bytes
 */
const asBuffer = (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)

/**
 * @param {string} path
 * @param {FileStat | undefined} stat
 * @returns {asserts stat is FileStat}
 */
function assertFile(path, stat) {
  if (!stat) throw environmentError('NOT_FOUND', `${showPath(path)} does not exist.`)
  if (stat.type === 'file') return
  throw environmentError('INVALID', `${showPath(path)} is ${KIND_NAMES[stat.type]}, not a regular file.`)
}

/**
 * Reads a whole regular file, or refuses with LIMIT.
 * @param {Machine} machine
 * @param {string} path
 * @param {number} maxBytes
 * @param {FileOptions} options
 */
async function readWhole(machine, path, maxBytes, options) {
  const stat = await machine.stat(path, options)
  assertFile(path, stat)
  // The file may have grown since, so the read is bounded too.
  const bytes = stat.size <= maxBytes && asBuffer(await machine.read(path, { ...options, length: maxBytes + 1 }))
  if (bytes && bytes.length <= maxBytes) return { bytes, version: stat.version }
  const sizes = `${showSize(stat.size)}, over this tool's limit of ${showSize(maxBytes)}`
  throw environmentError('LIMIT', `${showPath(path)} is ${sizes}.`)
}

module.exports = { asBuffer, assertFile, encodingParameter, readWhole }

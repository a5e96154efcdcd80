const { z } = require('zod')
const { counted, showSize } = require('../../text/amounts')
const { MAX_PAGE_BYTES, firstLines } = require('../../text/bounds')
const { UNKNOWN, UTF8 } = require('../../text/encoding')
const { binaryType } = require('../../text/file-type')
const { showPath } = require('../../text/names')
const { readPage } = require('../../text/page')
const parameters = require('../parameters')
const { asBuffer, assertFile, readWhole } = require('./common')

/** @import { FileOptions, FileStat, Machine } from '../../..' */
/** @import { BinaryType } from '../../text/file-type' */
/** @typedef {{ machine: Machine, path: string, options: FileOptions, first: number, limit?: number }} Reading */

const SAMPLE_BYTES = 64 * 1024
const DEFAULT_LINES = 500
const DEFAULT_ENTRIES = 200
const MAX_LIMIT = 2000
/** A larger file is read only as far as the page, so its lines are not counted. */
const MAX_COUNTED_BYTES = 1024 * 1024
/** As base64 this stays under the 5 MB that the strictest providers take. */
const MAX_IMAGE_BYTES = 3.5 * 1024 * 1024
const MODEL_IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/webp']

/** @param {FileStat & { name: string }} entry */
function showEntry({ name, type, size, mtimeMs }) {
  if (type === 'directory') return `${showPath(name)}/`
  if (type !== 'file') return `${showPath(name)}\t${type === 'symlink' ? 'link' : 'special file'}`
  const day = new Date(mtimeMs).toJSON()?.split('T')[0] ?? ''
  return `${showPath(name)}\t${showSize(size)}\t${day}`
}

/** @param {Reading} reading */
async function showFolder({ machine, path, options, first, limit = DEFAULT_ENTRIES }) {
  const { entries, total } = await machine.listPage(path, { ...options, offset: first - 1, limit })
  if (!total) return `${showPath(path)} is an empty folder.`
  const lines = firstLines(entries.map(showEntry), MAX_PAGE_BYTES)
  if (!lines.length) return `${showPath(path)} has only ${counted(total, 'entry', 'entries')}.`
  const last = first + lines.length - 1
  const more = last < total ? [`[Continue with offset ${last + 1}, or narrow down with machine_search.]`] : []
  return [`${showPath(path)}: folder, entries ${first}-${last} of ${total}`, ...lines, ...more].join('\n')
}

/** @param {Reading} reading */
async function* chunksOf({ machine, path, options }) {
  for await (const chunk of machine.readStream(path, options)) yield asBuffer(chunk)
}

/**
 * @param {Reading} reading
 * @param {Buffer} start
 * @param {number} size
 */
async function showText(reading, start, size) {
  const { path, first, limit = DEFAULT_LINES } = reading
  const chunks = start.length < SAMPLE_BYTES ? [start] : chunksOf(reading)
  const { lines, encoding, total } = await readPage(start, chunks, {
    first, maxLines: limit, maxBytes: MAX_PAGE_BYTES, countAll: size <= MAX_COUNTED_BYTES,
  })
  if (total === 0) return `${showPath(path)} is empty.`
  if (!lines.length) return `${showPath(path)} has only ${counted(total ?? 0, 'line')}.`
  const last = first + lines.length - 1
  const facts = [`lines ${first}-${last} of ${total ?? `a ${showSize(size)} file`}`]
  if (encoding !== UTF8) facts.push(encoding === UNKNOWN ? `${encoding.name}, shown as UTF-8` : encoding.name)
  const more = last === total ? [] : [`[Continue with offset ${last + 1}.]`]
  const numbered = lines.map((line, index) => `${first + index}\t${line}`)
  return [`${showPath(path)}: ${facts.join(', ')}`, ...numbered, ...more].join('\n')
}

/**
 * @param {Reading} reading
 * @param {BinaryType} type
 * @param {number} size
 * @param {boolean} modelTakesImages
 */
async function showBinary({ machine, path, options }, { name, imageMime }, size, modelTakesImages) {
  const text = `${showPath(path)}: ${name}, ${showSize(size)}.`
  if (!imageMime) return `${text} It is not text; use a command to look inside.`
  if (!modelTakesImages) return `${text} This model cannot view images; machine_send_file shows it in the chat.`
  if (size > MAX_IMAGE_BYTES || !MODEL_IMAGE_TYPES.includes(imageMime)) {
    return `${text} To view it, make a PNG, JPEG or WebP copy under ${showSize(MAX_IMAGE_BYTES)}.`
  }
  const { bytes } = await readWhole(machine, path, MAX_IMAGE_BYTES, options)
  return { text, image: `data:${imageMime};base64,${bytes.toString('base64')}` }
}

module.exports = parameters.defineTool({
  name: 'machine_read',
  description: 'Read a text file as numbered lines, list a folder, or view an image.',
  parameters: {
    path: parameters.path(),
    offset: z.number().int().min(0).optional().describe('First line or entry, from 1'),
    limit: z.number().int().min(1).optional(),
  },
  run: ({ path, offset, limit }, { permit, modelTakesImages }) => permit.read(path, async (machine, options) => {
    const reading = { machine, path, options, first: offset || 1, limit: limit && Math.min(limit, MAX_LIMIT) }
    const stat = await machine.stat(path, options)
    if (stat?.type === 'directory') return showFolder(reading)
    assertFile(path, stat)
    const start = asBuffer(await machine.read(path, { ...options, length: SAMPLE_BYTES }))
    const type = binaryType(start)
    return type ? showBinary(reading, type, stat.size, modelTakesImages) : showText(reading, start, stat.size)
  }),
})

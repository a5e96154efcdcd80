const { z } = require('zod')
const { environmentError } = require('../../errors')
const { counted, showSize } = require('../../text/amounts')
const { MAX_PAGE_BYTES, firstLines } = require('../../text/bounds')
const { REPLACEMENT, SAMPLE_BYTES, UTF8 } = require('../../text/encoding')
const { binaryType } = require('../../text/file-type')
const { childPath, showPath } = require('../../text/names')
const { readPage } = require('../../text/page')
const parameters = require('../parameters')
const { showBinary } = require('./binary')
const { asBuffer, assertFile, encodingParameter } = require('./common')

/** @import { FileStat, Machine } from '../../..' */
/** @import { Page, Position, Source } from '../../text/page' */
/** @import { Reading } from './common' */

const DEFAULT_LINES = 500
const DEFAULT_ENTRIES = 200
const MAX_LIMIT = 2000
const IF_WRONG = 'If the text looks wrong, give encoding.'
/** For finding a page. A sparse file of terabytes with no line end costs nothing to make. */
const MAX_SEEK_MS = 120_000

/**
 * The digits after a point are a column, which is how a page continues within a long line.
 * @param {number} offset
 * @returns {Position}
 */
function positionOf(offset) {
  return { line: Math.trunc(offset) || 1, column: Number(/\.(\d+)$/.exec(String(offset))?.[1] ?? 1) }
}

/**
 * In the bot's time zone.
 * @param {number} time
 */
function showDay(time) {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toJSON()?.split('T')[0] ?? ''
}

/** @param {FileStat & { name: string }} entry */
function showEntry({ name, type, size, mode, mtimeMs }) {
  if (type === 'directory') return `${showPath(name)}/`
  if (type !== 'file') return `${showPath(name)}\t${type === 'symlink' ? 'link' : 'special file'}`
  // The runner tells no more of a protected file.
  if (!size && !mode && !mtimeMs) return `${showPath(name)}\tsize and date not available`
  return `${showPath(name)}\t${showSize(size)}\t${showDay(mtimeMs)}`
}

/** @param {Reading} reading */
async function showFolder({ machine, path, title, options, position: { line }, limit = DEFAULT_ENTRIES }) {
  const first = line > 0 ? line : Math.max(1, (await machine.listPage(path, { ...options, limit: 0 })).total + line + 1)
  const request = { ...options, offset: first - 1, limit, foldersFirst: true }
  const { entries, total, folders = 0, files = 0 } = await machine.listPage(path, request)
  if (!total) return `${title} is an empty folder.`
  const lines = firstLines(entries.map(showEntry), MAX_PAGE_BYTES)
  if (!lines.length) return `${title} has only ${counted(total, 'entry', 'entries')}.`
  const last = first + lines.length - 1
  const kinds = Object.entries({ folder: folders, file: files, other: total - folders - files })
    .filter(([, count]) => count > 0).map(([kind, count]) => counted(count, kind))
  const more = last < total ? [`[Continue with offset ${last + 1}, or narrow down with machine_search.]`] : []
  return [`${title}: folder, entries ${first}-${last} of ${total} (${kinds.join(', ')})`, ...lines, ...more].join('\n')
}

/**
 * @param {Page} page
 * @returns {Generator<string>}
 */
function* remarksOn({ rows, next, encoding, isAssumed }) {
  if (rows.some((row) => /^-?\d+\+/.test(row))) yield '[A row marked + continues its line, with no line end between.]'
  const isLossy = rows.some((row) => row.includes(REPLACEMENT))
  if (isLossy) yield `[${REPLACEMENT} may stand for bytes that are not ${encoding}.${isAssumed ? '' : ` ${IF_WRONG}`}]`
  if (isAssumed) yield `[That encoding is assumed. ${IF_WRONG}]`
  if (next?.column === 1) yield `[Continue with offset ${next.line}.]`
  else if (next) yield `[Line ${next.line} goes on. Continue with offset ${next.line}.${next.column} (line.column).]`
}

/**
 * @param {Reading} reading
 * @param {Source} source
 */
async function showText({ machine, title, position, encoding, limit = DEFAULT_LINES }, source) {
  const page = await readPage(source, {
    ...position, encoding, legacyEncoding: machine.legacyEncoding, maxLines: limit, maxBytes: MAX_PAGE_BYTES,
  })
  const { rows, first, last, total } = page
  if (total === 0) return `${title} is empty.`
  if (!rows.length) return `${title} has only ${counted(total ?? 0, 'line')}.`
  const range = first < 0 ? `${first} to ${last} from the end` : `${first}-${last}`
  const facts = [`lines ${range} of ${total ?? `a ${showSize(source.size)} file`}`]
  if (position.column > 1) facts.push(`from column ${position.column}`)
  if (page.encoding !== UTF8) facts.push(page.encoding)
  return [`${title}: ${facts.join(', ')}`, ...rows, ...remarksOn(page)].join('\n')
}

/**
 * @param {Reading} reading
 * @param {number} size
 * @returns {Promise<Source>}
 */
async function openSource({ machine, path, options }, size) {
  const deadline = Date.now() + MAX_SEEK_MS
  /** @param {Uint8Array} chunk */
  function inTime(chunk) {
    if (Date.now() <= deadline) return asBuffer(chunk)
    throw environmentError('TIMEOUT', `That offset of ${showPath(path)} takes too long to reach. Use a command.`)
  }
  /** @type {Source['read']} */
  const read = async (offset, length) => inTime(await machine.read(path, { ...options, offset, length }))
  /** @param {number} offset */
  async function* stream(offset) {
    for await (const chunk of machine.readStream(path, { ...options, offset })) yield inTime(chunk)
  }
  return { start: await read(0, SAMPLE_BYTES), size, read, stream }
}

/**
 * @param {Machine} machine
 * @param {string} path
 * @param {string | undefined} realPath
 */
function titleOf({ root }, path, realPath) {
  if (!realPath) return showPath(path)
  const inside = childPath(root, '')
  const target = realPath.startsWith(inside) ? realPath.slice(inside.length) : realPath
  return `${showPath(path)} (through a link, at ${showPath(target)})`
}

module.exports = parameters.defineTool({
  name: 'machine_read',
  description: 'Read a text file as numbered lines, list a folder, or view an image.',
  parameters: {
    path: parameters.path(),
    offset: z.number().refine((offset) => Math.abs(offset) < 1e15, 'Too large').optional()
      .describe('Line; negative counts from the end'),
    limit: parameters.within(z.number().int(), 1).optional(),
    encoding: encodingParameter(),
  },
  run: ({ path, offset = 1, limit, encoding }, call) => call.permit.read(path, async (machine, options) => {
    const stat = await machine.stat(path, options)
    /** @type {Reading} */
    const reading = {
      machine,
      path,
      title: titleOf(machine, path, stat?.realPath),
      options,
      position: positionOf(offset),
      limit: limit && Math.min(limit, MAX_LIMIT),
      encoding,
      takesImages: call.modelTakesImages,
    }
    if (stat?.type === 'directory') return showFolder(reading)
    assertFile(path, stat)
    const source = await openSource(reading, stat.size)
    const type = binaryType(source.start, encoding)
    return type ? showBinary(reading, type, source) : showText(reading, source)
  }),
})

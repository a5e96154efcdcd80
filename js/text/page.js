// Picks a page out of a text file of any size, holding little more than that page in memory.
const { lineWrapper } = require('./bounds')
const { SAMPLE_BYTES, UTF8, decodeChunks, isUtf16, nameOf, schemeOf } = require('./encoding')
const { afterLines, startOfLast } = require('./lines')

/** @import { Choice, Piece, Scheme } from './encoding' */
/**
 * @typedef {object} Source
 * @property {Buffer} start The first `SAMPLE_BYTES`, or the whole file if it is shorter.
 * @property {number} size
 * @property {import('./lines').ReadRange} read
 * @property {(offset: number) => AsyncIterable<Buffer>} stream
 */
/** @typedef {{ line: number, column: number }} Position Both count from 1, and a negative line from the end. */
/** @typedef {Choice & Position & { maxLines: number, maxBytes: number }} PageRequest */
/**
 * @typedef {object} Page
 * @property {string[]} rows Each starts with its line's number, and a `+` if it continues that line.
 * @property {number} first
 * @property {number} last
 * @property {Position} [next] Unless the file ends here.
 * @property {number} [total] If the lines were counted.
 * @property {string} encoding
 * @property {boolean} isAssumed Some of it was read in the legacy encoding, for want of a better one.
 */

/** A larger file is read only as far as the page, so its lines are not counted. */
const MAX_COUNTED_BYTES = 1024 * 1024
const LINE_END = /\r\n?|\n/

/**
 * A file that is counted is read twice, so it is fetched only once.
 * @param {Source} source
 * @returns {Promise<Source | undefined>}
 */
async function inMemory({ start, size, read }) {
  if (size > MAX_COUNTED_BYTES) return undefined
  // Files of the kernel give 0 for their size, and a log grows.
  const bytes = start.length < SAMPLE_BYTES ? start : await read(0, MAX_COUNTED_BYTES + 1)
  if (bytes.length > MAX_COUNTED_BYTES) return undefined
  /** @param {number} offset */
  async function* stream(offset) {
    for (let at = offset; at < bytes.length; at += SAMPLE_BYTES) yield bytes.subarray(at, at + SAMPLE_BYTES)
  }
  return { start, size: bytes.length, read, stream }
}

/**
 * The text in an encoding whose line ends are single bytes: UTF-16 becomes UTF-8.
 * @param {Source} source
 * @param {Scheme} scheme
 * @param {number} offset
 */
async function* chunksFrom(source, { main }, offset) {
  if (!isUtf16(main)) return yield* source.stream(offset)
  const decoder = new TextDecoder(main, { ignoreBOM: true })
  for await (const chunk of source.stream(offset)) yield Buffer.from(decoder.decode(chunk, { stream: true }))
  yield Buffer.from(decoder.decode())
}

/**
 * More than `maxChars` from a column of the first line on, unless the text ends before.
 * @param {AsyncIterable<Piece>} pieces
 * @param {number} column
 * @param {number} maxChars
 */
async function collect(pieces, column, maxChars) {
  /** @type {Piece[]} */
  const kept = []
  let [toSkip, length, isEmpty] = [column - 1, 0, true]
  for await (const { text: whole, encoding } of pieces) {
    isEmpty &&= !whole
    const lineEnd = toSkip ? whole.slice(0, toSkip).search(LINE_END) : -1
    const text = whole.slice(lineEnd < 0 ? toSkip : lineEnd).slice(0, maxChars + 2 - length)
    toSkip = lineEnd < 0 ? Math.max(0, toSkip - whole.length) : 0
    if (text) kept.push({ text, encoding })
    if ((length += text.length) > maxChars) break
  }
  // A column may lie within a pair of surrogates.
  const lines = isEmpty ? [] : kept.map(({ text }) => text).join('').replace(/\p{Cs}/gu, '').split(LINE_END)
  const isWhole = length <= maxChars
  if (isWhole && lines.length > 1 && !lines.at(-1)) lines.pop()
  return { pieces: kept, lines, isWhole }
}

/**
 * Takes whole lines, or as much of the first as fits.
 * @param {string[]} lines
 * @param {PageRequest} request
 * @returns {{ rows: string[], count: number, nextColumn?: number }}
 */
function layOut(lines, { line: first, column, maxLines, maxBytes }) {
  const wrap = lineWrapper()
  /** @type {string[]} */
  const rows = []
  let room = maxBytes
  for (const [index, line] of lines.slice(0, maxLines).entries()) {
    const texts = wrap(line)
    const own = texts.map((text, row) => `${first + index}${row || (!index && column > 1) ? '+' : ''}\t${text}`)
    const fitting = own.findIndex((row) => (room -= Buffer.byteLength(row) + 1) < 0)
    if (fitting >= 0 && index) return { rows, count: index }
    rows.push(...fitting < 0 ? own : own.slice(0, fitting))
    if (fitting < 0) continue
    let nextColumn = column + texts.slice(0, fitting).join('').length
    // It is passed back as the digits after a point, where a last 0 would be lost.
    if (nextColumn % 10 === 0) {
      const [last] = [...rows[fitting - 1]].slice(-1)
      rows[fitting - 1] = rows[fitting - 1].slice(0, -last.length)
      nextColumn -= last.length
    }
    return { rows, count: 1, nextColumn }
  }
  return { rows, count: Math.min(lines.length, maxLines) }
}

/**
 * @param {Source} source
 * @param {Scheme} scheme
 */
async function countLines(source, scheme) {
  const passed = { lines: 0 }
  await afterLines(chunksFrom(source, scheme, scheme.bomBytes), Infinity, passed).next()
  return passed.lines
}

/**
 * The line that the page starts at, which stays negative where the lines before it are not read.
 * @param {Source} source
 * @param {Scheme} scheme
 * @param {number} line
 * @param {number | undefined} total
 */
async function locate({ read, size }, { bomBytes, main }, line, total) {
  if (line > 0) return { line, offset: bomBytes }
  if (total !== undefined) return { line: Math.max(1, total + line + 1), offset: bomBytes }
  const offset = await startOfLast(read, { start: bomBytes, end: size, encoding: main }, -line)
  return offset === undefined ? { line: 1, offset: bomBytes } : { line, offset }
}

/**
 * @param {Source} file
 * @param {PageRequest} request
 * @returns {Promise<Page>}
 */
async function readPage(file, request) {
  const scheme = schemeOf(file.start, request)
  const small = await inMemory(file)
  const source = small ?? file
  const counted = small && await countLines(small, scheme)
  const { line, offset } = await locate(source, scheme, request.line, counted)

  const passed = { lines: 0 }
  const chunks = afterLines(chunksFrom(source, scheme, offset), Math.max(0, line - 1), passed)
  const decoded = decodeChunks(chunks, isUtf16(scheme.main) ? { bomBytes: 0, main: UTF8 } : scheme)
  // No line takes fewer bytes on the page than it has characters, so the last, which is cut, never fits.
  const { pieces, lines, isWhole } = await collect(decoded, request.column, request.maxBytes)
  // A log may have grown since its size was taken.
  const maxLines = line < 0 ? Math.min(request.maxLines, -line) : request.maxLines
  const { rows, count, nextColumn } = layOut(lines, { ...request, line, maxLines })

  const isEnd = !nextColumn && ((isWhole && count === lines.length) || line + count === 0)
  const next = nextColumn ? { line, column: nextColumn } : { line: line + count, column: 1 }
  const encoding = nameOf(pieces, scheme)
  return {
    rows,
    first: line,
    last: line + count - 1,
    next: isEnd ? undefined : next,
    total: counted ?? (isEnd && line > 0 ? passed.lines + count : undefined),
    encoding,
    isAssumed: Boolean(scheme.legacy) && encoding !== UTF8,
  }
}

module.exports = { readPage }

// Picks a page of lines out of a text file of any size, holding only that page in memory.
const { MAX_LINE_CHARS, headOf } = require('./bounds')
const { GB18030, UTF8, decode, detectEncoding, isUtf16, markedEncoding } = require('./encoding')
const { incompleteTail } = require('./output')

/** @import { Encoding } from './encoding' */
/** @typedef {Iterable<Buffer> | AsyncIterable<Buffer>} Chunks */
/** @typedef {{ first: number, maxLines: number, maxBytes: number, countAll: boolean }} PageRequest */
/** @typedef {{ bytes: Buffer, isCut: boolean }} RawLine */

const LF = 0x0a
const CR = 0x0d
const CUT_MARK = ' [... line cut]'
/** Leaves room for a line number and the mark. */
const SHOWN_CHARS = MAX_LINE_CHARS - 40
const KEPT_BYTES = SHOWN_CHARS * 4
const LINE_NUMBER_BYTES = 10

/**
 * The file without its BOM, in an encoding whose line ends are single bytes.
 * @param {Chunks} chunks
 * @param {Encoding | undefined} marked
 */
async function* withPlainLineEnds(chunks, marked) {
  const decoder = marked && new TextDecoder(marked.codec)
  for await (const chunk of chunks) yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk
}

/**
 * @param {Chunks} chunks
 * @param {number} lineEnd
 * @param {PageRequest} request
 * @returns {Promise<{ lines: RawLine[], total?: number }>} `total` if the end was reached.
 */
async function collectLines(chunks, lineEnd, { first, maxLines, maxBytes, countAll }) {
  /** @type {RawLine[]} */
  const lines = []
  let number = 1
  let pageBytes = 0
  let isMidLine = false
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length;) {
      const found = chunk.indexOf(lineEnd, at)
      const end = found < 0 ? chunk.length : found
      if (number >= first && !isMidLine) {
        if (lines.length < maxLines && pageBytes < maxBytes) lines.push({ bytes: Buffer.alloc(0), isCut: false })
        else if (!countAll) return { lines }
      }
      const line = number >= first ? lines[number - first] : undefined
      if (line) pageBytes += extend(line, chunk.subarray(at, end))
      // The rest of a last line may be gigabytes that nobody will see.
      if (line?.isCut && !countAll) return { lines }
      isMidLine = found < 0
      if (!isMidLine) number++
      at = end + 1
    }
  }
  return { lines, total: isMidLine ? number : number - 1 }
}

/**
 * @param {RawLine} line
 * @param {Buffer} bytes
 * @returns {number} How many of them were kept.
 */
function extend(line, bytes) {
  const kept = bytes.subarray(0, KEPT_BYTES - line.bytes.length)
  line.bytes = Buffer.concat([line.bytes, kept])
  line.isCut ||= kept.length < bytes.length
  return kept.length
}

/** @param {RawLine} line */
const wholeCharacters = ({ bytes, isCut }) => (isCut ? bytes.subarray(0, bytes.length - incompleteTail(bytes)) : bytes)

/**
 * @param {RawLine} line
 * @param {Encoding} encoding
 */
function showLine(line, encoding) {
  const text = decode(wholeCharacters(line), encoding === GB18030 ? GB18030 : UTF8).replace(/\r$/, '')
  return line.isCut || text.length > SHOWN_CHARS ? headOf(text, SHOWN_CHARS) + CUT_MARK : text
}

/**
 * @param {Buffer} start The file's first bytes, which decide its encoding and line ends.
 * @param {Chunks} chunks The whole file.
 * @param {PageRequest} request `first` counts from 1. Without `countAll`, reading stops after the page.
 * @returns {Promise<{ lines: string[], encoding: Encoding, total?: number }>}
 */
async function readPage(start, chunks, request) {
  const marked = markedEncoding(start)
  const sample = marked && isUtf16(marked) ? Buffer.from(decode(start, marked)) : start
  const lineEnd = sample.includes(CR) && !sample.includes(LF) ? CR : LF
  const { lines, total } = await collectLines(withPlainLineEnds(chunks, marked), lineEnd, request)

  // A file can be ASCII for a long way, so the page has a say too.
  const evidence = [sample.subarray(0, sample.lastIndexOf(lineEnd) + 1), ...lines.map(wholeCharacters)]
  const encoding = marked ?? detectEncoding(Buffer.concat(evidence.flatMap((bytes) => [bytes, Buffer.of(LF)])))
  let room = request.maxBytes
  const shown = lines.map((line) => showLine(line, encoding))
    .filter((line) => (room -= Buffer.byteLength(line) + LINE_NUMBER_BYTES) >= 0)
  return { lines: shown, encoding, total }
}

module.exports = { readPage }

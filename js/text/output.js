// Turns a command's bytes into text. Programs on Chinese Windows print GB18030, often between lines of UTF-8.
const { isAscii, isUtf8 } = require('node:buffer')
const iconv = require('iconv-lite')
const { gbLengthAt, isGb, strictGb } = require('./gb18030')

/** @import { Capped, JobLog } from '../..' */
/** @typedef {{ bytes: Buffer, utf8: string, legacy: string }} Line The texts lack the line feed. */

const NEWLINE = 0x0a
const LONGEST_CHARACTER = 4
/** GBK, GB18030 and UTF-8: the code pages that are read as on any other system. */
const USUAL_CODE_PAGES = [936, 54936, 65001]

/** @param {number} byte */
const isContinuation = (byte) => (byte & 0xc0) === 0x80

/**
 * How many bytes at the start finish a UTF-8 character that began earlier.
 * @param {Buffer} bytes
 */
function utf8Orphans(bytes) {
  let count = 0
  while (count < LONGEST_CHARACTER - 1 && isContinuation(bytes[count])) count++
  return count
}

/** @param {Buffer} bytes */
function utf8Unfinished(bytes) {
  let count = 1
  while (count < LONGEST_CHARACTER - 1 && isContinuation(bytes[bytes.length - count])) count++
  const lead = bytes[bytes.length - count]
  if (!(lead >= 0xc2 && lead <= 0xf4)) return 0
  const length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2
  return count < length ? count : 0
}

/** @param {Buffer} line Starts at a character: GB18030 cannot be read backwards. */
function gbUnfinished(line) {
  for (let at = 0; at < line.length;) {
    const length = gbLengthAt(line, at)
    if (at + length > line.length) return line.length - at
    at += length
  }
  return 0
}

/**
 * Whether the bytes are UTF-8 apart from a character cut at either end.
 * @param {Buffer} bytes
 */
function isCutUtf8(bytes) {
  const orphans = utf8Orphans(bytes)
  const whole = bytes.subarray(orphans, bytes.length - utf8Unfinished(bytes))
  // Two such bytes before plain ASCII are more likely one common GB18030 character, such as 不.
  const isOneHanzi = orphans === 2 && bytes[0] >= 0xb0 && bytes[1] >= 0xa1 && isAscii(whole)
  return !isOneHanzi && isUtf8(whole)
}

/**
 * How many bytes at the end are the start of an unfinished character.
 * @param {Buffer} bytes
 * @returns {number}
 */
function incompleteTail(bytes) {
  const line = bytes.subarray(bytes.lastIndexOf(NEWLINE) + 1)
  return isCutUtf8(line) ? utf8Unfinished(line) : gbUnfinished(line)
}

/**
 * Reads each line both as UTF-8 and in a legacy encoding. In neither is a line feed part of another character, so all
 * lines are decoded at once: to start a decoder costs far more than to decode a short line.
 * @param {Buffer} part
 * @param {string} encoding
 * @returns {Line[]}
 */
function readLines(part, encoding) {
  const [asUtf8, asLegacy] = [part.toString(), iconv.decode(part, encoding)].map((text) => text.split('\n'))
  let start = 0
  return asUtf8.map((utf8, index) => {
    const next = part.indexOf(NEWLINE, start) + 1 || part.length
    const bytes = part.subarray(start, next)
    start = next
    return { bytes, utf8, legacy: asLegacy[index] }
  })
}

/** @param {Line} line */
function chooseMixed({ bytes, utf8, legacy }) {
  // GB18030 passes for two-byte UTF-8 by chance (学习 does), but hardly ever for longer characters.
  const isSurelyUtf8 = bytes.some((byte) => byte >= 0xe0) && isUtf8(bytes)
  return !isSurelyUtf8 && isGb(bytes, legacy) ? legacy : utf8
}

/**
 * Decodes the parts of one output, which are all taken to be in the same encodings.
 * @param {Buffer[]} parts
 * @param {number | undefined} codePage
 */
function decode(parts, codePage) {
  if (parts.every(isUtf8)) return parts.map(String)
  const encoding = `cp${codePage}`
  if (codePage && !USUAL_CODE_PAGES.includes(codePage) && iconv.encodingExists(encoding)) {
    const choose = (/** @type {Line} */ { bytes, utf8, legacy }) => (isUtf8(bytes) ? utf8 : legacy)
    return parts.map((part) => readLines(part, encoding).map(choose).join('\n'))
  }
  if (!parts.every(isCutUtf8)) {
    const read = parts.map((part) => readLines(part, 'gb18030'))
    const isLegacy = read.some((lines) => lines.some(({ bytes, legacy }) => isGb(bytes, legacy) && !isUtf8(bytes)))
    if (isLegacy) return read.map((lines) => lines.map(chooseMixed).join('\n'))
  }
  return parts.map(String)
}

/**
 * How many bytes at the start finish a character that began earlier.
 * @param {Buffer} bytes
 */
function incompleteHead(bytes) {
  const line = bytes.subarray(0, bytes.indexOf(NEWLINE) + 1 || bytes.length)
  if (isCutUtf8(line)) return utf8Orphans(line)
  return strictGb(line) === undefined && strictGb(line.subarray(1)) !== undefined ? 1 : 0
}

/**
 * Decodes capped output as UTF-8, else GB18030. A character that the gap cuts is dropped, and bytes that are
 * neither become U+FFFD.
 * @param {Capped<Buffer>} output
 * @param {number} [codePage] That of a Windows machine, which then takes GB18030's place.
 * @returns {Capped}
 */
function decodeOutput({ head, omitted, tail }, codePage) {
  const parts = omitted
    ? [head.subarray(0, head.length - incompleteTail(head)), tail.subarray(incompleteHead(tail))]
    : [tail.length ? Buffer.concat([head, tail]) : head]
  const [before, after = ''] = decode(parts, codePage)
  return { head: before, omitted, tail: after }
}

/**
 * As `decodeOutput`. A character that is still being printed is left for the next read, from the returned cursor.
 * @param {JobLog} log
 * @param {number} [codePage]
 * @returns {Capped & { cursor: number }}
 */
function decodeLog({ head, omitted, tail, cursor, running }, codePage) {
  const [start, end] = omitted ? [head, tail] : [Buffer.alloc(0), Buffer.concat([head, tail])]
  const held = running ? incompleteTail(end) : 0
  const output = decodeOutput({ head: start, omitted, tail: end.subarray(0, end.length - held) }, codePage)
  return { ...output, cursor: cursor - held }
}

/** @param {number} byteCount */
const gapLine = (byteCount) => `[... ${byteCount} bytes omitted ...]`

/**
 * The last step, for showing: the gap becomes a line of text, which a command could have printed too.
 * @param {Capped} output
 */
function joinOutput({ head, omitted, tail }) {
  if (!omitted) return head + tail
  const lineEnd = head && !head.endsWith('\n') ? '\n' : ''
  return `${head}${lineEnd}${gapLine(omitted)}\n${tail}`
}

/**
 * @param {string} text
 * @returns {Capped}
 */
const uncapped = (text) => ({ head: text, omitted: 0, tail: '' })

module.exports = { decodeLog, decodeOutput, gapLine, incompleteTail, joinOutput, uncapped }

// Replaces text in a file's bytes. Whatever lies outside a match is copied and never encoded again.
const { environmentError } = require('../errors')
const { UNKNOWN, decode, detectEncoding, encode, endOf } = require('./encoding')
const { firstMatch, matchesOf } = require('./matches')

/** @import { Encoding } from './encoding' */
/** @typedef {{ oldText: string, newText: string, replaceAll?: boolean }} Edit */

const MAX_EDIT_BYTES = 8 * 1024 * 1024
const MAX_REPLACEMENTS = 20_000
const LISTED_MATCHES = 5
const [LF, CR, SPACE] = Buffer.from('\n\r ')
const DROP = -1
/** The no-break and the full-width space. */
const OTHER_SPACES = [0xa0, 0x3000]

/** @param {string} why */
const failure = (why) => environmentError('INVALID', `${why} The file was not changed.`)

const tooLarge = () => failure(`The result would be over ${MAX_EDIT_BYTES} bytes. Use a command.`)

/**
 * `replace` would take ten times the time and memory where it has millions of matches.
 * @param {string} text
 * @param {(unit: number, next: number) => number} change Gives the UTF-16 unit to put in its place, or `DROP`.
 */
function mapUnits(text, change) {
  const units = new Uint16Array(text.length)
  let length = 0
  for (let at = 0; at < text.length; at++) {
    const unit = change(text.charCodeAt(at), text.charCodeAt(at + 1))
    if (unit !== DROP) units[length++] = unit
  }
  return Buffer.from(units.buffer, 0, 2 * length).toString('utf16le')
}

/**
 * @param {string} text
 * @param {number} forLoneCr What a CR becomes that no LF follows.
 */
function withLf(text, forLoneCr) {
  if (!text.includes('\r')) return text
  return mapUnits(text, (unit, next) => (unit !== CR ? unit : next === LF ? DROP : forLoneCr))
}

/** @param {string} text */
const squeeze = (text) => mapUnits(text, (unit) => (
  (unit <= SPACE && unit !== LF) || OTHER_SPACES.includes(unit) ? DROP : unit
))

/**
 * @param {string} text
 * @param {number} index
 */
function lineAt(text, index) {
  let line = 1
  for (let at = 0; at < index; at++) if (text.charCodeAt(at) === LF) line++
  return line
}

/**
 * @param {string} text
 * @param {Edit} edit
 */
function whyMissing(text, { oldText, newText }) {
  const unnumbered = oldText.replace(/^ *\d+\t/gm, '')
  if (unnumbered !== oldText && firstMatch(text, unnumbered) >= 0) {
    return 'Leave out the line numbers that machine_read adds.'
  }
  const squeezed = squeeze(text)
  const loose = oldText.trim() ? firstMatch(squeezed, squeeze(oldText)) : -1
  if (loose >= 0) return `Line ${lineAt(squeezed, loose)} has it with different spaces or tabs.`
  const [firstLine] = oldText.trim().split('\n', 1)
  const partial = firstMatch(text, firstLine)
  if (partial >= 0) return `Its first line is at line ${lineAt(text, partial)}, but what follows differs.`
  if (newText.trim() && firstMatch(text, newText) >= 0) return 'new_text is there, so the edit may be done already.'
  return 'Read the file again and copy the text exactly.'
}

/**
 * @param {string} text
 * @param {Edit} edit
 * @returns {number[]} Where each match starts.
 */
function findMatches(text, edit) {
  const { oldText, newText, replaceAll } = edit
  const enough = replaceAll ? MAX_REPLACEMENTS : LISTED_MATCHES
  // A single edit is ambiguous even if its matches overlap.
  const starts = matchesOf(text, oldText, { limit: enough + 1, overlap: !replaceAll })
  if (!starts.length) throw failure(`old_text was not found. ${whyMissing(text, edit)}`)
  if (!replaceAll && starts.length > 1) {
    const lines = starts.slice(0, LISTED_MATCHES).map((start) => lineAt(text, start)).join(', ')
    const more = starts.length > LISTED_MATCHES ? ' and more' : ''
    throw failure(`old_text matches at lines ${lines}${more}. Add the lines around it, or set replace_all.`)
  }
  if (starts.length > enough) throw failure(`old_text matches more than ${MAX_REPLACEMENTS} times. Use a command.`)
  // No character takes less than a byte, so this much is known before anything is built.
  if (text.length + starts.length * (newText.length - oldText.length) > MAX_EDIT_BYTES) throw tooLarge()
  return starts
}

/**
 * Maps rising indexes of the text with LF for CRLF to indexes of `text` itself.
 * @param {string} text
 */
function crlfMapper(text) {
  let dropped = 0
  let next = text.indexOf('\r\n')
  return (/** @type {number} */ index) => {
    for (; next >= 0 && next < index + dropped; next = text.indexOf('\r\n', next + 2)) dropped++
    return index + dropped
  }
}

/**
 * Gives the line end in use at each of some rising indexes: that line's own, or the file's last.
 * @param {string} text
 */
function lineEndFinder(text) {
  const last = text.lastIndexOf('\n')
  if (last < 0) {
    const only = text.includes('\r') ? '\r' : '\n'
    return () => only
  }
  let next = -1
  return (/** @type {number} */ index) => {
    if (next < index) next = index > last ? last : text.indexOf('\n', index)
    return text[next - 1] === '\r' ? '\r\n' : '\n'
  }
}

/**
 * @param {Buffer} bytes
 * @param {Encoding} encoding
 * @param {string} text
 * @param {number[]} starts
 * @param {Edit} edit
 */
function splice(bytes, encoding, text, starts, { oldText, newText }) {
  const toIndex = crlfMapper(text)
  const lineEndAt = lineEndFinder(text)
  /** @type {Buffer[]} */
  const parts = []
  let size = bytes.length
  let [index, offset, copied] = [0, encoding.bom.length, 0]
  for (const start of starts) {
    const [from, to] = [toIndex(start), toIndex(start + oldText.length)]
    const matched = text.slice(from, to)
    const oldEnds = matched.matchAll(/\r?\n/g)
    const replacement = encode(newText.replace(/\n/g, () => oldEnds.next().value?.[0] ?? lineEndAt(to)), encoding)
    if (!replacement) throw failure(`The file is in ${encoding.name}, so new_text cannot be saved in it safely.`)
    const matchOffset = endOf(bytes, offset, text.slice(index, from), encoding)
    parts.push(bytes.subarray(copied, matchOffset), replacement)
    index = to
    copied = offset = endOf(bytes, matchOffset, matched, encoding)
    size += replacement.length - (offset - matchOffset)
    if (size > MAX_EDIT_BYTES) throw tooLarge()
  }
  return Buffer.concat([...parts, bytes.subarray(copied)])
}

/**
 * Any line end in `oldText` matches any in the file, and `newText` takes the file's. Throws INVALID with the reason.
 * @param {Buffer} bytes
 * @param {Edit} request
 * @returns {{ bytes: Buffer, count: number, line: number }} `line` is that of the first match.
 */
function replaceText(bytes, request) {
  const encoding = detectEncoding(bytes)
  const text = decode(bytes.subarray(encoding.bom.length), encoding)
  const forLoneCr = text.includes('\n') ? CR : LF
  const [plain, oldText, newText] = [text, request.oldText, request.newText].map((it) => withLf(it, forLoneCr))
  if (oldText === newText) throw failure('old_text and new_text are the same, line ends aside.')
  if (encoding === UNKNOWN && !encode(oldText, encoding)) {
    throw failure('The file is not valid UTF-8, UTF-16 or GB18030, so only ASCII text can be edited in it.')
  }
  const edit = { ...request, oldText, newText }
  const starts = findMatches(plain, edit)
  return { bytes: splice(bytes, encoding, text, starts, edit), count: starts.length, line: lineAt(plain, starts[0]) }
}

module.exports = { MAX_EDIT_BYTES, replaceText }

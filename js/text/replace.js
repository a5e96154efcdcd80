// Replaces text in a file's bytes. Whatever lies outside a match is copied and never encoded again.
const { isUtf8 } = require('node:buffer')
const { environmentError } = require('../errors')
const {
  REPLACEMENT, UTF8, decode, encode, endOf, isUtf16, nameOf, provesEncoding, runsOf, schemeOf,
} = require('./encoding')
const { matchesOf } = require('./matches')
const { whyMissing } = require('./near-miss')
const { lineAt, withLf } = require('./units')
const { countUtf8 } = require('./utf8')

/** @import { Choice, Piece, Run, Scheme } from './encoding' */
/** @typedef {Choice & { oldText: string, newText: string, replaceAll?: boolean }} Edit */
/** @typedef {Run & Piece} Part */
/** @typedef {{ body: Buffer, scheme: Scheme, parts: Part[], text: string, name: string }} TextFile No BOM is in it. */
/** @typedef {{ text: string, bytes: Buffer, encoding: string }} Stretch Text, and what it was decoded from. */

const MAX_EDIT_BYTES = 8 * 1024 * 1024
const MAX_REPLACEMENTS = 20_000
const MAX_RUNS = 10_000
const LISTED_MATCHES = 5
const NOT_ASCII = /\P{ASCII}/u

/** @param {string} why */
const failure = (why) => environmentError('INVALID', `${why} The file was not changed.`)

const tooLarge = () => failure(`The result would be over ${MAX_EDIT_BYTES} bytes. Use a command.`)

/**
 * @param {Buffer} bytes
 * @param {Choice} choice
 * @returns {TextFile}
 */
function openText(bytes, choice) {
  const scheme = schemeOf(bytes, choice)
  const body = bytes.subarray(scheme.bomBytes)
  /** @type {Part[]} */
  const parts = []
  for (const run of runsOf(body, scheme)) {
    if (parts.length === MAX_RUNS) throw failure(`The file mixes UTF-8 and ${scheme.legacy}. Give encoding.`)
    parts.push({ ...run, text: decode(body.subarray(run.start, run.end), run.encoding) })
  }
  return { body, scheme, parts, text: parts.map(({ text }) => text).join(''), name: nameOf(parts, scheme) }
}

/** @param {TextFile} file */
const isAssumed = ({ scheme, body }) => Boolean(scheme.legacy) && !isUtf8(body)

/**
 * @param {TextFile} file
 * @param {string} text With LF.
 * @param {Edit} edit
 * @returns {number[]} Where each match starts.
 */
function findMatches(file, text, edit) {
  const { oldText, newText, replaceAll } = edit
  const enough = replaceAll ? MAX_REPLACEMENTS : LISTED_MATCHES
  // A single edit is ambiguous even if its matches overlap.
  const starts = matchesOf(text, oldText, { limit: enough + 1, overlap: !replaceAll })
  if (!starts.length) {
    const doubt = isAssumed(file) ? ` It was read as ${file.name}; if that is wrong, give encoding.` : ''
    throw failure(`old_text was not found. ${whyMissing(text, edit)}${doubt}`)
  }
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
 * Takes the file's text from its start, so many units at a time.
 * @param {TextFile} file
 */
function stretchReader({ body, parts }) {
  let [current, index, offset] = [0, 0, 0]
  return (/** @type {number} */ length) => {
    /** @type {Stretch[]} */
    const stretches = []
    for (let left = length; left > 0;) {
      const { text: whole, end: partEnd, encoding } = parts[current]
      const text = whole.slice(index, index + left)
      index += text.length
      left -= text.length
      const end = index === whole.length ? partEnd : endOf(body, offset, text, encoding)
      const bytes = body.subarray(offset, end)
      if (decode(bytes, encoding) !== text) throw failure(`The text cannot be cut there in ${encoding}. Use a command.`)
      stretches.push({ text, bytes, encoding })
      offset = end
      if (index === whole.length) [current, index] = [current + 1, 0]
    }
    return stretches
  }
}

/**
 * Why the file may take text beyond ASCII only in place of some, which shows that it was read right.
 * @param {TextFile} file
 * @param {Choice} choice
 */
function doubtAbout(file, { encoding }) {
  const { body, scheme: { main, bomBytes } } = file
  if (isAssumed(file)) {
    return `new_text is not ASCII, and the file has bytes that are not UTF-8. It is only assumed to be ${file.name}. `
      + 'Give encoding: the one in which machine_read shows the file right.'
  }
  if (!encoding || isUtf16(main) || (bomBytes && main === UTF8)) return undefined
  const { strays, characters } = countUtf8(body, 0, body.length, false)
  const isWrong = main === UTF8 ? strays > characters + 1 : characters > 0 && !strays
  const fact = main === UTF8 ? 'not UTF-8' : 'UTF-8'
  return isWrong ? `The file is ${fact}, so new_text in ${main} would mix two encodings.` : undefined
}

/**
 * @param {string} text
 * @param {Stretch[]} matched
 * @param {string | undefined} doubt
 */
function encodeReplacement(text, matched, doubt) {
  const proven = new Set(matched.filter((it) => provesEncoding(it.text)).map(({ encoding }) => encoding))
  const [encoding = matched[0].encoding] = proven
  if (doubt && !proven.size) throw failure(doubt)
  if (doubt && proven.size > 1) throw failure('old_text spans lines in two encodings. Edit them one by one.')
  /** @param {Stretch} it */
  const isLossy = (it) => it.text.includes(REPLACEMENT) && !encode(it.text, it.encoding)?.equals(it.bytes)
  if (text.includes(REPLACEMENT) && matched.some(isLossy)) {
    throw failure(`${REPLACEMENT} stands for bytes that would be lost. Leave it out of both texts, or give encoding.`)
  }
  const bytes = encode(text, encoding)
  if (bytes) return bytes
  const lacking = [...new Set(text)].find((character) => !encode(character, encoding))
  throw failure(`The file is in ${encoding}, which cannot hold ${lacking ?? 'new_text'}.`)
}

/**
 * @param {TextFile} file
 * @param {number[]} starts
 * @param {Edit} edit
 * @returns {Buffer[]}
 */
function splice(file, starts, edit) {
  const { body, text } = file
  const [toIndex, lineEndAt, take] = [crlfMapper(text), lineEndFinder(text), stretchReader(file)]
  const doubt = NOT_ASCII.test(edit.newText) ? doubtAbout(file, edit) : undefined
  /** @type {Buffer[]} */
  const buffers = []
  let [size, index, offset] = [file.scheme.bomBytes + body.length, 0, 0]
  /** @param {Stretch[]} stretches */
  const sizeOf = (stretches) => stretches.reduce((sum, { bytes }) => sum + bytes.length, 0)
  for (const start of starts) {
    const [from, to] = [toIndex(start), toIndex(start + edit.oldText.length)]
    const kept = body.subarray(offset, offset + sizeOf(take(from - index)))
    const matched = take(to - from)
    const oldEnds = text.slice(from, to).matchAll(/\r\n?|\n/g)
    const newText = edit.newText.replace(/\n/g, () => oldEnds.next().value?.[0] ?? lineEndAt(to))
    const replacement = encodeReplacement(newText, matched, doubt)
    buffers.push(kept, replacement)
    index = to
    offset += kept.length + sizeOf(matched)
    size += replacement.length - sizeOf(matched)
    if (size > MAX_EDIT_BYTES) throw tooLarge()
  }
  return [...buffers, body.subarray(offset)]
}

/**
 * Any line end in `oldText` matches any in the file, and `newText` takes the file's. Throws INVALID with the reason.
 * `line` is that of the first match, and the texts of `spans` have LF for their line ends.
 * @param {Buffer} bytes
 * @param {Edit} request
 */
function replaceText(bytes, request) {
  const file = openText(bytes, request)
  const [text, oldText, newText] = [file.text, request.oldText, request.newText].map(withLf)
  if (oldText === newText) throw failure('old_text and new_text are the same, line ends aside.')
  const edit = { ...request, oldText, newText }
  const starts = findMatches(file, text, edit)
  return {
    bytes: Buffer.concat([bytes.subarray(0, file.scheme.bomBytes), ...splice(file, starts, edit)]),
    count: starts.length,
    line: lineAt(text, starts[0]),
    encoding: file.name,
    spans: { text, starts, oldText, newText },
  }
}

module.exports = { MAX_EDIT_BYTES, replaceText }

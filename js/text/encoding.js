// Decodes text files. A file is what its BOM says, or UTF-8, or else in the machine's legacy encoding. Without a BOM
// each line is judged alone, so that a stray byte harms no other. src/runner/search/decoder.c has the same rule.
const { isUtf8 } = require('node:buffer')
const iconv = require('iconv-lite')
const { DEFAULT_LEGACY, encodingName } = require('./encoding-names')
const { gbLengthAt } = require('./gb18030')
const { countUtf8, utf8LengthAt } = require('./utf8')

/** @typedef {{ legacyEncoding?: string, encoding?: string }} Choice The machine's setting, and the call's own. */
/** @typedef {{ start: number, end: number, encoding: string }} Run Bytes that are all in one encoding. */
/** @typedef {{ text: string, encoding: string }} Piece */
/**
 * @typedef {object} Scheme How one file is read.
 * @property {number} bomBytes
 * @property {string} main The encoding of the file as a whole.
 * @property {string} [legacy] Unless a BOM or the call has settled all lines: that of those that are not UTF-8.
 */

const UTF8 = 'UTF-8'
const REPLACEMENT = '\ufffd'
/** A file or a line is judged by this much of its start. */
const SAMPLE_BYTES = 64 * 1024
const [LF, CR] = Buffer.from('\n\r')
const BOMS = [[UTF8, 'efbbbf'], ['UTF-16LE', 'fffe'], ['UTF-16BE', 'feff']]

/** @param {string} encoding */
const isUtf16 = (encoding) => encoding.startsWith('UTF-16')

/** @param {string} encoding */
const isLegacy = (encoding) => !encoding.startsWith('UTF-')

/**
 * @param {Buffer} bytes
 * @param {number} start
 * @param {number} end
 */
const countSample = (bytes, start, end) =>
  countUtf8(bytes, start, Math.min(end, start + SAMPLE_BYTES), end - start >= SAMPLE_BYTES)

/**
 * @param {Buffer} start The file's first `SAMPLE_BYTES`, or more.
 * @param {Choice} choice
 * @returns {Scheme}
 */
function schemeOf(start, { legacyEncoding = DEFAULT_LEGACY, encoding }) {
  const [marked, bom = ''] = BOMS.find(([, hex]) => start.toString('hex', 0, 3).startsWith(hex)) ?? []
  const given = encoding && encodingName(encoding)
  // Models say "utf-8" from habit, and "utf-16" for either byte order.
  if (marked) return { bomBytes: bom.length / 2, main: given && isLegacy(given) && marked === UTF8 ? given : marked }
  if (given) return { bomBytes: 0, main: given }
  const legacy = encodingName(legacyEncoding) ?? legacyEncoding
  const { strays, characters } = countSample(start, 0, start.length)
  return { bomBytes: 0, main: strays > characters + 1 ? legacy : UTF8, legacy }
}

/**
 * Legacy text often passes for UTF-8 of two bytes, as 女 in GBK does, but hardly ever for longer characters.
 * @param {ReturnType<typeof countUtf8>} counts
 * @param {Scheme} scheme
 */
function lineEncoding({ strays, characters, long }, { main, legacy = main }) {
  if (long && !strays) return UTF8
  return strays > characters ? legacy : main
}

/**
 * @param {Buffer} bytes
 * @param {number} start
 * @returns {number} Where the next CR or LF is, or the length.
 */
function lineEndAfter(bytes, start) {
  let at = start
  while (at < bytes.length && bytes[at] !== LF && bytes[at] !== CR) at++
  return at
}

/**
 * Lines of ASCII stay in the run before them.
 * @param {Buffer} bytes Whole lines, without the BOM. The last may be cut after `SAMPLE_BYTES`.
 * @param {Scheme} scheme
 * @returns {Generator<Run>} At least one.
 */
function* runsOf(bytes, scheme) {
  const isUniform = !scheme.legacy || (scheme.main === UTF8 && isUtf8(bytes))
  let [start, encoding] = [0, scheme.main]
  for (let at = 0, end = 0; !isUniform && at < bytes.length; at = end + 1) {
    end = lineEndAfter(bytes, at)
    const counts = countSample(bytes, at, end)
    const own = counts.strays || counts.characters || end - at >= SAMPLE_BYTES ? lineEncoding(counts, scheme) : encoding
    if (own === encoding) continue
    if (at) yield { start, end: at, encoding }
    start = at
    encoding = own
  }
  yield { start, end: bytes.length, encoding }
}

/**
 * @param {Buffer} bytes
 * @param {string} encoding
 */
const decode = (bytes, encoding) => iconv.decode(bytes, encoding, { stripBOM: false })

/**
 * The bytes, unless the encoding cannot hold the text.
 * @param {string} text
 * @param {string} encoding
 */
function encode(text, encoding) {
  const bytes = iconv.encode(text, encoding)
  return decode(bytes, encoding) === text ? bytes : undefined
}

/**
 * @param {Buffer} bytes
 * @param {Scheme} scheme
 * @returns {Piece[]}
 */
const piecesOf = (bytes, scheme) => Array.from(runsOf(bytes, scheme), ({ start, end, encoding }) => (
  { text: decode(bytes.subarray(start, end), encoding), encoding }
))

/**
 * @param {AsyncIterable<Buffer>} chunks From the start of a line. Not UTF-16.
 * @param {Scheme} scheme
 * @returns {AsyncGenerator<Piece>}
 */
async function* decodeChunks(chunks, scheme) {
  let pending = Buffer.alloc(0)
  /** @type {{ decoder: ReturnType<typeof iconv.getDecoder>, encoding: string } | undefined} */
  let longLine
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk])
    if (longLine) {
      const { decoder, encoding } = longLine
      const end = lineEndAfter(pending, 0)
      if (end < pending.length) longLine = undefined
      yield { text: decoder.write(pending.subarray(0, end)) + (longLine ? '' : decoder.end() ?? ''), encoding }
      pending = pending.subarray(end)
    }
    const whole = Math.max(pending.lastIndexOf(LF), pending.lastIndexOf(CR)) + 1
    yield* piecesOf(pending.subarray(0, whole), scheme)
    pending = pending.subarray(whole)
    if (pending.length < SAMPLE_BYTES) continue
    const [{ encoding }] = runsOf(pending, scheme)
    longLine = { decoder: iconv.getDecoder(/** @type {iconv.Encoding} */ (encoding), { stripBOM: false }), encoding }
    yield { text: longLine.decoder.write(pending), encoding }
    pending = Buffer.alloc(0)
  }
  if (longLine) yield { text: longLine.decoder.end() ?? '', encoding: longLine.encoding }
  yield* piecesOf(pending, scheme)
}

/**
 * ASCII and bad bytes read the same in any encoding.
 * @param {string} text
 */
const provesEncoding = (text) => /[^\p{ASCII}\ufffd]/u.test(text)

/**
 * What to call the encodings that some of a file was read in.
 * @param {Piece[]} pieces
 * @param {Scheme} scheme
 */
function nameOf(pieces, { main, bomBytes, legacy }) {
  if (!legacy) return main === UTF8 && bomBytes ? 'UTF-8 with BOM' : main
  const used = new Set(pieces.filter(({ text }) => provesEncoding(text)).map(({ encoding }) => encoding))
  return [UTF8, legacy].filter((encoding) => used.has(encoding)).join(' and ') || main
}

/**
 * @param {Buffer} bytes A file from its start.
 * @param {Choice} choice
 */
function decodeFile(bytes, choice) {
  const scheme = schemeOf(bytes, choice)
  const pieces = piecesOf(bytes.subarray(scheme.bomBytes), scheme)
  return { text: pieces.map(({ text }) => text).join(''), name: nameOf(pieces, scheme) }
}

/**
 * How many bytes the character at `at` has, given that it is valid and not ASCII.
 * @type {Record<string, (bytes: Buffer, at: number, point: number) => number>}
 */
const MULTIBYTE = {
  'UTF-8': utf8LengthAt,
  'GB18030': gbLengthAt,
  'Shift_JIS': (bytes, at) => (bytes[at] === 0x80 || (bytes[at] >= 0xa1 && bytes[at] <= 0xdf) ? 1 : 2),
  'EUC-JP': (bytes, at) => (bytes[at] === 0x8f ? 3 : 2),
  'EUC-KR': () => 2,
  // Four pairs of bytes stand for a letter and one of these marks together.
  'Big5': (_bytes, _at, point) => (point === 0x304 || point === 0x30c ? 0 : 2),
}

/**
 * Where `text` ends, given that it was decoded from `bytes` at `start`. Encoding it again would not tell, since some
 * characters have two spellings, and U+FFFD stands for any bad bytes.
 * @param {Buffer} bytes
 * @param {number} start
 * @param {string} text
 * @param {string} encoding
 */
function endOf(bytes, start, text, encoding) {
  const lengthAt = MULTIBYTE[encoding]
  if (!lengthAt) return start + text.length * (isUtf16(encoding) ? 2 : 1)
  const spelt = iconv.encode(REPLACEMENT, encoding)
  let end = start
  for (let index = 0; index < text.length; index++) {
    const point = Number(text.codePointAt(index))
    const isStray = point === 0xfffd && encoding !== UTF8 && spelt.some((byte, at) => bytes[end + at] !== byte)
    end += point < 0x80 || isStray ? 1 : lengthAt(bytes, end, point)
    if (point > 0xffff) index++
  }
  return end
}

module.exports = {
  REPLACEMENT, SAMPLE_BYTES, UTF8, decode, decodeChunks, decodeFile, encode, endOf, isUtf16, nameOf, provesEncoding,
  runsOf, schemeOf,
}

// The encodings that text files are read and edited in.
const { isUtf8 } = require('node:buffer')
const iconv = require('iconv-lite')
const { gbLengthAt, strictGb } = require('./gb18030')

/**
 * @typedef {object} Encoding
 * @property {string} name
 * @property {'utf8' | 'utf-16le' | 'utf-16be' | 'gb18030' | 'latin1'} codec
 * @property {Buffer} bom
 */

const NO_BOM = Buffer.alloc(0)

/** @type {Encoding} */
const UTF8 = { name: 'UTF-8', codec: 'utf8', bom: NO_BOM }
/** @type {Encoding} */
const GB18030 = { name: 'GB18030', codec: 'gb18030', bom: NO_BOM }
/**
 * Each byte stands for itself, so ASCII can be edited and the rest is kept.
 * @type {Encoding}
 */
const UNKNOWN = { name: 'an unknown encoding', codec: 'latin1', bom: NO_BOM }
/** @type {Encoding[]} */
const MARKED = [
  { name: 'UTF-8 with BOM', codec: 'utf8', bom: Buffer.from([0xef, 0xbb, 0xbf]) },
  { name: 'UTF-16LE', codec: 'utf-16le', bom: Buffer.from([0xff, 0xfe]) },
  { name: 'UTF-16BE', codec: 'utf-16be', bom: Buffer.from([0xfe, 0xff]) },
]

/**
 * The encoding that a byte order mark declares.
 * @param {Buffer} start
 */
const markedEncoding = (start) => MARKED.find(({ bom }) => bom.equals(start.subarray(0, bom.length)))

/** @param {Encoding | undefined} encoding */
const isUtf16 = (encoding) => encoding?.codec === 'utf-16le' || encoding?.codec === 'utf-16be'

/**
 * A file will be saved in what it is taken for, so it needs a sign of Chinese: bytes above ASCII side by side.
 * @param {Buffer} bytes
 */
const isChinese = (bytes) => /[\x81-\xfe]{2}/.test(bytes.toString('latin1')) && strictGb(bytes) !== undefined

/**
 * @param {Buffer} bytes A file from its start, with no character cut.
 * @returns {Encoding}
 */
function detectEncoding(bytes) {
  const marked = markedEncoding(bytes)
  if (marked && isUtf16(marked)) return marked
  if (isUtf8(bytes)) return marked ?? UTF8
  return !marked && isChinese(bytes) ? GB18030 : UNKNOWN
}

/**
 * @param {Buffer} bytes
 * @param {Encoding} encoding
 */
const decode = (bytes, { codec }) => iconv.decode(bytes, codec, { stripBOM: false })

/**
 * The bytes, unless the encoding cannot hold the text.
 * @param {string} text
 * @param {Encoding} encoding
 */
function encode(text, encoding) {
  if (encoding === UNKNOWN && /\P{ASCII}/u.test(text)) return undefined
  const bytes = iconv.encode(text, encoding.codec)
  return decode(bytes, encoding) === text ? bytes : undefined
}

/**
 * Where `text` ends, given that it was decoded from `bytes` at `start`. GB18030 spells some characters in two
 * ways, so encoding the text again would not tell.
 * @param {Buffer} bytes
 * @param {number} start
 * @param {string} text
 * @param {Encoding} encoding
 */
function endOf(bytes, start, text, { codec }) {
  if (codec !== 'gb18030') return start + Buffer.byteLength(text, codec === 'utf-16be' ? 'utf-16le' : codec)
  let end = start
  for (let index = 0; index < text.length; index += Number(text.codePointAt(index)) > 0xffff ? 2 : 1) {
    end += gbLengthAt(bytes, end)
  }
  return end
}

module.exports = { GB18030, UNKNOWN, UTF8, decode, detectEncoding, encode, endOf, isUtf16, markedEncoding }

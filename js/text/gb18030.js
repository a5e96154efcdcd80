// GB18030, the superset of GBK that Chinese Windows calls "ANSI". Some Node builds cannot decode it themselves.
const iconv = require('iconv-lite')

/**
 * The length in bytes of the character that starts at `at`.
 * @param {Buffer} bytes
 * @param {number} at
 */
function gbLengthAt(bytes, at) {
  if (bytes[at] <= 0x80 || bytes[at] === 0xff) return 1
  return bytes[at + 1] >= 0x30 && bytes[at + 1] <= 0x39 ? 4 : 2
}

/** @param {number} byte */
const isLetter = (byte) => (byte >= 0x41 && byte <= 0x5a) || (byte >= 0x61 && byte <= 0x7a)

/**
 * "Müller" in Windows-1252 is valid GB18030 too. But its bytes above ASCII stand alone between letters, and those
 * of Chinese mostly side by side. src/runner/search/decoder.c has the same rule.
 * @param {Buffer} bytes
 */
function isWestern(bytes) {
  let balance = 0
  for (let at = 0; at + 1 < bytes.length; at++) {
    if (bytes[at] < 0x80) continue
    if (bytes[at + 1] >= 0x80) {
      balance--
      at++
    } else if (isLetter(bytes[at - 1]) && isLetter(bytes[at + 1])) {
      balance++
    }
  }
  return balance > 0
}

/**
 * Whether the bytes are valid GB18030, and do not only pass for it.
 * @param {Buffer} bytes
 * @param {string} text What they decode to.
 */
const isGb = (bytes, text) => !text.includes('\ufffd') && !isWestern(bytes)

/**
 * The text, if the bytes are GB18030.
 * @param {Buffer} bytes
 */
function strictGb(bytes) {
  const text = iconv.decode(bytes, 'gb18030')
  return isGb(bytes, text) ? text : undefined
}

module.exports = { gbLengthAt, isGb, strictGb }

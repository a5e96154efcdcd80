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

/**
 * The text, unless the bytes are not valid GB18030.
 * @param {Buffer} bytes
 */
function strictGb(bytes) {
  const text = iconv.decode(bytes, 'gb18030')
  return text.includes('\ufffd') ? undefined : text
}

module.exports = { gbLengthAt, strictGb }

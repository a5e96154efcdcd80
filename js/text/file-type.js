// Tells text from other files by their first bytes.
const { decode, isUtf16, schemeOf } = require('./encoding')

/** @typedef {{ name: string, signature?: RegExp, imageMime?: string, formats?: string[] }} BinaryType */

const SNIFFED_BYTES = 8192
const ZIP_FORMATS = ['zip', 'docx', 'xlsx', 'pptx', 'odt', 'ods', 'odp']

/** @type {(BinaryType & { signature: RegExp })[]} Each signature is matched against the first bytes in hex. */
const TYPES = [
  { name: 'PNG image', imageMime: 'image/png', signature: /^89504e470d0a1a0a/ },
  { name: 'JPEG image', imageMime: 'image/jpeg', signature: /^ffd8ff/ },
  { name: 'GIF image', imageMime: 'image/gif', signature: /^474946383[79]61/ },
  { name: 'WebP image', imageMime: 'image/webp', signature: /^52494646.{8}57454250/ },
  { name: 'PDF document', formats: ['pdf'], signature: /^255044462d/ },
  { name: 'ZIP archive or Office document', formats: ZIP_FORMATS, signature: /^504b0304/ },
  { name: 'Office 97-2003 document', formats: ['doc', 'xls', 'ppt'], signature: /^d0cf11e0a1b11ae1/ },
  { name: 'gzip archive', signature: /^1f8b08/ },
  { name: '7z archive', signature: /^377abcaf271c/ },
  { name: 'RAR archive', signature: /^526172211a07/ },
  { name: 'SQLite database', signature: /^53514c69746520666f726d6174203300/ },
  { name: 'ELF program', signature: /^7f454c46/ },
  { name: 'MP4 or HEIF media', signature: /^0000.{4}66747970/ },
]

/**
 * @param {Buffer} bytes A file from its start.
 * @param {string} [encoding] With this, a NUL is no sign: the caller knows that it is text.
 * @returns {BinaryType | undefined} Nothing for text.
 */
function binaryType(bytes, encoding) {
  const start = bytes.subarray(0, SNIFFED_BYTES)
  const hex = start.toString('hex', 0, 16)
  const known = TYPES.find(({ signature }) => signature.test(hex))
  if (known || encoding) return known
  const { main } = schemeOf(start, {})
  const hasNul = isUtf16(main) ? decode(start, main).includes('\0') : start.includes(0)
  return hasNul ? { name: 'binary data' } : undefined
}

module.exports = { binaryType }

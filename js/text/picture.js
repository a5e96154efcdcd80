// Checks a picture before a model is shown it. A provider refuses the whole request for one that is cut or damaged.
const zlib = require('node:zlib')
const { imageSize } = require('image-size')

/** Node has its own, which is ten times as fast, from 20.15. */
const crc32 = zlib.crc32 ?? require('buffer-crc32').unsigned

const CUT = 'it is cut short'
const MALFORMED = 'its structure is broken'
/** By a PNG's colour type. */
const PNG_CHANNELS = [1, 0, 3, 1, 2, 0, 4]
/** The first column and row of each pass, and its steps across and down. */
const INTERLACED_PASSES = [
  [0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2],
]
/** No encoder writes this many chunks or segments into a few megabytes. */
const MAX_PARTS = 20_000
const JPEG = { tables: 0xdb, scan: 0xda, end: 0xd9, frames: [0xc0, 0xc1, 0xc2] }
/** The start of a JPEG, and an empty comment. */
const JPEG_START = Buffer.from('ffd8fffe0002', 'hex')

/**
 * How many bytes a PNG's data must unpack to.
 * @param {Buffer} header
 */
function unpackedPngBytes(header) {
  const [width, height, bits] = [header.readUInt32BE(0), header.readUInt32BE(4), header[8] * PNG_CHANNELS[header[9]]]
  return (header[12] ? INTERLACED_PASSES : [[0, 0, 1, 1]]).reduce((sum, [column, row, across, down]) => {
    const [columns, rows] = [Math.ceil((width - column) / across), Math.ceil((height - row) / down)]
    return columns > 0 ? sum + rows * (1 + Math.ceil(columns * bits / 8)) : sum
  }, 0)
}

/**
 * On the thread pool, keeping none of it.
 * @param {Buffer} packed
 * @param {number} expected
 */
async function unpacksTo(packed, expected) {
  let length = 0
  try {
    for await (const chunk of zlib.createInflate({ chunkSize: 256 * 1024 }).end(packed)) {
      if ((length += chunk.length) > expected) return false
    }
  } catch {
    // zlib found the damage.
    return false
  }
  return length === expected
}

/** @param {Buffer} bytes */
async function pngDamage(bytes) {
  /** @type {{ type: string, data: Buffer }[]} */
  const chunks = []
  for (let at = 8; chunks.at(-1)?.type !== 'IEND';) {
    const end = at + 12 <= bytes.length ? at + 8 + bytes.readUInt32BE(at) : Infinity
    if (end + 4 > bytes.length) return CUT
    if (chunks.length === MAX_PARTS) return MALFORMED
    if (crc32(bytes.subarray(at + 4, end)) !== bytes.readUInt32BE(end)) return 'a checksum is wrong'
    chunks.push({ type: bytes.toString('latin1', at + 4, at + 8), data: bytes.subarray(at + 8, end) })
    at = end + 4
  }
  if (chunks[0].type !== 'IHDR' || chunks[0].data.length !== 13) return MALFORMED
  const packed = Buffer.concat(chunks.filter(({ type }) => type === 'IDAT').map(({ data }) => data))
  const expected = unpackedPngBytes(chunks[0].data)
  return expected && await unpacksTo(packed, expected) ? undefined : 'its pixels do not match its header'
}

/**
 * Where the next marker's code is. Within a scan, 0xFF is followed by 0 or by a restart code.
 * @param {Buffer} bytes
 * @param {number} start
 */
function nextJpegMarker(bytes, start) {
  for (let at = start + 1; at < bytes.length; at++) {
    const code = bytes[at]
    if (bytes[at - 1] === 0xff && code && code !== 0xff && (code < 0xd0 || code > 0xd7)) return at
  }
  return bytes.length
}

/**
 * Each segment starts with 0xFF and its code.
 * @param {Buffer} bytes
 * @param {number} [last] The code to stop at.
 */
function jpegSegments(bytes, last = JPEG.end) {
  const segments = []
  let at = nextJpegMarker(bytes, 2)
  while (bytes[at] !== last && at + 3 <= bytes.length && segments.length < MAX_PARTS) {
    const end = at + 1 + bytes.readUInt16BE(at + 1)
    segments.push(bytes.subarray(at - 1, end))
    at = nextJpegMarker(bytes, end)
  }
  return { segments, hasEnd: bytes[at] === JPEG.end }
}

/**
 * A JPEG has no checksum, so only its structure can be checked.
 * @param {Buffer} bytes
 */
function jpegDamage(bytes) {
  const { segments, hasEnd } = jpegSegments(bytes)
  const codes = segments.map(([, code]) => code)
  if (codes.length === MAX_PARTS || codes.some((code) => code < 0xc0)) return MALFORMED
  if (!hasEnd) return CUT
  return codes.includes(JPEG.tables) && codes.includes(JPEG.scan) ? undefined : MALFORMED
}

/** @param {Buffer} bytes */
function webpDamage(bytes) {
  const end = 8 + bytes.readUInt32LE(4)
  if (end > bytes.length) return CUT
  let hasPixels = false
  for (let at = 12, parts = 0; at + 8 <= end; parts++) {
    const length = bytes.readUInt32LE(at + 4)
    if (parts === MAX_PARTS || at + 8 + length > end) return MALFORMED
    hasPixels ||= ['VP8 ', 'VP8L', 'ANMF'].includes(bytes.toString('latin1', at, at + 4))
    at += 8 + length + (length % 2)
  }
  return hasPixels ? undefined : MALFORMED
}

/**
 * What the header claims. The library would search a damaged JPEG byte by byte, so it is given only the frame's header.
 * @param {Buffer} bytes
 */
function sizeOfPicture(bytes) {
  const isJpeg = bytes[0] === JPEG_START[0]
  const { segments } = isJpeg ? jpegSegments(bytes, JPEG.scan) : { segments: [] }
  const frames = segments.filter(([, code]) => JPEG.frames.includes(code))
  try {
    const { width, height } = imageSize(isJpeg ? Buffer.concat([JPEG_START, ...frames.slice(0, 1)]) : bytes)
    return width && height ? { width, height } : undefined
  } catch {
    // The header is cut or damaged.
    return undefined
  }
}

/**
 * What finds the damage in a whole file, for each type that models take. Check the picture's size first, since that
 * bounds the work.
 * @type {Record<string, ((bytes: Buffer) => string | undefined | Promise<string | undefined>) | undefined>}
 */
const DAMAGE_FINDERS = { 'image/png': pngDamage, 'image/jpeg': jpegDamage, 'image/webp': webpDamage }

module.exports = { DAMAGE_FINDERS, sizeOfPicture }

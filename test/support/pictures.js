// Small pictures. Those in base64 were made by ffmpeg.
const { deflateSync } = require('node:zlib')
const crc32 = require('buffer-crc32')

const fromBase64 = (text) => Buffer.from(text, 'base64')

/** 16 by 12 pixels. */
const JPEG = fromBase64(`
  /9j/4AAQSkZJRgABAgAAAQABAAD/2wBDAAgEBAQEBAUFBQUFBQYGBgYGBgYGBgYGBgYHBwcICAgHBwcGBgcHCAgICAkJCQgICAgJ
  CQoKCgwMCwsODg4RERT/xABMAAEBAAAAAAAAAAAAAAAAAAAABgEBAQAAAAAAAAAAAAAAAAAABgcQAQAAAAAAAAAAAAAAAAAAAAAR
  AQAAAAAAAAAAAAAAAAAAAAD/wAARCAAMABADASIAAhEAAxEA/9oADAMBAAIRAxEAPwCLAFF/f//Z`)
/** 16 by 12 pixels. */
const WEBP = fromBase64('UklGRjwAAABXRUJQVlA4IDAAAADQAQCdASoQAAwAAgA0JaACdLoB+AADsAD+8Oj3/yC5YXXI1/8gP+QH/ID/+PIAAAA=')
/** 14 by 6 pixels of one bit. */
const INTERLACED_PNG = fromBase64(`
  iVBORw0KGgoAAAANSUhEUgAAAA4AAAAGAQAAAAGsZ6KHAAAACXBIWXMAAAABAAAAAQBPJcTWAAAAE0lEQVR4nGNgAIMGBgcGGAiF
  IgATlgHAh9J03wAAAABJRU5ErkJggg==`)

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data])
  const length = Buffer.alloc(4)
  length.writeUInt32BE(data.length)
  return Buffer.concat([length, body, crc32(body)])
}

/** A black PNG, which holds `rows` rows whatever its header says. */
function png(width, height, rows = height) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0])
  header.writeUInt32BE(width)
  header.writeUInt32BE(height, 4)
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', header),
    chunk('IDAT', deflateSync(Buffer.alloc(rows * (width + 1)))),
    chunk('IEND', Buffer.alloc(0)),
  ])
}

module.exports = { INTERLACED_PNG, JPEG, WEBP, png }

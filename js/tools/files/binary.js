// What machine_read says of a file that is not text.
const { showSize } = require('../../text/amounts')
const { readWhole } = require('./common')
const { howToOpen } = require('./documents')

/** @import { BinaryType } from '../../text/file-type' */
/** @import { Result } from '../types' */
/** @import { Reading } from './common' */

/** As base64 this stays under the 5 MB that the strictest providers take. */
const MAX_IMAGE_BYTES = 3.5 * 1024 * 1024
const MODEL_IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/webp']

/**
 * @param {Reading} reading
 * @param {BinaryType} type
 * @param {{ start: Buffer, size: number }} file
 * @returns {Promise<Result>}
 */
async function showPicture({ machine, path, options, title, takesImages }, { name, imageMime = '' }, { size }) {
  const text = `${title}: ${name}, ${showSize(size)}.`
  if (!takesImages) return `${text} This model cannot view images; machine_send_file shows it in the chat.`
  if (size > MAX_IMAGE_BYTES || !MODEL_IMAGE_TYPES.includes(imageMime)) {
    return `${text} To view it, make a PNG, JPEG or WebP copy under ${showSize(MAX_IMAGE_BYTES)}.`
  }
  const { bytes } = await readWhole(machine, path, MAX_IMAGE_BYTES, options)
  return { text, image: `data:${imageMime};base64,${bytes.toString('base64')}` }
}

/**
 * @param {Reading} reading
 * @param {BinaryType} type
 * @param {{ start: Buffer, size: number }} file
 * @returns {Promise<Result>}
 */
async function showBinary(reading, type, file) {
  if (type.imageMime) return showPicture(reading, type, file)
  const { machine, path, options, title } = reading
  const text = `${title}: ${type.name}, ${showSize(file.size)}.`
  if (type.formats) return `${text} ${await howToOpen(machine, path, type.formats, options.signal)}`
  if (type.signature) return `${text} It is not text; use a command to look inside.`
  return `${text} Use a command to look inside, or give encoding if it is text, such as UTF-16 without a BOM.`
}

module.exports = { showBinary }

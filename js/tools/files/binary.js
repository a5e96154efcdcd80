// What machine_read says of a file that is not text.
const { showSize } = require('../../text/amounts')
const { DAMAGE_FINDERS, sizeOfPicture } = require('../../text/picture')
const { readWhole } = require('./common')
const { howToOpen } = require('./documents')

/** @import { BinaryType } from '../../text/file-type' */
/** @import { Result } from '../types' */
/** @import { Reading } from './common' */

/** As base64 this stays under the 5 MB that the strictest providers take. */
const MAX_IMAGE_BYTES = 3.5 * 1024 * 1024
/** The strictest providers take no wider or higher picture. */
const MAX_IMAGE_SIDE = 8000

/**
 * @param {Reading} reading
 * @param {BinaryType} type
 * @param {{ start: Buffer, size: number }} file
 * @returns {Promise<Result>}
 */
async function showPicture({ machine, path, options, title, takesImages }, { name, imageMime = '' }, { start, size }) {
  const findDamage = DAMAGE_FINDERS[imageMime]
  const isShown = takesImages && findDamage && size <= MAX_IMAGE_BYTES
  const bytes = isShown ? (await readWhole(machine, path, MAX_IMAGE_BYTES, options)).bytes : start
  const pixels = sizeOfPicture(bytes)
  const text = `${title}: ${name}, ${pixels ? `${pixels.width} × ${pixels.height} pixels, ` : ''}${showSize(size)}.`
  if (!takesImages) return `${text} This model cannot view images; machine_send_file shows it in the chat.`
  if (pixels && Math.max(pixels.width, pixels.height) > MAX_IMAGE_SIDE) {
    return `${text} To view it, cut or scale a copy to at most ${MAX_IMAGE_SIDE} pixels a side.`
  }
  if (!isShown) return `${text} To view it, make a PNG, JPEG or WebP copy under ${showSize(MAX_IMAGE_BYTES)}.`
  const damage = pixels ? await findDamage(bytes) : 'its header gives no size'
  if (damage) return `${text} It is damaged, so it is not shown: ${damage}.`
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

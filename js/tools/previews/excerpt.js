// The start of a file, for a preview.
/** @import { Excerpt } from '../../..' */
const { headOf } = require('../../text/bounds')

const MAX_EXCERPT = 32_000

/**
 * @param {string} text
 * @returns {Excerpt}
 */
function excerptOfText(text) {
  return { size: Buffer.byteLength(text), text: headOf(text, MAX_EXCERPT), isCut: text.length > MAX_EXCERPT }
}

/**
 * A shell runs a file that has a NUL further down, so only the first line tells that it is not text. No legacy
 * encoding is tried: a lead byte would swallow the `|` or backtick after it, which a shell obeys.
 * @param {Uint8Array} head
 * @param {boolean} isCut
 * @returns {Excerpt}
 */
function excerptOfScript(head, isCut) {
  const lineEnd = head.indexOf(0x0a)
  const hasNul = head.subarray(0, lineEnd < 0 ? undefined : lineEnd).includes(0)
  const isUtf16 = hasNul && head[0] === 0xff && head[1] === 0xfe
  if (hasNul && !isUtf16) return {}
  return { text: new TextDecoder(isUtf16 ? 'utf-16le' : 'utf-8').decode(head, { stream: isCut }), isCut }
}

module.exports = { MAX_EXCERPT, excerptOfScript, excerptOfText }

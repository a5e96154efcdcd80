// Finds lines in a file of any size, by its bytes. A line ends with LF, CRLF or CR, as in a search.

/** @typedef {(offset: number, length: number) => Promise<Buffer>} ReadRange */

const [LF, CR] = Buffer.from('\n\r')
const BACKWARD_CHUNK_BYTES = 256 * 1024

/**
 * Passes over up to `count` lines.
 * @param {Buffer} chunk
 * @param {number} start
 * @param {number} count
 */
function skipIn(chunk, start, count) {
  let [at, skipped] = [start, 0]
  for (let lf = chunk.indexOf(LF, at), cr = chunk.indexOf(CR, at); skipped < count && (lf >= 0 || cr >= 0); skipped++) {
    at = (cr < 0 || (lf >= 0 && lf <= cr + 1) ? lf : cr) + 1
    if (lf >= 0 && lf < at) lf = chunk.indexOf(LF, at)
    if (cr >= 0 && cr < at) cr = chunk.indexOf(CR, at)
  }
  return { at, skipped }
}

/**
 * What follows the first `count` lines.
 * @param {AsyncIterable<Buffer>} chunks Not UTF-16.
 * @param {number} count
 * @param {{ lines: number }} passed Is given the number of lines left out, which is less if the file ends first.
 */
async function* afterLines(chunks, count, passed) {
  let [isAfterCr, isMidLine] = [false, false]
  for await (const chunk of chunks) {
    if (!chunk.length) continue
    const { at, skipped } = skipIn(chunk, isAfterCr && chunk[0] === LF ? 1 : 0, count - passed.lines)
    passed.lines += skipped
    isAfterCr = at === chunk.length && chunk[at - 1] === CR
    isMidLine = at < chunk.length && passed.lines < count
    if (passed.lines === count) yield chunk.subarray(at)
  }
  if (isMidLine) passed.lines++
}

/**
 * Where the last `count` lines start, reading nothing before them.
 * @param {ReadRange} read
 * @param {{ start: number, end: number, encoding: string }} text Where it is in the file.
 * @param {number} count
 * @returns {Promise<number | undefined>} Nothing if the file has no more lines than that.
 */
async function startOfLast(read, { start, end, encoding }, count) {
  const width = encoding.startsWith('UTF-16') ? 2 : 1
  const last = end - ((end - start) % width)
  for (let to = last, found = 0, following = 0; to > start;) {
    const from = Math.max(start, to - BACKWARD_CHUNK_BYTES)
    const chunk = await read(from, to - from)
    // The file has been cut short meanwhile.
    if (chunk.length < to - from) return undefined
    const hasLineEnd = chunk.includes(LF) || chunk.includes(CR)
    if (!hasLineEnd) following = 0
    for (let at = chunk.length - width; hasLineEnd && at >= 0; at -= width) {
      const unit = width === 1 ? chunk[at] : encoding === 'UTF-16LE' ? chunk.readUInt16LE(at) : chunk.readUInt16BE(at)
      const endsLine = unit === LF || (unit === CR && following !== LF)
      if (endsLine && from + at + width < end && ++found === count) return from + at + width
      following = unit
    }
    to = from
  }
  return undefined
}

module.exports = { afterLines, startOfLast }

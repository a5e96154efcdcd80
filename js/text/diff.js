// The lines that an edit changes. It starts from the known matches, so its work does not grow with the file.
/** @import { DiffLine } from '../..' */
const { headOf } = require('./bounds')

/** @typedef {{ text: string, starts: number[], oldText: string, newText: string }} Spans All with LF for a line end. */

const MAX_CHARS = 32_000
/** What a line costs besides its text, so that empty ones are bounded too. */
const LINE_CHARS = 16
/** How far a change's own line, and the one beside it, are shown. */
const REACH = 120
/** Past this many pairs of lines, those that both sides have are not looked for. */
const MAX_PAIRS = 40_000

/**
 * Narrows the matches to the part that differs. Models repeat the lines around it.
 * @param {Spans} spans
 */
function narrow({ starts, oldText, newText }) {
  const shorter = Math.min(oldText.length, newText.length)
  let [head, tail] = [0, 0]
  while (head < shorter && oldText[head] === newText[head]) head++
  while (head + tail < shorter && oldText.at(-1 - tail) === newText.at(-1 - tail)) tail++
  const [removed, added] = [oldText, newText].map((text) => text.slice(head, text.length - tail))
  return { starts: starts.map((start) => start + head), removed, added }
}

/** @param {string} text */
function countLineEnds(text) {
  let count = 0
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) === 0x0a) count++
  return count
}

/**
 * The line that leads up to `at`, and the one before it.
 * @param {string} text
 * @param {number} at
 */
function contextBefore(text, at) {
  const lines = text.slice(Math.max(0, at - REACH), at).replace(/^[\udc00-\udfff]/, '').split('\n')
  return { before: lines.slice(-2).join('\n'), isClipped: lines.length <= 2 && at > REACH }
}

/**
 * @param {string} text
 * @param {number} at
 */
function contextAfter(text, at) {
  const lines = headOf(text.slice(at, at + REACH + 1), REACH).split('\n')
  const isClipped = lines.length <= 2 && at + REACH < text.length
  return lines.slice(0, 2).join('\n') + (isClipped ? '…' : '')
}

/**
 * Matches whose contexts could share a line go into one hunk.
 * @param {Spans} spans
 * @returns {Generator<{ at: number, sides: string[] }>} The old and the new text, and where the old starts.
 */
function* hunksOf(spans) {
  const { text } = spans
  const { starts, removed, added } = narrow(spans)
  for (let index = 0; index < starts.length;) {
    const { before, isClipped } = contextBefore(text, starts[index])
    const at = starts[index] - before.length
    const between = [(isClipped ? '…' : '') + before]
    let end = starts[index++] + removed.length
    for (; index < starts.length; end = starts[index++] + removed.length) {
      const gap = text.slice(end, starts[index])
      if (gap.length > 2 * REACH || countLineEnds(gap) > 2) break
      between.push(gap)
    }
    between.push(contextAfter(text, end))
    yield { at, sides: [between.join(removed), between.join(added)] }
  }
}

/**
 * Pairs the lines that both sides have, by their longest common subsequence.
 * @param {string[]} olds
 * @param {string[]} news
 * @returns {DiffLine['sign'][]}
 */
function align(olds, news) {
  const width = news.length + 1
  const common = new Uint16Array(olds.length * news.length <= MAX_PAIRS ? (olds.length + 1) * width : 0)
  const from = (/** @type {number} */ i, /** @type {number} */ j) => common[i * width + j] ?? 0
  for (let i = common.length ? olds.length - 1 : -1; i >= 0; i--) {
    for (let j = news.length - 1; j >= 0; j--) {
      common[i * width + j] = olds[i] === news[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1))
    }
  }
  /** @type {DiffLine['sign'][]} */
  const signs = []
  for (let i = 0, j = 0; i < olds.length || j < news.length;) {
    const sign = olds[i] === news[j] ? ' ' : i < olds.length && from(i + 1, j) >= from(i, j + 1) ? '-' : '+'
    signs.push(sign)
    if (sign !== '+') i++
    if (sign !== '-') j++
  }
  return signs
}

/**
 * The first lines that fit, of which the last may end in the middle.
 * @param {string} text
 * @param {number} room
 */
function linesWithin(text, room) {
  const lines = headOf(text, room).split('\n')
  let left = room
  const over = lines.findIndex((line) => (left -= line.length + LINE_CHARS) < 0)
  if (over < 0) return { lines, isCut: false }
  return { lines: [...lines.slice(0, over), `${lines[over]}…`], isCut: true }
}

/**
 * @param {Spans} spans
 * @returns {{ diff: DiffLine[], isCut: boolean }} The changed lines, with one unchanged line on each side.
 */
function diffOf(spans) {
  /** @type {DiffLine[]} */
  const diff = []
  let [room, line, counted, growth] = [MAX_CHARS, 1, 0, 0]
  for (const { at, sides } of hunksOf(spans)) {
    if (room <= 0) return { diff, isCut: true }
    line += countLineEnds(spans.text.slice(counted, at))
    counted = at
    // Half for each side, so that a long removal cannot hide what is added.
    const [olds, news] = sides.map((side) => linesWithin(side, Math.max(room / 2, 8 * REACH)))
    const signs = align(olds.lines, news.lines)
    let [i, j] = [0, 0]
    for (const [index, sign] of signs.entries()) {
      const text = sign === '+' ? news.lines[j] : olds.lines[i]
      const isNearChange = [signs[index - 1], sign, signs[index + 1]].some((near) => near && near !== ' ')
      const offset = sign === '+' ? j + growth : i
      if (isNearChange && (text || sign !== ' ')) diff.push({ sign, line: line + offset, text })
      room -= text.length + LINE_CHARS
      if (sign !== '+') i++
      if (sign !== '-') j++
    }
    if (olds.isCut || news.isCut) return { diff, isCut: true }
    growth += j - i
  }
  return { diff, isCut: false }
}

module.exports = { diffOf }

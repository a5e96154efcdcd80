// Turns the text of an editor back into a file. A line that was left alone keeps its bytes, whatever they are.
const { decodeFile, encode, isUtf16, provesEncoding, runsOf, schemeOf } = require('./encoding')

/** @import { Choice, Scheme } from './encoding' */
/** @typedef {{ text: string, start: number, end: number, lineEnd: string, encoding: string }} Line */

const LINE_END = /\r\n|\r|\n/
const [LF, CR] = Buffer.from('\n\r')

/**
 * @param {Buffer} body Without the BOM.
 * @param {string[]} texts Its lines, decoded.
 * @param {Scheme} scheme
 * @returns {Line[]}
 */
function locateLines(body, texts, scheme) {
  const width = isUtf16(scheme.main) ? 2 : 1
  const [high, low] = scheme.main === 'UTF-16BE' ? [0, 1] : [1, 0]
  const unitAt = (/** @type {number} */ at) => (width === 1 ? body[at] : body[at + high] * 256 + body[at + low])
  const runs = [...runsOf(body, scheme)]
  let [at, run] = [0, 0]
  return texts.map((text) => {
    const start = at
    while (at < body.length && unitAt(at) !== LF && unitAt(at) !== CR) at += width
    const end = Math.min(at, body.length)
    const lineEnd = at >= body.length ? '' : unitAt(at) === LF ? '\n' : unitAt(at + width) === LF ? '\r\n' : '\r'
    at += lineEnd.length * width
    while (run < runs.length - 1 && runs[run].end <= start) run++
    return { text, start, end, lineEnd, encoding: runs[run].encoding }
  })
}

/**
 * For each new line: the old one with the same text, or else the one whose place it takes.
 * @param {Line[]} olds
 * @param {string[]} news
 * @returns {(Line | undefined)[]}
 */
function pairLines(olds, news) {
  const shorter = Math.min(olds.length, news.length)
  let [head, tail] = [0, 0]
  while (head < shorter && olds[head].text === news[head]) head++
  while (head + tail < shorter && olds.at(-1 - tail)?.text === news.at(-1 - tail)) tail++
  /** @type {Map<string, Line[]>} The last comes first. */
  const byText = new Map()
  for (const line of olds.slice(head, olds.length - tail).reverse()) {
    if (!byText.get(line.text)?.push(line)) byText.set(line.text, [line])
  }
  return news.map((text, index) => {
    if (index >= news.length - tail) return olds[index - news.length + olds.length]
    return (index >= head && byText.get(text)?.pop()) || (index < olds.length - tail ? olds[index] : undefined)
  })
}

/** @param {string[]} values */
function commonest(values) {
  const counts = new Map()
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1)
  return [...counts].sort((a, b) => b[1] - a[1]).map(([value]) => String(value)).at(0)
}

/**
 * @param {Buffer} old The whole file.
 * @param {string} text With any line ends.
 * @param {Choice} choice As the file was read.
 * @returns {{ bytes: Buffer } | { line: number, encoding: string }} Or the first line that its encoding cannot hold.
 */
function rewrite(old, text, choice) {
  const scheme = schemeOf(old, choice)
  const body = old.subarray(scheme.bomBytes)
  const olds = locateLines(body, decodeFile(old, choice).text.split(LINE_END), scheme)
  const usualEncoding = commonest(olds.filter((line) => provesEncoding(line.text)).map((line) => line.encoding))
  const usualEnd = commonest(olds.map((line) => line.lineEnd).filter(Boolean)) ?? '\n'
  const ends = new Map(['\n', '\r\n', '\r'].map((end) => [end, /** @type {Buffer} */ (encode(end, scheme.main))]))
  const news = text.split(LINE_END)
  const parts = [old.subarray(0, scheme.bomBytes)]
  for (const [index, line] of pairLines(olds, news).entries()) {
    const encoding = line && provesEncoding(line.text) ? line.encoding : usualEncoding ?? scheme.main
    const bytes = line?.text === news[index] ? body.subarray(line.start, line.end) : encode(news[index], encoding)
    if (!bytes) return { line: index + 1, encoding }
    parts.push(bytes)
    if (index < news.length - 1) parts.push(/** @type {Buffer} */ (ends.get(line?.lineEnd || usualEnd)))
  }
  return { bytes: Buffer.concat(parts) }
}

module.exports = { rewrite }

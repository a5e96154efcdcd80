// Finds a text in another in linear time. V8's `indexOf` can take the product of their lengths.

/** `indexOf` is given only this much, to skip what cannot start a match. */
const LEAD_CHARS = 8

/**
 * For each prefix of `text`, the length of the longest shorter prefix that it ends with (Knuth, Morris and Pratt).
 * @param {string} text
 */
function bordersOf(text) {
  const borders = new Uint32Array(text.length + 1)
  for (let end = 1, border = 0; end < text.length; end++) {
    const unit = text.charCodeAt(end)
    while (border && text.charCodeAt(border) !== unit) border = borders[border]
    if (text.charCodeAt(border) === unit) border++
    borders[end + 1] = border
  }
  return borders
}

/**
 * Where the first matches start. An empty `wanted` has none.
 * @param {string} text
 * @param {string} wanted
 * @param {{ limit: number, overlap?: boolean }} options `overlap`: a match may start inside the one before.
 */
function matchesOf(text, wanted, { limit, overlap }) {
  /** @type {number[]} */
  const starts = []
  if (!wanted || wanted.length > text.length) return starts
  const [lead, borders] = [wanted.slice(0, LEAD_CHARS), bordersOf(wanted)]
  for (let at = 0, matched = 0; at < text.length && starts.length < limit; at++) {
    if (!matched && (at = text.indexOf(lead, at)) < 0) break
    const unit = text.charCodeAt(at)
    while (matched && wanted.charCodeAt(matched) !== unit) matched = borders[matched]
    if (wanted.charCodeAt(matched) === unit) matched++
    if (matched < wanted.length) continue
    starts.push(at + 1 - matched)
    matched = overlap ? borders[matched] : 0
  }
  return starts
}

/**
 * Where the first match starts, or -1.
 * @param {string} text
 * @param {string} wanted
 */
const firstMatch = (text, wanted) => matchesOf(text, wanted, { limit: 1 })[0] ?? -1

module.exports = { firstMatch, matchesOf }

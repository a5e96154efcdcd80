// Says why an edit's old text is not in a file, in linear time.
const { counted } = require('./amounts')
const { firstMatch } = require('./matches')
const { DROP, lineAt, mapUnits } = require('./units')

/** As machine_read, grep, cat and editors show them. */
const LINE_NUMBER = /^ *-?\d+(?:\+?\t|→|: ?| ?\| ?)/gm
const BLANK = /[^\S\n]/
const UNSEEN = /[^\S\n]|[\p{Cf}\p{Mn}\0-\b]/u
/** @type {[RegExp, string][]} What compatibility decomposition leaves apart. */
const ALIKE = [
  [/["'`´‘’‚‛“”„‟′″«»「」『』]/, '"'], [/[\p{Pd}−]/u, '-'], [/[。·・]/, '.'], [/、/, ','], [/[【〔]/, '['],
  [/[】〕]/, ']'],
]
const [DASH, DOT] = Buffer.from('-.')
const BLANK_NAMES = /** @type {Record<string, string>} */ ({
  ' ': 'space', '\t': 'tab', '\u00a0': 'no-break space', '\u3000': 'full-width space',
})

/** Each unit's fold plus 2, or 0 until it is needed. */
const folds = new Int32Array(0x10000)

/** @param {string} character */
function fold(character) {
  if (UNSEEN.test(character)) return DROP
  const base = /^(.)[\p{Mn}.]*$/su.exec(character.normalize('NFKD'))?.[1] ?? character
  return (ALIKE.find(([like]) => like.test(character) || like.test(base))?.[1] ?? base.toLowerCase()).charCodeAt(0)
}

/**
 * The same for characters that a model may type for each other, and `DROP` for those that it may leave out.
 * @param {number} unit
 */
const foldAlone = (unit) => (folds[unit] ||= fold(String.fromCharCode(unit)) + 2) - 2

/**
 * One dash or dot may stand for several, as — does for -- and … for three dots.
 * @param {number} unit
 * @param {number} next
 */
function foldUnit(unit, next) {
  const own = foldAlone(unit)
  return (own === DASH || own === DOT) && next >= 0 && own === foldAlone(next) ? DROP : own
}

/**
 * Where in `text` the unit is that has `index` once it is folded, or the first of those that were merged into it.
 * @param {string} text
 * @param {number} index
 */
function unfold(text, index) {
  let at = 0
  for (let kept = 0; kept < index; at++) if (foldUnit(text.charCodeAt(at), text.charCodeAt(at + 1)) !== DROP) kept++
  while (at < text.length && foldAlone(text.charCodeAt(at)) === DROP) at++
  return at
}

/**
 * @param {string} text
 * @param {number} at
 */
function describeAt(text, at) {
  if (at >= text.length) return 'nothing'
  if (text[at] === '\n') return 'a line end'
  const point = Number(text.codePointAt(at))
  const code = `U+${point.toString(16).toUpperCase().padStart(4, '0')}`
  if (BLANK.test(text[at])) {
    let end = at
    while (text[end] === text[at]) end++
    const name = BLANK_NAMES[text[at]]
    return `${counted(end - at, name ?? 'space')}${name && point < 0x80 ? '' : ` (${code})`}`
  }
  const character = String.fromCodePoint(point)
  if (/\p{M}/u.test(character)) return `a combining mark (${code})`
  if (/\p{C}/u.test(character)) return `an invisible character (${code})`
  return point < 0x80 ? `\`${character}\`` : `\`${character}\` (${code})`
}

/**
 * Names the first difference from these two places on.
 * @param {string} text
 * @param {number} start
 * @param {string} wanted
 * @param {number} wantedStart
 */
function difference(text, start, wanted, wantedStart) {
  let same = 0
  while (wantedStart + same < wanted.length && text[start + same] === wanted[wantedStart + same]) same++
  // A run of one blank is counted from its start, and a pair of surrogates is one character.
  const [last, ours, theirs] = [text[start + same - 1], text[start + same], wanted[wantedStart + same]]
  if (same && /[\ud800-\udbff]/.test(last)) same--
  const isInRun = BLANK.test(last) && (last === ours || last === theirs)
  while (isInRun && same && text[start + same - 1] === last) same--
  const [at, wantedAt] = [start + same, wantedStart + same]
  return `Line ${lineAt(text, at)} has ${describeAt(text, at)} where old_text has ${describeAt(wanted, wantedAt)}`
}

/**
 * @param {string} text
 * @param {string} folded
 * @param {string} wanted
 */
function lookAlike(text, folded, wanted) {
  const found = firstMatch(folded, mapUnits(wanted, foldUnit))
  if (found < 0) return undefined
  let start = unfold(text, found)
  const lead = unfold(wanted, 0)
  if (lead && !text.endsWith(wanted.slice(0, lead), start)) {
    while (start && foldAlone(text.charCodeAt(start - 1)) === DROP) start--
    return difference(text, start, wanted, 0)
  }
  return difference(text, start, wanted, lead)
}

/**
 * All three texts have LF for their line ends.
 * @param {string} text
 * @param {{ oldText: string, newText: string }} edit
 */
function whyMissing(text, { oldText, newText }) {
  const folded = mapUnits(text, foldUnit)
  const alike = lookAlike(text, folded, oldText)
  if (alike) return `${alike}. Copy the file's own characters.`
  const unnumbered = oldText.replace(/\n-?\d+\+\t/g, '').replace(LINE_NUMBER, '')
  if (unnumbered !== oldText && firstMatch(folded, mapUnits(unnumbered, foldUnit)) >= 0) {
    return 'Leave out the line numbers, which are not in the file.'
  }
  const trimmed = oldText.trim()
  const [firstLine] = trimmed.split('\n', 1)
  const partial = firstLine === oldText ? -1 : firstMatch(text, firstLine)
  if (partial >= 0 && !text.startsWith(trimmed, partial)) {
    const where = difference(text, partial, trimmed, 0)
    return `Its first line is at line ${lineAt(text, partial)}, but what follows differs. ${where}.`
  }
  if (partial >= 0) return `Line ${lineAt(text, partial)} has it, but without the line ends around it.`
  if (newText.trim() && firstMatch(text, newText) >= 0) return 'new_text is there, so the edit may be done already.'
  return 'Read the file again and copy the text exactly.'
}

module.exports = { whyMissing }

// Reads a regular expression that is spelled for JavaScript or Python as the PCRE pattern that means the same.

/** @typedef {{ pattern: string, note: string }} Reading */

/** PCRE knows the general categories only by these short names. */
const CATEGORIES = new Map(Object.entries({
  Letter: 'L', Cased_Letter: 'L&', LC: 'L&', Uppercase_Letter: 'Lu', Lowercase_Letter: 'Ll', Titlecase_Letter: 'Lt',
  Modifier_Letter: 'Lm', Other_Letter: 'Lo', Mark: 'M', Nonspacing_Mark: 'Mn', Spacing_Mark: 'Mc', Enclosing_Mark: 'Me',
  Number: 'N', Decimal_Number: 'Nd', Letter_Number: 'Nl', Other_Number: 'No', Punctuation: 'P',
  Connector_Punctuation: 'Pc', Dash_Punctuation: 'Pd', Open_Punctuation: 'Ps', Close_Punctuation: 'Pe',
  Initial_Punctuation: 'Pi', Final_Punctuation: 'Pf', Other_Punctuation: 'Po', Symbol: 'S', Math_Symbol: 'Sm',
  Currency_Symbol: 'Sc', Modifier_Symbol: 'Sk', Other_Symbol: 'So', Separator: 'Z', Space_Separator: 'Zs',
  Line_Separator: 'Zl', Paragraph_Separator: 'Zp', Other: 'C', Control: 'Cc', Format: 'Cf', Private_Use: 'Co',
  Unassigned: 'Cn',
}))

const TOKEN = new RegExp([
  /\\Q.*?(?:\\E|$)/,
  /\\u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}/,
  /\\u[\da-fA-F]{4}|\\u\{[\da-fA-F]{1,8}\}|\\U[\da-fA-F]{8}/,
  /\\[pP]\{[\w= ]{1,64}\}/,
  /\[:\^?[a-z]{1,6}:\]/,
  /\\?./,
].map(({ source }) => source).join('|'), 'gs')

const CLASS_ESCAPE = /^\\(?:[dwsDWS]$|[pP]\{)/

/** @param {string} token */
function translateEscape(token) {
  if (/^\\[uU]./.test(token)) {
    const [first = 0, second] = (token.match(/[\da-f]+/gi) ?? []).map((digits) => parseInt(digits, 16))
    return `\\x{${(second ? Number(String.fromCharCode(first, second).codePointAt(0)) : first).toString(16)}}`
  }
  const [, letter, name] = /^\\([pP])\{(?:General_Category=|gc=|Is(?=[A-Z]))?(.+)\}$/.exec(token) ?? []
  return name ? `\\${letter}{${CATEGORIES.get(name) ?? name}}` : token
}

/**
 * In JavaScript `[^]` is any character. Elsewhere it opens a class without `]`, which the next bracket would close.
 * @param {string[]} rest The tokens after it.
 */
function standsAlone(rest) {
  const isWithoutBothBrackets = rest[0] === '[' && rest[1] === ']'
  return !isWithoutBothBrackets && rest.find((token) => token === '[' || token === ']') !== ']'
}

/**
 * Rewrites only what PCRE would refuse or could not mean, so a pattern that is meant for PCRE stays as it is.
 * @param {string} pattern
 */
function toPcre(pattern) {
  const [flagGroup = '', flags = ''] = /^\(\?([imsx]*u[imsx]*)\)/.exec(pattern) ?? []
  let result = flagGroup && `(*UCP)${flags === 'u' ? '' : flagGroup.replace('u', '')}`
  const tokens = pattern.slice(flagGroup.length).match(TOKEN) ?? []
  for (let at = 0, firstMember = -1; at < tokens.length; at++) {
    const [previous = '', token = '', next = ''] = [tokens[at - 1], tokens[at], tokens[at + 1]]
    const isInClass = firstMember >= 0
    if (!isInClass && token === '[' && next === '^' && tokens[at + 2] === ']' && standsAlone(tokens.slice(at + 3))) {
      result += '[\\s\\S]'
      at += 2
      continue
    }
    if (!isInClass && token === '[') firstMember = at + (next === '^' ? 2 : 1)
    else if (isInClass && token === ']' && at > firstMember) firstMember = -1
    const isFalseRange = isInClass && token === '-' && at > firstMember && next !== ']'
      && (CLASS_ESCAPE.test(previous) || CLASS_ESCAPE.test(next))
    result += isFalseRange ? '\\-' : translateEscape(token)
  }
  return result
}

/**
 * What lies between the slashes of a JavaScript literal, with its flags.
 * @param {string} typed
 */
function parseLiteral(typed) {
  const [, body, flags = ''] = /^\/(.+)\/([gimsu]{0,5})$/s.exec(typed) ?? []
  if (!body || new Set(flags).size < flags.length) return undefined
  let isInClass = false
  for (const token of body.match(/\\?./gs) ?? []) {
    if (token === '\\' || (token === '/' && !isInClass)) return undefined
    if (token === '[' || token === ']') isInClass = token === '['
  }
  return { body, flags, pattern: (flags.includes('i') ? '(?i)' : '') + toPcre(body) }
}

/**
 * The ways to read a pattern, likeliest first. Slashes and quotes may be the very text that is wanted, so the reading
 * without them is only for when the other finds nothing.
 * @param {string} typed
 * @returns {[Reading, ...Reading[]]}
 */
function readingsOf(typed) {
  const reading = (/** @type {string} */ pattern) =>
    ({ pattern, note: pattern === typed ? '' : `[pattern was read as ${pattern}]` })
  const asWritten = reading(toPcre(typed))
  const literal = parseLiteral(typed)
  // No line has a slash before its start or after its end.
  if (literal && /^\^|[^\\]\$$/.test(literal.body)) return [reading(literal.pattern)]
  // `/tmp/` and `/bin/su` are paths.
  if (literal && /[gi]/.test(literal.flags)) return [asWritten, reading(literal.pattern)]
  const rawString = /^r("""|'''|"|')(.+)\1$/s.exec(typed)?.[2]
  return rawString ? [asWritten, reading(toPcre(rawString))] : [asWritten]
}

/**
 * Why a pattern that is valid as it stands may not mean what its writer did.
 * @param {string} typed
 * @returns {Generator<string>}
 */
function* doubtsAbout(typed) {
  const tokens = typed.match(/\\?./gs) ?? []
  const has = (/** @type {RegExp} */ shape) => tokens.some((token) => shape.test(token))
  if (parseLiteral(typed) && readingsOf(typed).length === 1 && readingsOf(typed)[0].pattern.startsWith('/')) {
    yield '[The slashes in pattern were searched for as text. Leave them out if they only delimit it.]'
  }
  if (has(/^(?:\n|\\n)$/)) yield '[pattern is matched against each line, without its end.]'
  if (has(/^\\\|$/)) yield String.raw`[\| is a literal bar. For "or", write | alone.]`
  if (has(/^\\<$/) && has(/^\\>$/)) yield String.raw`[\< and \> are literal. For the edge of a word, write \b.]`
  if (has(/^\\[wb]$/) && /\P{ASCII}/u.test(typed) && !/^\(\*UCP\)/.test(toPcre(typed))) {
    yield String.raw`[\w and \b know only ASCII, unless pattern starts with (*UCP).]`
  }
}

module.exports = { doubtsAbout, readingsOf }

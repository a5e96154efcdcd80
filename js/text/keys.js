// The notation for what is typed into a terminal: text, with named keys such as <Enter> and <C-c>.
/* eslint-disable no-control-regex -- control characters are the subject here */

/** What xterm sends for each key. Of several names, the first is the one that is shown. */
const KEYS = Object.entries({
  'Enter Return CR': '\r',
  'Tab': '\t',
  'Esc Escape': '\x1b',
  'Backspace BS': '\x7f',
  'Up': '\x1b[A',
  'Down': '\x1b[B',
  'Right': '\x1b[C',
  'Left': '\x1b[D',
  'Home': '\x1b[H',
  'End': '\x1b[F',
  'S-Tab Shift-Tab': '\x1b[Z',
  'Delete': '\x1b[3~',
  'PageUp PgUp': '\x1b[5~',
  'PageDown PgDn': '\x1b[6~',
  ...Object.fromEntries(['OP', 'OQ', 'OR', 'OS', '[15~', '[17~', '[18~', '[19~', '[20~', '[21~', '[23~', '[24~']
    .map((code, index) => [`F${index + 1}`, `\x1b${code}`])),
  'Space': ' ',
  'lt': '<',
}).map(([names, sent]) => ({ names: names.split(' '), sent }))

const SENT_BY_NAME = new Map(KEYS.flatMap(({ names, sent }) => names.map((name) => [name.toLowerCase(), sent])))
const NAME_BY_SENT = new Map(KEYS.map(({ names, sent }) => [sent, names[0]]))
const CONTROL_KEY = /^(?:c|ctrl|control)-([@-_a-z])$/
/** Input that is nothing but one of these means the key, however it is spelled. */
const LONE_CONTROL_KEY = /^(?:\^([CDZ])|(?:C|[Cc]trl|CTRL)[-+]([A-Za-z])|\\(?:x|u00)([01][\da-fA-F]))$/
const NAMED = /<([^<>\s]{1,12})>/g
const NOT_A_CHARACTER = /\x1b(?:\[(?:[A-DFHZ]|\d{1,2}~)|O[P-S])|[\x00-\x1f\x7f]/
const SHOWN_BY_NAME = new RegExp(`${NOT_A_CHARACTER.source}|<(?=([^<>\\s]{1,12})>)`, 'g')

/** @param {string} letter */
const withControl = (letter) => String.fromCharCode(letter.charCodeAt(0) & 0x1f)

/** @param {string} name */
function sentFor(name) {
  const usual = name.toLowerCase().replace('+', '-')
  const [, letter] = CONTROL_KEY.exec(usual) ?? []
  return letter ? withControl(letter) : SENT_BY_NAME.get(usual)
}

/**
 * The characters that a keyboard would send. A line break is Enter, and brackets around no key's name are text.
 * @param {string} input
 */
function parseKeys(input) {
  const [isLone, afterCaret, letter = afterCaret, hex] = LONE_CONTROL_KEY.exec(input) ?? []
  if (isLone) return letter ? withControl(letter) : String.fromCharCode(parseInt(hex, 16))
  return input.replace(/\r?\n/g, '\r').replace(NAMED, (text, name) => sentFor(name) ?? text)
}

/**
 * The notation for these characters, on one line, in which text cannot pass for a key.
 * @param {string} keys
 */
const showKeys = (keys) => keys.replace(SHOWN_BY_NAME, (sent, bracketed) => {
  if (bracketed) return sentFor(bracketed) ? '<lt>' : '<'
  if (NAME_BY_SENT.has(sent)) return `<${NAME_BY_SENT.get(sent)}>`
  if (sent.length > 1) return `<Esc>${sent.slice(1)}`
  return `<C-${String.fromCharCode(sent.charCodeAt(0) | 0x40).toLowerCase()}>`
})

/**
 * Splits keys where a person would pause. Programs take Esc and what follows it at once for a single key, and discard
 * what follows Ctrl-C at once.
 * @param {string} keys
 */
const splitAtPauses = (keys) => keys.split(/(?<=\x03|\x1b(?!\[|O[P-S]))/)

/**
 * Full-screen programs ask for this other form of the cursor keys.
 * @param {string} keys
 */
const withApplicationCursorKeys = (keys) => keys.replace(/\x1b\[(?=[A-DFH])/g, '\x1bO')

/**
 * The text after the last key that is not a character.
 * @param {string} keys
 */
const finalTextOf = (keys) => keys.split(NOT_A_CHARACTER).at(-1) ?? ''

module.exports = { finalTextOf, parseKeys, showKeys, splitAtPauses, withApplicationCursorKeys }

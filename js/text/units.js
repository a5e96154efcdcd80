// Passes over a text's UTF-16 units that stay quick on megabytes.

const [LF, CR] = Buffer.from('\n\r')
const DROP = -1

/**
 * `replace` would take ten times the time and memory where it has millions of matches.
 * @param {string} text
 * @param {(unit: number, next: number) => number} change Gives the unit to put in its place, or `DROP`.
 */
function mapUnits(text, change) {
  const units = new Uint16Array(text.length)
  let length = 0
  for (let at = 0; at < text.length; at++) {
    const unit = change(text.charCodeAt(at), text.charCodeAt(at + 1))
    if (unit !== DROP) units[length++] = unit
  }
  return Buffer.from(units.buffer, 0, 2 * length).toString('utf16le')
}

/**
 * With LF for each CRLF and CR.
 * @param {string} text
 */
function withLf(text) {
  if (!text.includes('\r')) return text
  return mapUnits(text, (unit, next) => (unit !== CR ? unit : next === LF ? DROP : LF))
}

/**
 * @param {string} text With LF.
 * @param {number} index
 */
function lineAt(text, index) {
  let line = 1
  for (let at = 0; at < index; at++) if (text.charCodeAt(at) === LF) line++
  return line
}

module.exports = { DROP, lineAt, mapUnits, withLf }

// Reduces the output of a command without a terminal to the text that its colours and redraws would leave. Unlike
// screen.js, it knows no width and no height, and keeps every line.

/* eslint-disable no-control-regex -- control characters are the subject here */
const CONTROL_SEQUENCE = /\x1b\[([0-?]*)[ -/]*([@-~])/
const TITLE_OR_LINK = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?/
const OTHER_ESCAPE = /\x1b[ -/]*[0-~]/
const CONTROL = /[\x00-\x08\x0a-\x1f\x7f]/
const CONTROL_BESIDES_LINE_END = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)/
/** All but those that programs print for a terminal: bell, backspace, tab, line ends, form feed, shifts and escape. */
const BINARY_CONTROL = /[\x00-\x06\x10-\x1a\x1c-\x1f\x7f]/
const TEXT = /([^\x00-\x08\x0a-\x1f\x7f]+)/y
/* eslint-enable no-control-regex */
const TOKEN = new RegExp(
  [CONTROL_SEQUENCE, TITLE_OR_LINK, OTHER_ESCAPE, CONTROL, TEXT].map(({ source }) => source).join('|'), 'gy')

/** Text written from the start of a line replaces the whole line, as a redraw means to. */
class Transcript {
  /** @type {string[][]} Each in the pieces that were written, since a backspace would copy a joined line. */
  lines = [[]]
  row = 0
  isAtLineStart = true
  hidesText = false

  /** @param {string[]} pieces */
  replaceLine(pieces) {
    if (!this.hidesText) this.hidesText = !pieces.join('').startsWith(this.lines[this.row].join('').trimEnd())
    this.lines[this.row] = pieces
  }

  /** @param {string} text */
  write(text) {
    if (this.isAtLineStart) this.replaceLine([text])
    else this.lines[this.row].push(text)
    this.isAtLineStart = false
  }

  backspace() {
    const pieces = this.lines[this.row]
    const rest = pieces.pop()?.slice(0, -1)
    if (rest) pieces.push(rest)
    this.hidesText = true
  }

  /** @param {number} rows */
  moveDown(rows) {
    this.row = Math.max(0, Math.min(this.row + rows, this.lines.length - 1))
    this.isAtLineStart = true
  }

  /** @param {string} character */
  control(character) {
    if (character === '\r') this.isAtLineStart = true
    if (character === '\b' && !this.isAtLineStart) this.backspace()
    // It separates the names of `find -print0`. In UTF-16 it follows a CR, where it is no redraw.
    if (character === '\0') {
      this.isAtLineStart = false
      this.write('␀')
    }
    if (character !== '\n') return
    if (this.row === this.lines.length - 1) this.lines.push([])
    this.moveDown(1)
  }

  /**
   * @param {string} command The sequence's last letter.
   * @param {number} count
   */
  sequence(command, count) {
    if (command === 'A' || command === 'F') this.moveDown(-(count || 1))
    if (command === 'B' || command === 'E') this.moveDown(count || 1)
    if (command === 'G' && count <= 1) this.isAtLineStart = true
    if (command === 'K' && (count > 0 || this.isAtLineStart)) this.replaceLine([])
  }
}

/**
 * Removes colour codes and all but the last drawing of a progress bar, and tells what else was lost.
 * @param {string} output
 */
function draw(output) {
  if (!CONTROL_BESIDES_LINE_END.test(output)) {
    return { text: output.replaceAll('\r\n', '\n').trimEnd(), hidesText: false, isBinary: false }
  }
  const transcript = new Transcript()
  for (const [token, parameters, command, text] of output.matchAll(TOKEN)) {
    if (text) transcript.write(text)
    else if (command) transcript.sequence(command, parseInt(parameters) || 0)
    else if (TITLE_OR_LINK.test(token)) transcript.hidesText = true
    else transcript.control(token)
  }
  const text = transcript.lines.map((pieces) => pieces.join('')).join('\n').trimEnd()
  return { text, hidesText: transcript.hidesText, isBinary: BINARY_CONTROL.test(output) }
}

/** @param {string} output */
const finalText = (output) => draw(output).text

module.exports = { draw, finalText }

// Reduces the output of a command without a terminal to the text that its colours and redraws would leave. Unlike
// screen.js, it knows no width and no height, and keeps every line.

/* eslint-disable no-control-regex -- control characters are the subject here */
const CONTROL_SEQUENCE = /\x1b\[([0-?]*)[ -/]*([@-~])/
const TITLE_OR_LINK = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?/
const OTHER_ESCAPE = /\x1b[ -/]*[0-~]/
const CONTROL = /[\x00-\x08\x0a-\x1f\x7f]/
const CONTROL_BESIDES_LINE_END = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)/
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

  /** @param {string} text */
  write(text) {
    if (this.isAtLineStart) this.lines[this.row] = [text]
    else this.lines[this.row].push(text)
    this.isAtLineStart = false
  }

  backspace() {
    const pieces = this.lines[this.row]
    const rest = pieces.pop()?.slice(0, -1)
    if (rest) pieces.push(rest)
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
    if (command === 'K' && (count > 0 || this.isAtLineStart)) this.lines[this.row] = []
  }
}

/**
 * Removes colour codes and all but the last drawing of a progress bar.
 * @param {string} output
 */
function finalText(output) {
  if (!CONTROL_BESIDES_LINE_END.test(output)) return output.replaceAll('\r\n', '\n').trimEnd()
  const transcript = new Transcript()
  for (const [token, parameters, command, text] of output.matchAll(TOKEN)) {
    if (text) transcript.write(text)
    else if (command) transcript.sequence(command, parseInt(parameters) || 0)
    else transcript.control(token)
  }
  return transcript.lines.map((pieces) => pieces.join('')).join('\n').trimEnd()
}

module.exports = { finalText }

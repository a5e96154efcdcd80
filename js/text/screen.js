// Draws a terminal's output with xterm.js, and reads the result as text. The output is not trusted: drawing it takes
// bounded time and memory, in short steps, and can make the terminal send nothing but fixed reports.
const { setImmediate: nextTurn } = require('node:timers/promises')
const { createSequence } = require('../sequence')
const { gapLine } = require('./output')

/** @import { IBuffer, IMarker, Terminal } from '@xterm/headless' */
/** @import { Capped } from '../..' */

const MAX_COLUMNS = 250
const MAX_ROWS = 100
const SCROLLBACK_ROWS = 1000
/** The costliest sequences take some 10 ms for this much. */
const SLICE_BYTES = 128
const STEP_MS = 5
/** For what was seen, and again for what is new. A whole log of ordinary output takes a tenth of it. */
const BUDGET_MS = 2000
const MAX_REPLIES = 256
/** The terminal's model, its status and the cursor's position: no text of the program's choice, and no Enter. */
// eslint-disable-next-line no-control-regex
const HARMLESS_REPLY = /^\x1b\[(?:[?>][\d;]+c|0n|\??\d+;\d+R)$/
const SCROLLED_AWAY = '[... earlier lines have scrolled away ...]'
const CANCEL_SEQUENCE = '\x18'

/** All screens together take one step in each turn of the event loop. */
const inTurn = createSequence()

/**
 * xterm.js loops or allocates as often as these sequences say. No program needs more than the screen has room for.
 * @param {Terminal} terminal
 */
function ignoreCostlySequences(terminal) {
  const { parser, rows, cols } = terminal
  for (const [final, limit] of Object.entries({ L: rows, M: rows, S: rows, T: rows, I: cols, Z: cols, b: cols })) {
    parser.registerCsiHandler({ final }, ([count]) => Number(count) > limit)
  }
  // Repeating a cell of combining marks multiplies them, each time.
  parser.registerCsiHandler({ final: 'b' }, () => {
    const { active } = terminal.buffer
    const { cursorX, cursorY, baseY } = active
    const line = active.getLine(baseY + cursorY)
    return [0, 1, 2].some((back) => Number(line?.getCell(cursorX - back)?.getChars().length) > 2)
  })
  // Each hyperlink would leave a marker, which every scroll then visits.
  parser.registerOscHandler(8, () => true)
}

/**
 * @param {IBuffer} buffer
 * @param {number} row
 */
const textAt = (buffer, row) => buffer.getLine(row)?.translateToString(true) ?? ''

/**
 * The row on which the line that runs through `row` starts.
 * @param {IBuffer} buffer
 * @param {number} row
 */
function lineStart(buffer, row) {
  while (row > 0 && buffer.getLine(row)?.isWrapped) row--
  return row
}

/**
 * The lines from the row `start` to the one that runs through `last`. What only the width has broken is one line.
 * @param {IBuffer} buffer
 * @param {number} start
 * @param {number} [last]
 */
function linesIn(buffer, start, last = Infinity) {
  const lines = [textAt(buffer, start)]
  for (let row = start + 1; row < buffer.length; row++) {
    if (buffer.getLine(row)?.isWrapped) lines[lines.length - 1] += textAt(buffer, row)
    else if (row <= last) lines.push(textAt(buffer, row))
    else break
  }
  return lines.map((line) => line.trimEnd())
}

/**
 * The rows that are on the screen.
 * @param {IBuffer} buffer
 */
function rowsOf(buffer) {
  const { baseY, length } = buffer
  return Array.from({ length: length - baseY }, (_, row) => textAt(buffer, baseY + row).trimEnd())
}

class Screen {
  /** Whether some output could not be drawn. */
  isIncomplete = false
  /** Whether anything was drawn since `markSeen`. */
  hasChanged = false
  #size
  #terminal
  #spentMs = 0
  /** @type {{ text: string, isStale: boolean }[]} */
  #replies = []
  #replyCount = 0
  /**
   * The normal buffer at `markSeen`. It has no anchor for as long as a full-screen program has covered it since.
   * @type {{ rows: string[], cursorRow: number, hasAnchor: boolean, above?: IMarker } | undefined}
   */
  #seen

  /** @param {{ columns: number, rows: number }} size */
  constructor({ columns, rows }) {
    this.#size = { cols: Math.min(columns, MAX_COLUMNS), rows: Math.min(rows, MAX_ROWS) }
    this.#terminal = this.#createTerminal()
  }

  #createTerminal() {
    const { Terminal } = require('@xterm/headless')
    const { Unicode11Addon } = require('@xterm/addon-unicode11')
    const options = { ...this.#size, scrollback: SCROLLBACK_ROWS, allowProposedApi: true }
    const terminal = new Terminal({ ...options, logLevel: 'off' })
    terminal.loadAddon(new Unicode11Addon())
    terminal.unicode.activeVersion = '11'
    ignoreCostlySequences(terminal)
    terminal.onData((text) => {
      if (HARMLESS_REPLY.test(text) && this.#replies.length < MAX_REPLIES) this.#replies.push({ text, isStale: false })
    })
    terminal.onLineFeed(() => this.#replies.forEach((reply) => (reply.isStale = true)))
    terminal.buffer.onBufferChange(() => this.#anchor())
    terminal.parser.registerEscHandler({ final: 'c' }, () => {
      this.#seen = undefined
      return false
    })
    return terminal
  }

  /** Follows the row above what was seen, as scrolling moves it. Only the active buffer takes a marker. */
  #anchor() {
    const { type, baseY, cursorY } = this.#terminal.buffer.active
    if (!this.#seen || this.#seen.hasAnchor || type !== 'normal') return
    this.#seen.hasAnchor = true
    if (baseY > 0) this.#seen.above = this.#terminal.registerMarker(-cursorY - 1)
  }

  /** @param {Uint8Array} slice */
  #drawSlice(slice) {
    try {
      // After input, xterm.js parses at once. From its timer, an exception would end the bot.
      this.#terminal.input('')
      this.#terminal.write(slice)
    } catch {
      // The result says that the screen is incomplete.
      this.#terminal = this.#createTerminal()
      this.#seen = undefined
      this.isIncomplete = true
    }
  }

  /** @param {Uint8Array} bytes */
  async draw(bytes) {
    this.hasChanged ||= bytes.length > 0
    let at = 0
    while (at < bytes.length && this.#spentMs < BUDGET_MS) {
      await inTurn(() => {
        const start = performance.now()
        do this.#drawSlice(bytes.subarray(at, (at += SLICE_BYTES)))
        while (at < bytes.length && performance.now() - start < STEP_MS)
        this.#spentMs += performance.now() - start
        return nextTurn()
      })
    }
    this.isIncomplete ||= at < bytes.length
  }

  /**
   * Draws a job's log, with a line for its gap.
   * @param {Capped<Uint8Array>} output
   */
  async drawCapped({ head, omitted, tail }) {
    await this.draw(head)
    if (omitted) await this.draw(Buffer.from(`${CANCEL_SEQUENCE}\r\n${gapLine(omitted)}\r\n`))
    await this.draw(tail)
  }

  /**
   * The answers to the queries that were drawn since the last call.
   * @param {{ late?: boolean }} [options] `late`: a program that has printed another line since no longer waits.
   */
  takeReplies({ late } = {}) {
    const awaited = this.#replies.splice(0).filter(({ isStale }) => !late || !isStale)
    const due = awaited.slice(0, MAX_REPLIES - this.#replyCount)
    this.#replyCount += due.length
    return due.map(({ text }) => text).join('')
  }

  /** From now on, `read` leaves out what has been drawn so far. Its queries are not answered. */
  markSeen() {
    const { normal } = this.#terminal.buffer
    this.#seen = { rows: rowsOf(normal), cursorRow: normal.cursorY, hasAnchor: false }
    this.#anchor()
    this.hasChanged = false
    this.#replies = []
    this.#spentMs = 0
  }

  get isFullScreen() {
    return this.#terminal.buffer.active.type === 'alternate'
  }

  get wantsApplicationCursorKeys() {
    return this.#terminal.modes.applicationCursorKeysMode
  }

  /** A program that waits for keys has usually left the cursor after a prompt. One that works has finished its line. */
  get seemsToWait() {
    return this.isFullScreen || this.#terminal.buffer.active.cursorX > 0
  }

  /**
   * The line with the cursor, and those before it.
   * @param {number} count
   */
  linesToCursor(count) {
    const { active } = this.#terminal.buffer
    const row = active.baseY + active.cursorY
    let start = lineStart(active, row)
    for (let found = 1; found < count && start > 0; found++) start = lineStart(active, start - 1)
    return linesIn(active, start, row)
  }

  /**
   * From the first line that differs from what was seen, or the line that the cursor was on.
   * @param {boolean} whole
   */
  #newLines(whole) {
    const { normal } = this.#terminal.buffer
    const { rows = [], cursorRow = 0, above, hasAnchor = true } = (whole ? undefined : this.#seen) ?? {}
    if (!hasAnchor) return []
    const top = above?.isDisposed === false ? above.line + 1 : 0
    if (top === 0 && normal.baseY >= SCROLLBACK_ROWS) return [SCROLLED_AWAY, ...linesIn(normal, 0)]
    const changed = rows.findIndex((text, row) => text !== textAt(normal, top + row).trimEnd())
    const hasMoved = normal.baseY + normal.cursorY !== top + cursorRow
    if (rows.length > 0 && changed < 0 && !hasMoved) return []
    return linesIn(normal, lineStart(normal, top + (changed < 0 ? cursorRow : Math.min(changed, cursorRow))))
  }

  /**
   * What is new. `fullScreen` is all that a full-screen program shows, and where its cursor is.
   * @param {{ whole?: boolean }} [options] `whole`: also what was seen.
   * @returns {{ lines: string, fullScreen?: { text: string, row: number, column: number } }}
   */
  read({ whole = false } = {}) {
    if (!this.hasChanged && !whole) return { lines: '' }
    const lines = this.#newLines(whole).join('\n').replace(/^\n+/, '').trimEnd()
    if (!this.isFullScreen) return { lines }
    const { alternate } = this.#terminal.buffer
    const text = rowsOf(alternate).join('\n').trimEnd()
    return { lines, fullScreen: { text, row: alternate.cursorY + 1, column: alternate.cursorX + 1 } }
  }
}

module.exports = { Screen }

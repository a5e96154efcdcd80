// Keeps what the model is sent small, and safe for ChatLuna's tokenizer, which runs on the event loop.
const { joinOutput, uncapped } = require('./output')

/** @import { Capped } from '../..' */

const MAX_RESULT_BYTES = 32_000
/** What a tool may fill with lines, leaving room for its own remarks. */
const MAX_PAGE_BYTES = 24_000
const MAX_LINE_CHARS = 2000

/** The tokenizer takes quadratic time on a run of letters, symbols or spaces: about 70 ms for 1,000 bytes. */
const LONG_RUN = /[\p{L}\p{M}]{65,}|[^\s\p{L}\p{N}]{65,}|\s{65,}/gu
const RUN_BUDGET = 2000 ** 2
const CUT_RUN_CHARS = 32
/** A row's tab and line end may add two to a run. */
const NEARLY_LONG_RUN = /[\p{L}\p{M}]{63,}|[^\s\p{L}\p{N}]{63,}|\s{63,}/gu
const SHORT_ROW = /.{60}(?=.)/gsu
/** Leaves room for a line number, and ends on a whole character. */
const ROW = /.{1,1950}[\udc00-\udfff]?/gs
/** The tokenizer throws on these, which would end the turn. */
const SPECIAL_TOKEN = /<\|(?=(?:endoftext|endofprompt|fim_prefix|fim_middle|fim_suffix)\|>)/g

/**
 * The first `length` UTF-16 units, without half a character.
 * @param {string} text
 * @param {number} length
 */
const headOf = (text, length) => text.slice(0, length).replace(/[\ud800-\udbff]$/, '')

/**
 * Cuts the middle out of a line that is too long.
 * @param {string} line
 * @param {number} [maxChars]
 */
function clipLine(line, maxChars = MAX_LINE_CHARS) {
  if (line.length <= maxChars) return line
  const head = headOf(line, Math.floor(maxChars / 2))
  const tail = line.slice(-Math.floor(maxChars / 4)).replace(/^[\udc00-\udfff]/, '')
  return `${head}[... ${line.length - head.length - tail.length} characters cut ...]${tail}`
}

/**
 * As many of the first lines as fit.
 * @param {string[]} lines
 * @param {number} maxBytes
 */
function firstLines(lines, maxBytes) {
  let room = maxBytes
  const count = lines.findIndex((line) => (room -= Buffer.byteLength(line) + 1) < 0)
  return count < 0 ? lines : lines.slice(0, count)
}

/** @param {string[]} lines */
const sizeOf = (lines) => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0)

/**
 * Clips long lines, then widens the gap by whole lines until the rest fits.
 * @param {Capped} output
 * @param {number} maxBytes
 * @returns {Capped}
 */
function keepEnds({ head, omitted, tail }, maxBytes) {
  const before = (omitted ? head : head + tail).split('\n')
  const original = omitted ? [...before, ...tail.split('\n')] : before
  const lines = original.map((line) => clipLine(line))
  const fits = sizeOf(lines) <= maxBytes
  if (fits && !omitted) return uncapped(lines.join('\n'))
  const first = firstLines(lines.slice(0, before.length), fits ? maxBytes : maxBytes / 3)
  const rest = lines.slice(omitted ? before.length : first.length)
  const last = firstLines(rest.reverse(), maxBytes - sizeOf(first)).reverse()
  const dropped = original.slice(first.length, lines.length - last.length)
  return { head: first.join('\n'), omitted: omitted + sizeOf(dropped), tail: last.join('\n') }
}

/** @param {string} text */
function cutCostlyRuns(text) {
  let budget = RUN_BUDGET
  return text.replace(LONG_RUN, (run) => {
    const cost = Buffer.byteLength(run) ** 2
    if (cost <= budget) {
      budget -= cost
      return run
    }
    const head = headOf(run, CUT_RUN_CHARS)
    return `${head}[... ${run.length - head.length} characters cut ...]`
  })
}

/**
 * Gives a function that splits the lines of one result into rows, of which `forModel` cuts nothing.
 * @returns {(line: string) => string[]}
 */
function lineWrapper() {
  let budget = RUN_BUDGET * 0.9
  /** @param {string} run */
  function keepOrBreak(run) {
    const cost = (Buffer.byteLength(run) + 2) ** 2
    if (cost > budget) return run.replace(SHORT_ROW, '$&\n')
    budget -= cost
    return run
  }
  return (line) => (line.match(ROW) ?? ['']).flatMap((row) => row.replace(NEARLY_LONG_RUN, keepOrBreak).split('\n'))
}

/**
 * The last step for any text that goes to the model.
 * @param {string} text
 */
function forModel(text) {
  return cutCostlyRuns(joinOutput(keepEnds(uncapped(text), MAX_RESULT_BYTES))).replace(SPECIAL_TOKEN, '<\\|')
}

module.exports = {
  MAX_LINE_CHARS, MAX_PAGE_BYTES, MAX_RESULT_BYTES, clipLine, firstLines, forModel, headOf, keepEnds, lineWrapper,
}

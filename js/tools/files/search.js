const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../errors')
const { MAX_CONTEXT_LINES } = require('../../service/machine/files')
const { doubtAboutGlob, readGlobs } = require('../../text/glob-lists')
const { mayBePadded } = require('../../text/look-alike')
const { doubtsAbout, readingsOf } = require('../../text/regex-dialects')
const parameters = require('../parameters')
const { showResult } = require('./search-result')

/** @import { SearchResult } from '../../..' */

/** The runner takes no more bytes than this. */
const MAX_PATTERN_CHARS = 4096
const PADDING_ADVICE = '[There may be no space beside the Chinese characters. '
  + 'In its place, put * in a glob, or \\s* in a pattern.]'

/**
 * A pattern that is not valid is mostly plain text, or a glob.
 * @param {unknown} error
 * @param {string} typed
 */
function withRemedy(error, typed) {
  if (!isEnvironmentError(error, 'INVALID') || !error.message.includes('the pattern is not valid')) return error
  const remedy = /^\*[.*]/.test(typed)
    ? 'To find files by name, use glob.'
    : String.raw`To find one of ( ) [ { * + ? \ as text, put \ before it.`
  return environmentError('INVALID', `${error.message}. ${remedy}`)
}

/**
 * Tries a pattern's readings in turn, while they find nothing.
 * @param {string | undefined} typed
 * @param {(pattern: string | undefined) => Promise<SearchResult>} search
 */
async function searchAsMeant(typed, search) {
  if (typed === undefined) return { result: await search(undefined), notes: [] }
  const [first, second] = readingsOf(typed)
  const result = await search(first.pattern).catch((error) => Promise.reject(withRemedy(error, typed)))
  if (!second) return { result, notes: [first.note] }
  if (result.matches.length || result.stoppedBy) {
    return { result, notes: [`[pattern was taken as written. If you meant ${second.pattern} then give that.]`] }
  }
  return { result: await search(second.pattern), notes: ['[Nothing matched pattern as written.]', second.note] }
}

module.exports = parameters.defineTool({
  name: 'machine_search',
  description: 'Find files by glob, or lines by regular expression.',
  parameters: {
    path: parameters.path().optional(),
    glob: parameters.text(MAX_PATTERN_CHARS).optional().describe('*.csv or src/**/*.js'),
    pattern: parameters.text(MAX_PATTERN_CHARS).optional().describe('PCRE; (?i) ignores case'),
    context: parameters.within(z.number().int(), 0).optional(),
  },
  async run({ path = '.', glob: typedGlob, pattern: typed, context = 0 }, { permit }) {
    const { glob, exclude, note } = readGlobs(typedGlob ?? '')
    const request = {
      path,
      glob,
      exclude,
      globIgnoresCase: true,
      skipIgnored: true,
      context: Math.min(context, MAX_CONTEXT_LINES),
      totals: true,
    }
    const { result, notes } = await permit.read(path, (machine, options) =>
      searchAsMeant(typed, (pattern) => machine.search({ ...request, pattern }, options)))
    notes.push(note)
    if (context > request.context) notes.push(`[context is at most ${MAX_CONTEXT_LINES} lines.]`)
    if (!result.matches.length) {
      notes.push(doubtAboutGlob(typedGlob ?? '', !typed), ...doubtsAbout(typed ?? ''))
      if (mayBePadded(`${typedGlob}\n${typed}`)) notes.push(PADDING_ADVICE)
    }
    return showResult(result, notes)
  },
})

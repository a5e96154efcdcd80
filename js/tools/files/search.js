const { counted } = require('../../text/amounts')
const { MAX_PAGE_BYTES, clipLine, firstLines } = require('../../text/bounds')
const { showPath } = require('../../text/names')
const parameters = require('../parameters')

/** @import { SearchResult } from '../../..' */
/** @typedef {{ glob?: string, pattern?: string }} Query */

const MAX_MATCH_CHARS = 400

/** @param {SearchResult['matches'][number]} match */
const showMatch = ({ path, line, text = '' }) =>
  (line === undefined ? showPath(path) : `${showPath(path)}:${line}: ${clipLine(text, MAX_MATCH_CHARS)}`)

/**
 * What may have kept a search from finding anything.
 * @param {Query} query
 * @returns {Generator<string>}
 */
function* hintsFor({ glob = '', pattern = '' }) {
  if (/^(?:[/~]|\.\.\/|[a-z]:[\\/])/i.test(glob)) yield '[glob is matched below path, so give the folder as path.]'
  if (/\n|\\n/.test(pattern)) yield '[pattern is matched against each line, without its end.]'
}

/**
 * @param {SearchResult} result
 * @param {Query} query
 */
function showResult({ matches, stoppedBy, skipped }, query) {
  const lines = firstLines(matches.map(showMatch), MAX_PAGE_BYTES)
  const isListing = query.pattern === undefined
  const found = isListing ? counted(lines.length, 'file') : counted(lines.length, 'match', 'matches')
  const remarks = lines.length ? [] : [...hintsFor(query)]
  if (stoppedBy === 'time') remarks.push('[The search ran out of time. Narrow the path or glob.]')
  else if (stoppedBy || lines.length < matches.length) remarks.push('[There are more. Narrow the search.]')
  const skips = Object.entries(skipped).filter(([, count]) => count).map(([kind, count]) => `${count} ${kind}`)
  if (skips.length) remarks.push(`[Skipped: ${skips.join(', ')}.]`)
  return [lines.length ? `${found}:` : 'No matches.', ...lines, ...remarks].join('\n')
}

module.exports = parameters.defineTool({
  name: 'machine_search',
  description: 'Find files by glob, or lines in them by regular expression, below path (default: the workspace).',
  parameters: {
    path: parameters.path().optional(),
    glob: parameters.text().optional().describe('*.csv or src/**/*.js'),
    pattern: parameters.text().optional().describe('PCRE; (?i) ignores case'),
  },
  async run({ path = '.', glob, pattern }, { permit }) {
    const result = await permit.read(path, (machine, options) => machine.search({ path, glob, pattern }, options))
    return showResult(result, { glob, pattern })
  },
})

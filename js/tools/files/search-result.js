// What the model is told of a search.
const { counted } = require('../../text/amounts')
const { MAX_PAGE_BYTES, clipLine, firstLines } = require('../../text/bounds')
const { showPath } = require('../../text/names')

/** @import { SearchResult } from '../../..' */

const MAX_MATCH_CHARS = 400
const MAX_EXAMPLE_CHARS = 200
const REASONS = { gitignore: 'in .gitignore', environment: 'virtual environment', packages: 'packages' }

/**
 * As grep prints them.
 * @param {SearchResult['matches']} lines
 */
function showLines(lines) {
  const hasContext = lines.some(({ isContext }) => isContext)
  return lines.map(({ path, line, text = '', isContext }, index) => {
    if (line === undefined) return showPath(path)
    const previous = lines[index - 1]
    const hasGap = hasContext && previous && (previous.path !== path || previous.line !== line - 1)
    const mark = isContext ? '-' : ':'
    return `${hasGap ? '--\n' : ''}${showPath(path)}${mark}${line}${mark} ${clipLine(text, MAX_MATCH_CHARS)}`
  })
}

/**
 * @param {SearchResult} result
 * @param {number} shown
 */
function showTotals({ matches, totals = { matches: matches.length, files: 1 }, stoppedBy }, shown) {
  const all = matches[0]?.line === undefined
    ? counted(totals.matches, 'file')
    : counted(totals.matches, 'match', 'matches') + (totals.files > 1 ? ` in ${totals.files} files` : '')
  return shown < totals.matches ? `The first ${shown} of ${stoppedBy === 'time' ? 'at least ' : ''}${all}:` : `${all}:`
}

/** @param {NonNullable<SearchResult['leftOut']>} leftOut */
function showLeftOut({ folders, files, examples }) {
  const groups = Object.entries(REASONS).flatMap(([reason, words]) => {
    const names = examples.filter((example) => example.reason === reason)
      .map(({ path, isFolder }) => clipLine(showPath(path), MAX_EXAMPLE_CHARS) + (isFolder ? '/' : ''))
    return names.length ? [`${names.join(', ')} (${words})`] : []
  })
  const more = folders + files - examples.length
  const remedy = `To search one, give it as path${files ? ', or for files their .gitignore rule as glob' : ''}.`
  return `[Left out: ${groups.join('; ')}${more > 0 ? `; and ${more} more` : ''}. ${remedy}]`
}

/**
 * @param {SearchResult} result
 * @param {string[]} notes On how the arguments were read.
 */
function showResult(result, notes) {
  const { matches, stoppedBy, skipped, leftOut } = result
  const lines = firstLines(showLines(matches), MAX_PAGE_BYTES)
  const shown = matches.slice(0, lines.length).filter(({ isContext }) => !isContext).length
  const remarks = notes.filter(Boolean)
  if (leftOut?.examples.length) remarks.push(showLeftOut(leftOut))
  const skips = Object.entries(skipped).filter(([, count]) => count).map(([kind, count]) => `${count} ${kind}`)
  if (leftOut?.links) skips.push(counted(leftOut.links, 'link'))
  if (skips.length) remarks.push(`[Skipped: ${skips.join(', ')}.]`)
  if (stoppedBy === 'time') remarks.push('[The search ran out of time. Narrow the path or glob.]')
  else if (stoppedBy || lines.length < matches.length) remarks.push('[There are more. Narrow the search.]')
  return [matches.length ? showTotals(result, shown) : 'No matches.', ...lines, ...remarks].join('\n')
}

module.exports = { showResult }

// Reads the globs that people type, such as `*.js,*.ts` or `!*.md`, as one to match and one to leave out.

/** A wildcard that stands for a folder or for a name before its extension, as no plain name has. */
const SURE_GLOB = /\*\.[\w{[(@]|\*\*|\/\*/

/**
 * Splits at commas, semicolons, bars and spaces outside brackets, but only into what cannot be pieces of one name.
 * @param {string} typed
 */
function splitList(typed) {
  const parts = ['']
  let depth = 0
  for (const token of typed.match(/\\?./gs) ?? []) {
    if (/^[{[(]$/.test(token)) depth++
    if (/^[}\])]$/.test(token)) depth--
    if (depth === 0 && /^[,;|\s]$/.test(token)) parts.push('')
    else parts[parts.length - 1] += token
  }
  const globs = parts.filter(Boolean)
  return globs.length > 1 && globs.every((glob) => /^!./.test(glob) || SURE_GLOB.test(glob)) ? globs : [typed]
}

/** @param {string} glob */
function respell(glob) {
  const withBraces = glob
    .replace(/@?\(([^()|]+(?:\|[^()|]+)+)\)/g, (_, choices) => `{${choices.replaceAll('|', ',')}}`)
    .replace(/\{[^{}]*\}/g, (choices) => choices.replace(/, +/g, ','))
  if (!/.\/$/.test(withBraces)) return withBraces
  return withBraces.slice(0, -1).includes('/') ? `${withBraces}**` : `**/${withBraces}**`
}

/**
 * One slash makes all choices match whole paths, so a name then has to say that it may be in any folder.
 * @param {string[]} globs
 */
function union(globs) {
  if (globs.length < 2) return globs[0]
  if (!globs.some((glob) => glob.includes('/'))) return `{${globs.join(',')}}`
  return `{${globs.map((glob) => (glob.includes('/') ? glob.replace(/^\.?\//, '') : `**/${glob}`)).join(',')}}`
}

/**
 * @param {string} typed
 * @returns {{ glob?: string, exclude?: string, note: string }}
 */
function readGlobs(typed) {
  const parts = splitList(typed)
  const isExclusion = (/** @type {string} */ part) => /^!./s.test(part)
  const glob = union(parts.filter((part) => !isExclusion(part)).map(respell))
  const exclude = union(parts.filter(isExclusion).map((part) => respell(part.slice(1).replace(/^\(([^|]*)\)$/, '$1'))))
  const reading = [glob, exclude && `!${exclude}`].filter(Boolean).join(' ')
  return { glob, exclude, note: reading === typed ? '' : `[glob was read as ${reading}]` }
}

/**
 * Why a glob may have matched no file.
 * @param {string} typed
 * @param {boolean} isSure That it matched none. Beside a pattern, it may be the pattern that found nothing.
 */
function doubtAboutGlob(typed, isSure) {
  if (/^(?:[/~]|\.\.\/|[a-z]:[\\/])/i.test(typed)) return '[glob is matched below path, so give the folder as path.]'
  if (/\w\\[\w*]/.test(typed)) return String.raw`[In glob, \ escapes a character. Put / between folders.]`
  if (isSure && /^[^*!]+\/./.test(typed)) return '[A glob with / starts at path. For any depth, start it with **/.]'
  const isPartOfName = /^[^*?[{!/]+$/.test(typed) && (isSure || !/.\../.test(typed))
  return isPartOfName ? '[glob must match a whole file name: add * for a part, or /** for a folder.]' : ''
}

module.exports = { doubtAboutGlob, readGlobs }

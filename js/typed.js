// Settings as people type or paste them. Each function gives its own result back unchanged, because a form sends
// what was stored again.
const { z } = require('zod')
const { because, text } = require('./validate')

/** Chats, web pages and Windows' dialogs add these to copied text. No script needs them in a name. */
const INVISIBLE = /[\u00AD\u200B\u200E\u200F\u202A-\u202E\u2060-\u2069\uFEFF]/
/** Emoji and Persian have joiners in the middle of a name, but not at its ends. */
const MARGIN = new RegExp(`${INVISIBLE.source}|[\\s\\u3164]|\\u200C|\\u200D`)
const QUOTED = /^(?:"([^"]*)"|'([^']*)'|`([^`]*)`|[“”＂]([^“”＂]*)[“”＂]|[‘’＇]([^‘’＇]*)[‘’＇]|「([^「」]*)」)$/
const FULL_WIDTH = /[！-～]/g

/** @param {string} typed */
function trim(typed) {
  let [start, end] = [0, typed.length]
  while (start < end && MARGIN.test(typed[start])) start++
  while (start < end && MARGIN.test(typed[end - 1])) end--
  return typed.slice(start, end)
}

/**
 * What is between the quotes, if there are some.
 * @param {string} typed
 */
const quotedIn = (typed) => QUOTED.exec(typed)?.slice(1).join('')

/**
 * Without the spaces, invisible characters and quotes around it.
 * @param {string} typed
 * @returns {string}
 */
function unwrap(typed) {
  const trimmed = trim(typed)
  const inner = quotedIn(trimmed)
  return inner === undefined ? trimmed : unwrap(inner)
}

/**
 * Chinese input methods give full-width letters, digits and punctuation.
 * @param {string} typed
 */
const narrow = (typed) => typed.replace(FULL_WIDTH, (character) => character.normalize('NFKC')).replaceAll('。', '.')

/**
 * For what is meant to be ASCII: an address, an id, an image's name.
 * @param {string} typed
 */
const cleanWord = (typed) => unwrap(narrow(typed.replace(/\p{Default_Ignorable_Code_Point}/gu, '')))

const HOME = /^(?:\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)(?=$|[/\\])/i
/** Names do hold full-width punctuation, so a path is narrowed only if it starts as none does on purpose. */
const FULL_WIDTH_START = /^(?:[／＼＊．。]|[～〜](?:$|[/\\／＼、])|~[／＼、]|[a-zａ-ｚ]：[/\\／＼、]|[ａ-ｚ]:[/\\]|[a-z]:[／＼、]|\*[。．])/i
/** What only such a path loses. Its brackets and commas are still those of its names. */
const FULL_WIDTH_SYNTAX = /[／＼＊．。＿－０-９Ａ-Ｚａ-ｚ]/g

/** @param {string} path */
function narrowPath(path) {
  if (!FULL_WIDTH_START.test(path)) return path
  const narrowed = path.replace(/^[～〜]/, '~').replace(FULL_WIDTH_SYNTAX, narrow).replace(/^([a-z])：/i, '$1:')
  // The key for a slash or a backslash gives 、 there.
  if (!/^(?:~|[a-z]:)、/i.test(narrowed)) return narrowed
  return narrowed.replaceAll('、', narrowed.startsWith('~') ? '/' : '\\')
}

/** A terminal escapes all of these in a file that is dragged into it. Beside a bare one, a backslash is in the name. */
const ESCAPED = /(?<!\\)\\([ ()&'])/g
const BARE = /(?<!\\)[ ()&']/

/** @param {string} typed */
function cleanPath(typed) {
  const path = narrowPath(unwrap(typed)).replace(HOME, '~')
  return /^~?\//.test(path) && !BARE.test(path) ? path.replace(ESCAPED, '$1') : path
}

const MARK = '[,;，；、|]'
const QUOTE = '["\'`“”＂‘’＇]'
const ABSOLUTE = String.raw`[~～]?[/／]|[a-z][:：][/\\]|\\\\|\$\{?HOME|%USERPROFILE%`
const STARTS_ABSOLUTE = new RegExp(`^(?:${ABSOLUTE}|~)`, 'i')
const SECOND_PATH = new RegExp(String.raw`${MARK}\s{0,8}(?:${ABSOLUTE})`, 'i')
/** Where one path surely ends and another starts. */
const NEXT_PATH = new RegExp([
  String.raw`\t`,
  String.raw`(?:${MARK}\s{0,8}|\s)(?=${QUOTE}?(?:${ABSOLUTE}))`,
  String.raw`${MARK}\s{0,8}(?=["'*＊]|\.\w)(?![^{]{0,256}\})`,
  String.raw`(?<=${QUOTE})(?:${MARK}\s{0,8}|\s)(?=${QUOTE})`,
  String.raw`(?<=["'])${MARK}`,
  String.raw`:(?=~?/)(?<=^~?/[^:]*:)`,
].join('|'), 'i')

/** @param {string} list */
function splitLine(list) {
  const words = list.split(/\s+/)
  return words.length > 1 && words.every((word) => /^[*＊.]/.test(word)) ? words : list.split(NEXT_PATH)
}

/**
 * The paths in a list, however it is written: on lines, with marks between them, or as YAML or JSON.
 * @param {string} typed
 * @returns {string[]}
 */
function splitPaths(typed) {
  const list = narrowPath(unwrap(typed)).replace(/^\[(\s*(?:["'/~]|[a-z]:).*)\]$/is, '$1').replace(/^[-•]\s+|[,;，；、]$/g, '')
  const parts = /[\r\n]/.test(list) ? list.split(/[\r\n]/) : splitLine(list)
  if (parts.length > 1) return parts.flatMap(splitPaths)
  const path = cleanPath(list)
  if (path !== typed) return splitPaths(path)
  return /^[[\]]?$/.test(path) ? [] : [path]
}

/**
 * What else a path may have been meant as: `a, b` may be one name or two, and a full-width letter may be a slip.
 * @param {string} path
 */
function otherReadings(path) {
  const gap = STARTS_ABSOLUTE.test(path) ? String.raw`${MARK}\s|\s(?=\.\w)` : String.raw`${MARK}|\s(?=\.\w)`
  const readings = [...path.split(new RegExp(gap)).map(cleanPath), narrow(path).replace(/\s/g, ' ')]
  return readings.filter((reading) => reading !== path && /[\p{L}\p{N}]/u.test(reading))
}

/** @type {(pattern: RegExp) => (path: string) => boolean} */
const lacks = (pattern) => (path) => !pattern.test(path)

/**
 * For text in which an invisible character can be neither dropped nor trusted.
 * @param {z.ZodString} shape
 */
const visible = (shape) => shape.refine(lacks(INVISIBLE), because('has an invisible character', 'field.invisible'))

const plainPath = visible(text())
  .refine(lacks(/\p{Cc}/u), because('has a line break or a control character', 'field.invisible'))
  .refine(lacks(/^["'`]|"$|^& |^[“”][^“”]*$|^[^“”]*[“”]$/), because('has a stray quote', 'field.path'))
  .refine(lacks(/^[a-z][a-z0-9+]+:\/\//i), because('is an address, not a path', 'field.path'))

const VARIABLE = /^(?:\$\{?\w+\}?|\$env:\w+|%[\w()]+%|~[\w.-]+)(?:$|[/\\])/

/** One path, which `pipe` may limit further. */
const typedPath = text().transform(cleanPath).pipe(plainPath
  .refine(lacks(VARIABLE), because('starts with a variable or another user\'s ~', 'field.path'))
  .refine(lacks(SECOND_PATH), because('takes one path', 'field.path')))

/** @param {number} maxPaths */
const typedPaths = (maxPaths) => z.array(text()).max(maxPaths)
  .transform((entries) => [...new Set(entries.flatMap(splitPaths))])
  .pipe(z.array(plainPath.refine(
    lacks(/\s(?:\*|#\s)/),
    because('may be two things; give each an entry of its own, or write ? for the space', 'field.two-values'),
  )).max(maxPaths))

module.exports = {
  cleanPath, cleanWord, lacks, otherReadings, quotedIn, splitPaths, trim, typedPath, typedPaths, unwrap, visible,
}

// What a question's call would do, as an approver reads it in a chat.
/** @import { Session } from 'koishi' */
/** @import { Approval, Excerpt, Preview } from '../..' */
const { showSize } = require('../text/amounts')
const { headOf } = require('../text/bounds')
const { translator, visible } = require('./text')

/**
 * A heading, and the text from a model or a machine that goes below it.
 * @typedef {object} Block
 * @property {string} title
 * @property {string[]} [names] Shown whole.
 * @property {string[]} [lines] Cut to `room`.
 * @property {string[]} [fuller] Takes the place of `lines` when all of the question is asked for.
 * @property {Room} [room]
 * @property {boolean} [isCut] The preview itself lacks the rest.
 */
/** @typedef {{ lines: number, chars: number }} Room */
/** @typedef {ReturnType<typeof translator>} Translate */

const MARGIN = '│ '
/** @type {Record<string, Room>} */
const BRIEF = { diff: { lines: 12, chars: 800 }, content: { lines: 5, chars: 300 }, script: { lines: 20, chars: 1000 } }
/** Of a whole preview, so that it takes only a few messages. */
const MAX_CHARS = 10_000
const MAX_NAME_CHARS = 300

/** @param {number} bytes */
const sizeOf = (bytes) => (bytes < 1024 ? `${bytes} B` : showSize(bytes))

/** @param {Excerpt} excerpt */
const linesOf = ({ text }) => (text ? text.replace(/\r?\n$/, '').split(/\r?\n/) : [])

/**
 * @param {Extract<Preview, { kind: 'remove' }>} removal
 * @param {Translate} t
 */
function removalTitle({ type, files, folders, size, isPartial }, t) {
  const isEmpty = type === 'directory' && !files && !folders
  return t(`remove.${isPartial ? 'partly-counted' : isEmpty ? 'empty' : type}`, { files, folders, size: sizeOf(size) })
}

/**
 * @param {Preview} preview
 * @param {Translate} t
 * @returns {Block[]}
 */
function blocksOf(preview, t) {
  switch (preview.kind) {
    case 'edit': {
      const { count, diff, isCut } = preview
      const fuller = diff.map(({ sign, line, text }) => `${line} ${sign} ${text}`)
      const lines = fuller.filter((_, index) => diff[index].sign !== ' ')
      return [{ title: t(count > 1 ? 'edit-many' : 'edit', { count }), lines, fuller, room: BRIEF.diff, isCut }]
    }
    case 'write': {
      const { replacedSize: old, isCut } = preview
      const size = preview.size === undefined ? t('unknown-size') : sizeOf(preview.size)
      const key = old === undefined ? 'write' : old === null ? 'create' : 'replace'
      return [{ title: t(key, { size, old: sizeOf(old ?? 0) }), lines: linesOf(preview), room: BRIEF.content, isCut }]
    }
    case 'move':
      return [
        { title: t(`move.${preview.type ?? 'other'}`), names: [preview.from] },
        { title: t('move-to'), names: [preview.to] },
      ]
    case 'copy': {
      const { type, files, folders, size } = preview
      return [{ title: t(`copy.${type}`, { files, folders, size: sizeOf(size) }) }]
    }
    case 'remove':
      return [{ title: removalTitle(preview, t) }]
    case 'command':
      return [
        ...preview.scripts.map((script) => ({
          title: script.text === undefined ? t('not-text') : t('script', { size: sizeOf(script.size ?? 0) }),
          names: [script.text === undefined ? script.path : `==> ${script.path} <==`],
          lines: linesOf(script),
          room: BRIEF.script,
          isCut: script.isCut,
        })),
        ...preview.isPartial ? [{ title: t('more-scripts') }] : [],
      ]
    case 'failure':
      return [{ title: t('failure'), lines: [preview.message], room: BRIEF.diff }]
  }
}

/**
 * The first lines that fit, made visible. The last of them may end in the middle.
 * @param {string[]} lines
 * @param {Room} room
 */
function firstLines(lines, room) {
  const shown = []
  let left = room.chars
  for (const line of lines) {
    if (shown.length >= room.lines || left <= 0) return { shown, isWhole: false }
    const text = visible(headOf(line, left + 2))
    if (text.length > left) return { shown: [...shown, `${headOf(text, left)}…`], isWhole: false }
    shown.push(text)
    left -= text.length + MARGIN.length
  }
  return { shown, isWhole: true }
}

/**
 * Both ends of a name that is too long: the folder and the file.
 * @param {string} name
 * @param {number} maxChars
 */
function clipName(name, maxChars) {
  const characters = [...visible(name)]
  const half = Math.ceil(maxChars / 2)
  if (characters.length > 2 * half) characters.splice(half, characters.length - 2 * half, '…')
  return characters.join('')
}

/**
 * @param {Session} session
 * @param {Approval} question
 * @param {{ isPrivate?: boolean, locales?: string[] }} [reader] `isPrivate` only in an approver's direct chat.
 * @returns {(scale: number) => string[]} Gives the lines: briefly at 1, shorter below that, and at Infinity in full.
 */
function describePreview(session, { code, preview, privatePreview }, { isPrivate, locales } = {}) {
  const t = translator(session, 'preview', locales)
  const chosen = (isPrivate && privatePreview) || preview
  const blocks = chosen ? blocksOf(chosen, t) : []
  const share = 1 / (blocks.filter(({ lines }) => lines?.length).length || 1)
  const withheld = privatePreview && !isPrivate ? [t('private', { code })] : []

  /**
   * @param {Block} block
   * @param {number} scale
   */
  function show({ title, names = [], lines = [], fuller = lines, room = BRIEF.content, isCut }, scale) {
    const isFull = scale === Infinity
    const chars = Math.ceil(Math.min(room.chars * scale, MAX_CHARS) * share)
    const { shown, isWhole } = firstLines(isFull ? fuller : lines, { lines: room.lines * scale * share, chars })
    const clipped = names.map((name) => clipName(name, MAX_NAME_CHARS * scale))
    const isAll = isWhole && clipped.every((name, index) => name === visible(names[index]))
    const warning = isAll ? isCut && 'cut' : isFull ? 'omitted-here' : 'omitted'
    return [title, ...[...clipped, ...shown].map((line) => MARGIN + line), ...warning ? [t(warning, { code })] : []]
  }

  return (scale) => [...blocks.flatMap((block) => show(block, scale)), ...withheld]
}

/**
 * The key under `actions` that says what a question is about.
 * @param {Approval} question
 */
function actionKeyOf({ action, changes }) {
  return action === 'protected' ? `protected-${changes ? 'change' : 'read'}` : action
}

module.exports = { actionKeyOf, describePreview }

// What a change did besides what the model asked for. Each function gives sentences, and none for a plain case.
/** @import { Effects, Machine, Place } from '../../..' */
const { posix } = require('node:path')
const { isWithin } = require('../../policy/paths')
const { showSize } = require('../../text/amounts')
const { decodeFile } = require('../../text/encoding')
const { binaryType } = require('../../text/file-type')
const { showName } = require('../undo/changes')

/** What a new file gets under the usual umasks. */
const PLAIN_MODES = [0o644, 0o664, 0o666]

/**
 * Runs a change, and gives what it did with its changes.
 * @template T
 * @param {Machine} machine
 * @param {(reported: { onEffects(effects: Effects): void }) => Promise<T>} change
 */
async function withEffects(machine, change) {
  /** @type {Effects[]} */
  const reports = []
  const changes = await change({ onEffects: (effects) => reports.push(effects) })
  return { changes, effects: { ...reports[0], machine } }
}

/** @typedef {Awaited<ReturnType<typeof withEffects>>['effects']} Report */

/**
 * @param {string} path
 * @param {Machine} machine
 */
function showReal(path, { root }) {
  return showName(isWithin(path, root) ? path.slice(root.length).replace(/^\//, '') || '.' : path)
}

/**
 * @param {Place} place
 * @param {Machine} machine
 * @param {string} [subject]
 */
function showWay({ path, viaLink, missingFolders }, machine, subject = 'The path') {
  const folder = showReal(posix.dirname(path), machine)
  return [
    ...viaLink ? [`${subject} leads through a link, to ${showReal(path, machine)}.`] : [],
    ...missingFolders ? [`Made the folder ${folder}.`] : [],
  ]
}

/**
 * @param {Place} place
 * @param {string} consequence
 */
function showOtherNames({ stat, links = 1 }, consequence) {
  return stat?.type === 'file' && links > 1 ? [`It had other names (hard links), which ${consequence}.`] : []
}

/** @param {string} text */
const lineEndOf = (text) => (text.includes('\n') ? (/\r\n/.test(text) ? 'CRLF' : 'LF') : undefined)

/**
 * @param {Report} report
 * @param {string} content
 */
function showFormat({ oldHead, target, machine: { legacyEncoding } }, content) {
  if (!oldHead?.length) return []
  const type = binaryType(oldHead)
  if (type) return [`The old one was not text (${type.name}).`]
  // Without the bytes of a character that the head may end in.
  const isCut = oldHead.length < Number(target.stat?.size)
  const end = isCut ? oldHead.findLastIndex((byte) => byte < 0x30) + 1 : oldHead.length
  const old = decodeFile(oldHead.subarray(0, end), { legacyEncoding })
  const name = content.startsWith('\ufeff') ? 'UTF-8 with BOM' : 'UTF-8'
  const [oldEnd, newEnd] = [old.text, content.slice(0, oldHead.length * 4)].map(lineEndOf)
  return [
    ...old.name === name ? [] : [`The encoding was ${old.name}, and is now ${name}.`],
    ...oldEnd && newEnd && oldEnd !== newEnd ? [`The line ends were ${oldEnd}, and are now ${newEnd}.`] : [],
  ]
}

/** @param {Report} report Of an edit or a saved attachment. */
function writeEffects({ target, machine }) {
  return [...showWay(target, machine), ...showOtherNames(target, 'still have the old content')]
}

/**
 * @param {Report} report
 * @param {string} content
 */
function replaceEffects(report, content) {
  const { target: { stat }, machine } = report
  if (!stat) return writeEffects(report)
  const isPlain = PLAIN_MODES.includes(stat.mode) || machine.os === 'win32'
  const mode = isPlain ? '' : `, and kept its mode (${stat.mode.toString(8)})`
  const replaced = `It replaced a file of ${showSize(stat.size)}${mode}.`
  return [replaced, ...showFormat(report, content), ...writeEffects(report)]
}

/** @param {Report} report */
function moveEffects({ source, target, crossesMounts, machine }) {
  if (!source) return []
  const isElsewhere = posix.dirname(source.path) !== posix.dirname(target.path)
  const caveat = isElsewhere ? ' If it is relative, it now leads elsewhere.' : ''
  return [
    ...source.stat?.type === 'symlink' ? [`It is a link, and what it led to was not moved.${caveat}`] : [],
    ...showWay(source, machine, 'The old path'),
    ...showWay(target, machine, 'The new path'),
    ...crossesMounts ? ['That is another file system, so it was copied and the original removed.'] : [],
    ...crossesMounts ? showOtherNames(source, 'no longer share its content') : [],
  ]
}

/** @param {Report} report */
function removeEffects({ target, machine }) {
  return [
    ...target.stat?.type === 'symlink' ? ['It was a link, and what it led to is untouched.'] : [],
    ...showWay(target, machine),
    ...showOtherNames(target, 'keep its content and its space'),
  ]
}

module.exports = { moveEffects, removeEffects, replaceEffects, showWay, withEffects, writeEffects }

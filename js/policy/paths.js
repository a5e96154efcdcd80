// Real paths of a target, which may run another system than the bot. The boundary itself is the
// runner's to judge; these only say what a question shows and what a grant covers.
/** @import { Machine } from '../..' */
/** @import { MachineSummary } from '../service/types' */
const { posix, win32 } = require('node:path')
const { kindOf } = require('../service/kinds')
const { childPath } = require('../text/names')

/**
 * A real path on Windows is C:/a or //server/share/a.
 * @param {string} realPath
 */
const styleOf = (realPath) => (/^\/(?!\/)/.test(realPath) ? posix : win32)

/** @param {string} path As the runner gives it, which is relative only inside the workspace. */
const isAbsolute = (path) => /^(?:[A-Za-z]:)?\//.test(path)

/**
 * Whether `path` is `folder` or lies below it.
 * @param {string} path
 * @param {string} folder
 */
function isWithin(path, folder) {
  const style = styleOf(folder)
  if (styleOf(path) !== style) return false
  const relative = style.relative(folder, path)
  return relative.split(style.sep)[0] !== '..' && !style.isAbsolute(relative)
}

/**
 * As `machine.resolve`, but a link at the end of the path is not followed.
 * @param {Machine} machine
 * @param {string} path
 * @param {Parameters<Machine['resolve']>[1]} [options]
 * @returns {ReturnType<Machine['resolve']>}
 */
async function resolveEntry(machine, path, options) {
  const style = styleOf(machine.root)
  const name = style.basename(path)
  if (['', '.', '..'].includes(name) || path === '~') return machine.resolve(path, options)
  const parent = await machine.resolve(style.dirname(path))
  const entry = { path: childPath(parent.path, name), zone: parent.zone }
  // A link that loops cannot be followed, and can still be removed.
  const followed = await machine.resolve(path, options).catch(() => entry)
  return followed.path === entry.path ? followed : entry
}

/**
 * What an hour's grant covers for each path: a folder itself, or the folder that holds a file.
 * @param {Machine} machine
 * @param {string[]} paths Real paths.
 * @param {AbortSignal} signal
 */
async function foldersOf(machine, paths, signal) {
  const folders = await Promise.all(paths.map(async (path) => {
    // What cannot be looked at may be a folder, and must not widen the grant to the one above.
    const stat = await machine.stat(path, { approved: [path], signal }).catch(() => ({ type: 'directory' }))
    return stat?.type === 'directory' ? path : styleOf(path).dirname(path)
  }))
  return [...new Set(folders)]
}

/**
 * Whether these paths are in a sandbox's own file system: they neither lie in a writable mount nor hold one, or the
 * workspace. A mount that is behind a link could be anywhere once the link has changed, so then none is.
 * @param {Machine} machine
 * @param {string[]} paths Real paths.
 * @param {MachineSummary | undefined} summary
 */
async function arePrivate(machine, paths, summary) {
  if (!summary?.isolated) return false
  const mounts = kindOf(summary.config).writableMounts?.(summary.config) ?? []
  /** @param {string} folder */
  const overlaps = (folder) => paths.some((path) => isWithin(path, folder) || isWithin(folder, path))
  if ([machine.root, ...mounts].some(overlaps)) return false
  const resolved = await Promise.all(mounts.map((mount) => machine.resolve(mount)))
  return resolved.every(({ path }, index) => path === mounts[index])
}

module.exports = { arePrivate, foldersOf, isAbsolute, isWithin, resolveEntry }

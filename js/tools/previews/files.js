// What a question about a change of files shows.
/** @import { TreeContents, Effects, Excerpt, FileOptions, Machine, Preview } from '../../..' */
/** @import { Cancellable, Forecast, Forecaster } from '../../policy/types' */
/** @import { Spans } from '../../text/diff' */
const { isEnvironmentError } = require('../../errors')
const { resolveEntry } = require('../../policy/paths')
const { clipLine } = require('../../text/bounds')
const { diffOf } = require('../../text/diff')
const { excerptOfText } = require('./excerpt')

/** @typedef {(machine: Machine, options: FileOptions & Cancellable) => Promise<Forecast>} Look */

/**
 * Looks as the requester, or else for the approver alone. In that case no failure is thrown, since whether a
 * question is asked would tell the requester about the file.
 * @param {Look} look
 * @param {(machine: Machine) => Preview | Promise<Preview>} [unseen] What can be said without looking.
 * @returns {Forecaster}
 */
function forecasterOf(look, unseen) {
  return async (open, options) => {
    const machine = await open()
    let approved
    try {
      return await look(machine, options)
    } catch (error) {
      if (isEnvironmentError(error, 'UNSUPPORTED')) return { preview: await unseen?.(machine) }
      if (!isEnvironmentError(error, 'NEEDS_APPROVAL')) throw error
      approved = error.paths
    }
    /** @type {Forecast} */
    const hidden = await look(machine, { ...options, approved }).catch((error) => {
      if (!isEnvironmentError(error) || error.code === 'CANCELLED') throw error
      return { preview: { kind: 'failure', message: clipLine(error.message) } }
    })
    return { ...hidden, privatePreview: hidden.preview, preview: await unseen?.(machine) }
  }
}

/**
 * @param {Effects} plan Of a write.
 * @param {boolean} showsAll The preview itself tells whether the call would still do the same.
 * @returns {Forecast}
 */
function holdTarget({ target: { path, stat } }, showsAll) {
  return { state: [path, showsAll || stat?.version], pinned: stat ? { ifVersion: stat.version } : { exclusive: true } }
}

/**
 * What goes into a file that the requester may not read is kept from the chat too: it often repeats what was there.
 * @param {string} path
 * @param {string} content
 */
const forecastWrite = (path, content) => forecasterOf(async (machine, options) => {
  const plan = await machine.plan({ method: 'write', path }, options)
  const replacedSize = plan.target.stat?.size ?? null
  return { preview: { kind: 'write', replacedSize, ...excerptOfText(content) }, ...holdTarget(plan, false) }
}, () => ({ kind: 'write', size: Buffer.byteLength(content) }))

/**
 * The file may change elsewhere, as when two edits of it wait, for as long as the diff stays the same.
 * @param {string} path
 * @param {(machine: Machine, options: FileOptions) => Promise<{ spans: Spans }>} tryEdit Writes nothing.
 */
const forecastEdit = (path, tryEdit) => forecasterOf(async (machine, options) => {
  const plan = await machine.plan({ method: 'write', path }, options)
  const { spans } = await tryEdit(machine, options)
  const { diff, isCut } = diffOf(spans)
  return { preview: { kind: 'edit', count: spans.starts.length, diff, isCut }, ...holdTarget(plan, !isCut) }
})

/**
 * A saved attachment never replaces a file, so whatever else arrives in its folder does not matter.
 * @param {string} asked The path that the question shows.
 * @param {(machine: Machine, options: FileOptions) => Promise<string>} destination
 * @param {(signal: AbortSignal) => Promise<Excerpt>} peek
 * @returns {Forecaster}
 */
const forecastSave = (asked, destination, peek) => async (open, options) => {
  /** @type {Preview} */
  const preview = { kind: 'write', replacedSize: null, ...await peek(options.signal) }
  return forecasterOf(async (machine, access) => {
    // A folder would fail the plan, and a share must not be opened by any other call.
    await machine.plan({ method: 'write', path: asked }, access).catch((error) => {
      if (!isEnvironmentError(error, 'INVALID')) throw error
    })
    await destination(machine, access)
    return { preview }
  }, () => preview)(open, options)
}

/**
 * A move shows no content, so a file that is still being written to can be moved.
 * @param {string} from
 * @param {string} to
 */
const forecastMove = (from, to) => forecasterOf(async (machine, options) => {
  const { source, target } = await machine.plan({ method: 'move', from, to }, options)
  return { preview: { kind: 'move', from: source?.path ?? from, to: target.path, type: source?.stat?.type } }
}, async (machine) => {
  const [source, target] = await Promise.all([from, to].map((path) => resolveEntry(machine, path)))
  return { kind: 'move', from: source.path, to: target.path }
})

/**
 * @param {string} path
 * @param {boolean | undefined} recursive
 */
const forecastRemove = (path, recursive) => forecasterOf(async (machine, options) => {
  const { target, contents } = await machine.plan({ method: 'remove', path, recursive }, options)
  const { type = 'other', size = 0 } = target.stat ?? {}
  const { version, ...counts } = contents ?? { files: 0, folders: 0, size, isPartial: false }
  return { preview: { kind: 'remove', type, ...counts }, state: [target.path, target.stat?.version, version] }
})

/**
 * The source's counts are those of before, so a file that is still being written to can be copied.
 * @param {string} to
 * @param {TreeContents} contents
 */
function forecastCopy(to, { type, files, folders, size }) {
  /** @type {Preview} */
  const preview = { kind: 'copy', type, files, folders, size }
  return forecasterOf(async (machine, options) => {
    const { target } = await machine.plan({ method: 'copy', path: to, type, size }, options)
    return { preview, state: target.path }
  }, () => preview)
}

module.exports = { forecastCopy, forecastEdit, forecastMove, forecastRemove, forecastSave, forecastWrite }

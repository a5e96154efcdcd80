// What a question about a command shows besides it: the workspace's scripts that it names.
/** @import { Excerpt, FileOptions, Machine, Preview } from '../../..' */
/** @import { Forecaster } from '../../policy/types' */
/** @import { Call } from '../types' */
const { environmentError, isEnvironmentError } = require('../../errors')
const { isAbsolute, isWithin } = require('../../policy/paths')
const { prepareCommand } = require('../../service/machine/commands')
const { showPath } = require('../../text/names')
const { inWorkspaceTurn } = require('../files/turns')
const { MAX_EXCERPT, excerptOfScript } = require('./excerpt')
const { scriptNamesOf } = require('./script-names')

/** @typedef {{ path: string, isPrivate?: boolean, script?: { path: string } & Excerpt, version?: string }} Found */

const MAX_NAMES = 16
const MAX_SCRIPTS = 5
/** These tell of one file, which the command may not even need. */
const FILE_FAULTS = ['INVALID', 'NOT_FOUND', 'LIMIT', 'DENIED', 'IO']

/** @param {unknown} error */
function ignoreFileFault(error) {
  if (!isEnvironmentError(error) || !FILE_FAULTS.includes(error.code)) throw error
  return undefined
}

/**
 * @param {Machine} machine
 * @param {string} cwd
 * @param {FileOptions} options
 */
async function refuseMissingFolder(machine, cwd, options) {
  const isFolder = await machine.stat(cwd, options).then((stat) => stat?.type === 'directory', (error) => (
    isEnvironmentError(error, 'NEEDS_APPROVAL') || ignoreFileFault(error)
  ))
  if (isFolder !== false) return
  throw environmentError('NOT_FOUND', `cwd: ${showPath(cwd)} does not exist, or is not a folder.`)
}

/**
 * @param {Machine} machine
 * @param {string} path A real path.
 * @param {FileOptions} options
 * @returns {Promise<Found>}
 */
async function readScript(machine, path, options) {
  const stat = await machine.stat(path, options).catch(ignoreFileFault)
  if (stat?.type !== 'file') return { path }
  const head = await machine.read(path, { ...options, length: MAX_EXCERPT }).catch(ignoreFileFault)
  const excerpt = head ? excerptOfScript(head, stat.size > MAX_EXCERPT) : {}
  const name = isWithin(path, machine.root) ? path.slice(machine.root.length).replace(/^\//, '') : path
  // Where all of it is shown, a change of its mode or its time does not matter.
  const version = excerpt.text !== undefined && !excerpt.isCut ? undefined : stat.version
  return { path, script: { path: name, size: stat.size, ...excerpt }, version }
}

/**
 * A link in the workspace counts as its script, wherever it leads.
 * @param {Machine} machine
 * @param {string} name
 * @param {FileOptions} options
 * @returns {Promise<Found | undefined>}
 */
async function findScript(machine, name, options) {
  const { root } = machine
  const { path } = await machine.resolve(name).catch(ignoreFileFault) ?? {}
  if (!path) return undefined
  const isNamedInside = !name.startsWith('~') && isWithin(isAbsolute(name) ? name : `${root}/${name}`, root)
  // Merely looking at a Windows share gives its server the account's credentials.
  if (!isWithin(path, root) && (!isNamedInside || path.startsWith('//'))) return { path }
  try {
    return await readScript(machine, path, options)
  } catch (error) {
    if (!isEnvironmentError(error, 'NEEDS_APPROVAL')) throw error
    return { ...await readScript(machine, path, { ...options, approved: [path] }), isPrivate: true }
  }
}

/**
 * @param {Found[]} found
 * @param {boolean} isPartial
 * @returns {Preview}
 */
function previewOf(found, isPartial) {
  const scripts = [...new Map(found.flatMap(({ path, script }) => (script ? [[path, script]] : []))).values()]
  isPartial ||= scripts.length > MAX_SCRIPTS
  return { kind: 'command', scripts: scripts.slice(0, MAX_SCRIPTS), isPartial }
}

/**
 * @param {{ command: string, cwd?: string, stdin?: string }} request
 * @param {Call} call
 * @returns {Forecaster} It opens the machine only if the command has a folder or may name a script.
 */
function forecastCommand(request, call) {
  return async (open, options) => {
    prepareCommand(request, 0)
    const names = scriptNamesOf(request)
    const isPartial = names.isPartial || names.paths.length > MAX_NAMES
    const paths = names.paths.slice(0, MAX_NAMES)
    const { cwd } = request
    if (!paths.length && !cwd) return isPartial ? { preview: previewOf([], true) } : {}
    const machine = await open()
    // A script that the same turn writes is often still on its way.
    const [folder, ...looked] = await inWorkspaceTurn(call, () => Promise.all([
      cwd ? machine.resolve(cwd) : undefined,
      ...paths.map((path) => findScript(machine, path, options)),
      cwd ? refuseMissingFolder(machine, cwd, options) : undefined,
    ]))
    const found = /** @type {Found[]} */ (looked.filter(Boolean))
    const visible = found.filter(({ isPrivate }) => !isPrivate)
    const hasPreview = isPartial || visible.some(({ script }) => script)
    return {
      preview: hasPreview ? previewOf(visible, isPartial) : undefined,
      privatePreview: visible.length < found.length ? previewOf(found, isPartial) : undefined,
      state: [folder?.path, ...found.map(({ path, script, version }) => [path, script, version])],
    }
  }
}

module.exports = { forecastCommand }

// File work meets the boundary in the runner. This asks about what it met, and runs it again.
/** @import { EnvironmentError, Machine } from '../..' */
/** @import { ToolAction } from './action' */
/** @import { PreviewedAction } from './previews' */
/** @import { FileWork, Need, Reversal } from './types' */
const { isEnvironmentError } = require('../errors')
const { childPath } = require('../text/names')
const { arePrivate, resolveEntry } = require('./paths')
const { refusal } = require('./refusals')

/** @typedef {(machine: Machine, ...rest: Parameters<Machine['resolve']>) => ReturnType<Machine['resolve']>} Resolver */

/** Each retry follows a new set of real paths. More than this means that they keep changing. */
const MAX_RETRIES = 2

/**
 * @param {ToolAction} action
 * @param {{ zone: EnvironmentError['zone'], paths: string[], changes: boolean }} access Beyond the boundary.
 * @returns {Promise<Need>}
 */
async function fileNeed(action, { zone, paths, changes }) {
  if (zone !== 'outside') return zone === 'autorun' ? { action: 'writeAutorun' } : { action: 'protected', changes }
  if (!changes) return { action: 'readOutside' }
  return { action: 'writeOutside', isPrivate: await arePrivate(await action.open(), paths, action.summary) }
}

/**
 * Runs file work, and runs it again whenever it meets a boundary that a person then opens, or a loss that they accept.
 * @template T
 * @param {ToolAction} action
 * @param {{ changes: boolean, approved: string[], places?: Reversal['places'], rearranges?: boolean }} access
 * @param {FileWork<T>} work
 * @param {PreviewedAction} [previewed]
 */
async function attempt(action, { changes, approved, places, rearranges }, work, previewed) {
  const asker = previewed ?? action
  const machine = await action.open()
  for (let retries = 0, acceptsLoss = false; ;) {
    const guards = { ...action.guards, ...!changes && { guardAutorun: false } }
    try {
      return await work(machine, { approved, ...guards, ...previewed?.pinned, acceptsLoss, signal: action.signal })
    } catch (error) {
      previewed?.refuseIfUnpinned(error)
      if (places && !acceptsLoss && isEnvironmentError(error) && error.reason === 'undo.not-covered') {
        action.decide({ action: 'writeIrreversible' })
        await asker.ask({ paths: await places(machine, action) })
        acceptsLoss = true
        continue
      }
      if (!isEnvironmentError(error, 'NEEDS_APPROVAL')) throw error
      const { paths = [], zone } = error
      if (retries++ === MAX_RETRIES || paths.every((path) => approved.includes(path))) throw refusal('paths-changed')
      action.decide(await fileNeed(action, { zone, paths, changes }))
      const rearranged = rearranges ? await places?.(machine, action) : undefined
      // What is moved there is what would run.
      const shown = zone === 'autorun' ? [...new Set([...rearranged ?? [], ...paths])] : paths
      await asker.ask({ paths: shown }, rearranged)
      approved = [...approved, ...paths]
    }
  }
}

/**
 * @param {boolean} rearranges
 * @returns {Resolver}
 */
const resolverFor = (rearranges) => (rearranges ? resolveEntry : (machine, ...rest) => machine.resolve(...rest))

/**
 * @param {Awaited<ReturnType<Resolver>>[]} resolved
 * @returns {EnvironmentError['zone']}
 */
function gravestZone(resolved) {
  if (resolved.some(({ zone }) => zone === 'protected')) return 'protected'
  return resolved.some(({ autorun }) => autorun) ? 'autorun' : 'outside'
}

/**
 * Where every change asks, the paths are resolved first, so that one question covers the boundary too.
 * @param {ToolAction} action
 * @param {PreviewedAction} previewed
 * @param {string[]} paths
 * @param {boolean} rearranges
 * @param {string[]} [arriving] Autorun files that would come to lie below the first path, and need approval.
 * @returns {Promise<string[]>} The real paths beyond the boundary that were approved.
 */
async function askForChange(action, previewed, paths, rearranges, arriving = []) {
  if (!action.asks && !arriving.length) {
    await action.ask()
    return []
  }
  const machine = await action.open()
  const resolveAll = () => Promise.all(paths.map((path) => resolverFor(rearranges)(machine, path, action.guards)))
  const resolved = await resolveAll()
  const [top] = resolved
  /** @type {typeof resolved} */
  const below = arriving.map((name) => ({ ...top, path: childPath(top.path, name), autorun: true }))
  const all = [...resolved, ...below]
  const beyond = all.filter(({ path, zone, autorun }) => zone !== 'inside' || autorun || path === machine.root)
  const access = { zone: gravestZone(beyond), paths: beyond.map(({ path }) => path), changes: true }
  if (beyond.length) action.decide(await fileNeed(action, access))
  const real = resolved.map(({ path }) => path)
  const verdict = await previewed.ask({ paths: all.map(({ path }) => path) }, rearranges ? real : undefined)
  // Nobody has seen what a grant covers, so there the runner still gives its own verdict.
  if (verdict !== 'approved') return []
  if ((await resolveAll()).some(({ path }, index) => path !== real[index])) throw refusal('paths-changed')
  return access.paths
}

module.exports = { askForChange, attempt, resolverFor }

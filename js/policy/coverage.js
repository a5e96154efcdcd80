// What the answers `turn` and `hour` could grant. Where they could not, no earlier grant counts either.
/** @import { Action, Approval, Machine } from '../..' */
/** @import { MachineSummary } from '../service/types' */
/** @import { Need, Person } from './types' */
const { foldersOf, isWithin } = require('./paths')

/**
 * @typedef {object} Call
 * @property {string[]} [paths] The real paths that need approval.
 * @property {string[]} [rearranged] For a move or a removal: all of its paths.
 * @property {Person[]} people
 * @property {AbortSignal} signal
 * @property {() => Promise<Machine>} open
 */

/**
 * Each such path matters by itself, so a grant for one reaches none beside or below it.
 * @param {Action} action
 */
const isPerPath = (action) => action === 'protected' || action === 'writeAutorun'

/**
 * @param {Action} action
 * @param {Call} call
 * @returns {Promise<Pick<Approval, 'grantable' | 'folders'>>}
 */
async function coverageOf(action, { paths, rearranged, people, signal, open }) {
  if (action === 'writeIrreversible' || action === 'releaseJob') return { grantable: false }
  if (!paths) return { grantable: action !== 'execUnconfined' || people.every(({ speaker }) => speaker.direct) }
  if (isPerPath(action)) return rearranged ? { grantable: false } : { grantable: true, folders: paths }
  const machine = await open()
  const folders = await foldersOf(machine, paths, signal)
  if (action !== 'writeOutside') return { grantable: true, folders }
  // A whole folder may hold anything, protected paths included, or come to hold one where it is moved to.
  const others = rearranged?.filter((path) => !paths.includes(path)) ?? []
  const all = [...folders, ...await foldersOf(machine, others, signal)]
  return [...paths, ...others].some((path) => all.includes(path)) ? { grantable: false } : { grantable: true, folders }
}

/** @param {Pick<MachineSummary, 'config' | 'isolated'>} summary */
const confinesCommands = ({ isolated, config }) => !isolated && !('confine' in config && config.confine === 'off')

/**
 * Nothing bounds such a command, so the answer `turn` never covers it.
 * @param {Action} action
 * @param {MachineSummary | undefined} summary
 */
function isUnconfined(action, summary) {
  const neverConfines = summary && !summary.isolated && !confinesCommands(summary)
  return action === 'execUnconfined' || (action === 'execShared' && Boolean(neverConfines))
}

/**
 * The tool that a grant is limited to, if any. Listing a protected folder shows names, and searching it secrets.
 * @param {Need} need
 * @param {string} tool
 */
const boundToolOf = ({ action, changes }, tool) => (action === 'protected' && !changes ? tool : undefined)

/**
 * @param {{ action: Action, folders?: string[] }} grant
 * @param {string} path A real path.
 */
function covers({ action, folders = [] }, path) {
  return isPerPath(action) ? folders.includes(path) : folders.some((folder) => isWithin(path, folder))
}

module.exports = { boundToolOf, confinesCommands, coverageOf, covers, isPerPath, isUnconfined }

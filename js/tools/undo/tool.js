const { z } = require('zod')
const { isEnvironmentError } = require('../../errors')
const { counted, showSize } = require('../../text/amounts')
const { MAX_PAGE_BYTES, clipLine, firstLines } = require('../../text/bounds')
const { fewPathsOf, hasChanges, holdsSpace } = require('../../undo/counts')
const parameters = require('../parameters')
const { CAUSES, showCounts, showHeld, showName } = require('./changes')

/** @import { Change } from '../../..' */
/** @import { Held, Miss, Undone } from '../../undo/types' */
/** @import { Operations } from '../../undo/operations' */

const MAX_PATHS = 1000
const MAX_LISTED_SETS = 20
const MAX_PATHS_BYTES = MAX_PAGE_BYTES / 2
const MAX_MESSAGE_CHARS = 200
const MINUTE_MS = 60_000
const NO_CHANGES = 'This conversation has no recorded changes here.'
const FIND_PATHS = 'Undo takes exact paths. To find them, use action list with an id, and names or * patterns as paths.'
const MOVE_ASIDE = 'If the turn overwrote or removed such a file and the user wants the old one even so, move the '
  + 'present one aside, then undo with this id and its path.'

/** @param {number} time */
function showAge(time) {
  const minutes = Math.max(0, Math.round((Date.now() - time) / MINUTE_MS))
  if (minutes < 120) return `${minutes} min ago`
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)} hours ago` : `${Math.round(minutes / 60 / 24)} days ago`
}

/** @param {Held} held */
function showSet({ set, entry }) {
  const facts = [
    entry?.undoes && `the undo of ${entry.undoes}`,
    [showCounts(set), fewPathsOf(set).map(showName).join(', ')].filter(Boolean).join(': '),
    `${showAge(entry?.time ?? set.time)}, asked by ${entry ? JSON.stringify(entry.owner.name) : 'someone unknown'}`,
  ]
  return `${set.id} (${facts.filter(Boolean).join('; ')})`
}

/** @param {Held} held */
function showListed(held) {
  const { undone, lost, heldBytes } = held.set
  const remarks = [
    undone !== 'none' && (undone === 'all' ? 'undone' : 'partly undone'),
    lost && `${lost} cannot be undone`,
    heldBytes && `holds ${showSize(heldBytes)}`,
  ]
  return [showSet(held), ...remarks.filter(Boolean)].join(', ')
}

/** @param {Held | undefined} other */
const offerEarlier = (other) => (other ? ` Only if the user means an earlier one, give its id: ${showSet(other)}.` : '')

/** @param {Miss} found */
function showMiss(found) {
  switch (found.miss) {
    case 'none':
      return NO_CHANGES
    case 'off':
      return 'Undo is turned off on this machine, so the latest changes were not kept. action list shows older ones.'
    case 'unknown':
      return `This conversation has no change set ${showName(found.id)} here. action list shows those that it has.`
    case 'elsewhere':
      return `Nothing was done. The change set ${found.id} is on ${found.machine}: give that id and that machine.`
    case 'gone':
      return `Nothing was done. The change set ${found.id} is no longer held: it was released, expired or gave way for `
        + `space, or its changes cancelled out.${offerEarlier(found.other)}`
    case 'undone':
      return `Nothing was done: ${showSet(found.held)} is already undone.${offerEarlier(found.other)}`
        + (found.redoId ? ` To make its changes again, undo ${found.redoId}.` : '')
    case 'whose':
      return `Nothing was done. The latest change set is another person's: ${showSet(found.held)}. The speaker's own `
        + `is ${showSet(found.other)}. Give the id of the one that they mean.`
  }
}

/** @param {Undone['result']} result */
function showLeft({ left, leftPaths }) {
  const all = leftPaths.map(({ path, cause, message }) => {
    const detail = message ? ` (${JSON.stringify(clipLine(message, MAX_MESSAGE_CHARS))})` : ''
    return `- ${showName(path)}: ${CAUSES[cause]}${detail}`
  })
  const lines = firstLines(all, MAX_PATHS_BYTES)
  const more = left > lines.length ? [`- and ${left - lines.length} more`] : []
  const remedy = leftPaths.some(({ cause }) => cause === 'changed' || cause === 'occupied') ? [MOVE_ASIDE] : []
  return [`${left} NOT put back, and left as ${left === 1 ? 'it is' : 'they are'}:`, ...lines, ...more, ...remedy]
}

/** @param {Undone} undone */
function showUndone({ held, result, other, siblings, runningJobs, respelled }) {
  const { restored, unchanged, left, changes } = result
  const already = unchanged ? `, and ${unchanged} already as before` : ''
  const amount = restored ? counted(restored, 'file or folder', 'files and folders') : 'nothing'
  return [
    ...firstLines([...respelled].map((names) => `[Took ${names.map(showName).join(' as ')}.]`), MAX_PATHS_BYTES / 4),
    `Undo of ${showSet(held)}: ${amount} put back${already}.`,
    ...left ? showLeft(result) : [],
    ...other ? [`That was this turn's own work. If the user means the turn before, undo ${showSet(other)} too.`] : [],
    ...siblings.map(({ id, machine }) => `The same turn also changed ${machine}: undo ${id} for that.`),
    ...runningJobs.map((id) => `Job ${id} of that turn is still running: kill it, or it may change more.`),
    ...hasChanges(changes) ? [`To take this undo back, undo ${changes.id}.`] : [],
    ...changes?.lost ? [`${changes.lost} of the paths that it replaced or removed could not be kept for that.`] : [],
    ...changes && holdsSpace(changes) ? [showHeld(changes)] : [],
  ].join('\n')
}

/** @param {Change} change */
function showChange({ path, change, from, type, lost }) {
  const name = showName(type === 'directory' ? `${path}/` : path)
  const remark = lost ? ` (cannot be undone: ${CAUSES[lost]})` : ''
  return `${change} ${from === undefined ? '' : `${showName(from)} -> `}${name}${remark}`
}

/**
 * @param {Operations} operations
 * @param {string} id
 * @param {string[] | undefined} paths
 */
async function listChanges(operations, id, paths) {
  const found = await operations.show(id, paths)
  if ('miss' in found) return showMiss(found)
  const lines = firstLines(found.changes.map(showChange), MAX_PATHS_BYTES)
  const more = found.changes.length - lines.length
  return [
    `Change set ${id}${lines.length ? ':' : ' has none of those paths.'}`,
    ...lines,
    ...more ? [`${more} more are left out: narrow it with paths, which may be * patterns.`] : [],
    ...found.isWhole ? [] : ['The set is too large to list, and only its start was looked at. Undo covers all of it.'],
  ].join('\n')
}

/**
 * @param {Operations} operations
 * @param {Parameters<Operations['undo']>[0]} wanted
 */
async function undoSet(operations, wanted) {
  try {
    const outcome = await operations.undo(wanted)
    return 'miss' in outcome ? showMiss(outcome) : showUndone(outcome)
  } catch (error) {
    if (!isEnvironmentError(error) || error.reason !== 'undo.no-such-path') throw error
    return `Nothing was done: ${clipLine(error.message, MAX_MESSAGE_CHARS * 2)}. ${FIND_PATHS}`
  }
}

/**
 * @param {Operations} operations
 * @param {string} machine
 * @param {string[]} elsewhere The other machines on which the conversation has changed something.
 */
async function listSets(operations, machine, elsewhere) {
  const held = await operations.list()
  return [
    held.length ? `Change sets on ${machine}, newest first. With an id, list shows its paths.` : NO_CHANGES,
    ...held.slice(0, MAX_LISTED_SETS).map(showListed),
    ...held.length > MAX_LISTED_SETS ? [`${held.length - MAX_LISTED_SETS} older ones are left out.`] : [],
    ...elsewhere.length ? [`There may be more on: ${elsewhere.join(', ')}.`] : [],
  ].join('\n')
}

/**
 * Models give one path alone as a string, and an empty list for none.
 * @param {unknown} given
 */
function asList(given) {
  const list = [given ?? []].flat().filter((path) => path !== '')
  return list.length ? list : undefined
}

module.exports = parameters.defineTool({
  name: 'machine_undo',
  description: 'Put back what a turn\'s tools and commands changed. Default: the latest.',
  parameters: {
    id: parameters.word().transform((id) => id.trim().toLowerCase()).optional(),
    paths: z.preprocess(asList, z.array(parameters.path()).optional())
      .refine((paths = []) => paths.length <= MAX_PATHS, `More than ${MAX_PATHS}; give their folders`).optional(),
    action: z.enum(['undo', 'list', 'release']).optional(),
  },
  chooseMachine: ({ id }, { conversationId }, { undo }) => conversationId && undo.machinesOf(conversationId, id)[0],
  async run({ id, paths, action = 'undo', machine }, { permit, session, undo, background }) {
    const [copy] = background.workIn(permit.conversationId).filter(({ call }) => !call.outcome)
    if (copy && !id && action === 'undo') {
      return `Nothing was undone, since a copy is under way. To take that back, kill ${copy.id} with machine_job, `
        + 'which leaves nothing of it. To undo something else, give its id.'
    }
    const operations = undo.operations(permit, session)
    const wanted = { id, isMachineNamed: Boolean(machine) }
    if (action === 'undo') return undoSet(operations, { ...wanted, paths })
    if (action === 'list' && id) return listChanges(operations, id, paths)
    if (paths) return `Wrong arguments. paths: ${action === 'list' ? 'Needs an id' : 'A set is released whole'}.`
    if (action === 'list') {
      const { name } = permit.summary.config
      return listSets(operations, name, undo.machinesOf(permit.conversationId).filter((other) => other !== name))
    }
    const outcome = await operations.release(wanted)
    if ('miss' in outcome) return showMiss(outcome)
    return `Released ${showSet(outcome.held)}, which freed ${showSize(outcome.freedBytes)}. It can no longer be undone.`
  },
})

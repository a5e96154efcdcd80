// The commands that list, undo and release change sets. They pass the policy as the model's tool does.
/** @import { Change } from '../..' */
/** @import { Operations } from '../undo/operations' */
/** @import { Held, Miss, Undone } from '../undo/types' */
/** @import { Handler, Invocation } from '.' */
/** @import { Translate } from './change-notice' */
const { Time } = require('koishi')
const { groundsOf } = require('../policy/refusals')
const { isCopyId } = require('../policy/running-copies')
const { clipLine } = require('../text/bounds')
const { fewPathsOf, hasChanges } = require('../undo/counts')
const { showBytes, showCounts } = require('./change-notice')
const { cancelCopy, showCopies } = require('./copying')
const { translator, visible } = require('./text')

const MAX_SETS_SHOWN = 10
const MAX_PATHS_SHOWN = 20
const MAX_PATH_CHARS = 120
const ALL_WORDS = ['all', '全部']
/** Stands in for a chat that has not spoken to the model yet. */
const NO_CONVERSATION = '-'

/** @param {string} text */
const quote = (text) => visible(clipLine(text, MAX_PATH_CHARS))

/**
 * As people copy it: with its brackets, in capitals, or from a Chinese keyboard.
 * @param {string | undefined} word
 */
const idIn = (word) => word?.normalize('NFKC').toLowerCase().replace(/[[\]【】。.,]/g, '') || undefined

/** @type {(t: Translate, held: Held, namesFiles?: boolean) => string} */
function showSet(t, { set, entry }, namesFiles = true) {
  const counts = showCounts(t, set)
  const paths = namesFiles ? fewPathsOf(set).map(quote).join(t('counts.separator')) : ''
  return t(entry?.undoes ? 'set-of-undo' : 'set', {
    id: set.id,
    time: Time.template('MM-dd hh:mm', new Date(entry?.time ?? set.time)),
    owner: entry ? visible(entry.owner.name) : t('unknown-owner'),
    counts: paths ? t('counts.named', { counts, paths }) : counts,
    undoes: entry?.undoes,
  })
}

/** @type {(t: Translate, held: Held, namesFiles: boolean) => string} */
function showListed(t, held, namesFiles) {
  const { undone, lost, heldBytes } = held.set
  return [
    showSet(t, held, namesFiles),
    ...undone === 'none' ? [] : [t(`undone.${undone}`)],
    ...lost ? [t('lost-count', { count: lost })] : [],
    ...heldBytes ? [t('holds', { size: showBytes(heldBytes) })] : [],
  ].join(' · ')
}

/**
 * @template T
 * @param {Translate} t
 * @param {T[]} items
 * @param {number} total
 * @param {(item: T) => string} show
 */
function firstFew(t, items, total, show) {
  const lines = items.slice(0, MAX_PATHS_SHOWN).map(show)
  return total > lines.length ? [...lines, t('more', { count: total - lines.length })] : lines
}

/** @type {(t: Translate, found: Miss) => string[]} */
function showMiss(t, found) {
  if (found.miss === 'whose') return [t('miss.whose'), showSet(t, found.held), showSet(t, found.other)]
  const id = 'held' in found ? found.held.set.id : 'id' in found ? quote(found.id) : ''
  return [
    t(`miss.${found.miss}`, { id }),
    ...'redoId' in found && found.redoId ? [t('how-to-redo', { id: found.redoId })] : [],
    ...'other' in found && found.other ? [t('earlier'), showSet(t, found.other)] : [],
  ]
}

/** @type {(t: Translate, undone: Undone) => string[]} */
function showUndone(t, { held, result: { restored, left, leftPaths, changes }, siblings, runningJobs }) {
  return [
    showSet(t, held),
    t('restored', { count: restored }),
    ...left ? [t('left', { count: left })] : [],
    ...firstFew(t, leftPaths, left, ({ path, cause, message }) => (
      t('path', { path: quote(path), remark: t(`causes.${cause}`) }) + (message ? ` (${quote(message)})` : '')
    )),
    ...siblings.map(({ id, machine }) => t('sibling', { id, machine })),
    ...runningJobs.map((id) => t('job-running', { id: visible(id) })),
    ...hasChanges(changes) ? [t('how-to-redo', { id: changes.id })] : [],
  ]
}

/** @type {(t: Translate, change: Change) => string} */
function showChange(t, { path, change, from, type, lost }) {
  const name = `${from === undefined ? '' : `${quote(from)} → `}${quote(path)}${type === 'directory' ? '/' : ''}`
  return t('path', { path: name, remark: t(`kinds.${change}`) }) + (lost ? ` · ${t(`causes.${lost}`)}` : '')
}

/** @param {Invocation} invocation */
const isApprover = ({ config, explanation }) => explanation.authority >= config.approverAuthority

/**
 * Runs `work` on a machine as this person, and puts a refusal in the chat's language.
 * @param {Invocation} invocation
 * @param {{ tool: string, detail: string, conversationId: string, machine: string | undefined }} request
 * @param {(operations: Operations, machine: string) => Promise<string[]>} work
 */
async function underPolicy({ conversations, policy, session, undo }, { conversationId, ...call }, work) {
  try {
    const permit = await policy.admit(conversations.callerOf(session, conversationId), call)
    return await work(undo.operations(permit, session), permit.summary.config.name)
  } catch (error) {
    const grounds = groundsOf(error)
    if (!grounds) throw error
    const { verdict, rule } = grounds
    const t = translator(session, 'changes')
    if (rule === 'another-persons-turn' || !rule) return [t(`refused.${rule ?? verdict}`)]
    return [t('refused.rule', { rule: translator(session, 'page.audit.rules')(rule) })]
  }
}

/**
 * Runs `work` where the set `id` is, or else the latest. Only an approver reaches another conversation's.
 * @param {Invocation} invocation
 * @param {string} tool
 * @param {string | undefined} id
 * @param {(operations: Operations, t: Translate) => Promise<string[]>} work
 */
async function onSet(invocation, tool, id, work) {
  const { conversations, session, undo } = invocation
  const t = translator(session, 'changes')
  const ofSet = id && isApprover(invocation) ? undo.entry(id)?.conversationId : undefined
  const conversationId = ofSet ?? (await conversations.locate(session)).conversationId
  const [machine] = conversationId ? undo.machinesOf(conversationId, id) : []
  if (!conversationId || !machine) return showMiss(t, id ? { miss: 'unknown', id } : { miss: 'none' })
  const request = { tool, detail: id ?? '', conversationId, machine }
  return underPolicy(invocation, request, (operations) => work(operations, t))
}

/**
 * @param {Invocation} invocation
 * @param {boolean} all Of every conversation, on the machines that they share. No file is named then.
 */
async function listSets(invocation, all) {
  const { conversations, explanation, machines, session, undo } = invocation
  const t = translator(session, 'changes')
  const { conversationId = NO_CONVERSATION } = await conversations.locate(session)
  const names = undo.machinesOf(all ? undefined : conversationId)
    .filter((name) => explanation.machines.some(({ machine, usable }) => usable && machine === name))
    .filter((name) => !all || !machines.summary(name)?.isolated)
  const lists = await Promise.all(names.map((machine) => {
    const request = { tool: 'machine.changes', detail: '', conversationId, machine }
    return underPolicy(invocation, request, async (operations) => {
      const held = await operations.list({ all })
      const lines = held.slice(0, MAX_SETS_SHOWN).map((each) => showListed(t, each, !all))
      return held.length ? [t('sets', { machine, shown: lines.length, total: held.length }), ...lines] : []
    }).catch((error) => [t('unavailable', { machine, message: quote(error.message) })])
  }))
  return lists.flat().length ? [...lists.flat(), t('sets-hint')] : [t('miss.none')]
}

/** @type {Handler} */
async function changes(invocation, word) {
  const id = idIn(word)
  if (!id) return listSets(invocation, false)
  if (ALL_WORDS.includes(id)) {
    if (isApprover(invocation)) return listSets(invocation, true)
    return [invocation.t('not-approver', { authority: invocation.config.approverAuthority })]
  }
  return onSet(invocation, 'machine.changes', id, async (operations, t) => {
    const found = await operations.show(id)
    if ('miss' in found) return showMiss(t, found)
    return firstFew(t, found.changes, found.total, (change) => showChange(t, change))
  })
}

/** @type {Handler} */
async function undo(invocation, word) {
  const { conversations, policy, session } = invocation
  const id = idIn(word)
  if (id && isCopyId(id)) return cancelCopy(invocation, id)
  // A copy is in no change set until it ends, so the latest set would be an earlier turn's.
  const copies = id ? [] : policy.copies.of((await conversations.locate(session)).conversationId)
  if (copies.length) return [translator(session, 'copies')('nothing-undone'), ...showCopies(invocation, copies)]
  return onSet(invocation, 'machine.undo', id, async (operations, t) => {
    const outcome = await operations.undo({ id })
    return 'miss' in outcome ? showMiss(t, outcome) : showUndone(t, outcome)
  })
}

/** @type {Handler} */
function release(invocation, word) {
  const id = idIn(word)
  return onSet(invocation, 'machine.release', id, async (operations, t) => {
    const outcome = await operations.release({ id })
    if ('miss' in outcome) return showMiss(t, outcome)
    return [showSet(t, outcome.held), t('released', { size: showBytes(outcome.freedBytes) })]
  })
}

module.exports = { changes, release, undo }

// A recipe is planned as a list of changes, which the operator reads before they are made.
/** @import { Context } from 'koishi' */
/** @import { Config, Scene } from '../../..' */
/** @import { AccountId, Change, MachineRow, Overview, Plan, RecipeChoices, SetUp } from '../api' */
/** @import { Call } from '../types' */
const { environmentError } = require('../../errors')
const { bySpecificity } = require('../../policy/decide')
const { cleanMatch } = require('../../policy/scene-ids')
const { kindOf } = require('../../service/kinds')
const { requireRevision, revisionOf } = require('../../store/revisions')
const { getAccount, updateAccount } = require('../accounts')
const { readOverview } = require('../overview')
const { findGlobalScene, haveSameAudience } = require('../scenes')
const { guardStrangers, guardedScene, unaskedStrangers } = require('../strangers')
const { refuseBadId } = require('../typed')
const { RECIPES } = require('./goals')

/**
 * @param {unknown} one
 * @param {unknown} other
 */
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other)

/**
 * @param {object} current
 * @param {object} goal
 */
function edits(current, goal) {
  return Object.entries(goal)
    .map(([field, to]) => ({ field, from: Reflect.get(current, field), to }))
    .filter(({ from, to }) => !isSame(from, to))
}

/**
 * @param {MachineRow[]} machines
 * @param {RecipeChoices} choices
 */
function chosenMachine(machines, choices) {
  const { kinds } = RECIPES[choices.recipe]
  const machine = machines.find(({ name, kind }) => name === choices.machine && kinds.includes(kind))
  if (machine) return machine
  throw environmentError('INVALID', `this recipe needs a ${kinds.join(' or ')} machine`, { field: 'machine' })
}

/**
 * The global scene, or else the one that rules the chosen group, which may be new.
 * @param {Context} ctx
 * @param {Scene[]} scenes
 * @param {RecipeChoices} choices
 * @returns {Promise<Scene>}
 */
async function chosenScene(ctx, scenes, { guildId }) {
  if (!guildId) return findGlobalScene(scenes)
  const match = await cleanMatch(ctx, { guildId })
  await refuseBadId(ctx, match, '')
  const ids = new Set(scenes.map(({ id }) => id))
  let number = 1
  while (ids.has(`group-${number}`)) number++
  const [ruling] = scenes.filter((scene) => haveSameAudience(scene, { match })).sort(bySpecificity)
  return ruling ?? { id: `group-${number}`, match }
}

/**
 * Makes the owner an approver, and grants the machine to everyone named whose authority falls short of it.
 * @param {Context} ctx
 * @param {RecipeChoices} choices
 * @param {{ approver: number, machine: number }} needed
 * @returns {Promise<Change[]>}
 */
async function accountChanges(ctx, { machine, owner, members = [] }, needed) {
  /** @param {AccountId} account */
  async function changesFor(account) {
    const current = await getAccount(ctx, account)
    const authority = account === owner ? Math.max(current.authority, needed.approver) : current.authority
    const permissions = new Set(current.permissions)
    if (authority < needed.machine) permissions.add(`machine:${machine}`)
    const place = /** @type {const} */ ({ on: 'account', name: `${account.platform}:${account.userId}`, account })
    return edits(current, { authority, permissions: [...permissions] }).map((edit) => ({ ...place, ...edit }))
  }
  const people = owner ? [owner, ...members.filter((member) => !isSame(member, owner))] : members
  return (await Promise.all(people.map(changesFor))).flat()
}

/**
 * A box that is not ticked takes back only what a tick gives.
 * @param {Scene} scene
 * @param {RecipeChoices} choices
 * @returns {Pick<Scene, 'execReadOnly'>}
 */
function readOnlyGoal({ execReadOnly }, { recipe, allowsReadOnly }) {
  if (!RECIPES[recipe].offersReadOnly || allowsReadOnly === undefined) return {}
  if (allowsReadOnly) return { execReadOnly: 'allow' }
  return execReadOnly === 'allow' ? { execReadOnly: 'ask' } : {}
}

/**
 * The change that makes strangers ask, if they could otherwise change a workspace that others use too.
 * @param {SetUp} setUp As the recipe would leave it.
 * @returns {Change[]}
 */
function strangerChanges({ machines, scenes, approverAuthority }) {
  const common = machines.filter(({ config }) => !Reflect.get(config, 'workspacePerConversation'))
  if (!unaskedStrangers({ machines: common, scenes, approverAuthority })) return []
  const { id, match, changeShared } = guardedScene(scenes)
  return edits(scenes.find((scene) => scene.id === id) ?? {}, { changeShared })
    .map((edit) => ({ on: 'scene', name: id, match, ...edit }))
}

/**
 * @param {Context} ctx
 * @param {Overview} overview
 * @param {RecipeChoices} choices
 * @returns {Promise<Plan>}
 */
async function plan(ctx, { machines, scenes, notices, approverAuthority }, choices) {
  const machine = chosenMachine(machines, choices)
  // A shared machine asks before every command, so it is of no use until someone can answer.
  if (!kindOf(machine).isolated && !choices.owner && notices.some(({ kind }) => kind === 'no-approver')) {
    throw environmentError('INVALID', 'nobody can approve yet', { field: 'owner', reason: 'console.no-owner' })
  }
  const scene = await chosenScene(ctx, scenes, choices)
  const { allowedMachines = [] } = findGlobalScene(scenes)
  const allowed = allowedMachines.flatMap((name) => machines.filter((other) => other.name === name))
  const goal = RECIPES[choices.recipe].goal({ choices, machine, allowed, scenes: [scene, findGlobalScene(scenes)] })
  const needed = { approver: approverAuthority, machine: Number(goal.machine.authority ?? machine.neededAuthority) }
  /** @type {Change[]} */
  const changes = []
  for (const edit of edits({ ...machine.config, authority: machine.neededAuthority }, goal.machine)) {
    changes.push({ on: 'machine', name: machine.name, ...edit })
  }
  for (const edit of edits(scene, { defaultMachine: machine.name, ...goal.scene, ...readOnlyGoal(scene, choices) })) {
    changes.push({ on: 'scene', name: scene.id, match: scene.match, ...edit })
  }
  if (choices.guardsStrangers) {
    const planned = { ...machine, config: { ...machine.config, ...goal.machine }, neededAuthority: needed.machine }
    changes.push(...strangerChanges({
      machines: machines.map((other) => (other === machine ? planned : other)),
      scenes: [...scenes.filter((other) => other !== scene), { ...scene, ...goal.scene }],
      approverAuthority,
    }))
  }
  changes.push(...await accountChanges(ctx, choices, needed))
  const group = scene.match?.guildId ?? scene.match?.channelId
  const exceptions = scenes.filter((other) => other !== scene && (other.defaultMachine || other.allowedMachines))
    .filter(({ match }) => !group || [match?.guildId, match?.channelId].includes(group))
  const revision = revisionOf([machine.revision, scene.revision])
  return { changes, exceptions: exceptions.map(({ id }) => id), revision }
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {RecipeChoices} choices
 */
async function planRecipe(ctx, config, choices) {
  return plan(ctx, await readOverview(ctx, config), choices)
}

/**
 * @param {Context} ctx
 * @param {Change & { on: 'account' }} change
 * @param {Call} call
 */
function changeAccount(ctx, { account, name, field, from, to }, call) {
  // A recipe raises no authority but its owner's.
  const change = field === 'authority' ? 'approver-named' : 'account-edited'
  return updateAccount(ctx, account, (current) => {
    requireRevision(`the user ${name}`, revisionOf(from), revisionOf(Reflect.get(current, field)))
    return { [field]: to }
  }, call, change)
}

/**
 * Tests the machine as it will be, then makes the changes, provided that they are the ones that were shown.
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {RecipeChoices} choices
 * @param {{ shown: unknown[], revision?: string }} seen
 * @param {Call} call
 */
async function applyRecipe(ctx, config, choices, { shown, revision }, call) {
  const { environment, signal, onStep } = call

  /**
   * @param {string} [revision]
   * @returns {Promise<[Overview, Change[]]>}
   */
  async function confirmedPlan(revision) {
    const overview = await readOverview(ctx, config)
    const now = await plan(ctx, overview, choices)
    if (isSame(now.changes, shown) && (revision ?? now.revision) === now.revision) return [overview, now.changes]
    throw environmentError('INVALID', 'the set-up has changed meanwhile', { reason: 'console.plan-changed' })
  }

  const [before, changes] = await confirmedPlan(revision)
  const own = changes.filter(({ field }) => field !== 'changeShared')
  const fieldsOn = (/** @type {Change['on']} */ on) =>
    Object.fromEntries(own.filter((change) => change.on === on).map(({ field, to }) => [field, to]))
  const tested = chosenMachine(before.machines, choices)
  await ctx.chatluna_environment.test({ ...tested.config, ...fieldsOn('machine') }, { signal, onStep })

  // A test can take minutes, and what others saved in that time must not be written over.
  await call.confirmAccess()
  const [{ machines, scenes }] = await confirmedPlan()
  const [machine, scene] = [chosenMachine(machines, choices), await chosenScene(ctx, scenes, choices)]
  if (changes.some(({ on }) => on === 'machine')) {
    await environment.save({ ...machine.config, ...fieldsOn('machine') }, { revision: machine.revision, signal })
  }
  await environment.saveScene({ ...scene, ...fieldsOn('scene') }, { create: !scene.revision })
  if (own.length < changes.length) await guardStrangers(ctx, call)
  for (const change of changes) {
    if (change.on === 'account') await changeAccount(ctx, change, call)
  }
}

module.exports = { applyRecipe, planRecipe }

// A recipe is planned as a list of changes, which the operator reads before they are made.
/** @import { Context } from 'koishi' */
/** @import { Config, Scene } from '../../..' */
/** @import { Change, MachineRow, Overview, Plan, RecipeChoices, SetUp } from '../api' */
/** @import { Call, Visitor } from '../types' */
const { environmentError } = require('../../errors')
const { bySpecificity } = require('../../policy/decide')
const { cleanMatch } = require('../../policy/scene-ids')
const { kindOf } = require('../../service/kinds')
const { requireRevision, revisionOf } = require('../../store/revisions')
const { readOverview } = require('../overview')
const { requireHolder, updateStanding } = require('../powers')
const { reachByPlatform } = require('../reach')
const { findGlobalScene, haveSameAudience, sceneFor } = require('../scenes')
const { guardedScene, newcomerAuthority, unaskedStrangers } = require('../strangers')
const { refuseBadId } = require('../typed')
const { planAccounts } = require('./accounts')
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
 * The scene that makes strangers ask, if they could otherwise change a workspace that others use too.
 * @param {SetUp} setUp As the recipe would leave it.
 */
function guardingScene({ machines, scenes, approverAuthority }) {
  const common = machines.filter(({ config }) => !Reflect.get(config, 'workspacePerConversation'))
  return unaskedStrangers({ machines: common, scenes, approverAuthority }) && guardedScene(scenes)
}

/**
 * The scene that takes from strangers' direct chats what they can use there. It leaves the other machines allowed, for
 * those of a stranger's authority who were given one.
 * @param {Context} ctx
 * @param {SetUp} setUp As the recipe would leave it.
 * @returns {Promise<Scene | undefined>}
 */
async function closingScene(ctx, setUp) {
  const places = await reachByPlatform(ctx, setUp, { direct: true })
  const open = places.flatMap(({ machines }) => machines.map(({ name }) => name))
  if (open.length === 0) return undefined
  const { allowedMachines = [] } = setUp.scenes.find(({ id }) => id === places[0].scene) ?? {}
  const scene = sceneFor(setUp.scenes, { direct: true, maxAuthority: newcomerAuthority(ctx) }, 'strangers-direct')
  const left = allowedMachines.filter((name) => !open.includes(name))
  const { defaultMachine = '' } = { ...findGlobalScene(setUp.scenes), ...scene }
  const losesDefault = left.length > 0 && !left.includes(defaultMachine)
  return { ...scene, allowedMachines: left, ...losesDefault && { defaultMachine: left[0] } }
}

/**
 * @param {Context} ctx
 * @param {SetUp} setUp With the machine as the recipe would leave it.
 * @param {Scene} chosen The same.
 * @param {RecipeChoices} choices
 * @returns {Promise<Scene[]>} All of them afterwards. Those that the recipe sets come last.
 */
async function planScenes(ctx, setUp, chosen, { guardsStrangers, closesDirect, guildId }) {
  let { scenes } = setUp
  /** @param {Scene | undefined} scene */
  function put(scene) {
    if (scene) scenes = [...scenes.filter(({ id }) => id !== scene.id), scene]
  }
  put(chosen)
  if (guardsStrangers) put(guardingScene({ ...setUp, scenes }))
  if (closesDirect && guildId) put(await closingScene(ctx, { ...setUp, scenes }))
  return scenes
}

/**
 * @param {Context} ctx
 * @param {Overview} overview
 * @param {RecipeChoices} choices
 * @param {Visitor} visitor
 * @returns {Promise<Plan>}
 */
async function plan(ctx, { machines, scenes, notices, approverAuthority }, choices, visitor) {
  const machine = chosenMachine(machines, choices)
  const { isolated } = kindOf(machine)
  // A shared machine asks before every command, so it is of no use until someone can answer.
  if (!isolated && !choices.owner && notices.some(({ kind }) => kind === 'no-approver')) {
    throw environmentError('INVALID', 'nobody can approve yet', { field: 'owner', reason: 'console.no-owner' })
  }
  const scene = await chosenScene(ctx, scenes, choices)
  const { allowedMachines = [] } = findGlobalScene(scenes)
  const allowed = allowedMachines.flatMap((name) => machines.filter((other) => other.name === name))
  const goal = RECIPES[choices.recipe].goal({ choices, machine, allowed, scenes: [scene, findGlobalScene(scenes)] })
  const least = { ...machine, neededAuthority: Number(goal.machine.authority ?? machine.neededAuthority) }
  const { changes: ofAccounts, authority, others } = await planAccounts(ctx, choices, least, approverAuthority)
  const givesMachine = authority < machine.neededAuthority || choices.owner || choices.members?.length
  if (givesMachine) await requireHolder(ctx, visitor, machine)

  const settings = { ...goal.machine, authority }
  const planned = { ...machine, config: { ...machine.config, ...settings }, neededAuthority: authority }
  const setUp = { machines: machines.map((other) => (other === machine ? planned : other)), scenes, approverAuthority }
  const chosen = { ...scene, ...{ defaultMachine: machine.name, ...goal.scene }, ...readOnlyGoal(scene, choices) }
  const after = await planScenes(ctx, setUp, chosen, choices)
  /** @type {Change[]} */
  const changes = []
  for (const edit of edits({ ...machine.config, authority: machine.neededAuthority }, settings)) {
    changes.push({ on: 'machine', name: machine.name, ...edit })
  }
  for (const { id, match, ...fields } of after.filter((each) => !scenes.includes(each))) {
    const before = scenes.find((each) => each.id === id) ?? {}
    for (const edit of edits(before, fields)) changes.push({ on: 'scene', name: id, match, ...edit })
  }
  const group = scene.match?.guildId ?? scene.match?.channelId
  const exceptions = scenes.filter((other) => other !== scene && (other.defaultMachine || other.allowedMachines))
    .filter(({ match }) => !group || [match?.guildId, match?.channelId].includes(group))
  const isPerConversation = Boolean(Reflect.get(planned.config, 'workspacePerConversation'))
  return {
    changes: [...changes, ...ofAccounts],
    exceptions: exceptions.map(({ id }) => id),
    others,
    ...group && { direct: await reachByPlatform(ctx, { ...setUp, scenes: after }, { direct: true }) },
    ...!isolated && { workspace: { root: planned.config.root ?? machine.lastSeen?.root, isPerConversation } },
    revision: revisionOf([machine.revision, scene.revision]),
  }
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {RecipeChoices} choices
 * @param {Visitor} visitor
 */
async function planRecipe(ctx, config, choices, visitor) {
  return plan(ctx, await readOverview(ctx, config), choices, visitor)
}

/**
 * @param {Context} ctx
 * @param {Change & { on: 'account' }} change
 * @param {Call} call
 */
function changeAccount(ctx, { holder, name, field, from, to }, call) {
  // A recipe raises no authority but its owner's.
  const change = field === 'authority' ? 'approver-named' : undefined
  return updateStanding(ctx, holder, (current) => {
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
    const now = await plan(ctx, overview, choices, call)
    if (isSame(now.changes, shown) && (revision ?? now.revision) === now.revision) return [overview, now.changes]
    throw environmentError('INVALID', 'the set-up has changed meanwhile', { reason: 'console.plan-changed' })
  }

  const [before, changes] = await confirmedPlan(revision)
  /** @type {(on: Change['on'], name?: string) => object} */
  const fieldsOn = (on, name = choices.machine) => Object.fromEntries(
    changes.filter((change) => change.on === on && change.name === name).map(({ field, to }) => [field, to]),
  )
  const tested = chosenMachine(before.machines, choices)
  await ctx.chatluna_environment.test({ ...tested.config, ...fieldsOn('machine') }, { signal, onStep })

  // A test can take minutes, and what others saved in that time must not be written over.
  await call.confirmAccess()
  const [{ machines, scenes }] = await confirmedPlan()
  const machine = chosenMachine(machines, choices)
  if (changes.some(({ on }) => on === 'machine')) {
    await environment.save({ ...machine.config, ...fieldsOn('machine') }, { revision: machine.revision, signal })
  }
  const matches = new Map(changes.flatMap((each) => (each.on === 'scene' ? [[each.name, each.match]] : [])))
  for (const [id, match] of matches) {
    const scene = scenes.find((each) => each.id === id) ?? { id, match }
    await environment.saveScene({ ...scene, ...fieldsOn('scene', id) }, { create: !scene.revision })
  }
  for (const change of changes) {
    if (change.on === 'account') await changeAccount(ctx, change, call)
  }
  await call.reviewPeople()
}

module.exports = { applyRecipe, planRecipe }

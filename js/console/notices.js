// Set-ups that are valid but hardly what the operator meant.
/** @import { Context } from 'koishi' */
/** @import { Scene } from '../..' */
/** @import { Account, MachineRow, Notice, SetUp } from './api' */
/** @typedef {Record<'everyone' | 'groups' | 'directs', Scene | undefined>} Bases */
/** @typedef {{ machines: MachineRow[], bases: Bases, leaders: Standing[] }} Surroundings */
/** @typedef {Pick<Account, 'authority' | 'permissions'>} Standing */
const { isTopic } = require('../policy/people')
const { kindOf } = require('../service/kinds')
const { hasSignIn } = require('../sign-in')
const { findAccounts, leadingAccounts } = require('./accounts')
const { idleSceneNotices } = require('./scene-warnings')
const { findGlobalScene, findSceneMatching, isForGroups } = require('./scenes')
const { STRANGER_AUTHORITY, unaskedStrangers } = require('./strangers')

/** @type {Standing} */
const NEWCOMER = { authority: STRANGER_AUTHORITY, permissions: [] }

/**
 * The scene with its gaps filled from those that are sure to apply wherever it does.
 * @param {Scene} scene
 * @param {Bases} bases
 * @returns {Scene}
 */
function inherit(scene, { everyone, groups, directs }) {
  return { ...everyone, ...isForGroups(scene) && groups, ...scene.match?.direct && directs, ...scene }
}

/**
 * @param {Scene} scene
 * @param {Surroundings} surroundings
 * @returns {Notice | undefined}
 */
function defaultNotAllowed(scene, { bases }) {
  if (!scene.defaultMachine && !scene.allowedMachines) return undefined
  const { defaultMachine, allowedMachines = [] } = inherit(scene, bases)
  // An empty whitelist turns machines off on purpose, whatever default it inherits.
  if (!scene.defaultMachine && allowedMachines.length === 0) return undefined
  if (!defaultMachine || allowedMachines.includes(defaultMachine)) return undefined
  return { kind: 'default-not-allowed', scene: scene.id, machines: [defaultMachine] }
}

/**
 * @param {Scene} scene
 * @param {Surroundings} surroundings
 * @returns {Notice | undefined}
 */
function unaskedHostCommands(scene, { bases, machines }) {
  if (scene.match?.direct || scene.match?.userId) return undefined
  if (!scene.execShared && !scene.allowedMachines) return undefined
  // In a group, the scene for all groups outranks any that does not name a place.
  const ruled = { ...inherit(scene, bases), ...!isForGroups(scene) && bases.groups }
  const { execShared, changeShared = 'allow', allowedMachines = [] } = ruled
  const hosts = machines.filter((machine) => kindOf(machine).isBotHost && allowedMachines.includes(machine.name))
  if (execShared !== 'allow' || changeShared !== 'allow' || hosts.length === 0) return undefined
  return { kind: 'unasked-host-commands', scene: scene.id, machines: hosts.map(({ name }) => name) }
}

/**
 * Those whom a scene is meant for: the named user, a group's ordinary members, or else anyone at all.
 * @param {Context} ctx
 * @param {Scene} scene
 * @param {Standing[]} leaders
 * @returns {Promise<Standing[]>}
 */
async function membersOf(ctx, scene, leaders) {
  const { userId, platform, guildId, channelId, maxAuthority } = scene.match ?? {}
  const onPlatform = platform ? { platform } : {}
  const place = channelId ?? guildId
  const channels = place ? await ctx.database.get('channel', { id: place, ...onPlatform }, ['permissions']) : []
  const everyone = [NEWCOMER, ...channels.map(({ permissions }) => ({ ...NEWCOMER, permissions }))]
  if (userId) return [...everyone, ...await findAccounts(ctx, { pid: userId, ...onPlatform })]
  if (maxAuthority !== undefined) return everyone.map((member) => ({ ...member, authority: maxAuthority }))
  return isForGroups(scene) ? everyone : [...everyone, ...leaders]
}

/**
 * @param {Standing} member
 * @param {MachineRow} machine
 */
function canUse({ authority, permissions }, { name, neededAuthority }) {
  return authority >= neededAuthority || permissions.includes(`machine:${name}`)
}

/**
 * @param {Context} ctx
 * @param {Scene} scene
 * @param {Surroundings} surroundings
 * @returns {Promise<Notice | undefined>}
 */
async function unusableMachines(ctx, scene, { machines, leaders }) {
  const allowed = machines.filter(({ name }) => scene.allowedMachines?.includes(name))
  // Most scenes end here, without a query.
  if (allowed.length === 0 || allowed.some((machine) => canUse(NEWCOMER, machine))) return undefined
  const members = await membersOf(ctx, scene, leaders)
  if (members.some((member) => allowed.some((machine) => canUse(member, machine)))) return undefined
  return { kind: 'unusable-machines', scene: scene.id, machines: allowed.map(({ name }) => name) }
}

/**
 * Whether any chat account has the authority for the machine, or any account or channel its permission.
 * @param {Context} ctx
 * @param {MachineRow} machine
 * @param {Standing[]} leaders
 */
async function hasUser({ database }, machine, leaders) {
  if ([NEWCOMER, ...leaders].some((person) => canUse(person, machine))) return true
  const holds = { permissions: { $el: `machine:${machine.name}` } }
  const [user] = await database.get('user', holds, { limit: 1 })
  return Boolean(user) || (await database.get('channel', holds, { limit: 1 })).length > 0
}

/**
 * @param {Context} ctx
 * @param {Scene} scene
 * @param {Surroundings} surroundings
 * @returns {Promise<Notice | undefined>}
 */
async function unusableDefault(ctx, scene, { machines, bases, leaders }) {
  const machine = machines.find(({ name }) => name === scene.defaultMachine)
  if (!machine || !inherit(scene, bases).allowedMachines?.includes(machine.name)) return undefined
  if (await hasUser(ctx, machine, leaders)) return undefined
  return { kind: 'unusable-default', scene: scene.id, machines: [machine.name] }
}

/**
 * Giving machines only to some chats is a choice, if those have a default of their own.
 * @param {Scene[]} scenes
 * @param {Surroundings} surroundings
 * @returns {Notice | undefined}
 */
function noDefault(scenes, { machines, bases: { everyone } }) {
  if (!everyone || everyone.defaultMachine || machines.length === 0) return undefined
  const isChoice = !everyone.allowedMachines?.length && scenes.some(({ defaultMachine }) => defaultMachine)
  return isChoice ? undefined : { kind: 'no-default', scene: everyone.id }
}

/**
 * @param {Context} ctx
 * @param {Scene} scene
 * @returns {Promise<Notice | undefined>}
 */
async function topicWithoutGroup(ctx, { id, match: { platform, channelId, guildId } = {} }) {
  if (!channelId || guildId) return undefined
  const query = { id: channelId, ...platform && { platform } }
  const channels = await ctx.database.get('channel', query, ['platform', 'guildId'])
  const namesTopic = channels.some((channel) => isTopic({ ...channel, channelId }))
  return namesTopic ? { kind: 'topic-without-group', scene: id } : undefined
}

/**
 * @param {Context} ctx
 * @param {SetUp} setUp
 * @returns {Promise<Notice[]>}
 */
async function findNotices(ctx, { machines, scenes, approverAuthority }) {
  const leaders = await leadingAccounts(ctx)
  const hasApprover = [NEWCOMER, ...leaders].some(({ authority }) => authority >= approverAuthority)
  const bases = {
    everyone: findGlobalScene(scenes),
    groups: findSceneMatching(scenes, { direct: false }),
    directs: findSceneMatching(scenes, { direct: true }),
  }
  const surroundings = { machines, bases, leaders }
  /** @type {(Notice | undefined)[]} */
  const notices = [
    hasSignIn(ctx) ? undefined : { kind: 'no-sign-in' },
    hasApprover ? undefined : { kind: 'no-approver' },
    unaskedStrangers({ machines, scenes, approverAuthority }),
    noDefault(scenes, surroundings),
  ]
  for (const scene of scenes) {
    notices.push(defaultNotAllowed(scene, surroundings), unaskedHostCommands(scene, surroundings))
    notices.push(await unusableMachines(ctx, scene, surroundings) ?? await unusableDefault(ctx, scene, surroundings))
    notices.push(await topicWithoutGroup(ctx, scene))
  }
  notices.push(...await idleSceneNotices(ctx, scenes))
  return notices.filter((notice) => notice !== undefined)
}

module.exports = { findNotices, hasUser }

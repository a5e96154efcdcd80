// Set-ups that are valid but hardly what the operator meant.
/** @import { Context } from 'koishi' */
/** @import { Scene } from '../..' */
/** @import { Account, MachineRow, Notice, Overview } from './api' */
/** @typedef {Omit<Overview, 'notices'>} SetUp */
/** @typedef {Pick<Account, 'authority' | 'permissions'>} Standing */
const { findAccounts, leadingAccounts } = require('./accounts')
const { GLOBAL, findScene, findSceneMatching, isForGroups } = require('./scenes')

/** What Koishi gives a stranger. @type {Standing} */
const NEWCOMER = { authority: 1, permissions: [] }

/**
 * The scene with its gaps filled from those that are sure to apply wherever it does.
 * @param {Scene} scene
 * @param {Scene[]} scenes
 * @returns {Scene}
 */
function inherit(scene, scenes) {
  const direct = isForGroups(scene) ? false : scene.match?.direct
  const chatType = direct === undefined ? undefined : findSceneMatching(scenes, { direct })
  return { ...findScene(scenes, GLOBAL), ...chatType, ...scene }
}

/**
 * @param {Scene} scene
 * @param {SetUp} setUp
 * @returns {Notice | undefined}
 */
function defaultNotAllowed(scene, { scenes }) {
  if (!scene.defaultMachine && !scene.allowedMachines) return undefined
  const { defaultMachine, allowedMachines = [] } = inherit(scene, scenes)
  // An empty whitelist turns machines off on purpose, whatever default it inherits.
  if (!scene.defaultMachine && allowedMachines.length === 0) return undefined
  if (!defaultMachine || allowedMachines.includes(defaultMachine)) return undefined
  return { kind: 'default-not-allowed', scene: scene.id, machines: [defaultMachine] }
}

/**
 * @param {Scene} scene
 * @param {SetUp} setUp
 * @returns {Notice | undefined}
 */
function unaskedHostCommands(scene, { scenes, machines }) {
  if (scene.match?.direct || scene.match?.userId) return undefined
  if (!scene.execShared && !scene.allowedMachines) return undefined
  // In a group, the scene for all groups outranks any that does not name a place.
  const allGroups = isForGroups(scene) ? undefined : findSceneMatching(scenes, { direct: false })
  const { execShared, allowedMachines = [] } = { ...inherit(scene, scenes), ...allGroups }
  const hosts = machines.filter(({ kind, name }) => kind === 'local' && allowedMachines.includes(name))
  if (execShared !== 'allow' || hosts.length === 0) return undefined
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
 * @param {SetUp} setUp
 * @param {Standing[]} leaders
 * @returns {Promise<Notice | undefined>}
 */
async function unusableMachines(ctx, scene, { machines }, leaders) {
  const allowed = machines.filter(({ name }) => scene.allowedMachines?.includes(name))
  if (allowed.length === 0) return undefined
  const members = await membersOf(ctx, scene, leaders)
  if (members.some((member) => allowed.some((machine) => canUse(member, machine)))) return undefined
  return { kind: 'unusable-machines', scene: scene.id, machines: allowed.map(({ name }) => name) }
}

/**
 * @param {Context} ctx
 * @param {SetUp} setUp
 * @returns {Promise<Notice[]>}
 */
async function findNotices(ctx, setUp) {
  const leaders = await leadingAccounts(ctx)
  const hasApprover = [NEWCOMER, ...leaders].some(({ authority }) => authority >= setUp.approverAuthority)
  /** @type {(Notice | undefined)[]} */
  const notices = hasApprover ? [] : [{ kind: 'no-approver' }]
  for (const scene of setUp.scenes) {
    notices.push(defaultNotAllowed(scene, setUp), unaskedHostCommands(scene, setUp))
    notices.push(await unusableMachines(ctx, scene, setUp, leaders))
  }
  return notices.filter((notice) => notice !== undefined)
}

module.exports = { findNotices }

// Scenes that clash with another, or that can have no effect.
/** @import { Context } from 'koishi' */
/** @import { Scene } from '../..' */
/** @import { Notice, SceneWarning } from './api' */
const { GLOBAL_SCENE, bySpecificity } = require('../policy/decide')
const { DIRECT_CHANNEL, findBadId, findUnseenId, isPlatform } = require('../policy/scene-ids')
const { audienceOf, findSceneMatching, haveSameAudience } = require('./scenes')

const MAX_WARNINGS = 8
const STRICTNESS = ['allow', 'ask', 'deny']

/** @param {Scene} scene */
const settingsOf = ({ id, match, revision, ...settings }) => Object.keys(settings)

/** @type {(mine: unknown, theirs: unknown) => boolean} */
function isLaxer(mine, theirs) {
  if (Array.isArray(mine) && Array.isArray(theirs)) return theirs.some((name) => !mine.includes(name))
  return STRICTNESS.includes(String(theirs)) && STRICTNESS.indexOf(String(theirs)) < STRICTNESS.indexOf(String(mine))
}

/** @type {(mine: unknown, theirs: unknown) => boolean} */
function differs(mine, theirs) {
  return Array.isArray(mine) ? isLaxer(mine, theirs) || isLaxer(theirs, mine) : mine !== theirs
}

/**
 * The settings that both scenes have, and for which the test holds.
 * @param {Scene} scene
 * @param {Scene} other
 * @param {typeof differs} test
 */
function settingsWhere(scene, other, test) {
  // In a scene that leaves read-only commands out, its setting for other commands decides.
  const theirs = { ...other.execShared && { execReadOnly: other.execShared }, ...other }
  return settingsOf(scene)
    .filter((field) => field in theirs && test(Reflect.get(scene, field), Reflect.get(theirs, field)))
}

/**
 * Whether some user in some chat meets the conditions of both.
 * @param {Scene} scene
 * @param {Scene} other
 */
function overlap({ match = {} }, { match: other = {} }) {
  const agrees = Object.entries(match).every(([key, value]) => (
    key === 'maxAuthority' || (Reflect.get(other, key) ?? value) === value
  ))
  return agrees && !((match.direct || other.direct) && (match.guildId || other.guildId))
}

/**
 * What one of two scenes sets in vain because of the other, if that would surprise whoever wrote it.
 * @param {Scene} scene
 * @param {Scene} other
 * @returns {SceneWarning[]}
 */
function rivalry(scene, other) {
  const wins = bySpecificity(scene, other) < 0
  const [winner, loser] = wins ? [scene, other] : [other, scene]
  const between = { other: other.id, wins }
  // Where outranks who, so a group's scene lifts a ban on a user.
  const liftsBan = loser.match?.userId && !winner.match?.userId && overlap(winner, loser)
  /** @type {SceneWarning} */
  const warning = haveSameAudience(winner, loser)
    ? { kind: 'clash', ...between, fields: settingsWhere(loser, winner, differs) }
    : { kind: 'outranked', ...between, fields: liftsBan ? settingsWhere(loser, winner, isLaxer) : [] }
  return warning.fields?.length ? [warning] : []
}

/**
 * Between them, the scenes for all groups and for all direct chats outrank every scene that names no chat.
 * @param {Scene} scene
 * @param {(Scene | undefined)[]} halves Those two.
 * @returns {SceneWarning[]}
 */
function shadowed(scene, [groups, directs]) {
  const { channelId, guildId, direct } = scene.match ?? {}
  if (!groups || !directs || scene.id === GLOBAL_SCENE || channelId || guildId || direct !== undefined) return []
  const differing = [groups, directs].flatMap((half) => settingsWhere(scene, half, differs))
  const fields = [...new Set(differing)].filter((field) => field in groups && field in directs)
  return fields.length > 0 ? [{ kind: 'shadowed', fields }] : []
}

/** @param {Scene[]} scenes */
const halvesOf = (scenes) => [false, true].map((direct) => findSceneMatching(scenes, { direct }))

/**
 * @param {Context} ctx
 * @param {Scene} scene
 * @returns {Promise<SceneWarning[]>}
 */
async function unmatchable(ctx, { match = {} }) {
  const { direct, guildId, channelId = '', platform } = match
  const condition = await findBadId(ctx, match)
  if (condition) return [{ kind: 'bad-id', condition }]
  if (platform && !await isPlatform(ctx, platform)) return [{ kind: 'unknown-platform' }]
  const isDirect = direct || DIRECT_CHANNEL.test(channelId)
  return isDirect && (guildId || direct === false) ? [{ kind: 'direct-in-group' }] : []
}

/**
 * For a scene that is about to be saved.
 * @param {Context} ctx
 * @param {Scene} scene
 * @param {Scene[]} stored
 * @returns {Promise<SceneWarning[]>}
 */
async function warningsFor(ctx, scene, stored) {
  const others = stored.filter(({ id }) => id !== scene.id)
  const warnings = await unmatchable(ctx, scene)
  const condition = warnings.length === 0 && await findUnseenId(ctx, scene.match ?? {})
  if (settingsOf(scene).length === 0) warnings.push({ kind: 'no-settings' })
  warnings.push(...shadowed(scene, halvesOf(others)))
  const rivalries = others.flatMap((other) => rivalry(scene, other))
  warnings.push(...rivalries.sort((a, b) => a.kind.localeCompare(b.kind)).slice(0, MAX_WARNINGS))
  return condition ? [...warnings, { kind: 'unseen', condition }] : warnings
}

/**
 * For the scenes that are stored. Each notice leads to the scene's editor, which says more.
 * @param {Context} ctx
 * @param {Scene[]} scenes
 * @returns {Promise<Notice[]>}
 */
async function idleSceneNotices(ctx, scenes) {
  const halves = halvesOf(scenes)
  /** @type {Map<string, Scene[]>} */
  const byAudience = new Map()
  /** @type {Notice[]} */
  const notices = []
  for (const scene of scenes.toSorted(bySpecificity)) {
    const higher = byAudience.get(audienceOf(scene)) ?? []
    const isOverruled = higher.some((other) => rivalry(scene, other).length > 0) || shadowed(scene, halves).length > 0
    if ((await unmatchable(ctx, scene)).length > 0) notices.push({ kind: 'scene-unmatchable', scene: scene.id })
    else if (isOverruled) notices.push({ kind: 'scene-overruled', scene: scene.id })
    higher.push(scene)
    byAudience.set(audienceOf(scene), higher)
  }
  return notices
}

module.exports = { idleSceneNotices, warningsFor }

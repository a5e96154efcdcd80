/** @import { Scene } from '../..' */

const { GLOBAL_SCENE } = require('../policy/decide')

/**
 * @param {Scene[]} scenes
 * @returns {Scene}
 */
function findGlobalScene(scenes) {
  return scenes.find(({ id }) => id === GLOBAL_SCENE) ?? { id: GLOBAL_SCENE }
}

/**
 * The scene whose conditions are exactly these.
 * @param {Scene[]} scenes
 * @param {NonNullable<Scene['match']>} match
 */
function findSceneMatching(scenes, match) {
  const spell = (/** @type {object} */ conditions) => JSON.stringify(conditions, Object.keys(conditions).sort())
  return scenes.find((scene) => spell(scene.match ?? {}) === spell(match))
}

/**
 * The scene whose conditions are exactly these, or else a new one with an id that no other has.
 * @param {Scene[]} scenes
 * @param {NonNullable<Scene['match']>} match
 * @param {string} name
 * @returns {Scene}
 */
function sceneFor(scenes, match, name) {
  let id = name
  for (let number = 2; scenes.some((scene) => scene.id === id); number++) id = `${name}-${number}`
  return findSceneMatching(scenes, match) ?? { id, match }
}

/**
 * Whether the scene applies only in groups.
 * @param {Scene} scene
 */
function isForGroups({ match = {} }) {
  return match.direct === false || (!match.direct && Boolean(match.guildId || match.channelId))
}

/**
 * The same for scenes that are meant for the same people in the same chats, but for the platform of their ids.
 * @param {Pick<Scene, 'match'>} scene
 */
function audienceOf({ match: { channelId, guildId, direct, userId, platform, maxAuthority } = {} }) {
  // On most platforms a group is its own only channel.
  const place = [...new Set([guildId, channelId].filter(Boolean))]
  const isImplied = direct === false && place.length > 0
  return JSON.stringify([place, isImplied ? null : direct, userId, maxAuthority, place[0] || userId ? null : platform])
}

/**
 * @param {Pick<Scene, 'match'>} scene
 * @param {Pick<Scene, 'match'>} other
 */
function haveSameAudience(scene, other) {
  const platforms = new Set([scene, other].flatMap(({ match }) => match?.platform ?? []))
  return platforms.size < 2 && audienceOf(scene) === audienceOf(other)
}

module.exports = { audienceOf, findGlobalScene, findSceneMatching, haveSameAudience, isForGroups, sceneFor }

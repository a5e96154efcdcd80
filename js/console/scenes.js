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
 * Whether the scene applies only in groups.
 * @param {Scene} scene
 */
function isForGroups({ match = {} }) {
  return match.direct === false || (!match.direct && Boolean(match.guildId || match.channelId))
}

module.exports = { findGlobalScene, findSceneMatching, isForGroups }

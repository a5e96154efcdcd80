/** @import { Scene } from '../..' */

const GLOBAL = 'global'

/**
 * A scene that does not exist sets nothing.
 * @param {Scene[]} scenes
 * @param {string} id
 * @returns {Scene}
 */
function findScene(scenes, id) {
  return scenes.find((scene) => scene.id === id) ?? { id }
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

module.exports = { GLOBAL, findScene, findSceneMatching, isForGroups }

// Scenes: kept in the database, and read from memory.
/** @import { Context } from 'koishi' */
/** @import { Scene } from '../..' */
const { GLOBAL_SCENE } = require('../policy/decide')
const { createSequence } = require('../sequence')
const { FORMAT, LONG_TEXT } = require('./meta')

/** @typedef {Awaited<ReturnType<typeof openScenes>>} Scenes */
/** @typedef {{ save?: Scene[], remove?: string }} Change */

const TABLE = 'chatluna_environment_scene'

/**
 * @param {Context} ctx
 * @param {Scene[]} presets Saved on a new installation, which is one without a global scene.
 */
async function openScenes(ctx, presets) {
  ctx.model.extend(TABLE, { id: 'string', format: 'unsigned', scene: LONG_TEXT }, { primary: 'id' })
  const rows = await ctx.database.get(TABLE, {})
  /** @type {Map<string, Scene>} */
  const scenes = new Map(rows.map(({ id, scene }) => [id, JSON.parse(scene)]))
  const inTurn = createSequence()

  /** @param {Change} change */
  async function commit({ save = [], remove }) {
    for (const scene of save) {
      await ctx.database.upsert(TABLE, [{ id: scene.id, format: FORMAT, scene: JSON.stringify(scene) }])
      scenes.set(scene.id, scene)
    }
    if (remove === undefined) return
    await ctx.database.remove(TABLE, { id: remove })
    scenes.delete(remove)
  }

  if (!scenes.has(GLOBAL_SCENE)) await commit({ save: presets })

  return {
    all: () => [...scenes.values()],
    global: () => /** @type {Scene} */ (scenes.get(GLOBAL_SCENE)),

    /**
     * Changes run one at a time, so each is planned from the result of the one before.
     * @param {(current: ReadonlyMap<string, Scene>) => Change} plan
     */
    change: (plan) => inTurn(() => commit(plan(scenes))),
  }
}

module.exports = { openScenes }

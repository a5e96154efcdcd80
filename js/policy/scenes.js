// The operator's side of scenes: the presets, and checked changes.
/** @import { Awaitable, Context } from 'koishi' */
/** @import { AuditedChange, Environment, Scene } from '../..' */
/** @import { Attributed, Machines } from '../service/types' */
/** @import { Audit } from '../store/audit' */
/** @import { Records } from '../store/records' */
const { z } = require('zod')
const { environmentError } = require('../errors')
const { createSequence } = require('../sequence')
const { PRESET } = require('../service/kinds')
const { findEdits } = require('../store/edits')
const { openRecords } = require('../store/records')
const { requireRevision, revisionOf } = require('../store/revisions')
const { invalid, validate } = require('../validate')
const { GLOBAL_SCENE, withoutMachine } = require('./decide')
const { cleanMatch } = require('./scene-ids')

const MAX_SCENES = 2000
const MAX_ID_LENGTH = 200
const MAX_WHITELIST = 500

/** @type {Scene} */
const DEFAULTS = {
  id: GLOBAL_SCENE,
  defaultMachine: PRESET.name,
  allowedMachines: [PRESET.name],
  readOutside: 'allow',
  write: 'allow',
  execShared: 'ask',
  execIsolated: 'allow',
}

/**
 * Koishi gives authority 1 to any stranger who writes to the bot.
 * @type {Scene}
 */
const NEWCOMERS = { id: 'newcomers', match: { maxAuthority: 1 }, readOutside: 'ask' }

const idSchema = z.string().trim().min(1).max(MAX_ID_LENGTH).regex(/^\P{Cc}*$/u, 'Must hold no control character')
const modeSchema = z.enum(['allow', 'ask', 'deny'])

// Strict, because a misspelt condition that was dropped would make the scene match more people.
const sceneSchema = z.object({
  id: idSchema,
  revision: z.string(),
  match: z.object({
    channelId: idSchema,
    guildId: idSchema,
    direct: z.boolean(),
    userId: idSchema,
    platform: idSchema,
    maxAuthority: z.number().int().nonnegative(),
  }).partial().strict(),
  defaultMachine: idSchema,
  allowedMachines: z.array(idSchema).max(MAX_WHITELIST).transform((names) => [...new Set(names)]),
  readOutside: modeSchema,
  write: modeSchema,
  writeOutsideIsolated: modeSchema,
  execShared: modeSchema,
  execReadOnly: modeSchema,
  execIsolated: modeSchema,
  changeShared: modeSchema,
}).partial().required({ id: true }).strict()

/**
 * Without undefined fields, which would hide the global scene's defaults.
 * @param {unknown} input
 * @returns {Scene}
 */
const parseScene = (input) => JSON.parse(JSON.stringify(validate(sceneSchema, input, 2)))

/**
 * @param {Scene} scene
 * @param {Machines} machines
 */
function checkMachines({ defaultMachine, allowedMachines = [] }, machines) {
  const named = { defaultMachine: defaultMachine ? [defaultMachine] : [], allowedMachines }
  for (const [field, names] of Object.entries(named)) {
    const unknown = names.find((name) => !machines.summary(name))
    if (!unknown) continue
    const details = { field, reason: 'machine.unknown' }
    throw environmentError('INVALID', `${field}: there is no machine named "${unknown}"`, details)
  }
}

/**
 * @param {Scene} scene
 * @param {Machines} machines
 * @returns {Scene}
 */
function completeGlobal({ match = {}, ...scene }, machines) {
  if (Object.keys(match).length) throw invalid('match', 'the global scene matches everything')
  return { ...machines.summary(PRESET.name) ? DEFAULTS : withoutMachine(DEFAULTS, PRESET.name), ...scene }
}

/** @type {(a: Scene, b: Scene) => number} */
const globalFirst = (a, b) => Number(b.id === GLOBAL_SCENE) - Number(a.id === GLOBAL_SCENE) || (a.id < b.id ? -1 : 1)

/** @param {Scene} [scene] */
function flatten({ id, match = {}, ...settings } = { id: '' }) {
  return { ...Object.fromEntries(Object.entries(match).map(([key, value]) => [`match.${key}`, value])), ...settings }
}

/**
 * @param {Context} ctx
 * @param {Machines} machines
 * @param {Audit} audit
 */
async function createScenes(ctx, machines, audit) {
  /** @type {Records<Scene>} */
  const store = await openRecords(ctx, 'scene')
  const all = () => [...store.all.values()]
  const global = () => /** @type {Scene} */ (store.all.get(GLOBAL_SCENE))
  const inTurn = createSequence()
  if (!global()) {
    // The global scene marks the installation as set up, so it is saved last.
    for (const scene of [NEWCOMERS, completeGlobal({ id: GLOBAL_SCENE }, machines)]) await store.set(scene.id, scene)
  }

  /**
   * @param {string} id
   * @param {string | undefined} revision
   */
  function refuseIfStale(id, revision) {
    const scene = store.all.get(id)
    requireRevision(`the scene "${id}"`, revision, scene && revisionOf(scene))
  }

  /**
   * @param {string} id
   * @param {Scene | undefined} after Nothing removes it.
   * @param {{ by: string, change?: AuditedChange, machine?: string }} cause
   */
  async function put(id, after, cause) {
    const before = store.all.get(id)
    await (after ? store.set(id, after) : store.delete(id))
    const edits = findEdits(flatten(before), flatten(after))
    if (before && after && edits.length === 0) return
    const change = before && after ? 'scene-edited' : after ? 'scene-added' : 'scene-removed'
    audit.recordChange({ change, ...cause, subject: { kind: 'scene', id }, edits })
  }

  /**
   * Changes run one at a time, so each is planned from the result of the one before.
   * @param {Parameters<typeof put>[2]} cause
   * @param {(current: ReadonlyMap<string, Scene>) => Awaitable<{ save?: Scene[], remove?: string }>} plan
   */
  const change = (cause, plan) => inTurn(async () => {
    const defaultBefore = global().defaultMachine
    const { save = [], remove } = await plan(store.all)
    for (const scene of save) await put(scene.id, scene, cause)
    if (remove !== undefined) await put(remove, undefined, cause)
    ctx.emit('chatluna-environment/change', 'scenes')
    if (global().defaultMachine !== defaultBefore) ctx.emit('chatluna-environment/change', 'machines')
  })

  return {
    current: all,
    defaultMachine: () => global().defaultMachine,

    /** @type {Environment['scenes']} */
    list: async ({ revisions } = {}) => structuredClone(all()).sort(globalFirst)
      .map((scene) => (revisions ? { ...scene, revision: revisionOf(scene) } : scene)),

    /**
     * @param {Scene} input
     * @param {{ create?: boolean } | undefined} options
     * @param {string} by
     */
    async save(input, { create } = {}, by) {
      const { revision, ...scene } = parseScene(input)
      await change({ by }, async (scenes) => {
        if (scene.match) scene.match = await cleanMatch(ctx, scene.match)
        if (create && scenes.has(scene.id)) {
          throw environmentError('INVALID', 'id: a scene has this id', { field: 'id', reason: 'console.scene-exists' })
        }
        refuseIfStale(scene.id, revision)
        checkMachines(scene, machines)
        if (scenes.size >= MAX_SCENES && !scenes.has(scene.id)) {
          throw environmentError('LIMIT', `there are already ${MAX_SCENES} scenes`)
        }
        return { save: [scene.id === GLOBAL_SCENE ? completeGlobal(scene, machines) : scene] }
      })
    },

    /** @type {Attributed<Environment['removeScene']>} */
    remove: (id, { revision } = {}, by) => change({ by }, (scenes) => {
      if (id === GLOBAL_SCENE) throw invalid('id', 'the global scene cannot be removed')
      if (!scenes.has(id)) throw environmentError('NOT_FOUND', `there is no scene named "${id}"`)
      refuseIfStale(id, revision)
      return { remove: id }
    }),

    /** @type {(name: string, by: string) => Promise<void>} */
    setDefault: (name, by) => change({ by, change: 'default-set', machine: name }, () => {
      if (!machines.summary(name)) throw environmentError('NOT_FOUND', `there is no machine named "${name}"`)
      return { save: [{ ...global(), defaultMachine: name }] }
    }),

    /** @type {(name: string, by: string) => Promise<void>} */
    forgetMachine: (name, by) => change({ by, machine: name }, () => ({
      save: all()
        .filter(({ defaultMachine, allowedMachines }) => defaultMachine === name || allowedMachines?.includes(name))
        .map((scene) => withoutMachine(scene, name)),
    })),
  }
}

module.exports = { createScenes, parseScene }

// What only a person does. A program's names and values are exact, so the service leaves these alone.
/** @import { Context } from 'koishi' */
/** @import { MachineConfig, Scene } from '../..' */
/** @import { MachineDraft } from './api' */
const { environmentError } = require('../errors')
const { cleanMatch, findBadId } = require('../policy/scene-ids')
const { parseScene } = require('../policy/scenes')
const { kinds } = require('../service/kinds')
const { cleanWord, quotedIn, trim } = require('../typed')

/**
 * A variable is read as in a .env file: `$NAME` is `NAME`, and quotes are no part of a value.
 * @param {object} typed
 * @param {Record<string, string>} stored What the form was filled from, which stays as it is.
 */
function cleanVariables(typed, stored) {
  return Object.fromEntries(Object.entries(typed).map(([name, value]) => [
    Object.hasOwn(stored, name) ? name : cleanWord(name).replace(/^\$(?:env:)?(\w+)$|^%(\w+)%$/i, '$1$2'),
    typeof value !== 'string' || value === stored[name] ? value : quotedIn(trim(value)) ?? trim(value),
  ]))
}

/**
 * @param {Context} ctx
 * @param {MachineDraft} draft
 */
async function typedMachine({ chatluna_environment: environment }, { config, create }) {
  const { name, env } = config
  const stored = create ? undefined : (await environment.list()).find((machine) => machine.name === name)
  const cleaned = {
    ...config,
    ...typeof name === 'string' && !stored && { name: cleanWord(name).normalize() },
    ...env?.constructor === Object && { env: cleanVariables(env, stored?.config.env ?? {}) },
  }
  return /** @type {MachineConfig} */ (cleaned)
}

/**
 * @param {Context} ctx
 * @param {{ kind: string, text: string }} pasted
 */
async function pastedMachine({ chatluna_environment: environment }, { kind, text }) {
  const saved = (await environment.list()).filter((machine) => machine.kind === kind).map(({ config }) => config)
  const pasted = kinds[kind]?.readPasted?.(text, saved)
  if (!pasted) throw environmentError('INVALID', 'kind: it takes no pasted text', { field: 'kind' })
  return pasted
}

/**
 * @param {Context} ctx
 * @param {{ scene: Record<string, unknown>, create: boolean }} draft
 * @returns {Promise<Scene>}
 */
async function typedScene(ctx, { scene: typed, create }) {
  const scene = parseScene(create && typeof typed.id === 'string' ? { ...typed, id: trim(typed.id) } : typed)
  return scene.match ? { ...scene, match: await cleanMatch(ctx, scene.match) } : scene
}

/**
 * @param {Context} ctx
 * @param {NonNullable<Scene['match']>} match Cleaned.
 * @param {string} prefix Of the conditions' fields in the form.
 */
async function refuseBadId(ctx, match, prefix) {
  const condition = await findBadId(ctx, match)
  if (!condition) return
  const field = prefix + condition
  const message = `${field}: is not one id, or is at odds with another condition`
  throw environmentError('INVALID', message, { field, reason: 'console.bad-id' })
}

module.exports = { pastedMachine, refuseBadId, typedMachine, typedScene }

// Whether strangers can change a shared machine with nobody asked, and the scene that stops it.
/** @import { Scene } from '../..' */
/** @import { Person } from '../policy/types' */
/** @import { Notice, SetUp } from './api' */
const { GLOBAL_SCENE, explain } = require('../policy/decide')
const { kindOf } = require('../service/kinds')
const { sceneFor } = require('./scenes')

/** What Koishi gives to anyone who writes to the bot. */
const STRANGER_AUTHORITY = 1

/**
 * The same, as this Koishi is set up. A setting that depends on the chat counts as the default.
 * @param {import('koishi').Context} ctx
 */
function newcomerAuthority({ root: { config: { autoAuthorize } } }) {
  return typeof autoAuthorize === 'number' ? autoAuthorize : STRANGER_AUTHORITY
}

/** @param {Scene} scene */
const placeOf = ({ match }) => match?.guildId ?? match?.channelId

/**
 * A stranger in each kind of chat that a scene can apply in.
 * @param {Scene} scene
 * @param {string[]} permitted
 * @returns {Person[]}
 */
function strangersUnder(scene, permitted) {
  const { platform = '', channelId, guildId, direct } = scene.match ?? {}
  const kinds = direct === undefined && !placeOf(scene) ? [true, false] : [direct ?? false]
  const person = { name: '', authority: STRANGER_AUTHORITY, permitted }
  return kinds.map((direct) => ({ ...person, speaker: { platform, userId: '', channelId, guildId, direct } }))
}

/**
 * A notice has a `scene` where that one overrules the newcomers' scene, so that `guardedScene` would not help.
 * @param {SetUp} setUp
 * @returns {Notice | undefined}
 */
function unaskedStrangers({ machines, scenes, approverAuthority }) {
  const open = machines.filter((machine) => !kindOf(machine).isolated && machine.neededAuthority <= STRANGER_AUTHORITY)
  if (open.length === 0 || approverAuthority <= STRANGER_AUTHORITY) return undefined
  const names = open.map(({ name }) => name)
  const rules = { machines: names.map((name) => ({ name, authority: STRANGER_AUTHORITY })) }
  // Someone whom a scene names is no stranger.
  const unnamed = scenes.filter(({ match }) => !match?.userId)
  const general = unnamed.filter((scene) => !placeOf(scene))
  const unasked = unnamed.flatMap((scene) => {
    const applying = placeOf(scene) ? [scene, ...general] : general
    return strangersUnder(scene, names).map((stranger) => explain({ ...rules, scenes: applying }, stranger))
  }).filter(({ modes: { write, execShared, changeShared }, machines }) => (
    (changeShared?.value ?? 'allow') === 'allow' && [write.value, execShared.value].includes('allow')
    && machines.some(({ usable }) => usable)
  ))
  if (unasked.length === 0) return undefined
  const reached = names.filter((_, index) => unasked.some(({ machines }) => machines[index].usable))
  const rulings = unasked.map(({ modes }) => modes.changeShared?.scene ?? GLOBAL_SCENE)
  const isOverruled = !rulings.includes(GLOBAL_SCENE) && !rulings.includes(guardedScene(scenes).id)
  return { kind: 'unasked-strangers', machines: reached, ...isOverruled && { scene: rulings[0] } }
}

/**
 * The scene for newcomers, or a new one, as it has to be for them to ask.
 * @param {Scene[]} scenes
 * @returns {Scene}
 */
function guardedScene(scenes) {
  const scene = sceneFor(scenes, { maxAuthority: STRANGER_AUTHORITY }, 'newcomers')
  return { ...scene, changeShared: scene.changeShared === 'deny' ? 'deny' : 'ask' }
}

/**
 * @param {import('koishi').Context} ctx
 * @param {import('./types').Powers} powers
 */
async function guardStrangers(ctx, { environment }) {
  const scene = guardedScene(await ctx.chatluna_environment.scenes({ revisions: true }))
  await environment.saveScene(scene, { create: !scene.revision })
}

module.exports = { STRANGER_AUTHORITY, guardStrangers, guardedScene, newcomerAuthority, unaskedStrangers }

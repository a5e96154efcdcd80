// What a stranger can reach. Each answer comes from the functions that judge a tool call.
/** @import { Context } from 'koishi' */
/** @import { Action, Scene } from '../..' */
/** @import { MachineRow } from './api' */
/** @import { MachineReach, Place, PlaceReach, Reach } from './people-api' */
/** @typedef {{ machines: MachineRow[], scenes: Scene[] }} Settings */
const { setImmediate: nextTurn } = require('node:timers/promises')
const { confinesCommands } = require('../policy/coverage')
const { decide, explain } = require('../policy/decide')
const { personOf } = require('../policy/people')
const { commandNeed } = require('../policy/permit')
const { DIRECT_CHANNEL } = require('../policy/scene-ids')
const { kindOf } = require('../service/kinds')
const { networkOf } = require('../service/network')
const { findStandings } = require('./holders')
const { newcomerAuthority } = require('./strangers')

/**
 * @param {import('../policy/types').Rules} rules
 * @param {import('../policy/types').Person} person
 * @param {MachineRow} machine
 * @returns {MachineReach}
 */
function reachOn(rules, person, machine) {
  const { name, config, lastSeen } = machine
  const { isolated } = kindOf(machine)
  const description = kindOf(machine).describe(config)
  const summary = { config, isolated, description }
  const cannotConfine = confinesCommands(summary) && lastSeen?.canConfine === false
  /** @param {Action} action */
  const judge = (action) => decide(rules, { people: [person], machine: name, need: { action, cannotConfine } }).verdict
  const command = judge(cannotConfine ? 'execUnconfined' : commandNeed(summary).action)
  const ofShared = {
    readOutside: judge('readOutside'),
    execReadOnly: lastSeen?.canReadOnly === false ? command : judge('execReadOnly'),
  }
  const verdicts = { read: judge('read'), write: judge('write'), command, ...!isolated && ofShared }
  const { writesShared, network } = description
  return { name, isolated, writesShared, network, hosts: networkOf(config).allowHosts ?? [], verdicts }
}

/**
 * For someone whom Koishi has just met there.
 * @param {Context} ctx
 * @param {Settings} settings
 * @param {Place} place
 * @returns {Promise<PlaceReach>}
 */
async function reachIn(ctx, { machines, scenes }, place) {
  const { platform = '', guildId, channelId = guildId, direct } = place
  const authority = newcomerAuthority(ctx)
  const participant = { name: '', speaker: { platform, userId: '', guildId, channelId, direct } }
  const person = await personOf(ctx, participant, machines.map(({ name }) => name), { authority, permissions: [] })
  // A recipe asks about authorities that are not saved yet.
  const planned = machines.filter(({ neededAuthority }) => neededAuthority <= authority).map(({ name }) => name)
  person.permitted = [...new Set([...person.permitted, ...planned])]
  const rules = {
    scenes,
    machines: machines.map((each) => (
      { name: each.name, authority: each.neededAuthority, isolated: kindOf(each).isolated }
    )),
  }
  const verdicts = explain(rules, person).machines
  const usable = machines.filter((_, index) => verdicts[index].usable)
  return { ...place, scene: verdicts[0]?.scene, machines: usable.map((machine) => reachOn(rules, person, machine)) }
}

/**
 * The groups and channels that a scene or a permission sets apart. Someone whom a scene names is no stranger.
 * @param {Context} ctx
 * @param {Settings} settings
 * @returns {Promise<Place[]>}
 */
async function specialPlaces(ctx, { machines, scenes }) {
  /** @type {Place[]} */
  const places = []
  for (const { match: { platform, guildId, channelId, userId, direct } = {} } of scenes) {
    const id = channelId ?? guildId
    if (!id || userId || direct || DIRECT_CHANNEL.test(id)) continue
    await nextTurn()
    const query = { id, ...platform && { platform } }
    const met = await ctx.database.get('channel', query, ['platform', 'guildId'])
    for (const channel of met.length ? met : [{ platform, guildId }]) {
      const group = guildId ?? (channel.guildId || id)
      places.push({ direct: false, platform: channel.platform, guildId: group, channelId: id })
    }
  }
  for (const { kind, platform, id, guildId } of (await findStandings(ctx, machines)).standings) {
    if (kind === 'chat') places.push({ direct: false, platform, guildId: guildId || String(id), channelId: String(id) })
  }
  return [...new Map(places.map((place) => [JSON.stringify(place), place])).values()]
}

/**
 * A place's answer, and that for each platform whose scenes make it another.
 * @param {Context} ctx
 * @param {Settings} settings
 * @param {Place} place
 */
async function reachByPlatform(ctx, settings, place) {
  await nextTurn()
  const general = await reachIn(ctx, settings, place)
  const platforms = new Set(place.platform ? [] : settings.scenes.flatMap(({ match }) => match?.platform ?? []))
  const each = await Promise.all([...platforms].map((platform) => reachIn(ctx, settings, { ...place, platform })))
  return [general, ...each.filter(({ machines }) => JSON.stringify(machines) !== JSON.stringify(general.machines))]
}

/**
 * @param {Context} ctx
 * @param {Settings} settings
 * @returns {Promise<Reach>}
 */
async function readReach(ctx, settings) {
  const places = []
  for (const place of [{ direct: true }, { direct: false }, ...await specialPlaces(ctx, settings)]) {
    places.push(...await reachByPlatform(ctx, settings, place))
  }
  return { authority: newcomerAuthority(ctx), places }
}

module.exports = { reachByPlatform, readReach }

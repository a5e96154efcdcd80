// Who approves, and who holds each machine's permission, as Koishi's users and channels have it now.
/** @import { Context, Query, User } from 'koishi' */
/** @import { MachineRow } from './api' */
/** @import { Holder, People } from './people-api' */
/** @import { Visitor } from './types' */
const { showChat } = require('../policy/people')
const { newcomerAuthority } = require('./strangers')

/** @typedef {Pick<MachineRow, 'name' | 'neededAuthority'>} Guarded */
/** @typedef {Omit<Holder, 'byAuthority' | 'byPermissions'> & { permissions: string[], guildId?: string }} Standing */

/** Of those who rank by authority, the highest are listed. */
const MAX_RANKED = 200
/** A long query crashes SQLite's driver. */
const ASKED_AT_ONCE = 20

/**
 * The permissions that give a machine: its own, and any that Koishi lets inherit it, such as a user group's.
 * @param {Context} ctx
 * @param {string} machine
 */
const permissionsFor = (ctx, machine) => [...ctx.permissions.subgraph('inherits', [`machine:${machine}`])]

/**
 * @template Row
 * @param {string[]} permissions
 * @param {(query: { $or: { permissions: { $el: string } }[] }) => Promise<Row[]>} get
 * @returns {Promise<Row[]>} Perhaps some twice, and some that only a database takes for a match.
 */
async function findHaving(permissions, get) {
  const rows = []
  for (let at = 0; at < permissions.length; at += ASKED_AT_ONCE) {
    rows.push(...await get({ $or: permissions.slice(at, at + ASKED_AT_ONCE).map(($el) => ({ permissions: { $el } })) }))
  }
  return rows
}

/**
 * @param {Context} ctx
 * @param {Query<User>} query
 * @param {number} [limit]
 * @returns {Promise<Standing[]>} The highest first.
 */
async function findUsers({ database }, query, limit) {
  const fields = /** @type {['id', 'name', 'authority', 'permissions']} */ (['id', 'name', 'authority', 'permissions'])
  const users = await database.get('user', query, { fields, sort: { authority: 'desc' }, ...limit && { limit } })
  const bindings = await database.get('binding', { aid: users.map(({ id }) => id) }, ['aid', 'platform', 'pid'])
  return users.map(({ id, name, authority, permissions }) => {
    const uids = bindings.filter(({ aid }) => aid === id).map(({ platform, pid }) => `${platform}:${pid}`)
    return { kind: 'user', id, names: uids.length ? uids : [`console:${name || `#${id}`}`], authority, permissions }
  })
}

/**
 * @param {Context} ctx
 * @param {Query<import('koishi').Channel>} query
 * @returns {Promise<(Standing & { platform: string, id: string })[]>}
 */
async function findChannels({ database }, query) {
  const channels = await database.get('channel', query, ['platform', 'id', 'guildId', 'permissions'])
  return channels.map(({ platform, id, guildId, permissions }) => {
    const names = [showChat({ chat: `${platform}:${id}`, guildId: guildId === id ? undefined : guildId })]
    return { kind: 'chat', platform, id, guildId, names, permissions }
  })
}

/**
 * Whether the person has an account on a chat platform, and not only on the console.
 * @param {Pick<Holder, 'names'>} holder
 */
const canChat = ({ names }) => !names[0].startsWith('console:')

/**
 * @param {Context} ctx
 * @param {Standing} standing
 * @param {Guarded} machine
 * @returns {Holder | undefined}
 */
function holdingOf(ctx, { permissions, guildId, ...holder }, { name, neededAuthority }) {
  const byPermissions = permissionsFor(ctx, name).filter((permission) => permissions.includes(permission))
  const byAuthority = (holder.authority ?? -1) >= neededAuthority
  return byAuthority || byPermissions.length > 0 ? { ...holder, byAuthority, byPermissions } : undefined
}

/**
 * Everyone above a newcomer, and every user and channel with a permission for one of the machines.
 * @param {Context} ctx
 * @param {Guarded[]} machines
 */
async function findStandings(ctx, machines) {
  const permissions = [...new Set(machines.flatMap(({ name }) => permissionsFor(ctx, name)))]
  const ranked = await findUsers(ctx, { authority: { $gt: newcomerAuthority(ctx) } }, MAX_RANKED + 1)
  const all = [
    ...ranked.slice(0, MAX_RANKED),
    ...await findHaving(permissions, (query) => findUsers(ctx, query)),
    ...await findHaving(permissions, (query) => findChannels(ctx, query)),
  ]
  const standings = [...new Map(all.map((standing) => [`${standing.kind} ${standing.names[0]}`, standing])).values()]
  return { standings, unlistedAuthority: ranked[MAX_RANKED]?.authority }
}

/**
 * @param {Context} ctx
 * @param {{ machines: Guarded[], approverAuthority: number }} setUp
 * @param {Visitor} visitor
 * @returns {Promise<People>}
 */
async function readPeople(ctx, { machines, approverAuthority }, visitor) {
  const { standings, unlistedAuthority } = await findStandings(ctx, machines)
  const newcomer = newcomerAuthority(ctx)
  /** @param {number} authority */
  const rankOf = (authority) => (
    { authority, isForAll: authority <= newcomer, isCut: authority <= (unlistedAuthority ?? -1) }
  )
  return {
    self: visitor.accountId,
    approvers: {
      ...rankOf(approverAuthority),
      holders: standings.filter(({ authority = -1 }) => authority >= approverAuthority && authority > newcomer)
        .map(({ permissions, ...holder }) => ({ ...holder, byAuthority: true, byPermissions: [] })),
    },
    machines: machines.map((machine) => {
      const rank = rankOf(machine.neededAuthority)
      // Where everyone has the authority, only a permission is worth a line.
      const counted = rank.isForAll ? { ...machine, neededAuthority: Infinity } : machine
      return { name: machine.name, ...rank, holders: standings.flatMap((each) => holdingOf(ctx, each, counted) ?? []) }
    }),
  }
}

module.exports = { canChat, findChannels, findStandings, findUsers, holdingOf, readPeople }

// Koishi's users, as far as the page needs them: to name an approver and to grant a machine.
/** @import { Binding, Context, Query } from 'koishi' */
/** @import { Account, AccountId } from './api' */
/** @import { Directory } from './names' */
/** @import { Call } from './types' */
const { escapeRegExp } = require('koishi')
const { environmentError } = require('../errors')
const { cleanMatch } = require('../policy/scene-ids')
const { updateStanding } = require('./powers')

const MAX_ACCOUNTS = 50

/**
 * The newest accounts whose binding fits the query.
 * @param {Context} ctx
 * @param {Query<Binding>} query
 * @returns {Promise<Account[]>}
 */
async function findAccounts({ database }, query) {
  const bindings = await database.get('binding', query, { sort: { aid: 'desc' }, limit: MAX_ACCOUNTS })
  const users = await database.get('user', bindings.map(({ aid }) => aid), ['id', 'name', 'authority', 'permissions'])
  return bindings.flatMap(({ aid, platform, pid }) => users
    .filter(({ id }) => id === aid)
    .map(({ name, authority, permissions }) => ({ platform, userId: pid, name, authority, permissions })))
}

/**
 * @param {Context} ctx
 * @param {Directory} directory
 * @param {string} search A part of a name or a user id, perhaps after its platform. With none, the newest are given.
 */
async function searchAccounts(ctx, directory, search) {
  if (!search) return findAccounts(ctx, {})
  const { platform, userId = search } = await cleanMatch(ctx, { userId: search })
  const containing = (/** @type {string} */ part) => ({ pid: { $regex: escapeRegExp(part) } })
  const byName = (await directory.offer('user', search)).map((known) => ({ platform: known.platform, pid: known.id }))
  const byId = [containing(search), { ...containing(userId), ...platform && { platform } }]
  return findAccounts(ctx, { $or: [...byId, ...byName] })
}

/**
 * The accounts with the highest authority. A console login that is bound to no platform is not among them.
 * @param {Context} ctx
 */
async function leadingAccounts(ctx) {
  const cursor = { fields: /** @type {['id']} */ (['id']), limit: MAX_ACCOUNTS }
  const users = await ctx.database.get('user', { authority: { $gt: 1 } }, { ...cursor, sort: { authority: 'desc' } })
  return findAccounts(ctx, { aid: users.map(({ id }) => id) })
}

/**
 * @param {Context} ctx
 * @param {AccountId} id
 * @returns {Promise<import('./people-api').HolderKey>}
 */
async function keyOfAccount({ database }, { platform, userId }) {
  const user = await database.getUser(platform, userId, ['id'])
  if (user) return { kind: 'user', id: user.id }
  throw environmentError('NOT_FOUND', `there is no user ${platform}:${userId}`, { reason: 'console.unknown-account' })
}

/**
 * It never lowers an authority.
 * @param {Context} ctx
 * @param {AccountId} id
 * @param {number} needed
 * @param {Call} call
 */
async function nameApprover(ctx, id, needed, call) {
  /** @param {{ authority?: number }} user */
  const raise = ({ authority = 0 }) => ({ authority: Math.max(authority, needed) })
  await updateStanding(ctx, await keyOfAccount(ctx, id), raise, call, 'approver-named')
}

module.exports = { findAccounts, keyOfAccount, leadingAccounts, nameApprover, searchAccounts }

// Koishi's users, as far as the page needs them: to name an approver and to grant a machine.
/** @import { Binding, Context, Query } from 'koishi' */
/** @import { Account, AccountId } from './api' */
const { escapeRegExp } = require('koishi')
const { environmentError } = require('../errors')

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
 * @param {string} search A part of a user id. With none, the newest accounts are given.
 */
function searchAccounts(ctx, search) {
  return findAccounts(ctx, search ? { pid: { $regex: escapeRegExp(search) } } : {})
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
 */
async function getAccount(ctx, { platform, userId }) {
  const [account] = await findAccounts(ctx, { platform, pid: userId })
  if (account) return account
  throw environmentError('NOT_FOUND', `there is no user ${platform}:${userId}`, { reason: 'console.unknown-account' })
}

/**
 * @param {Context} ctx
 * @param {AccountId} id
 * @param {Partial<Pick<Account, 'authority' | 'permissions'>>} fields
 */
async function updateAccount(ctx, { platform, userId }, fields) {
  await ctx.database.setUser(platform, userId, fields)
  // Who can use a scene has changed.
  ctx.emit('chatluna-environment/change', 'scenes')
}

/**
 * @param {Context} ctx
 * @param {AccountId} id
 * @param {number} authority
 */
async function raiseAuthority(ctx, id, authority) {
  const account = await getAccount(ctx, id)
  if (account.authority < authority) await updateAccount(ctx, id, { authority })
}

module.exports = { findAccounts, getAccount, leadingAccounts, raiseAuthority, searchAccounts, updateAccount }

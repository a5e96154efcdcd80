// Koishi's users, as far as the page needs them: to name an approver and to grant a machine.
/** @import { Binding, Context, Query } from 'koishi' */
/** @import { Account, AccountId } from './api' */
/** @import { Powers } from './types' */
const { escapeRegExp } = require('koishi')
const { environmentError } = require('../errors')
const { cleanMatch } = require('../policy/scene-ids')
const { describeEdits } = require('../store/edits')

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
 * @param {string} search A part of a user id, perhaps after its platform. With none, the newest accounts are given.
 */
async function searchAccounts(ctx, search) {
  if (!search) return findAccounts(ctx, {})
  const { platform, userId = search } = await cleanMatch(ctx, { userId: search })
  const containing = (/** @type {string} */ part) => ({ pid: { $regex: escapeRegExp(part) } })
  return findAccounts(ctx, { $or: [containing(search), { ...containing(userId), ...platform && { platform } }] })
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
 * @param {(account: Account) => Partial<Pick<Account, 'authority' | 'permissions'>>} plan
 * @param {Powers} powers
 * @param {'account-edited' | 'approver-named'} [change]
 */
async function updateAccount(ctx, id, plan, { record }, change = 'account-edited') {
  const account = await getAccount(ctx, id)
  const fields = plan(account)
  const edits = describeEdits(account, { ...account, ...fields })
  if (!edits) return
  await ctx.database.setUser(id.platform, id.userId, fields)
  record({ change, detail: `${id.platform}:${id.userId}\n${edits}` })
  // Who can use a scene has changed.
  ctx.emit('chatluna-environment/change', 'scenes')
}

/**
 * It never lowers an authority.
 * @param {Context} ctx
 * @param {AccountId} id
 * @param {number} needed
 * @param {Powers} powers
 */
function nameApprover(ctx, id, needed, powers) {
  const raise = (/** @type {Account} */ { authority }) => ({ authority: Math.max(authority, needed) })
  return updateAccount(ctx, id, raise, powers, 'approver-named')
}

module.exports = { findAccounts, getAccount, leadingAccounts, nameApprover, searchAccounts, updateAccount }

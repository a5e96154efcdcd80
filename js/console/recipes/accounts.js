// What a recipe does to users and groups.
/** @import { Context } from 'koishi' */
/** @import { Change, MachineRow, RecipeChoices } from '../api' */
/** @import { Standing } from '../holders' */
const { findEdits } = require('../../store/edits')
const { keyOfAccount } = require('../accounts')
const { canChat, findStandings, holdingOf } = require('../holders')
const { getStanding } = require('../powers')
const { newcomerAuthority } = require('../strangers')
const { RECIPES } = require('./goals')

/**
 * @param {Standing} standing
 * @param {import('../powers').Fields} goal
 * @returns {Change[]}
 */
function changesTo(standing, goal) {
  const { kind, id, platform, names: [name] } = standing
  return findEdits(standing, { ...standing, ...goal }).map(({ field }) => ({
    on: 'account', name, holder: { kind, id, platform }, field,
    from: Reflect.get(standing, field), to: Reflect.get(goal, field),
  }))
}

/**
 * Makes the owner an approver, and gives the machine to everyone named whose authority falls short of it. An exclusive
 * recipe takes it from all others: it removes their permission, and puts its authority above theirs. Without an owner,
 * the approvers stand for one.
 * @param {Context} ctx
 * @param {RecipeChoices} choices
 * @param {MachineRow} machine As the recipe's goal would leave it.
 * @param {number} approverAuthority
 * @returns {Promise<{ changes: Change[], authority: number, others: Pick<Standing, 'kind' | 'names'>[] }>} `others`
 *   hold it afterwards without being named.
 */
async function planAccounts(ctx, { recipe, owner, members = [] }, machine, approverAuthority) {
  const permission = `machine:${machine.name}`
  const accounts = [...owner ? [owner] : [], ...members]
  const all = await Promise.all(accounts.map(async (account) => getStanding(ctx, await keyOfAccount(ctx, account))))
  const named = all.filter(({ id }, index) => all.findIndex((other) => other.id === id) === index)
  const { isExclusive } = RECIPES[recipe]
  const unnamed = isExclusive
    ? (await findStandings(ctx, [machine])).standings
        .filter((each) => canChat(each) && !named.some(({ kind, id }) => kind === each.kind && id === each.id))
    : []
  const outranked = unnamed.filter(({ authority = 0 }) => owner || authority < approverAuthority)
  const ranks = isExclusive ? [newcomerAuthority(ctx), ...outranked.map(({ authority = 0 }) => authority)] : []
  const needed = Math.max(machine.neededAuthority, ...ranks.map((rank) => rank + 1))

  const given = named.flatMap((standing, index) => {
    const authority = Math.max(standing.authority ?? 0, owner && index === 0 ? approverAuthority : 0)
    const permissions = [...new Set([...standing.permissions, ...authority < needed ? [permission] : []])]
    return changesTo(standing, { authority, permissions })
  })
  /** @param {Standing} standing */
  const without = (standing) => ({ permissions: standing.permissions.filter((other) => other !== permission) })
  const keeps = (/** @type {Standing} */ standing) => (
    holdingOf(ctx, { ...standing, ...without(standing) }, { ...machine, neededAuthority: needed })
  )
  return {
    changes: [...given, ...unnamed.flatMap((standing) => changesTo(standing, without(standing)))],
    authority: needed,
    others: unnamed.filter(keeps).map(({ kind, names }) => ({ kind, names })),
  }
}

module.exports = { planAccounts }

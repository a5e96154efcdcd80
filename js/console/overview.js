/** @import { Context } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { MachineRow, Overview, RecipeRow } from './api' */
const { kindOf, kinds } = require('../service/kinds')
const { findNotices } = require('./notices')
const { RECIPES } = require('./recipes/goals')

/** A verdict states the authority that a machine needs, whoever is asked about. */
const ANYONE = { platform: 'console', userId: 'anyone', direct: true }

const KIND_ROWS = Object.entries(kinds).map(([name, { isolated, page }]) => ({ name, isolated, ...page }))
const RECIPE_ROWS = /** @type {RecipeRow[]} */ (
  Object.entries(RECIPES).map(([name, { goal, isExclusive, ...row }]) => ({ name, ...row }))
)

/**
 * @param {Context} ctx
 * @returns {Promise<MachineRow[]>}
 */
async function readMachines({ chatluna_environment: environment }) {
  const machines = await environment.list({ revisions: true })
  const explanation = await environment.explain(ANYONE)
  const needed = new Map(explanation.machines.map((verdict) => [verdict.machine, verdict.neededAuthority]))
  return machines.flatMap((machine) => {
    const neededAuthority = needed.get(machine.name)
    const { address } = kindOf(machine).describe(machine.config)
    return neededAuthority === undefined ? [] : [{ ...machine, neededAuthority, address }]
  })
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @returns {Promise<Overview>}
 */
async function readOverview(ctx, { approverAuthority }) {
  const machines = await readMachines(ctx)
  const scenes = await ctx.chatluna_environment.scenes({ revisions: true })
  const setUp = { machines, scenes, approverAuthority }
  return { ...setUp, notices: await findNotices(ctx, setUp), kinds: KIND_ROWS, recipes: RECIPE_ROWS }
}

module.exports = { readMachines, readOverview }

/** @import { Context } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { MachineRow, Overview } from './api' */
const { findNotices } = require('./notices')

/** A verdict states the authority that a machine needs, whoever is asked about. */
const ANYONE = { platform: 'console', userId: 'anyone', direct: true }

/**
 * @param {Context} ctx
 * @returns {Promise<MachineRow[]>}
 */
async function readMachines({ chatluna_environment: environment }) {
  const [machines, explanation] = await Promise.all([environment.list(), environment.explain(ANYONE)])
  const needed = new Map(explanation.machines.map((verdict) => [verdict.machine, verdict.neededAuthority]))
  return machines.flatMap((machine) => {
    const neededAuthority = needed.get(machine.name)
    return neededAuthority === undefined ? [] : [{ ...machine, neededAuthority }]
  })
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @returns {Promise<Overview>}
 */
async function readOverview(ctx, { approverAuthority }) {
  const [machines, scenes] = await Promise.all([readMachines(ctx), ctx.chatluna_environment.scenes()])
  const setUp = { machines, scenes, approverAuthority }
  return { ...setUp, notices: await findNotices(ctx, setUp) }
}

module.exports = { readOverview }

// The People tab's methods.
/** @import { Context } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { Guarded, Standing } from './holders' */
/** @import { Removal, RemovalPlan, RemovalWarning } from './people-api' */
/** @import { MethodTable, Visitor } from './types' */
const { z } = require('zod')
const { environmentError } = require('../errors')
const { isTopic } = require('../policy/people')
const { cleanMatch } = require('../policy/scene-ids')
const { CONSOLE_AUTHORITY } = require('./access')
const { keyOfAccount } = require('./accounts')
const { canChat, findChannels, findStandings, holdingOf, readPeople } = require('./holders')
const { readMachines } = require('./overview')
const { getStanding, requireHolder, updateStanding } = require('./powers')
const { readReach } = require('./reach')

const name = z.string().min(1).max(600)
const removal = z.object({
  holder: z.object({ kind: z.enum(['user', 'chat']), id: z.number().int().or(name), platform: name.optional() }),
  machine: name.optional(),
  authority: z.number().int().min(0),
})

/**
 * @param {Guarded[]} machines
 * @param {string} wanted
 */
function machineNamed(machines, wanted) {
  const machine = machines.find(({ name }) => name === wanted)
  if (machine) return machine
  throw environmentError('NOT_FOUND', `there is no machine named "${wanted}"`, { reason: 'machine.unknown' })
}

/**
 * The channel that Koishi keeps a chat's permissions in.
 * @param {Context} ctx
 * @param {string} typed
 */
async function keyOfChat(ctx, typed) {
  const match = await cleanMatch(ctx, { channelId: typed })
  const id = isTopic({ platform: '', ...match }) ? match.guildId : match.channelId
  const found = await findChannels(ctx, { id, ...match.platform && { platform: match.platform } })
  if (found.length === 1) return found[0]
  const message = `chat: the bot knows ${found.length} channels "${typed}"`
  throw environmentError('NOT_FOUND', message, { field: 'chat', reason: 'console.unknown-chat' })
}

/**
 * What takes a machine, or without one the right to approve, from a holder, and what else that costs.
 * @param {Context} ctx
 * @param {number} approverAuthority
 * @param {Standing} before
 * @param {Removal & { visitor: Visitor }} removal
 * @returns {Promise<RemovalPlan & { fields: import('./powers').Fields }>}
 */
async function planRemoval(ctx, approverAuthority, before, { machine, authority: lowered, visitor }) {
  const machines = await readMachines(ctx)
  const { machines: listed } = await readPeople(ctx, { machines, approverAuthority }, visitor)
  const needed = machine ? machineNamed(machines, machine).neededAuthority : approverAuthority
  const { authority = -1 } = before
  const lowers = authority >= needed && !listed.find(({ name }) => name === machine)?.isForAll
  if (lowers && lowered >= needed) {
    throw environmentError('INVALID', `authority: must be less than ${needed}`, { field: 'authority' })
  }
  const permissions = before.permissions.filter((permission) => !machine || permission !== `machine:${machine}`)
  const fields = { permissions, ...lowers && { authority: lowered } }
  const after = { ...before, ...fields }

  const stopsApproving = lowers && authority >= approverAuthority && lowered < approverAuthority
  const isSelf = before.kind === 'user' && before.id === visitor.accountId
  const others = stopsApproving ? (await findStandings(ctx, [])).standings.filter(({ id }) => id !== before.id) : []
  const isLast = !others.some((other) => canChat(other) && (other.authority ?? 0) >= approverAuthority)
  /** @type {[RemovalWarning, unknown][]} */
  const warnings = [
    ['also-approver', stopsApproving && machine],
    ['last-approver', stopsApproving && isLast && canChat(before)],
    [lowers && lowered < CONSOLE_AUTHORITY ? 'self-locked-out' : 'self', isSelf],
  ]
  return {
    fields,
    lowers,
    loses: machines.filter((each) => holdingOf(ctx, before, each) && !holdingOf(ctx, after, each))
      .map(({ name }) => name),
    warnings: warnings.filter(([, applies]) => applies).map(([warning]) => warning),
  }
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 */
function peopleMethods(ctx, { approverAuthority }) {
  return /** @satisfies {Partial<MethodTable>} */ ({
    people: {
      input: z.object({}),
      run: async (_input, call) => readPeople(ctx, { machines: await readMachines(ctx), approverAuthority }, call),
    },
    giveMachine: {
      input: z.object({ machine: name, to: z.union([z.object({ platform: name, userId: name }), name]) }),
      async run({ machine, to }, call) {
        await requireHolder(ctx, call, machineNamed(await readMachines(ctx), machine))
        const key = await (typeof to === 'string' ? keyOfChat(ctx, to) : keyOfAccount(ctx, to))
        const add = (/** @type {Standing} */ { permissions }) => [...new Set(permissions).add(`machine:${machine}`)]
        await updateStanding(ctx, key, (before) => ({ permissions: add(before) }), call)
      },
    },
    planRemoval: {
      input: removal,
      async run(input, visitor) {
        const before = await getStanding(ctx, input.holder)
        const { fields, ...plan } = await planRemoval(ctx, approverAuthority, before, { ...input, visitor })
        return plan
      },
    },
    removeHolder: {
      input: removal.extend({ accepted: z.array(name).max(10) }),
      run: ({ accepted, ...input }, call) => updateStanding(ctx, input.holder, async (before) => {
        const { fields, warnings } = await planRemoval(ctx, approverAuthority, before, { ...input, visitor: call })
        const unseen = warnings.filter((warning) => !accepted.includes(warning))
        if (unseen.length === 0) return fields
        throw environmentError('INVALID', `not confirmed: ${unseen.join(', ')}`, { reason: 'console.not-warned' })
      }, call, input.machine ? undefined : 'approver-removed'),
    },
    strangers: {
      input: z.object({}),
      run: async () => (
        readReach(ctx, { machines: await readMachines(ctx), scenes: await ctx.chatluna_environment.scenes() })
      ),
    },
  })
}

module.exports = { peopleMethods }

// The one way in which the page changes the authority or permissions of a user or a channel.
/** @import { Context } from 'koishi' */
/** @import { AuditedChange } from '../..' */
/** @import { Guarded, Standing } from './holders' */
/** @import { HolderKey } from './people-api' */
/** @import { Call, Visitor } from './types' */
const { environmentError } = require('../errors')
const { createSequence } = require('../sequence')
const { findEdits } = require('../store/edits')
const { findChannels, findUsers, holdingOf } = require('./holders')

/** @typedef {Partial<Pick<Standing, 'authority' | 'permissions'>>} Fields */

/** Each change is planned from the result of the one before. */
const inTurn = createSequence()

/** @param {string} message */
const beyondOwn = (message) => environmentError('DENIED', message, { reason: 'console.beyond-own' })

/**
 * @param {Context} ctx
 * @param {HolderKey} key
 * @returns {Promise<Standing>}
 */
async function getStanding(ctx, { kind, id, platform = '' }) {
  if (kind === 'user') {
    const [user] = await findUsers(ctx, { id: Number(id) })
    if (user) return user
    throw environmentError('NOT_FOUND', `there is no user #${id}`, { reason: 'console.unknown-account' })
  }
  const [channel] = await findChannels(ctx, { platform, id: String(id) })
  if (channel) return channel
  throw environmentError('NOT_FOUND', `there is no channel ${platform}:${id}`, { reason: 'console.unknown-chat' })
}

/**
 * Throws unless the visitor holds the machine's permission, and so has it to give.
 * @param {Context} ctx
 * @param {Visitor} visitor
 * @param {Guarded} machine
 */
async function requireHolder(ctx, { accountId, authority }, machine) {
  if (authority >= machine.neededAuthority) return
  const own = accountId !== undefined && await getStanding(ctx, { kind: 'user', id: accountId })
  if (own && holdingOf(ctx, own, machine)) return
  throw beyondOwn(`this console user does not hold machine:${machine.name}`)
}

/**
 * Changes what someone holds, logs that, and ends the grants and questions that rested on it. Nobody raises another
 * above themselves, or lowers one who is.
 * @param {Context} ctx
 * @param {HolderKey} key
 * @param {(standing: Standing) => import('koishi').Awaitable<Fields>} plan
 * @param {Call} call
 * @param {AuditedChange} [change]
 */
function updateStanding(ctx, key, plan, call, change = key.kind === 'user' ? 'account-edited' : 'chat-edited') {
  return inTurn(async () => {
    const before = await getStanding(ctx, key)
    const fields = await plan(before)
    const edits = findEdits(before, { ...before, ...fields })
    if (edits.length === 0) return
    const { authority = 0 } = before
    const highest = Math.max(authority, fields.authority ?? 0)
    if (edits.some(({ field }) => field === 'authority') && highest > call.authority) {
      throw beyondOwn(`this needs a console user with authority ${highest}`)
    }
    await (key.kind === 'user'
      ? ctx.database.set('user', { id: Number(key.id) }, fields)
      : ctx.database.setChannel(String(key.platform), String(key.id), fields))
    call.record({ change, subject: { kind: key.kind, id: before.names[0] }, edits })
    // Who can use a scene has changed.
    ctx.emit('chatluna-environment/change', 'scenes')
    await call.reviewPeople()
  })
}

module.exports = { getStanding, requireHolder, updateStanding }

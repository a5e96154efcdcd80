// Gets a file into a chat: as an upload, or else as a download link, or else not at all and says why.
const fs = require('node:fs/promises')
const { platformOf } = require('../../chat/platforms')
const { post } = require('../../chat/platforms/elements')
const { toMessages, translator, visible } = require('../../chat/text')
const { environmentError, isEnvironmentError, messageOf } = require('../../errors')
const { showSize } = require('../../text/amounts')
const { clipLine } = require('../../text/bounds')
const { binaryType } = require('../../text/file-type')
const { linkPrefix } = require('./links')
const { LINK_MS } = require('./snapshots')

/** @import { Call } from '../types' */
/** @import { Snapshot } from './snapshots' */

/**
 * @typedef {object} Content
 * @property {string} name A clean one.
 * @property {number} size What is expected.
 * @property {AsyncIterable<Uint8Array>} chunks It starts to read only when it is iterated.
 */

const MAX_CAUSE_CHARS = 300
const SIGNATURE_BYTES = 16
/** An adapter holds several copies of a file in memory, so each bot uploads only one that is larger at a time. */
const SMALL_UPLOAD_BYTES = 2 * 1024 * 1024
const ADDRESS = /\b(?:https?:\/\/|base64:\/\/|data:)[^\s"']+/g
const LINK_MINUTES = LINK_MS / 60_000
const NO_ADDRESS = 'A download link would need a public address, which an operator sets as selfUrl in Koishi\'s '
  + 'server plugin.'

const stopped = () => environmentError('CANCELLED', 'The turn was stopped, so the file was not sent.')

/**
 * Adapters repeat their request in an error, with the file's content and addresses that hold their token.
 * @param {unknown} error
 */
function refusalOf(error) {
  // No link may go round it.
  if (isEnvironmentError(error, 'DENIED') || isEnvironmentError(error, 'CANCELLED')) throw error
  const causes = error instanceof Error && 'errors' in error && Array.isArray(error.errors) ? error.errors : [error]
  const cause = clipLine(causes.map(messageOf).join('; ').replace(ADDRESS, '…'), MAX_CAUSE_CHARS)
  return isEnvironmentError(error, 'OUTCOME_UNKNOWN')
    ? environmentError('TIMEOUT', `The chat platform did not confirm the file: ${cause}.`)
    : environmentError('IO', `The chat platform did not take the file: ${cause}.`)
}

/**
 * Why a file of this size cannot be uploaded, if that is known before trying.
 * @param {Call} call
 * @param {number} size
 */
async function sizeRefusal({ session }, size) {
  const limit = await platformOf(session.bot).uploadLimit(session, size).catch(refusalOf)
  if (typeof limit !== 'number') return limit
  if (size <= limit) return undefined
  return environmentError('LIMIT', `The file is ${showSize(size)}, and this chat takes at most ${showSize(limit)}.`)
}

/**
 * @param {import('../../..').EnvironmentError} refusal
 * @param {string} whyNoLink
 */
const withoutLink = ({ code, message }, whyNoLink) => environmentError(code, `${message} ${whyNoLink}`)

/**
 * Throws if a file of this size has no way into the chat, so that it need not be read.
 * @param {Call} call
 * @param {number} size
 */
async function checkDeliverable(call, size) {
  const refusal = linkPrefix(call.ctx) ? undefined : await sizeRefusal(call, size)
  if (refusal) throw withoutLink(refusal, NO_ADDRESS)
}

/**
 * @param {Call} call
 * @param {Snapshot} snapshot
 * @param {AbortSignal} signal
 */
async function upload({ inTurn, session, snapshots }, snapshot, signal) {
  const { name, size } = snapshot
  const path = snapshots.pathOf(snapshot)
  const file = await fs.open(path)
  const { buffer } = await file.read(Buffer.alloc(SIGNATURE_BYTES)).finally(() => file.close())
  const imageMime = binaryType(buffer)?.imageMime
  function start() {
    if (signal.aborted) throw stopped()
    return platformOf(session.bot).upload(session, { name, path, size, imageMime })
  }
  const { asImage, isConfirmed } = await (size > SMALL_UPLOAD_BYTES ? inTurn(start, ['upload', session.sid]) : start())
  const doubt = isConfirmed ? '' : ', but the chat platform did not confirm that it arrived'
  return `Sent ${name} (${showSize(size)}) as ${asImage ? 'an image' : 'a file'}${doubt}.`
}

/**
 * The model is not given the link, so it stays out of the history.
 * @param {Call} call
 * @param {Snapshot} snapshot
 * @param {import('../../..').EnvironmentError} refusal Why it was not uploaded.
 */
async function postLink(call, snapshot, refusal) {
  const { budget, ctx, permit, session, snapshots } = call
  const prefix = linkPrefix(ctx)
  if (!prefix) throw withoutLink(refusal, NO_ADDRESS)
  const overBudget = budget.trySpend(call, { links: 1, linkBytes: snapshot.size })
  if (overBudget) throw withoutLink(refusal, `No download link was posted either. ${overBudget}`)
  if (!await snapshots.share(snapshot)) throw withoutLink(refusal, 'There is no room for another download link now.')
  const { name, token } = snapshot
  const size = showSize(snapshot.size)
  const heading = translator(session, 'chat')('download', { name: visible(name), size, minutes: LINK_MINUTES })
  const ids = await post(session, toMessages(session.bot, `${heading}\n${prefix}${token}`)).catch(() => {
    throw withoutLink(refusal, 'It refused the message with a download link too.')
  })
  permit.note('download-link')
  const doubt = ids.length ? '' : ' The chat platform did not confirm that the link arrived.'
  return `Posted a download link for ${name} (${size}) in the chat, valid for ${LINK_MINUTES} minutes. `
    + `${refusal.message}${doubt}`
}

/**
 * @param {Call} call
 * @param {Content} content
 * @param {AbortSignal} signal
 */
async function deliverNow(call, { name, size, chunks }, signal) {
  if (signal.aborted) throw stopped()
  call.budget.spend(call, { files: 1, bytes: size })
  const snapshot = await call.snapshots.take(name, chunks)
  let isShared = false
  try {
    // A file can grow, and a sandbox can lie about its size.
    call.budget.spend(call, { bytes: Math.max(snapshot.size - size, 0) })
    const outcome = await sizeRefusal(call, snapshot.size) ?? await upload(call, snapshot, signal).catch(refusalOf)
    if (typeof outcome === 'string') return outcome
    if (signal.aborted) throw outcome
    const result = await postLink(call, snapshot, outcome)
    isShared = true
    return result
  } finally {
    if (!isShared) await call.snapshots.remove(snapshot)
  }
}

/**
 * Every file that goes to a chat passes here. Those of one conversation take turns.
 * @param {Call} call
 * @param {Content} content
 * @param {AbortSignal} signal
 * @returns {Promise<string>} What happened, for the model.
 */
function deliver(call, content, signal) {
  return call.inTurn(() => deliverNow(call, content, signal), ['send', call.permit.conversationId])
}

module.exports = { checkDeliverable, deliver }

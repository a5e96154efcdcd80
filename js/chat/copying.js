// What the chat commands show of copies that are under way, and how a person cancels one.
/** @import { RunningCopy } from '../policy/types' */
/** @import { Invocation } from '.' */
const { MANAGER_AUTHORITY, uidOf, whoAndWhere } = require('../policy/people')
const { clipLine } = require('../text/bounds')
const { showBytes } = require('./change-notice')
const { participantOf } = require('./identity')
const { translator, visible } = require('./text')

const MAX_COPIES_SHOWN = 8
const MAX_PATH_CHARS = 60

/** @param {string} text */
const quote = (text) => visible(clipLine(text, MAX_PATH_CHARS))

/**
 * Nothing, if there are none.
 * @param {Invocation} invocation
 * @param {RunningCopy[]} copies
 */
function showCopies({ session }, copies) {
  const t = translator(session, 'copies')
  const lines = copies.slice(0, MAX_COPIES_SHOWN).map(({ job: { id, sent }, machines, from, to }) => t('copy', {
    id,
    state: sent ? t('sent', { bytes: showBytes(sent.bytes), size: showBytes(sent.size) }) : t('not-begun'),
    source: machines[0],
    from: quote(from),
    destination: machines[1],
    to: quote(to),
  }))
  return lines.length ? [t('heading', { shown: lines.length, total: copies.length }), ...lines, t('how-to-cancel')] : []
}

/**
 * As with ChatLuna's stop, people cancel what they asked for, and a manager any copy of the conversation.
 * @param {Invocation} invocation
 * @param {string} id
 */
async function cancelCopy({ conversations, explanation, policy, session }, id) {
  const t = translator(session, 'copies')
  const { conversationId } = await conversations.locate(session)
  const copy = policy.copies.of(conversationId).find(({ job }) => job.id === id)
  if (!copy) return [t('unknown', { id: quote(id) })]
  const who = whoAndWhere(participantOf(session))
  const entry = { tool: 'machine.undo', machine: copy.machines[1], detail: id, ...who }
  const isOwn = copy.people.some(({ speaker }) => uidOf(speaker) === who.requester)
  if (!isOwn && explanation.authority < MANAGER_AUTHORITY) {
    policy.record({ ...entry, verdict: 'refused', rule: 'another-persons-turn' })
    return [t('not-own', { authority: MANAGER_AUTHORITY })]
  }
  copy.job.cancel('chat')
  policy.record({ ...entry, verdict: 'allowed' })
  return [t('cancelled', { id })]
}

module.exports = { cancelCopy, showCopies }

// To machine_job, a copy in the background is one more job.
const { isCopyId } = require('../../policy/running-copies')
const { untilAborted, withDeadline } = require('../../signals')
const { nameWork } = require('../background')

/** @import { Background } from '../background' */
/** @import { Call, Shared } from '../types' */
/** @typedef {ReturnType<Background['workIn']>[number]} Copy */

/** @param {Copy} copy */
function showCopy(copy) {
  const { outcome, work = copy } = copy.call
  return `${nameWork(work)} ${outcome ? 'has ended' : work.progress}.`
}

/**
 * Those that read or write on the call's machine.
 * @param {Call} call
 */
function copiesOf({ background, permit: { conversationId, summary } }) {
  return background.workIn(conversationId).filter(({ machines }) => machines.includes(summary.config.name))
}

/**
 * @param {string | undefined} id
 * @param {string | undefined} conversationId
 * @param {Shared} shared
 */
const machineOfCopy = (id, conversationId = '', { background }) => (
  isCopyId(id) ? background.workIn(conversationId).find((copy) => copy.id === id)?.machines[0] : undefined
)

/**
 * @param {'output' | 'wait' | 'kill' | 'write' | 'release'} action
 * @param {string} id
 * @param {Call} call
 */
async function inspectCopy(action, id, call) {
  const { permit, background, config } = call
  const copy = copiesOf(call).find((each) => each.id === id)
  if (!copy) return `This conversation has no copy ${id} under way here. One that has ended was reported.`
  if (action === 'write' || action === 'release') return `${id} is a copy, which takes only output, wait and kill.`
  const { finished = Promise.resolve() } = copy.call
  return permit.inspect({ name: action, id }, async (_machine, { signal }) => {
    if (action === 'kill' && !copy.call.outcome) copy.call.abort()
    if (action !== 'output') {
      await withDeadline(signal, config.foregroundMs, (limited) => untilAborted(finished.then(() => {}), limited))
    }
    const { outcome } = copy.call
    if (!outcome) return showCopy(copy)
    await background.markSeen(permit.conversationId, copy.call)
    return `${showCopy(copy)}\n${outcome.text}`
  })
}

module.exports = { copiesOf, inspectCopy, machineOfCopy, showCopy }

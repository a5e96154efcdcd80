// Releases a job from its conversation, so that a service which the model started stays up.
const { environmentError } = require('../../errors')
const { showChanges } = require('../undo/changes')
const { findJob, showState } = require('./status')

/** @import { Machine } from '../../..' */
/** @import { Call } from '../types' */

const RELEASE_HINT = ' If it is a service that must outlast a reset of this conversation, call machine_job release.'
const IN_SANDBOX = 'It has no timeout now, but it still pauses and ends with this sandbox, as on machine.reset.'
const UNTIL_SLEEP = 'It has no timeout now, but it still ends when this sandbox sleeps, and on machine.reset.'
const ON_SHARED = 'It now outlasts its timeout and machine.reset, though not a reboot, and undo no longer records it. '
  + 'machine_job still shows and kills it.'
const STILL_CONFINED = 'It stays confined.'

/**
 * What to add to the sentence about a job that may be a service.
 * @param {Call} call
 */
const releaseHint = ({ permit }) => (permit.summary.isolated ? '' : RELEASE_HINT)

/**
 * @param {Machine} machine
 * @param {string} id
 */
async function findRunning(machine, id) {
  const job = await findJob(machine, id)
  if (job.state !== 'running') throw environmentError('INVALID', `Job ${id} ${showState(job)}, so it was not released.`)
  return job
}

/**
 * @param {string} id
 * @param {Call} call
 */
function release(id, { permit, recorder }) {
  return permit.release(id, async (machine) => (await findRunning(machine, id)).command, async (machine) => {
    const job = await findRunning(machine, id)
    await machine.releaseJob(id)
    const inSandbox = permit.summary.description.keepsOnly ? UNTIL_SLEEP : IN_SANDBOX
    const sentences = [machine.isolated ? inSandbox : ON_SHARED, ...job.confined ? [STILL_CONFINED] : []]
    const changes = showChanges(await recorder.changesOf(machine, { ...job, released: true }))
    return [`Job ${id} is released. ${sentences.join(' ')}`, ...changes].join('\n')
  })
}

module.exports = { release, releaseHint }

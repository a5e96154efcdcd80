// The tool that copies a file or a folder, within a machine or between two.
const { environmentError, isEnvironmentError } = require('../../errors')
const { newCopyId } = require('../../policy/running-copies')
const { withDeadline } = require('../../signals')
const { counted, showSize } = require('../../text/amounts')
const { showPath } = require('../../text/names')
const parameters = require('../parameters')
const { runOnPaths } = require('../paths')
const { forecastCopy } = require('../previews/files')
const { showName, withChanges } = require('../undo/changes')
const { MAX_UNFINISHED } = require('./copy-queue')
const { showWay } = require('./effects')

/** @import { TreeContents, Copied, Machine } from '../../..' */
/** @import { CopyJob, CopyWork } from '../../policy/types' */
/** @import { LongWork } from '../pending-call' */
/** @import { Call } from '../types' */

const MIB = 1024 * 1024
/** For someone who cannot approve, whose sandbox could otherwise keep its turn for good by sending slowly. */
const MAX_TRANSFER_MS = 3_600_000
/** A record's header, a name, and a link's target. */
const ENTRY_BYTES = 512
/** Worth an exchange with the destination, to learn at once that it does not fit. */
const LARGE_BYTES = 16 * MIB
const MAX_NAMED = 8

/** @type {Record<Copied['leftOutPaths'][number]['cause'], string>} */
const CAUSES = {
  'mount': 'another disk is mounted there; copy it by itself',
  'special': 'a pipe, socket or device',
  'protected': 'protected; copying it by itself needs approval',
  'outward-link': 'a link that leads out of the folder',
  'no-links': 'a link, which the destination cannot make',
}

const CANCELLED_BY = {
  chat: '[A person in the chat cancelled this copy. Do not repeat it.]',
  operator: '[An operator took the permission for one of its machines away, which cancelled this copy.]',
}

/**
 * A log may grow on its way, but a sandbox must not send far more than an approver was shown.
 * @param {TreeContents} contents
 */
const maxBytesOf = ({ size, files, folders }) => Math.ceil(1.25 * size) + (files + folders) * ENTRY_BYTES + 16 * MIB

/**
 * The limit itself is measured only now and then, so a fast copy could pass it unseen.
 * @param {Machine} machine
 * @param {TreeContents} contents
 */
function refuseOverQuota({ disk }, { size }) {
  if (!disk || disk.usedBytes + size <= disk.quotaBytes) return
  const room = `${showSize(Math.max(0, disk.quotaBytes - disk.usedBytes))} of its ${showSize(disk.quotaBytes)}`
  throw environmentError('LIMIT', `copy: it is ${showSize(size)}, and the sandbox has only ${room} left`, {
    reason: 'sandbox.over-quota',
  })
}

/**
 * @param {Copied} copied
 * @param {TreeContents} contents
 * @param {Machine} machine
 */
function showCopied({ files, bytes, setIdDropped, leftOut, leftOutPaths, target }, contents, machine) {
  // A protected folder is left out as one path, however many files it has.
  const isCounted = leftOut === leftOutPaths.length && leftOutPaths.every(({ cause }) => cause !== 'protected')
  const hasShrunk = isCounted && files + leftOut < contents.files
  const named = leftOutPaths.slice(0, MAX_NAMED).map(({ path, cause }) => `- ${showName(path)} (${CAUSES[cause]})`)
  const sentences = [
    contents.type === 'file' ? `${showSize(bytes)}.` : `${counted(files, 'file')}, ${showSize(bytes)}.`,
    ...hasShrunk ? [`The source lost files meanwhile: it had ${contents.files}, so this copy is NOT all of it.`] : [],
    ...target ? showWay(target, machine, 'The new path') : [],
    ...setIdDropped ? [`${counted(setIdDropped, 'file')} lost a set-user-ID or set-group-ID bit.`] : [],
  ]
  const more = leftOut > named.length ? [`- and ${leftOut - named.length} more`] : []
  return [sentences.join(' '), ...leftOut ? [`NOT copied (${leftOut}):`, ...named, ...more] : []].join('\n')
}

/**
 * @param {unknown} error
 * @param {string} place
 * @param {boolean} hasBegun
 */
function explain(error, place, hasBegun) {
  if (!isEnvironmentError(error) || error.code === 'OUTCOME_UNKNOWN') return error
  if (error.reason === 'file.exists' && !hasBegun) {
    const advice = 'To copy into a folder, add the name to `to`. To replace it, remove or move it first.'
    return environmentError(error.code, `${place} already exists, so nothing was copied. ${advice}`)
  }
  if (error.reason === 'copy.too-large') {
    return environmentError(error.code, 'The source grew far beyond the size that it had, so nothing was copied.')
  }
  return hasBegun ? environmentError(error.code, `${error.message}\nNothing of the copy was kept.`) : error
}

/**
 * @param {{ from: string, to: string }} paths
 * @param {Call} call
 * @param {Call} there The same call on the destination.
 * @param {NonNullable<ReturnType<Call['copyQueue']['enter']>>} ticket
 */
async function copy({ from, to }, { permit, pending, config, remarks }, there, ticket) {
  const machines = [permit, there.permit].map(({ summary }) => summary.config.name)
  const isAcross = machines[0] !== machines[1]
  const [origin, place] = [from, to].map((path, end) => showPath(path) + (isAcross ? ` on ${machines[end]}` : ''))
  let hasBegun = false
  /** @type {LongWork} */
  const long = { id: newCopyId(), subject: `${origin} to ${place}`, machines, progress: 'is counting its files' }
  /** @type {CopyJob} */
  const job = {
    id: long.id,
    cancel(by) {
      if (!pending.signal.aborted) remarks.push(CANCELLED_BY[by])
      pending.abort()
    },
  }

  /** @type {CopyWork<string>} */
  async function transfer(machine, options, contents) {
    const { type, size } = contents
    refuseOverQuota(machine, contents)
    if (size > LARGE_BYTES) await machine.plan({ method: 'copy', path: to, type, size }, options)
    /** @param {number} bytes */
    function onProgress(bytes) {
      hasBegun = bytes > 0
      job.sent = { bytes: Math.min(bytes, size), size }
      long.progress = `has sent ${showSize(job.sent.bytes)} of ${showSize(size)}`
    }
    onProgress(0)
    /** @param {AbortSignal} signal */
    const run = (signal) => there.recorder.copy(machine, from, to, {
      ...options, signal, maxBytes: maxBytesOf(contents), onProgress,
    })
    const copied = await (ticket.isApprover ? run(options.signal) : withDeadline(options.signal, MAX_TRANSFER_MS, run))
    if (!copied) throw environmentError('TIMEOUT', 'copy: it took over an hour, which only an approver\'s copy may')
    long.hasSucceeded = true
    return withChanges(`Copied ${long.subject}: ${showCopied(copied, contents, machine)}`, copied.changes)
  }

  try {
    return await permit.copy({
      job,
      from,
      to,
      destination: there.permit,
      measure: (machine, options) => pending.mayOutlast(long, config, () => machine.measure(from, options)),
      forecaster: (contents) => forecastCopy(to, contents),
      inTurn(signal, task) {
        hasBegun = false
        long.progress = 'is waiting for earlier copies to end'
        return pending.mayOutlast(long, config, () => ticket.inTurn(signal, task))
      },
    }, transfer)
  } catch (error) {
    throw explain(error, place, hasBegun)
  }
}

module.exports = parameters.defineTool({
  name: 'machine_copy',
  description: 'Copy a file or folder, also between machines. `to` is the full new path, and must not exist.',
  parameters: { from: parameters.path(), to: parameters.path(), to_machine: parameters.word().optional() },
  async run({ from, to, to_machine: toMachine }, call) {
    const there = toMachine ? await call.on(toMachine, to) : call
    const ticket = call.copyQueue.enter(call.permit.people)
    if (!ticket) {
      const cause = `this user has ${MAX_UNFINISHED} copies under way. Wait for them, or kill some with machine_job`
      return call.permit.peek(`${from}\n${to}`, () => Promise.reject(environmentError('LIMIT', `copy: ${cause}`)))
    }
    try {
      if (!toMachine) return await copy({ from, to }, call, call, ticket)
      /** @type {(input: Record<string, any>) => Promise<string>} */
      const run = (input) => copy({ from, to: input.to }, call, there, ticket)
      return await runOnPaths({ run }, { to }, there, call.remarks)
    } finally {
      ticket.leave()
    }
  },
})

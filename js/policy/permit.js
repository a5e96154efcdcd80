// Turns what a tool wants to do into the actions that the scenes speak of.
/** @import { EnvironmentError, ExecResult, JobInfo, Machine } from '../..' */
/** @import { MachineSummary } from '../service/types' */
/** @import { Admission } from './call' */
/** @import { Parts } from './gate' */
/** @import { Command, FileWork, Need, Permit } from './types' */
const { isEnvironmentError } = require('../errors')
const { Call } = require('./call')
const { isWithin, resolveEntry } = require('./paths')
const { refusal } = require('./refusals')

/** @typedef {(machine: Machine, path: string) => ReturnType<Machine['resolve']>} Resolver */

/** Each retry follows a new set of real paths. More than this means that they keep changing. */
const MAX_RETRIES = 2

/** @type {Need} */
const READ = { action: 'read' }
/** @type {Need} */
const WRITE = { action: 'write' }

/**
 * @param {EnvironmentError['zone'] | 'inside'} zone
 * @param {boolean} changes
 * @returns {Need}
 */
function fileNeed(zone, changes) {
  if (zone === 'inside') return changes ? WRITE : READ
  if (zone === 'outside') return { action: changes ? 'writeOutside' : 'readOutside' }
  return { action: 'protected', changes }
}

/**
 * Runs file work, and runs it again whenever it meets a boundary that a person then opens.
 * @template T
 * @param {Call} call
 * @param {{ changes: boolean, approved: string[] }} access
 * @param {FileWork<T>} work
 */
async function attempt(call, { changes, approved }, work) {
  for (let retries = 0; ; retries++) {
    const machine = await call.open()
    const guardOutside = !machine.isolated && call.decide({ action: 'readOutside' }).verdict !== 'allow'
    try {
      return await work(machine, { approved, guardOutside, signal: call.signal })
    } catch (error) {
      if (!isEnvironmentError(error, 'NEEDS_APPROVAL')) throw error
      const { paths = [], zone } = error
      if (retries === MAX_RETRIES || paths.every((path) => approved.includes(path))) throw refusal('paths-changed')
      await call.authorize(fileNeed(zone, changes), { paths })
      approved = [...approved, ...paths]
    }
  }
}

/**
 * Where every change asks, the paths are resolved first, so that one question covers the boundary too.
 * @param {Call} call
 * @param {string[]} paths
 * @param {Resolver} resolve
 * @returns {Promise<string[]>} The real paths beyond the boundary that were approved.
 */
async function authorizeChange(call, paths, resolve) {
  if (!call.judge(WRITE).length) {
    await call.authorize(WRITE, {})
    return []
  }
  const machine = await call.open()
  const resolved = await Promise.all(paths.map((path) => resolve(machine, path)))
  const beyond = resolved.filter(({ path, zone }) => zone !== 'inside' || path === machine.root)
  const zone = beyond.some((each) => each.zone === 'protected') ? 'protected' : 'outside'
  const need = fileNeed(beyond.length ? zone : 'inside', true)
  const verdict = await call.authorize(need, { paths: resolved.map(({ path }) => path) })
  // Nobody has seen what a grant covers, so there the runner still gives its own verdict.
  return verdict === 'approved' ? beyond.map(({ path }) => path) : []
}

/**
 * A sandbox that can write to a mount outside its workspace shares that folder with everyone.
 * @param {MachineSummary} summary
 */
function writesBeyondWorkspace({ config, root }) {
  const mounts = 'mounts' in config ? config.mounts : undefined
  return Boolean(mounts?.some(({ target, writable }) => writable && !isWithin(target, root)))
}

/**
 * @param {Call} call
 * @param {MachineSummary} summary
 * @param {Command} command
 * @returns {Promise<Need & { confine: boolean }>}
 */
async function planCommand(call, summary, { unconfined }) {
  const { isolated, config } = summary
  if (isolated) return { action: writesBeyondWorkspace(summary) ? 'execShared' : 'execIsolated', confine: false }
  if ('confine' in config && config.confine === 'off') return { action: 'execShared', confine: false }
  call.judge({ action: 'execShared' })
  const { canConfine } = await call.open()
  const confine = canConfine && !unconfined
  return { action: confine ? 'execShared' : 'execUnconfined', confine }
}

/** @param {ExecResult | JobInfo} result */
function outcomeOf(result) {
  if ('id' in result) return `job ${result.id}`
  if (result.promoted) return `job ${result.jobId}`
  if (result.timedOut) return 'timed out'
  return result.signal ? `signal ${result.signal}` : `exit ${result.exitCode}`
}

/**
 * @param {Parts} parts
 * @param {Admission} admission
 * @param {MachineSummary} summary
 * @returns {Permit}
 */
function createPermit(parts, admission, summary) {
  /**
   * @template T
   * @param {string} detail
   * @param {(call: Call) => Promise<T>} body
   */
  function run(detail, body) {
    return parts.whileLoaded(admission.signal, (signal) => new Call(parts, admission, detail, signal).run(body))
  }

  /**
   * @template T
   * @param {string[]} paths
   * @param {Resolver} resolve
   * @param {FileWork<T>} work
   */
  function change(paths, resolve, work) {
    return run(paths.join('\n'), async (call) => (
      attempt(call, { changes: true, approved: await authorizeChange(call, paths, resolve) }, work)
    ))
  }

  return {
    session: admission.session,
    conversationId: admission.conversationId,
    summary,
    read: (path, work) => run(path, async (call) => {
      await call.authorize(READ, {})
      return attempt(call, { changes: false, approved: [] }, work)
    }),
    change: (path, work) => change([path], (machine) => machine.resolve(path), work),
    rearrange: (paths, work) => change(paths, resolveEntry, work),
    exec: (wanted, work) => run(wanted.command, async (call) => {
      const { command, cwd, stdin, reason } = wanted
      const { action, confine } = await planCommand(call, parts.machines.summary(admission.machine) ?? summary, wanted)
      await call.authorize({ action }, { command, cwd, stdin, reason })
      // Now, so that a command that outlives the bot is in the log too.
      call.record()
      const result = await work(await call.open(), { command, cwd, stdin, confine }, { signal: call.signal })
      call.record({ outcome: outcomeOf(result) })
      return result
    }),
    inspect: (detail, work) => run(detail, async (call) => {
      await call.authorize(READ, {})
      return work(await call.open(), { signal: call.signal })
    }),
    takeLossNotice: () => admission.opened?.takeLossNotice() ?? false,
  }
}

module.exports = { createPermit }

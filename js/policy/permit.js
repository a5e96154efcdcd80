// Turns what a tool wants to do into the actions that the scenes speak of.
/** @import { ExecResult, JobInfo } from '../..' */
/** @import { MachineSummary } from '../service/types' */
/** @import { Admission, Attempt, Command, FileWork, Forecaster, Need, Origin, Parts, Permit } from './types' */
/** @import { Operation, Reversal, Typing } from './types' */
const { refuseUnreachable } = require('../service/network')
const { endingOf } = require('../store/audit-entries')
const { clipLine } = require('../text/bounds')
const { showKeys } = require('../text/keys')
const { ToolAction } = require('./action')
const { copyBetween } = require('./copy')
const { confinesCommands } = require('./coverage')
const { askForChange, attempt, resolverFor } = require('./file-work')
const { MANAGER_AUTHORITY, uidOf } = require('./people')
const { PreviewedAction } = require('./previews')
const { refusal } = require('./refusals')

/** Of a terminal's command, in the audit entry of what was typed into it. */
const AUDITED_COMMAND_CHARS = 100
const CTRL_C = '\x03'

/** @type {Need} */
const READ = { action: 'read' }
/** @type {Need} */
const WRITE = { action: 'write' }
/** @type {Need} */
const KILL = { action: 'killJob' }
/** @type {Need} */
const EXEC_READ_ONLY = { action: 'execReadOnly' }

/**
 * The least that a command needs there.
 * @param {Pick<MachineSummary, 'isolated' | 'description'>} summary
 * @returns {Need}
 */
function commandNeed({ isolated, description }) {
  return { action: isolated && !description.writesShared ? 'execIsolated' : 'execShared' }
}

/**
 * Whether the command will be confined. One that should be and will not needs more.
 * @param {ToolAction} action
 * @param {MachineSummary} summary
 * @param {Command} command
 */
async function planConfinement(action, summary, { unconfined }) {
  if (!confinesCommands(summary)) return false
  const confine = (await action.open()).canConfine && !unconfined
  if (!confine) action.decide({ action: 'execUnconfined' })
  return confine
}

/**
 * Whether a command that asks to be read-only will be. One that will not is judged as any other.
 * @param {ToolAction} action
 * @param {MachineSummary} summary
 */
async function planReadOnly(action, summary) {
  const { canReadOnly, canConfine } = await action.open()
  const cannotConfine = confinesCommands(summary) && !canConfine
  action.decide(canReadOnly ? { ...EXEC_READ_ONLY, cannotConfine } : commandNeed(summary))
  return canReadOnly
}

/**
 * A terminal keeps the reach that it started with, so no later setting makes typing need less. It needs more where the
 * terminal is unconfined and the machine has since begun to confine.
 * @param {MachineSummary} summary
 * @param {Origin} origin
 * @returns {Need}
 */
function typingNeed(summary, { action, confined }) {
  return { action: !confined && confinesCommands(summary) ? 'execUnconfined' : action }
}

/**
 * Asks about keys. An approval holds for the line that was shown, except that Ctrl-C may interrupt whatever runs.
 * @param {ToolAction} action
 * @param {Typing} typing
 */
async function askForTyping(action, { jobId, origin, keys, unfinished, look, changedBy }) {
  const lines = await look(await action.open(), { signal: action.signal })
  const verdict = await action.ask({
    command: keys.split(/(?<=\r)/).map(showKeys).join('\n'),
    typing: { jobId, startedWith: origin.command, screen: lines.join('\n'), unfinished: showKeys(unfinished) },
    changedBy: action.asks ? await changedBy?.() : undefined,
  })
  if (verdict === 'allowed') return
  const now = await look(await action.open(), { signal: action.signal })
  if (verdict === 'approved' && keys !== CTRL_C && now.at(-1) !== lines.at(-1)) throw refusal('terminal-changed')
}

/**
 * @param {Operation} operation
 * @param {string} [separator] Before its text.
 * @returns {Attempt}
 */
function attemptOf(operation, separator = '\n') {
  const { name, id, text } = operation
  return { operation, detail: `${name}${id ? ` ${id}` : ''}${text ? separator + text : ''}` }
}

/** @type {(changeSet: Reversal['changeSet'], paths?: string[]) => Attempt} */
const reversalOf = ({ action, id }, paths) => attemptOf({ name: action, id, text: paths?.join('\n') })

/** @param {ExecResult | JobInfo} result */
function endingOfCommand(result) {
  if ('id' in result) return endingOf('job', result.id)
  if (result.promoted) return endingOf('job', result.jobId)
  if (result.timedOut) return endingOf('timed-out')
  return result.signal ? endingOf('signal', result.signal) : endingOf('exit', result.exitCode)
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
   * @param {Need} need
   * @param {Attempt} attempted
   * @param {(action: ToolAction) => Promise<T>} body
   */
  function run(need, attempted, body) {
    return parts.whileLoaded(admission.signal, (signal) => (
      new ToolAction(parts, admission, attempted, signal).run(need, body)
    ))
  }

  /**
   * @template T
   * @param {string[]} paths
   * @param {boolean} rearranges
   * @param {FileWork<T>} work
   * @param {Forecaster} forecaster
   */
  function change(paths, rearranges, work, forecaster) {
    const resolve = resolverFor(rearranges)
    /** @type {Reversal['places']} */
    const places = (machine) => Promise.all(paths.map(async (path) => (await resolve(machine, path)).path))
    return run(WRITE, { detail: paths.join('\n') }, async (action) => {
      const previewed = new PreviewedAction(action, forecaster)
      const approved = await askForChange(action, previewed, paths, rearranges)
      return attempt(action, { changes: true, approved, places, rearranges }, work, previewed)
    })
  }

  /** @param {string | undefined} owner */
  function refuseUnlessOwn(owner) {
    const mayUndo = admission.people.every(({ speaker, authority = 0 }) => (
      uidOf(speaker) === owner || authority >= MANAGER_AUTHORITY
    ))
    if (!mayUndo) throw refusal('another-persons-turn')
  }

  return {
    conversationId: admission.conversationId,
    people: admission.people,
    task: admission.task,
    summary,
    admission,
    read: (path, work) => run(READ, { detail: path }, async (action) => {
      await action.ask()
      return attempt(action, { changes: false, approved: [] }, work)
    }),
    change: (path, work, forecaster) => change([path], false, work, forecaster),
    rearrange: (paths, work, forecaster) => change(paths, true, work, forecaster),
    copy: (order, work) => copyBetween(parts, admission, order, work),
    reverse: ({ changeSet, paths, owner, places }, work) => run(WRITE, reversalOf(changeSet, paths), async (action) => {
      action.changeSet = changeSet
      refuseUnlessOwn(owner)
      await action.ask(action.asks ? { paths: await places(await action.open(), action) } : {})
      return attempt(action, { changes: true, approved: [], places, rearranges: true }, (machine, options) => {
        // A question may have outlasted someone's authority.
        refuseUnlessOwn(owner)
        return work(machine, options)
      })
    }),
    exec(wanted, work) {
      const { command, cwd, stdin, reason } = wanted
      const current = parts.machines.summary(admission.machine) ?? summary
      // Code in a sandbox can replace the runner, which could then claim anything.
      const mayBeReadOnly = Boolean(wanted.readOnly) && !current.isolated
      return run(mayBeReadOnly ? EXEC_READ_ONLY : commandNeed(current), { detail: command, cwd }, async (action) => {
        const readOnly = mayBeReadOnly && await planReadOnly(action, current)
        const confine = readOnly || await planConfinement(action, current, wanted)
        const changedBy = action.asks ? await wanted.changedBy?.() : undefined
        await new PreviewedAction(action, wanted.forecaster).ask({ command, cwd, stdin, reason, changedBy })
        // Now, so that a command that outlives the bot is in the log too.
        action.record()
        const options = { signal: action.signal, action: action.name }
        const request = { command, cwd, stdin, confine, accountHome: true, readOnly }
        const result = await work(await action.open(), request, options)
        action.record(endingOfCommand(result))
        return result
      })
    },
    async reach(wanted, { command, reason }) {
      const { machine, conversationId } = admission
      if (!parts.hosts.allowedTo({ machine, conversationId })) return false
      const hosts = parts.hosts.missing({ machine, conversationId, hosts: wanted })
      if (!hosts.length) return true
      const current = parts.machines.summary(machine) ?? summary
      // Nobody is asked about hosts for a command that would then be refused.
      await run(commandNeed(current), { detail: hosts.join('\n') }, (action) => {
        refuseUnreachable(current.config, hosts)
        return action.decide({ action: 'reachHosts' }).askForHosts({ hosts, command, reason })
      })
      return true
    },
    type(typing, work) {
      const { jobId, origin, keys } = typing
      const need = typingNeed(parts.machines.summary(admission.machine) ?? summary, origin)
      const detail = `job ${jobId} (${clipLine(origin.command, AUDITED_COMMAND_CHARS)}): ${showKeys(keys)}`
      return run(need, { detail, operation: { name: 'write', id: jobId, text: showKeys(keys) } }, async (action) => {
        await askForTyping(action, typing)
        action.record()
        return work(await action.open(), { signal: action.signal })
      })
    },
    release(jobId, commandOf, work) {
      // A sandbox's jobs end with it all the same.
      /** @type {Need} */
      const need = summary.isolated ? READ : { action: 'releaseJob' }
      return run(need, attemptOf({ name: 'release', id: jobId }), async (action) => {
        const command = await commandOf(await action.open())
        action.record(attemptOf({ name: 'release', id: jobId, text: clipLine(command, AUDITED_COMMAND_CHARS) }, ': '))
        await action.ask({ command })
        return work(await action.open(), { signal: action.signal })
      })
    },
    inspect: (operation, work) => run(operation.name === 'kill' ? KILL : READ, attemptOf(operation), async (action) => {
      await action.ask()
      return work(await action.open(), { signal: action.signal })
    }),
    peek: (detail, work) => parts.whileLoaded(admission.signal, async (signal) => {
      const action = new ToolAction(parts, admission, { detail }, signal)
      try {
        return await work(await action.decide(READ).open(), { guardOutside: action.guards.guardOutside, signal })
      } catch (error) {
        return action.run(READ, () => Promise.reject(error))
      }
    }),
    note(note) {
      admission.note = note
    },
    takeLossNotice: () => parts.lastSandboxes.takeLossNotice(admission),
    diskUse: () => admission.opened?.disk,
    takePreemptionNotice: () => admission.opened?.takePreemptionNotice() ?? false,
    takeRebuildNotice: () => admission.opened?.takeRebuildNotice() ?? false,
    takeSleepNotice: () => admission.opened?.takeSleepNotice() ?? false,
    takeRollbackNotice: () => admission.opened?.takeRollbackNotice() ?? false,
  }
}

module.exports = { commandNeed, createPermit }

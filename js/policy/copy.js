// A copy is a read on one machine and a write on another, or on the same. Each end is an action of its own, with that
// machine's rules, its questions and its audit entry.
/** @import { CopyPeer, TreeContents } from '../..' */
/** @import { Admission, CopyOrder, CopyWork, Parts } from './types' */
const { environmentError, isEnvironmentError } = require('../errors')
const { ToolAction } = require('./action')
const { askForChange, attempt } = require('./file-work')
const { resolveEntry } = require('./paths')
const { PreviewedAction } = require('./previews')
const { refusal } = require('./refusals')

/** One end's refusal is only a failure to the other, whose audit entry keeps its own verdict. */
class Blame {
  /** @type {{ error: unknown, action: ToolAction } | undefined} */
  first

  /**
   * @template T
   * @param {ToolAction} action
   * @param {Promise<T>} step
   */
  on(action, step) {
    return step.catch((error) => {
      this.first ??= { error, action }
      throw error
    })
  }

  /**
   * @template T
   * @param {ToolAction} action
   * @param {Promise<T>} steps
   */
  seenBy(action, steps) {
    return steps.catch((caught) => {
      const { error = caught, action: blamed } = this.first ?? {}
      if (blamed === action || !isEnvironmentError(error)) throw error
      throw environmentError(error.code, error.message, { reason: error.reason })
    })
  }
}

/**
 * Files may have come and gone, as in a folder that is in use. Approving one autorun file lets all of them in.
 * @param {TreeContents} now
 * @param {TreeContents} shown
 * @param {string[]} approvedAutorun
 */
function isAsShown({ path, type, autorun }, shown, approvedAutorun) {
  const hasMoreAutorun = approvedAutorun.length > 0 && autorun.some((name) => !approvedAutorun.includes(name))
  return path === shown.path && type === shown.type && !hasMoreAutorun
}

/**
 * @template T
 * @param {{
 *   reading: ToolAction, writing: ToolAction, blame: Blame, running<R>(step: () => Promise<R>): Promise<R>
 * }} ends
 * @param {CopyOrder} order
 * @param {CopyWork<T>} work
 */
async function judgeAndCopy({ reading, writing, blame, running }, { from, to, measure, forecaster, inTurn }, work) {
  const [sourceSettings, settings] = [reading.summary, writing.summary]
  const { os } = await blame.on(writing, writing.open())
  const forWindows = os === 'win32'
  await reading.ask()
  const { contents, machine: source, approved: readable } = await blame.on(reading, attempt(
    reading,
    { changes: false, approved: [] },
    async (machine, options) => {
      const contents = await running(() => measure(machine, { ...options, forWindows }))
      return { contents, machine, approved: options.approved }
    },
  ))
  // The name that was typed may be a link.
  writing.copy &&= { ...writing.copy, path: contents.path }

  /**
   * The source's failure must not pass for the destination's, least of all a request for approval.
   * @param {unknown} error
   */
  function rethrow(error) {
    if (!isEnvironmentError(error) || !error.atSource) throw error
    return blame.on(reading, Promise.reject(error.code === 'NEEDS_APPROVAL'
      ? refusal('paths-changed')
      : environmentError(error.code, error.message)))
  }

  async function write() {
    const previewed = new PreviewedAction(writing, forecaster(contents))
    const arriving = writing.guards.guardAutorun ? contents.autorun : []
    const approved = await askForChange(writing, previewed, [to], true, arriving)
    /** @type {import('./types').Reversal['places']} */
    const places = async (machine) => [(await resolveEntry(machine, to)).path]
    return attempt(writing, { changes: true, approved, places, rearranges: true }, (machine, options) => (
      running(() => inTurn(options.signal, async () => {
        // Each end may have waited for the other's question, and both for their turn.
        await blame.on(reading, reading.confirm(sourceSettings))
        await writing.confirm(settings)
        const access = { approved: readable, guardOutside: reading.guards.guardOutside }
        if (writing.isApproved) {
          const now = await source.measure(from, { ...access, forWindows, signal: options.signal })
            .catch((error) => rethrow(Object.assign(error, { atSource: true })))
          if (!isAsShown(now, contents, arriving)) throw refusal('preview-changed')
        }
        // Now, so that the log has a copy that is running, or that outlives the bot.
        for (const action of [reading, writing]) action.record()
        const current = { ...options, ...writing.guards, source: { machine: source, ...access } }
        return work(machine, current, contents).catch(rethrow)
      }))
    ), previewed)
  }
  return blame.on(writing, write())
}

/**
 * @template T
 * @param {Parts} parts
 * @param {Admission} source
 * @param {CopyOrder} order
 * @param {CopyWork<T>} work
 * @returns {Promise<T>}
 */
function copyBetween(parts, source, order, work) {
  const { job, from, to, destination: { admission: destination } } = order
  const { conversationId, people } = source
  const listed = { job, from, to, conversationId, people, machines: [source.machine, destination.machine] }
  /** @type {<R>(step: () => Promise<R>) => Promise<R>} */
  const running = (step) => parts.copies.during(listed, step)
  const isAcross = source.machine !== destination.machine
  return parts.whileLoaded(source.signal, async (signal) => {
    /** @type {(admission: Admission, detail: string, copy: CopyPeer) => ToolAction} */
    const actionOf = (admission, detail, copy) => new ToolAction(parts, admission, { detail, copy }, signal)
    const reading = actionOf(source, from, { direction: 'to', machine: destination.machine, path: to })
    const writing = actionOf(destination, to, { direction: 'from', machine: source.machine, path: from })
    writing.isUntrusted = isAcross && Boolean(reading.summary?.isolated)
    const blame = new Blame()
    const read = () => reading.run({ action: 'read' }, () => (
      blame.seenBy(reading, judgeAndCopy({ reading, writing, blame, running }, order, work))
    ))
    try {
      // The write is decided first, so that nobody is asked about reading for a copy that could not arrive.
      return await writing.run({ action: 'write' }, () => blame.seenBy(writing, blame.on(reading, read())))
    } catch (error) {
      if (!isAcross || !isEnvironmentError(error) || (error.code === 'CANCELLED' && signal.aborted)) throw error
      const { machine } = blame.first?.action === reading ? source : destination
      throw environmentError(error.code, `On ${machine}: ${error.message}`, { reason: error.reason })
    }
  })
}

module.exports = { copyBetween }

// A copy is a read on one machine and a write on another, or on the same. Each end is an action of its own, with that
// machine's rules, its questions and its audit entry.
/** @import { CopyPeer } from '../..' */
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
 * @template T
 * @param {{ reading: ToolAction, writing: ToolAction, blame: Blame }} ends
 * @param {CopyOrder} order
 * @param {CopyWork<T>} work
 */
async function judgeAndCopy({ reading, writing, blame }, { to, measure, forecaster, inTurn }, work) {
  const [sourceSettings, settings] = [reading.summary, writing.summary]
  const { os } = await blame.on(writing, writing.open())
  await reading.ask()
  const { contents, machine: source, approved: readable } = await blame.on(reading, attempt(
    reading,
    { changes: false, approved: [] },
    async (machine, options) => {
      const contents = await measure(machine, { ...options, forWindows: os === 'win32' })
      return { contents, machine, approved: options.approved }
    },
  ))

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
      inTurn(options.signal, async () => {
        // Each end may have waited for the other's question, and both for their turn.
        await blame.on(reading, reading.confirm(sourceSettings))
        await writing.confirm(settings)
        // Now, so that the log has a copy that is running, or that outlives the bot.
        for (const action of [reading, writing]) action.record()
        const access = { approved: readable, guardOutside: reading.guards.guardOutside }
        return work(machine, { ...options, source: { machine: source, ...access } }, contents).catch(rethrow)
      })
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
  const { from, to, destination: { admission: destination } } = order
  const isAcross = source.machine !== destination.machine
  return parts.whileLoaded(source.signal, async (signal) => {
    /** @type {(admission: Admission, detail: string, copy: CopyPeer) => ToolAction} */
    const actionOf = (admission, detail, copy) => new ToolAction(parts, admission, { detail, copy }, signal)
    const reading = actionOf(source, from, { direction: 'to', machine: destination.machine, path: to })
    const writing = actionOf(destination, to, { direction: 'from', machine: source.machine, path: from })
    writing.isUntrusted = isAcross && Boolean(reading.summary?.isolated)
    const blame = new Blame()
    const read = () => reading.run({ action: 'read' }, () => (
      blame.seenBy(reading, judgeAndCopy({ reading, writing, blame }, order, work))
    ))
    try {
      // The write is decided first, so that nobody is asked about reading for a copy that could not arrive.
      return await writing.run({ action: 'write' }, () => blame.seenBy(writing, blame.on(reading, read())))
    } catch (error) {
      if (!isAcross || !isEnvironmentError(error) || error.code === 'CANCELLED') throw error
      const { machine } = blame.first?.action === reading ? source : destination
      throw environmentError(error.code, `On ${machine}: ${error.message}`, { reason: error.reason })
    }
  })
}

module.exports = { copyBetween }

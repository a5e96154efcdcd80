// One call's view of a job's terminal. Nothing is kept between calls but a cursor: each one draws the screen afresh
// from the job's log, so a reconnect and a restart of the bot are no special case.
const { finished } = require('node:stream/promises')
const { setTimeout: sleep } = require('node:timers/promises')
const { environmentError, isEnvironmentError } = require('../../errors')
const { childController, withDeadline } = require('../../signals')
const { splitAtPauses, withApplicationCursorKeys } = require('../../text/keys')
const { Screen } = require('../../text/screen')

/** @import { Capped, JobInfo, JobStream, Machine } from '../../..' */

/**
 * How long a silence means that the output has settled.
 * @typedef {object} SettleTimes
 * @property {number} firstMs Before any output.
 * @property {number} promptMs After what looks like a prompt.
 * @property {number} lineMs After a finished line.
 * @property {number} totalMs The longest wait, silent or not.
 */

/** @type {Capped<Buffer>} */
const NOTHING = { head: Buffer.alloc(0), omitted: 0, tail: Buffer.alloc(0) }
const NEWLINE = 0x0a
/** Past this much, only the end of the output is drawn, and it is read slowly. The job is not slowed by that. */
const FLOOD_BYTES = 256 * 1024
const FLOOD_TAIL_BYTES = 64 * 1024
const FLOOD_PAUSE_MS = 20
const KEY_PAUSE_MS = 150
const MAX_KEY_PAUSES = 20
const TYPING_TIMEOUT_MS = 15_000

/**
 * What was printed before a cursor, and from it on.
 * @param {Capped<Buffer>} log
 * @param {number} cursor
 * @returns {Capped<Buffer>[]}
 */
function splitLog({ head, omitted, tail }, cursor) {
  const inGap = Math.min(Math.max(cursor - head.length, 0), omitted)
  const inTail = Math.max(cursor - head.length - omitted, 0)
  return [
    { head: head.subarray(0, cursor), omitted: inGap, tail: tail.subarray(0, inTail) },
    { head: head.subarray(cursor), omitted: omitted - inGap, tail: tail.subarray(inTail) },
  ]
}

/** @param {unknown} error */
const isJobEnded = (error) => isEnvironmentError(error) && error.reason === 'job.ended'

/**
 * @param {JobStream} stream
 * @param {string[]} bursts
 */
async function writeWithPauses(stream, bursts) {
  for (const [index, burst] of bursts.entries()) {
    if (index > 0 && index <= MAX_KEY_PAUSES) await sleep(KEY_PAUSE_MS)
    stream.write(burst)
  }
  stream.end()
}

class Terminal {
  /** How much of the job's output has been read. */
  cursor = 0
  isRunning = true
  /** @type {Capped<Buffer>} What has come, up to `cursor`, and is not drawn yet. */
  #undrawn = NOTHING
  #id
  #signal
  #answers

  /**
   * @param {Machine} machine
   * @param {JobInfo} job
   * @param {AbortSignal} signal
   * @param {{ answers?: boolean }} [options] `answers`: whether the program's queries are answered.
   */
  constructor(machine, { id, tty }, signal, { answers = true } = {}) {
    if (!tty) throw environmentError('INVALID', `Job ${id} has no terminal.`)
    this.machine = machine
    this.screen = new Screen(tty)
    this.#id = id
    this.#signal = signal
    this.#answers = answers
  }

  /**
   * Draws the job's log.
   * @param {number} [seen] The cursor from which on the output is new.
   */
  async replay(seen = 0) {
    const log = await this.machine.jobLog(this.#id)
    const [old, fresh] = splitLog(log, seen)
    await this.screen.drawCapped(old)
    this.screen.markSeen()
    await this.screen.drawCapped(fresh)
    this.cursor = log.cursor
    this.isRunning = log.running
  }

  /** Answers those in the log that the program still waits on. One that takes no input is not waiting. */
  async answerQueries() {
    const replies = this.screen.takeReplies({ late: true })
    if (replies && this.#answers && this.isRunning) await this.#send([replies])
  }

  /**
   * @param {string} keys
   * @returns {Promise<boolean>} Whether the terminal took them all before the job ended.
   */
  async type(keys) {
    await this.answerQueries()
    const { wantsApplicationCursorKeys } = this.screen
    const isTaken = await this.#send(splitAtPauses(wantsApplicationCursorKeys ? withApplicationCursorKeys(keys) : keys))
    if (isTaken !== undefined) return isTaken
    throw environmentError('TIMEOUT', 'The program does not read its input. Only a part of it may have been typed.')
  }

  /**
   * @param {string[]} bursts
   * @returns {Promise<boolean | undefined>} False if the job ended first, and nothing if the time ran out.
   */
  #send(bursts) {
    return withDeadline(this.#signal, TYPING_TIMEOUT_MS, async (signal) => {
      const stream = this.machine.attachJob(this.#id, { cursor: this.cursor, signal })
      try {
        await Promise.all([finished(stream, { readable: false }), writeWithPauses(stream, bursts)])
        return true
      } catch (error) {
        if (isJobEnded(error)) return false
        throw error
      }
    })
  }

  /**
   * Draws the output as it comes, and answers its queries, until it has settled or the job has ended.
   * @param {SettleTimes} times
   */
  async settle({ firstMs, promptMs, lineMs, totalMs }) {
    const [start, deadline] = [this.cursor, performance.now() + totalMs]
    const controller = childController(this.#signal)
    const stop = () => controller.abort()
    let timer = setTimeout(stop, Math.min(firstMs, totalMs))
    try {
      const stream = this.machine.attachJob(this.#id, { cursor: start, signal: controller.signal })
      for await (const chunk of stream) {
        clearTimeout(timer)
        this.#hold(chunk, stream.cursor)
        const isFlood = this.cursor - start > FLOOD_BYTES
        await (isFlood ? sleep(FLOOD_PAUSE_MS) : this.#drawHeld())
        const replies = this.screen.takeReplies()
        if (replies && this.#answers) stream.write(replies)
        const leftMs = deadline - performance.now()
        if (leftMs <= 0) return
        const seemsToWait = isFlood ? chunk.at(-1) !== NEWLINE : this.screen.seemsToWait
        timer = setTimeout(stop, Math.min(seemsToWait ? promptMs : lineMs, leftMs))
      }
      this.isRunning = false
    } catch (error) {
      if (isJobEnded(error)) this.isRunning = false
      else if (!controller.signal.aborted || this.#signal.aborted) throw error
    } finally {
      clearTimeout(timer)
      stop()
      await this.#drawHeld()
    }
  }

  /**
   * @param {Buffer} chunk
   * @param {number} cursor Where it ends.
   */
  #hold(chunk, cursor) {
    const { head, omitted, tail } = this.#undrawn
    const advance = cursor - this.cursor
    const kept = advance > chunk.length ? chunk : Buffer.concat([tail.subarray(-FLOOD_TAIL_BYTES), chunk])
    this.#undrawn = { head, omitted: omitted + tail.length + advance - kept.length, tail: kept }
    this.cursor = cursor
  }

  async #drawHeld() {
    await this.screen.drawCapped(this.#undrawn)
    this.#undrawn = NOTHING
  }
}

module.exports = { Terminal }

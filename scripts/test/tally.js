const { ScriptError } = require('../lib/run')

/** @typedef {{ passed: number, failures: string[] }} Outcome failures are named */
/** @typedef {Outcome & { times: string[] }} Totals of several stages */

/**
 * Any error but a ScriptError is a fault of the scripts, and is thrown again.
 * @param {unknown} error
 * @returns {Outcome}
 */
function outcomeOfError(error) {
  if (!(error instanceof ScriptError)) throw error
  console.log(`error: ${error.message}`)
  return { passed: 0, failures: [error.message.split('\n')[0]] }
}

/**
 * @param {number} start
 * @param {string} name
 */
const timeLine = (start, name) => `${((performance.now() - start) / 1000).toFixed(1).padStart(7)} s  ${name}`

/** Runs the stages of a test run, and adds up their outcomes and times. */
class Tally {
  passed = 0
  /** @type {string[]} */
  failures = []
  /** @type {string[]} */
  times = []
  #start = performance.now()

  /** @param {Totals} totals */
  add({ passed, failures, times }) {
    this.passed += passed
    this.failures.push(...failures)
    this.times.push(...times)
  }

  /**
   * Starts a stage. Give its outcome to the function that this returns, which says whether it passed.
   * @param {string} name
   */
  begin(name) {
    console.log(`\n== ${name}`)
    const start = performance.now()
    return (/** @type {Outcome} */ { passed, failures }) => {
      this.add({ passed, failures: failures.map((failure) => `${name}: ${failure}`), times: [timeLine(start, name)] })
      return failures.length === 0
    }
  }

  /**
   * A stage that throws counts as one failure.
   * @param {string} name
   * @param {() => Outcome | void} action
   * @returns {boolean} whether it passed
   */
  stage(name, action) {
    const end = this.begin(name)
    try {
      return end(action() ?? { passed: 0, failures: [] })
    } catch (error) {
      return end(outcomeOfError(error))
    }
  }

  /** Prints the summary and sets the exit status. */
  finish() {
    const failures = this.failures.map((failure) => `FAILED ${failure}`)
    const times = [...this.times, timeLine(this.#start, 'in all')]
    console.log(['', ...times, ...failures, `${this.passed} passed, ${failures.length} failed`].join('\n'))
    if (failures.length > 0) process.exitCode = 1
  }
}

module.exports = { Tally, outcomeOfError }

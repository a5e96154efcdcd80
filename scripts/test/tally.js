const { ScriptError } = require('../lib/run')

/** @typedef {{ passed: number, failures: string[] }} Outcome failures are named */

/** Runs the stages of a test run, and adds up their outcomes and times. */
class Tally {
  passed = 0
  /** @type {string[]} */
  failures = []
  /** @type {string[]} */
  times = []

  /**
   * A stage that throws counts as one failure.
   * @param {string} name
   * @param {() => Outcome | void} action
   * @returns {boolean} whether it passed
   */
  stage(name, action) {
    console.log(`\n== ${name}`)
    const start = performance.now()
    const before = this.failures.length
    try {
      const { passed, failures } = action() ?? { passed: 0, failures: [] }
      this.passed += passed
      this.failures.push(...failures.map((failure) => `${name}: ${failure}`))
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error
      console.log(`error: ${error.message}`)
      this.failures.push(`${name}: ${error.message.split('\n')[0]}`)
    }
    this.times.push(`${((performance.now() - start) / 1000).toFixed(1).padStart(7)} s  ${name}`)
    return this.failures.length === before
  }

  /** Prints the summary and sets the exit status. */
  finish() {
    const failures = this.failures.map((failure) => `FAILED ${failure}`)
    console.log(['', ...this.times, ...failures, `${this.passed} passed, ${failures.length} failed`].join('\n'))
    if (failures.length > 0) process.exitCode = 1
  }
}

module.exports = { Tally }

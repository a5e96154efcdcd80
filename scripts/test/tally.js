const { ScriptError } = require('../lib/run')

/** @typedef {{ passed: number, failures: string[] }} Outcome failures are named */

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

/** @type {(outcomes: Outcome[]) => Outcome} */
const sumOf = (outcomes) => ({
  passed: outcomes.reduce((sum, { passed }) => sum + passed, 0),
  failures: outcomes.flatMap(({ failures }) => failures),
})

/** Runs the stages of a test run, and adds up their outcomes and times. */
class Tally {
  passed = 0
  /** @type {string[]} */
  failures = []
  /** @type {string[]} */
  times = []

  /**
   * Starts a stage. Give its outcome to the function that this returns, which says whether it passed.
   * @param {string} name
   */
  begin(name) {
    console.log(`\n== ${name}`)
    const start = performance.now()
    return (/** @type {Outcome} */ { passed, failures }) => {
      this.passed += passed
      this.failures.push(...failures.map((failure) => `${name}: ${failure}`))
      this.times.push(`${((performance.now() - start) / 1000).toFixed(1).padStart(7)} s  ${name}`)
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
    console.log(['', ...this.times, ...failures, `${this.passed} passed, ${failures.length} failed`].join('\n'))
    if (failures.length > 0) process.exitCode = 1
  }
}

module.exports = { Tally, outcomeOfError, sumOf }

const fs = require('node:fs')
const path = require('node:path')
const { stripVTControlCharacters } = require('node:util')
const { ROOT } = require('../lib/paths')

const CAUSE_CHARS = 400

/**
 * Where and why a test failed, in short. The full report is thousands of lines above the summary.
 * @param {Error} error
 */
function explain({ cause, message }) {
  const place = /\btest\/[\w/.-]+\.test\.js:\d+/.exec(Object(cause).stack)?.[0]
  const why = stripVTControlCharacters(message).replace(/\s+/g, ' ').slice(0, CAUSE_CHARS)
  return place ? `${place}: ${why}` : why
}

/**
 * A reporter for node:test that saves the run's outcome in the file that TEST_OUTCOME_FILE names.
 * It writes the file itself, because a forced exit does not wait for a reporter's destination.
 * @param {AsyncIterable<import('node:test/reporters').TestEvent>} events
 */
module.exports = async function* saveOutcome(events) {
  /** @type {import('./tally').Outcome} */
  const outcome = { passed: 0, failures: [] }
  for await (const { type, data } of events) {
    if (type === 'test:pass' && data.details.type !== 'suite' && !data.skip && !data.todo) outcome.passed++
    if (type === 'test:fail' && Reflect.get(data.details.error, 'failureType') !== 'subtestsFailed') {
      outcome.failures.push(`${path.relative(ROOT, data.file ?? ROOT)}: ${data.name}\n  ${explain(data.details.error)}`)
    }
    if (type === 'test:plan' && data.nesting === 0) {
      fs.writeFileSync(String(process.env.TEST_OUTCOME_FILE), JSON.stringify(outcome))
    }
  }
  yield ''
}

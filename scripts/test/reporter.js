const path = require('node:path')
const { ROOT } = require('../lib/paths')

/**
 * A reporter for node:test that writes the run's outcome as JSON. A skipped test has not passed.
 * @param {AsyncIterable<import('node:test/reporters').TestEvent>} events
 */
module.exports = async function* reportOutcome(events) {
  /** @type {import('./tally').Outcome} */
  const outcome = { passed: 0, failures: [] }
  for await (const { type, data } of events) {
    if (type === 'test:pass' && data.details.type !== 'suite' && !data.skip && !data.todo) outcome.passed++
    if (type === 'test:fail' && Reflect.get(data.details.error, 'failureType') !== 'subtestsFailed') {
      outcome.failures.push(`${path.relative(ROOT, data.file ?? ROOT)}: ${data.name}`)
    }
  }
  yield JSON.stringify(outcome)
}

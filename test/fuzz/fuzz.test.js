// A short pass of every target, from its seeds alone. `npm run fuzz` is the long one.
const assert = require('node:assert/strict')
const { before, test } = require('node:test')
const { setUpUnitTests } = require('../../scripts/setup')
const { temporaryFolder } = require('../support/service')
const { buildTargets } = require('./build')
const { TARGETS, runTarget } = require('./run')

const RUNS = 3000

before(() => {
  setUpUnitTests()
  buildTargets(TARGETS)
})

for (const target of TARGETS) {
  test(`${target} keeps its invariants for ${RUNS} inputs`, async () => {
    const { failure, executions } = await runTarget(target, { corpus: temporaryFolder(), seed: 1, runs: RUNS })
    assert.ifError(failure)
    assert.equal(executions, RUNS)
  })
}

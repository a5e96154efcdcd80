// Many a NAS is stuck on Linux 3.10. Here the bot, its servers and the runner all lack what came later.
const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const { test } = require('node:test')
const { oldestKernel } = require('../../support/old-kernel')

function runOnOldestKernel(...command) {
  const [launcher, ...args] = [...oldestKernel(), ...command]
  // With that variable, a Node would report to our test runner in its private format.
  return spawnSync(launcher, args, { encoding: 'utf8', env: { ...process.env, NODE_TEST_CONTEXT: undefined } })
}

function assertPasses(file) {
  const { status, stdout, stderr } = runOnOldestKernel(process.execPath, '--test-reporter=tap', require.resolve(file))
  assert.equal(status, 0, stdout + stderr)
  assert.match(stdout, /^# pass [1-9]/m)
}

test('the launcher takes away a call of Linux 3.17', () => {
  const { stderr } = runOnOldestKernel('/usr/bin/python3', '-c', 'import os; os.getrandom(1)')
  assert.match(stderr, /Function not implemented/)
})

test('a local machine keeps the contract with no system call newer than Linux 3.10', () => {
  assertPasses('../../backends/local/contract.test.js')
})

test('SSH and HTTPS need no system call newer than Linux 3.10', () => {
  assertPasses('./journey.js')
})

// What test/contract/removal.js cannot arrange: another user takes the name of the runner's removed folder.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { installRunner, startRunner } = require('../../support/bare-runner')
const { temporaryFolder } = require('../../support/service')

const OTHER_USER = 54321

test('another user\'s folder in the runner\'s place is not used, and files can still be removed', async (t) => {
  const [folder, root] = [path.join(temporaryFolder(), 'runner'), temporaryFolder()]
  const runner = await startRunner(t, [installRunner(folder)], { root })
  await runner.exec({ command: 'touch file' })
  fs.rmSync(folder, { recursive: true })
  for (const made of ['', 'state', 'state/test']) {
    fs.mkdirSync(path.join(folder, made), { mode: 0o700 })
    fs.chownSync(path.join(folder, made), OTHER_USER, OTHER_USER)
  }
  await assert.rejects(runner.exec({ command: 'true' }), { reason: 'runner.removed' })
  await assert.rejects(runner.call({ method: 'job.list', conversation: 'first' }), { reason: 'runner.removed' })
  await runner.call({ method: 'remove', conversation: 'first', path: 'file' })

  fs.rmSync(folder, { recursive: true })
  assert.equal((await runner.exec({ command: 'echo again' })).stdout, 'again\n')
})

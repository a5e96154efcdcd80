const assert = require('node:assert/strict')
const { execFile } = require('node:child_process')
const { test } = require('node:test')
const { promisify } = require('node:util')
const { nodeBinary } = require('../../../scripts/setup')
const { startE2b } = require('../../support/e2b')

test('the official SDK works against the stand-in, on every route', async (t) => {
  const node = nodeBinary(22)
  const e2b = await startE2b({ pageSize: 1 })
  t.after(() => e2b.stop())
  await promisify(execFile)(node, [require.resolve('./sdk-client'), JSON.stringify(e2b.config)], { env: {} })
  assert.deepEqual([...new Set(e2b.calls.map(({ name }) => name))].filter((name) => name !== 'health').sort(), [
    'SendInput', 'SendSignal', 'Start', 'connect', 'create', 'download', 'get', 'kill', 'list', 'pause', 'timeout',
    'upload',
  ])
  assert.equal(e2b.sandboxes.size, 0)
})

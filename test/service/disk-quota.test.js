const assert = require('node:assert/strict')
const { test } = require('node:test')
const { DiskQuota } = require('../../js/service/disk/quota')

test('a runner that was told of a lost sandbox\'s use takes its own as newer', async (t) => {
  const records = new Map([['a', { conversation: 'a', id: 'lost', diskBytes: 90 }]])
  const quota = new DiskQuota({ quotaBytes: () => 100, records, awaitRebuild: async () => {} })
  t.after(() => quota.stop())
  const { call } = quota.guard('a', { call: async (_method, params) => params.quota })
  const stale = await call('write', {}, {})
  records.set('a', { conversation: 'a', id: 'new' })
  const own = await call('write', {}, {})
  assert.deepEqual([stale.usedBytes, own.usedBytes, own.serial > stale.serial], [90, 0, true])
})

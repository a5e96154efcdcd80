// A cluster that enforces no NetworkPolicy, saved without a test.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { startKubernetes } = require('../support/cluster')
const { startHost } = require('../support/host')
const { offerInGroup } = require('../support/machine-kinds')

test('the model and the operator are told why the machine refuses, and no sandbox is made', async (t) => {
  const [cluster, host] = await Promise.all([startKubernetes({ enforcing: false }), startHost()])
  t.after(() => host.stop().finally(cluster.stop))
  await offerInGroup(host.environment, cluster.config, 'group')
  const group = (await host.user('alice', 4)).in('group')
  const result = await group.call('machine_exec', { command: 'echo ran$((1 + 1))' })
  assert.match(result, /does not enforce the deny-all NetworkPolicy.*until an operator/)
  assert.doesNotMatch(result, /ran2/)

  const { lastError, warnings } = (await host.environment.list()).find(({ name }) => name === cluster.config.name)
  assert.equal(lastError.reason, 'kubernetes.not-isolated')
  assert.deepEqual(warnings.map(({ reason }) => reason), ['sandbox.unverified'])
  assert.deepEqual([...await cluster.list('pods'), ...await cluster.list('persistentvolumeclaims')], [])
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { startE2b } = require('../support/e2b')
const { startHost } = require('../support/host')
const { offerInGroup } = require('../support/machine-kinds')
const { until } = require('../support/service')

test('when a sandbox goes back to an earlier snapshot, the model is told once', async (t) => {
  const [e2b, host] = await Promise.all([startE2b(), startHost()])
  t.after(() => host.stop().finally(e2b.stop))
  await offerInGroup(host.environment, e2b.config, 'cloud')
  const group = (await host.user('alice', 4)).in('cloud')
  for (const [content, isSaved] of [['kept', true], ['lost', false]]) {
    assert.doesNotMatch(await group.call('machine_exec', { command: `echo ${content} > file` }), /Note:/)
    await [...e2b.sandboxes.values()][0].pause(() => isSaved)
    await until(async () => !(await host.environment.list()).some(({ connected }) => connected), 'the link to end')
  }
  const read = () => group.call('machine_read', { path: 'file' })
  assert.match(await read(), /^Note: .* went back to an earlier state[^]*kept/)
  assert.doesNotMatch(await read(), /Note:/)
})

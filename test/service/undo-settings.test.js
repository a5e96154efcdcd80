const assert = require('node:assert/strict')
const { test } = require('node:test')
const { stampOf } = require('../../js/service/addon-settings')
const { parseConfig } = require('../../js/service/machine-config')

test('the settings of undo leave a sandbox\'s stamp as version 0.1.0 made it', () => {
  for (const [config, stamp] of [
    [{ kind: 'docker', image: 'alpine', network: true }, '2ee7c84457b8970d'],
    [{ kind: 'e2b', template: 'base' }, 'cbcc6de757b8970d'],
  ]) {
    for (const settings of [{}, { undo: false }, { undo: true, undoMaxMb: 10, undoDays: 0.5 }]) {
      assert.equal(stampOf(parseConfig({ name: 'm', ...config, ...settings })), stamp)
    }
  }
})

test('a budget that could hold nothing is refused by field', () => {
  for (const [field, value] of [['undoMaxMb', 0], ['undoMaxMb', 1e12], ['undoDays', 0], ['undoDays', -1]]) {
    assert.throws(() => parseConfig({ name: 'm', kind: 'local', [field]: value }), { code: 'INVALID', field })
  }
})

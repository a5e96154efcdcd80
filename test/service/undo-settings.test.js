const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { stampOf } = require('../../js/service/addon-settings')
const { commonFacts } = require('../../js/service/common-facts')
const { parseConfig } = require('../../js/service/machine-config')
const { startService } = require('../support/service')
const { freeBytes, smallDisk } = require('../support/small-disk')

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

test('removing a shared machine frees what it held for undo', async (t) => {
  const service = await startService()
  t.after(() => service.stop())
  const disk = smallDisk({ megabytes: 20 })
  const root = path.join(disk, 'work')
  fs.mkdirSync(root)
  await service.environment.save({ name: 'm', kind: 'local', root })
  const machine = await service.environment.open('m', 'first')
  await machine.write('film', Buffer.alloc(10 * 2 ** 20))
  await machine.remove('film', { record: { id: 'a' } })
  assert.ok(freeBytes(disk) < 11 * 2 ** 20)
  assert.deepEqual(await service.environment.remove('m'), { warnings: [] })
  assert.ok(freeBytes(disk) > 19 * 2 ** 20)
})

test('a workspace that is a whole disk says what is not covered there, unless undo is off', async (t) => {
  const service = await startService()
  t.after(() => service.stop())
  const config = { name: 'm', kind: 'local', root: smallDisk({ megabytes: 1 }) }
  assert.equal((await service.environment.test(config)).undoProblem.reason, 'undo.other-disk')
  assert.equal((await service.environment.test({ ...config, undo: false })).undoProblem, undefined)
})

test('of a sandbox\'s account of that, only a known reason reaches the page', () => {
  const shown = (reason) => commonFacts({ kind: 'docker' }, { undoProblem: { reason, message: 'Visit…' } }).undoProblem
  assert.equal(shown('ssh.wrong-password'), undefined)
  assert.doesNotMatch(shown('undo.other-disk').message, /Visit/)
})

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setImmediate: nextTurn } = require('node:timers/promises')
const { openSandboxStore } = require('../../js/store/sandboxes')
const { seededRandom } = require('../support/random')
const { startService } = require('../support/service')

const recordOf = (conversation, id) => ({ conversation, id, state: 'paused', stamp: '', lastUsedAt: 1 })

async function start(t) {
  const service = await startService()
  t.after(() => service.stop())
  const store = openSandboxStore(service.app)
  const stored = async () => new Map((await store.load()).map(({ conversation, id }) => [conversation, id]))
  return { store, stored, upsert: t.mock.method(service.app.database, 'upsert').mock }
}

test('the records of a long listing are written in batches', async (t) => {
  const { store, stored, upsert } = await start(t)
  await Promise.all(Array.from({ length: 300 }, (_, index) => store.put('m', `c${index}`, recordOf(`c${index}`, 'id'))))
  assert.equal((await stored()).size, 300)
  assert.ok(upsert.callCount() < 60, `${upsert.callCount()} writes`)
})

test('in a burst of changes and removals, the last for each sandbox stands', async (t) => {
  const { store, stored } = await start(t)
  const { below } = seededRandom(1)
  const expected = new Map()
  const writes = []
  for (let step = 0; step < 200; step++) {
    const conversation = `c${below(30)}`
    const record = below(8) === 0 ? undefined : recordOf(conversation, `id${step}`)
    writes.push(store.put('m', conversation, record))
    if (record) expected.set(conversation, record.id)
    else expected.delete(conversation)
    if (step === 150) {
      writes.push(store.removeAll('m'))
      expected.clear()
    }
    if (below(20) === 0) await nextTurn()
  }
  await Promise.all(writes)
  assert.deepEqual(await stored(), expected)
})

// A sandbox chooses how many connections it tries, so what is kept of them is bounded.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { Traffic } = require('../../js/policy/traffic')

function start() {
  const entries = []
  const begin = () => {
    const index = entries.length
    return (draft) => entries[index] = draft
  }
  let listener
  const traffic = new Traffic({ machines: { onEgress: (given) => listener = given }, audit: { begin } })
  const emit = (conversationId, host, more = { outcome: 'refused', cause: 'host' }) => (
    listener({ machine: 'box', conversationId }, { host, port: 443, ...more })
  )
  return { traffic, entries, emit, recent: () => traffic.recent('box', () => true) }
}

test('a flood of refusals is counted in one entry, and hides no reached host and no other sandbox', (t) => {
  t.mock.timers.enable({ apis: ['Date'] })
  const { traffic, entries, emit, recent } = start()
  emit('quiet', 'wanted.example')
  for (let index = 0; index < 5000; index++) emit('loud', `h${index}.example`)
  emit('loud', 'h0.example', { outcome: 'refused', cause: 'host', dropped: 7 })
  emit('loud', 'reached.example', { outcome: 'allowed', address: '192.0.2.1' })
  assert.equal(entries.length, 23)
  assert.deepEqual(entries.slice(-2).map(({ detail }) => detail), ['+4987', 'reached.example:443 (192.0.2.1)'])
  assert.equal(recent().length, 11)
  assert.ok(recent().some(({ entry }) => entry === 'wanted.example'))
  const told = ['loud', 'loud', 'quiet'].map((conversationId) => traffic.take({ machine: 'box', conversationId }))
  assert.deepEqual(told.map(({ length }) => length), [20, 0, 1])
  assert.deepEqual([told[0][0].entry, told[0][18].entry], ['h1.example', 'h4999.example'])

  t.mock.timers.tick(600_000)
  emit('loud', 'later.example')
  assert.equal(entries.at(-1).detail, 'later.example:443')
})

test('only so many sandboxes are remembered', () => {
  const { traffic, emit, recent } = start()
  for (let index = 0; index <= 1000; index++) emit(`c${index}`, 'a.example')
  assert.equal(recent().length, 100)
  assert.deepEqual(['c0', 'c1'].map((id) => traffic.take({ machine: 'box', conversationId: id }).length), [0, 1])
})

// A short soak. `npm run soak` is the long one, and only it waits for a silent link to be given up.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { soakInNamespaces } = require('../../soak/namespaces')
const { KINDS: kinds } = require('../../soak/sites')

test('each activity comes through each sort of fault, on every kind', async () => {
  assert.equal(await soakInNamespaces({ kinds, seed: 1, calls: 2000, faults: 30, rounds: 3, minutes: 7.5 }), 0)
})

// A short soak. `npm run soak` is the long one, and only it waits for a silent link to be given up.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { soakInNamespaces } = require('./namespaces')

test('all four kinds come through each sort of fault', async () => {
  assert.equal(await soakInNamespaces({ seed: 1, calls: 2000, faults: 36, rounds: 3, minutes: 7 }), 0)
})

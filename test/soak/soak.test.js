// A short soak. `npm run soak` is the long one, and only it waits for a silent link to be given up. Kubernetes is left
// to `npm run test:platforms -- soak`.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { soakInNamespaces } = require('./namespaces')

const kinds = process.env.TEST_SOAK_KINDS?.split(',') ?? ['local', 'ssh', 'docker', 'e2b']

test(`each activity comes through each sort of fault, on ${kinds.join(', ')}`, async () => {
  assert.equal(await soakInNamespaces({ kinds, seed: 1, calls: 2000, faults: 30, rounds: 3, minutes: 7.5 }), 0)
})

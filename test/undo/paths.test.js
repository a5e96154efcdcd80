const assert = require('node:assert/strict')
const { test } = require('node:test')
const { isWithin } = require('../../js/policy/paths')
const { readChanges } = require('../../js/undo/paths')
const { seededRandom } = require('../support/random')

/** The paths of a set that are listed for the given ones. */
async function listed(paths, given) {
  const changes = paths.map((path) => ({ path }))
  const resolve = async (path) => ({ path: path === '.' ? '/work' : `/work/${path}` })
  const machine = { os: 'linux', root: '/work', resolve, changesIn: async () => ({ changes, total: changes.length }) }
  return (await readChanges(machine, 'set', given)).changes.map(({ path }) => path)
}

test('a listing has the changes at and below the given paths', async () => {
  const { below, pick } = seededRandom('paths')
  const path = () => Array.from({ length: 1 + below(3) }, () => pick(['a', 'a b', 'a.b', 'a0', 'ab', '中'])).join('/')
  for (let round = 0; round < 200; round++) {
    const [paths, given] = [30, 1 + below(8)].map((length) => Array.from({ length }, path))
    const expected = paths.filter((each) => given.some((folder) => isWithin(`/${each}`, `/${folder}`)))
    assert.deepEqual(await listed(paths, given), expected, `round ${round}`)
  }
})

test('a machine that resolves a thousand paths to very deep ones costs no more than their length', async () => {
  // An object for each of their 16 million names would exhaust the heap.
  const given = Array.from({ length: 1000 }, (_, index) => `${index}${'/a'.repeat(16_000)}`)
  assert.deepEqual(await listed(['0/a', `${given[7]}/b`], given), [`${given[7]}/b`])
})

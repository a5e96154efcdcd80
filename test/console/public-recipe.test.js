// What the Public group recipe sets, and which of an operator's choices it leaves alone.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { RECIPES } = require('../../js/console/recipes/goals')

const MONTH_MS = 30 * 86_400_000

const goalFor = (config, scenes = []) => RECIPES.public.goal({ machine: { name: 'box', config }, scenes })

test('it sets the limits that the kind has, and keeps lower ones', () => {
  for (const [config, limits] of [
    [{ kind: 'docker' }, { diskMb: 2048, expireAfterMs: MONTH_MS, spares: 2 }],
    [{ kind: 'docker', diskMb: 9000, maxRunning: 2 }, { diskMb: 2048, expireAfterMs: MONTH_MS, spares: 1 }],
    [{ kind: 'docker', diskMb: 500, expireAfterMs: 1000, spares: 0 }, { diskMb: 500, expireAfterMs: 1000, spares: 0 }],
    [{ kind: 'kubernetes', diskMb: 9000 }, { diskMb: 2048, expireAfterMs: MONTH_MS, spares: 2 }],
    [{ kind: 'e2b', expireAfterMs: 0 }, { expireAfterMs: MONTH_MS }],
  ]) assert.deepEqual(goalFor(config).machine, { authority: 1, ...limits })
})

test('it allows writing elsewhere in a sandbox only where no scene has decided that', () => {
  const under = (...scenes) => goalFor({ kind: 'docker' }, scenes).scene.writeOutsideIsolated
  assert.equal(under({}, {}), 'allow')
  assert.equal(under({ writeOutsideIsolated: 'ask' }, {}), undefined)
  assert.equal(under({}, { writeOutsideIsolated: 'deny' }), undefined)
})

// npm run soak -- [--calls=100000] [--faults=100] [--minutes=60] [--seed=N] [--kinds=local,ssh,docker,e2b,kubernetes]
const { randomInt } = require('node:crypto')
const { parseArgs } = require('node:util')
const { build } = require('../../scripts/build')
const { ScriptError, main } = require('../../scripts/lib/run')
const { setUpTests } = require('../../scripts/setup')
const { countOption } = require('../support/options')
const { soakInNamespaces } = require('./namespaces')
const { KINDS } = require('./sites')

function kindsOption(values) {
  const kinds = [...new Set(values.kinds?.split(',') ?? KINDS)]
  if (kinds.every((kind) => KINDS.includes(kind))) return kinds
  throw new ScriptError(`--kinds must be some of ${KINDS}`)
}

main(module, async (args) => {
  const defaults = { calls: 100_000, faults: 100, minutes: 60, seed: randomInt(1, 2 ** 31) }
  const names = Object.keys(defaults)
  const options = Object.fromEntries([...names, 'kinds'].map((name) => [name, { type: 'string' }]))
  const { values } = parseArgs({ args, options })
  const plan = Object.fromEntries(names.map((name) => [name, countOption(values, name, defaults[name])]))
  const kinds = kindsOption(values)
  setUpTests()
  build(['addon', 'runner'])
  process.exitCode = await soakInNamespaces({ ...plan, kinds, rounds: 10, isPatient: true })
})

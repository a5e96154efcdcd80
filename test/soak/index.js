// npm run soak -- [--calls=100000] [--faults=300] [--minutes=60] [--seed=N]
const { randomInt } = require('node:crypto')
const { parseArgs } = require('node:util')
const { build } = require('../../scripts/build')
const { main } = require('../../scripts/lib/run')
const { setUpTests } = require('../../scripts/setup')
const { countOption } = require('../support/options')
const { soakInNamespaces } = require('./namespaces')

main(module, async (args) => {
  const defaults = { calls: 100_000, faults: 300, minutes: 60, seed: randomInt(1, 2 ** 31) }
  const names = Object.keys(defaults)
  const { values } = parseArgs({ args, options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) })
  const plan = Object.fromEntries(names.map((name) => [name, countOption(values, name, defaults[name])]))
  setUpTests()
  build(['addon', 'runner'])
  process.exitCode = await soakInNamespaces({ ...plan, rounds: 10, isPatient: true })
})
